find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

configure_file(include/miopen/config.h.in include/miopen/config.h @ONLY)
configure_file(exports.map.in exports.map @ONLY)

add_library(tandem_headers INTERFACE)
target_include_directories(tandem_headers INTERFACE
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>)

# What code inside the project needs to include the core's own headers.
add_library(tandem_internal INTERFACE)
target_include_directories(tandem_internal INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(tandem_internal INTERFACE MIOPEN_BETA_API TANDEM_UNTYPED_QUEUE
                           TANDEM_VERSION="${PROJECT_VERSION}")
target_link_libraries(tandem_internal INTERFACE tandem_headers fmt::fmt)

# The tests link these objects directly, to reach what the shared library hides.
tandem_sources(sources *.cpp)
tandem_sources(kernels ${PROJECT_SOURCE_DIR}/kernels_cl/* ${PROJECT_SOURCE_DIR}/kernels_hip/*)
add_library(tandem_core OBJECT ${sources})
tandem_embed(tandem_core ${kernels})
target_link_libraries(tandem_core PUBLIC tandem_internal Threads::Threads ${CMAKE_DL_LIBS}
                      PRIVATE nlohmann_json::nlohmann_json)

# The objects are linked under both names. A symbolic link would not do: ldconfig lists a library
# by its soname alone, so programs that ask for libMIOpen.so.1 would not find it.
foreach(library tandem MIOpen)
  add_library(${library} SHARED)
  target_link_libraries(${library} PUBLIC $<BUILD_INTERFACE:tandem_headers> PRIVATE tandem_core)
  target_link_options(${library} PRIVATE ${tandem_whole_link}
                      LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
  set_target_properties(${library} PROPERTIES SOVERSION 1)
  add_dependencies(${library} tandem_backends)
endforeach()
add_library(tandem::tandem ALIAS tandem)
target_compile_features(tandem INTERFACE cxx_std_20)

# MIOpen's target brings its backend's runtime, whose header miopen.h includes and whose calls give
# clients their buffers. An installation finds that runtime again, in miopen-config.cmake.
if(MIOPEN_BACKEND_OPENCL)
  target_link_libraries(MIOpen INTERFACE $<BUILD_INTERFACE:${OpenCL_LIBRARY}>)
  target_include_directories(MIOpen SYSTEM INTERFACE $<BUILD_INTERFACE:${OpenCL_INCLUDE_DIR}>)
elseif(TANDEM_HIP_PLATFORM STREQUAL amd)
  target_compile_definitions(MIOpen INTERFACE __HIP_PLATFORM_AMD__)
  target_link_libraries(MIOpen INTERFACE $<BUILD_INTERFACE:${TANDEM_HIP_LIBRARY}>)
  target_include_directories(MIOpen SYSTEM INTERFACE $<BUILD_INTERFACE:${TANDEM_HIP_INCLUDE_DIR}>)
endif()
