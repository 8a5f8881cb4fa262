# Finds what the HIP backend can be built on. TANDEM_HIP_PLATFORMS_FOUND lists the platforms, the
# preferred one first, and for each there are two targets: tandem_<platform>_runtime has the headers and
# libraries for a program, and tandem_<platform>_backend_needs those for the plug-in.

set(TANDEM_HIP_PLATFORMS_FOUND "")

# HIP's own CMake package insists on a device compiler, which a backend on hipRTC has no use for.
set(rocm_roots ${ROCM_PATH} $ENV{ROCM_PATH} /opt/rocm)
find_path(TANDEM_HIP_INCLUDE_DIR hip/hip_version.h HINTS ${rocm_roots} PATH_SUFFIXES include)
find_library(TANDEM_HIP_LIBRARY amdhip64 HINTS ${rocm_roots} PATH_SUFFIXES lib lib64)
if(TANDEM_HIP_INCLUDE_DIR AND TANDEM_HIP_LIBRARY)
  list(APPEND TANDEM_HIP_PLATFORMS_FOUND amd)
  add_library(tandem_amd_headers INTERFACE IMPORTED)
  target_include_directories(tandem_amd_headers INTERFACE ${TANDEM_HIP_INCLUDE_DIR})
  target_compile_definitions(tandem_amd_headers INTERFACE __HIP_PLATFORM_AMD__)
  add_library(tandem_amd_runtime INTERFACE IMPORTED)
  target_link_libraries(tandem_amd_runtime INTERFACE tandem_amd_headers ${TANDEM_HIP_LIBRARY})

  # The plug-in finds ROCm at run time, so that it serves every release.
  add_library(tandem_amd_backend_needs INTERFACE IMPORTED)
  target_link_libraries(tandem_amd_backend_needs INTERFACE tandem_amd_headers ${CMAKE_DL_LIBS})
endif()
mark_as_advanced(TANDEM_HIP_INCLUDE_DIR TANDEM_HIP_LIBRARY)

# Tensor maps came with CUDA 12.
find_package(CUDAToolkit 12 QUIET)
if(TARGET CUDA::cuda_driver AND TARGET CUDA::nvrtc)
  list(APPEND TANDEM_HIP_PLATFORMS_FOUND nvidia)
  add_library(tandem_nvidia_runtime INTERFACE IMPORTED)
  target_link_libraries(tandem_nvidia_runtime INTERFACE CUDA::cuda_driver CUDA::nvrtc)
  add_library(tandem_nvidia_backend_needs ALIAS tandem_nvidia_runtime)
endif()
