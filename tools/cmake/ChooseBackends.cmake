# Decides which backends are built, and which of them miopenCreate uses.

find_package(OpenCL QUIET)
find_package(Boost 1.74 QUIET CONFIG)
if(OpenCL_FOUND AND Boost_FOUND)
  set(opencl_found ON)
else()
  set(opencl_found OFF)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/HipPlatforms.cmake)
if(TANDEM_HIP_PLATFORMS_FOUND)
  set(hip_found ON)
else()
  set(hip_found OFF)
endif()

option(TANDEM_OPENCL "Build the OpenCL backend" ${opencl_found})
option(TANDEM_HIP "Build the HIP backend" ${hip_found})
set(TANDEM_HIP_PLATFORM "" CACHE STRING "amd or nvidia; if empty, what is found, and ROCm first")
set(MIOPEN_BACKEND "" CACHE STRING "OpenCL or HIP, for miopenCreate; if empty, HIP where ROCm is")

set(opencl_needs "the OpenCL backend needs ocl-icd-opencl-dev and libboost-dev")
set(hip_needs "the HIP backend needs ROCm (set ROCM_PATH, or install libamdhip64-dev) for the "
              "platform amd, or the CUDA toolkit, 12 or later, for the platform nvidia")
if(NOT TANDEM_OPENCL AND NOT TANDEM_HIP)
  message(FATAL_ERROR "No backend is on: ${opencl_needs}, and " ${hip_needs})
endif()
if(TANDEM_OPENCL AND NOT opencl_found)
  message(FATAL_ERROR "TANDEM_OPENCL is on, but ${opencl_needs}")
endif()
if(TANDEM_HIP AND NOT hip_found)
  message(FATAL_ERROR "TANDEM_HIP is on, but " ${hip_needs})
endif()

# Defaults go into plain variables and not the cache, so that they follow a change of options.
set(hip_summary ${TANDEM_HIP})
if(TANDEM_HIP)
  if(NOT TANDEM_HIP_PLATFORM)
    list(GET TANDEM_HIP_PLATFORMS_FOUND 0 TANDEM_HIP_PLATFORM)
  elseif(NOT TANDEM_HIP_PLATFORM IN_LIST TANDEM_HIP_PLATFORMS_FOUND)
    message(FATAL_ERROR "TANDEM_HIP_PLATFORM is ${TANDEM_HIP_PLATFORM}, but " ${hip_needs})
  endif()
  string(APPEND hip_summary " (${TANDEM_HIP_PLATFORM})")
endif()

if(NOT MIOPEN_BACKEND)
  if(TANDEM_HIP AND (NOT TANDEM_OPENCL OR EXISTS /opt/rocm OR ROCM_PATH OR DEFINED ENV{ROCM_PATH}))
    set(MIOPEN_BACKEND HIP)
  else()
    set(MIOPEN_BACKEND OpenCL)
  endif()
endif()
if(NOT MIOPEN_BACKEND MATCHES "^(OpenCL|HIP)$")
  message(FATAL_ERROR "MIOPEN_BACKEND is ${MIOPEN_BACKEND}, and must be OpenCL or HIP")
endif()
string(TOUPPER ${MIOPEN_BACKEND} chosen)
if(NOT TANDEM_${chosen})
  message(FATAL_ERROR "MIOPEN_BACKEND is ${MIOPEN_BACKEND}, but TANDEM_${chosen} is off")
endif()
set(MIOPEN_BACKEND_OPENCL 0)
set(MIOPEN_BACKEND_HIP 0)
set(MIOPEN_BACKEND_${chosen} 1)

message(STATUS
        "Tandem: OpenCL ${TANDEM_OPENCL}, HIP ${hip_summary}, miopenCreate uses ${MIOPEN_BACKEND}")

# Builds a backend as a plug-in. AMDGPU.jl loads the first library whose name starts with
# "libMIOpen", so no plug-in may be named that way.
function(tandem_add_backend name)
  add_library(tandem_${name} MODULE ${ARGN})
  target_link_libraries(tandem_${name} PRIVATE tandem_internal)
  target_link_options(tandem_${name} PRIVATE ${tandem_whole_link}
                      LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/backend.map)
  set_target_properties(tandem_${name} PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tandem)
  add_dependencies(tandem_backends tandem_${name})
  install(TARGETS tandem_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/tandem)
endfunction()
add_custom_target(tandem_backends)
