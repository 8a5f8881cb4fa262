cmake_minimum_required(VERSION 3.25)
project(tandem VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Deep-learning primitives behind MIOpen's C API, on OpenCL and HIP")

include(GNUInstallDirs)
# By their paths, since an enclosing project may have modules of the same names.
include(tools/cmake/CompilerSettings.cmake)
include(tools/cmake/ChooseBackends.cmake)
include(tools/cmake/Embed.cmake)

# A project that includes this one gets the library alone, whatever its own BUILD_TESTING says.
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the test corpus" ON)
else()
  set(BUILD_TESTING OFF)
endif()
option(TANDEM_FUZZ "Link the fuzzers, as tests/fuzz/run does" OFF)
mark_as_advanced(TANDEM_FUZZ)

add_subdirectory(core)
if(TANDEM_OPENCL)
  add_subdirectory(backend_opencl)
endif()
if(TANDEM_HIP)
  add_subdirectory(backend_hip)
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(tools)
endif()
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
include(tools/cmake/Packages.cmake)
