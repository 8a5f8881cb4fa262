find_package(ZLIB)
if(NOT ZLIB_FOUND)
  message(STATUS "Tandem: the train example is left out, because it needs zlib1g-dev")
  return()
endif()

# A library, so that a fuzzer can call the reader.
add_library(tandem_train_dataset STATIC dataset.cpp)
target_include_directories(tandem_train_dataset PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(tandem_train_dataset PUBLIC fmt::fmt PRIVATE ZLIB::ZLIB)

add_executable(tandem_train layers.cpp main.cpp network.cpp ranks.cpp training.cpp)
target_link_libraries(tandem_train PRIVATE tandem_train_dataset tandem::tandem CLI11::CLI11)
target_compile_definitions(tandem_train PRIVATE TANDEM_UNTYPED_QUEUE)
set_target_properties(tandem_train PROPERTIES OUTPUT_NAME tandem-train)
tandem_unoptimised(tandem_train)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  target_link_libraries(tandem_train PRIVATE MPI::MPI_CXX)
  target_compile_definitions(tandem_train PRIVATE WITH_MPI)
endif()
