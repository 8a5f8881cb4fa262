cmake_minimum_required(VERSION 3.25)
project(tandem VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Deep-learning primitives behind MIOpen's C API, on OpenCL and HIP")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/tools/cmake)
include(GNUInstallDirs)
include(CompilerSettings)
include(ChooseBackends)
include(Embed)

option(BUILD_TESTING "Build the test corpus" ${PROJECT_IS_TOP_LEVEL})

add_subdirectory(core)
if(TANDEM_OPENCL)
  add_subdirectory(backend_opencl)
endif()
if(TANDEM_HIP)
  add_subdirectory(backend_hip)
endif()
add_subdirectory(tools)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
