# Decides which backends are built, and which of them miopenCreate uses.

find_package(OpenCL QUIET)
find_package(Boost 1.74 QUIET CONFIG)
if(OpenCL_FOUND AND Boost_FOUND)
  set(opencl_found ON)
else()
  set(opencl_found OFF)
endif()

option(TANDEM_OPENCL "Build the OpenCL backend" ${opencl_found})
if(NOT TANDEM_OPENCL OR NOT opencl_found)
  message(FATAL_ERROR "The OpenCL backend needs ocl-icd-opencl-dev and libboost-dev")
endif()

set(MIOPEN_BACKEND OpenCL)
set(MIOPEN_BACKEND_OPENCL 1)
set(MIOPEN_BACKEND_HIP 0)
message(STATUS "Tandem: OpenCL ${TANDEM_OPENCL}, miopenCreate uses ${MIOPEN_BACKEND}")

# Builds a backend as a plug-in. AMDGPU.jl loads the first library whose name starts with
# "libMIOpen", so no plug-in may be named that way.
function(tandem_add_backend name)
  add_library(tandem_${name} MODULE ${ARGN})
  target_link_libraries(tandem_${name} PRIVATE tandem_internal)
  target_link_options(tandem_${name} PRIVATE LINKER:--no-undefined)
  set_target_properties(tandem_${name} PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tandem)
  add_dependencies(tandem_backends tandem_${name})
  install(TARGETS tandem_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/tandem)
endfunction()
add_custom_target(tandem_backends)
