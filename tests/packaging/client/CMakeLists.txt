# A project that uses Tandem. The tests copy it out of the checkout, with the short examples.
cmake_minimum_required(VERSION 3.25)
project(client C CXX)

if(TANDEM_URL)
  # Tandem must not take the project's own modules for its.
  foreach(name CompilerSettings Embed Packages)
    file(WRITE ${PROJECT_BINARY_DIR}/modules/${name}.cmake "message(FATAL_ERROR \"Not Tandem's\")")
  endforeach()
  list(APPEND CMAKE_MODULE_PATH ${PROJECT_BINARY_DIR}/modules)
  include(FetchContent)
  FetchContent_Declare(tandem GIT_REPOSITORY ${TANDEM_URL} GIT_TAG ${TANDEM_COMMIT})
  FetchContent_MakeAvailable(tandem)
else()
  find_package(tandem 0.1 REQUIRED)
  # MIOpen's clients ask by either name, and some read where its library is.
  find_package(miopen 3.4 REQUIRED)
  find_package(MIOpen REQUIRED)
  get_target_property(library MIOpen LOCATION)
  if(NOT EXISTS "${library}" OR NOT EXISTS "${miopen_INCLUDE_DIR}/miopen/version.h")
    message(FATAL_ERROR "The package miopen names files that are not there")
  endif()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
add_executable(portable portable.cpp)
target_link_libraries(portable PRIVATE tandem::tandem)

# As MIVisionX does, it reads the backend from the header. It finds no runtime by itself.
if(miopen_FOUND)
  file(READ ${miopen_INCLUDE_DIR}/miopen/config.h config)
  get_target_property(definitions MIOpen INTERFACE_COMPILE_DEFINITIONS)
  if(config MATCHES "MIOPEN_BACKEND_OPENCL 1")
    add_executable(miopen_opencl miopen_opencl.c)
    target_link_libraries(miopen_opencl PRIVATE ${MIOPEN_LIBRARY})
  elseif(__HIP_PLATFORM_AMD__ IN_LIST definitions)
    add_executable(miopen_hip miopen_hip.c)
    target_link_libraries(miopen_hip PRIVATE MIOpen)
    # This only has to link.
    add_executable(with_hip_host miopen_hip.c)
    target_link_libraries(with_hip_host PRIVATE ${miopen_LIBRARY} ${MIOpen_LIBRARY} hip::host)
    set_target_properties(with_hip_host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endif()
endif()
