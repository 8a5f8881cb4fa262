find_package(GTest REQUIRED)
find_package(Threads REQUIRED)

# Optimising the tests' own code takes far longer than it saves. The library and the references that
# they link keep their settings.
add_compile_options($<$<CONFIG:Release>:-O0>)

# One program holds the corpus: every *_test.cpp below this folder, and the code that they share.
tandem_sources(sources *_test.cpp harness/*.cpp ops/*.cpp tuning/*.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/(docs|tools)/[^/]+_test[.]cpp$")
list(APPEND sources ${CMAKE_CURRENT_SOURCE_DIR}/tools/shell.cpp
     ${CMAKE_CURRENT_SOURCE_DIR}/compile/layers.cpp ${CMAKE_CURRENT_SOURCE_DIR}/compile/targets.cpp
     ${CMAKE_CURRENT_SOURCE_DIR}/compile/operators.cpp)
add_executable(tandem_tests ${sources})
target_link_libraries(tandem_tests PRIVATE tandem_core tandem_driver GTest::gtest)
set_target_properties(tandem_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(tandem_tests tandem_backends)
if(TANDEM_OPENCL)
  target_link_libraries(tandem_tests PRIVATE OpenCL::OpenCL)
  target_compile_definitions(tandem_tests PRIVATE TANDEM_OPENCL CL_TARGET_OPENCL_VERSION=120)
endif()

# The tests of several processes start this program and `tandem`.
add_executable(first_use threads/first_use.cpp)
target_include_directories(first_use PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(first_use PRIVATE tandem_reference tandem::tandem Threads::Threads)
set_target_properties(first_use PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_library(solitary_clblast SHARED threads/solitary_clblast.cpp)
set_target_properties(solitary_clblast PROPERTIES OUTPUT_NAME clblast SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/solitary)
add_dependencies(tandem_tests first_use solitary_clblast tandem_program)

# The core is linked into the program, so it looks for its plug-ins beside the program.
file(CREATE_LINK ../lib/tandem ${CMAKE_CURRENT_BINARY_DIR}/tandem SYMBOLIC)

# Data is found the same way, so that the program can be copied to a machine with a GPU.
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/data ${CMAKE_CURRENT_BINARY_DIR}/data SYMBOLIC)

# A process builds each program once, so one process for each backend is far faster than one a test.
if(TANDEM_OPENCL)
  # These suites are mostly more programs of kernels that the others run too.
  string(JOIN : variants Smoke/ConvolutionTiles* Smoke/Atoms* Smoke/OtherProcessors*
         Smoke/BatchNormResidual* Smoke/NarrowGroups* Smoke/HardConvolution*)
  add_test(NAME corpus.opencl COMMAND tandem_tests --gtest_filter=-Full*:${variants})
  set_tests_properties(corpus.opencl PROPERTIES
                       ENVIRONMENT "TANDEM_TEST_DEVICES=opencl;TANDEM_TEST_REACH=")
  add_test(NAME corpus.opencl.variants COMMAND tandem_tests --gtest_filter=${variants})
  set_tests_properties(corpus.opencl.variants PROPERTIES
                       ENVIRONMENT TANDEM_TEST_DEVICES=opencl LABELS extended)
endif()

add_subdirectory(backends)
add_subdirectory(clients)
add_subdirectory(docs)
add_subdirectory(tools)
add_subdirectory(compile)
add_subdirectory(packaging)
add_subdirectory(fuzz)
if(TANDEM_OPENCL AND NOT TANDEM_FUZZ)
  add_subdirectory(sanitizers)
endif()
