file(GLOB shared_sources CONFIGURE_DEPENDS *.cpp)

foreach(platform IN LISTS TANDEM_HIP_PLATFORMS_FOUND)
  tandem_sources(platform_sources ${platform}/*.cpp)
  if(platform STREQUAL TANDEM_HIP_PLATFORM)
    set(target tandem_hip)
    tandem_add_backend(hip ${shared_sources} ${platform_sources})
  elseif(BUILD_TESTING)
    # The tests also build the other platform's plug-in, so that neither can decay unseen. It is not
    # installed, and works if copied over the one in lib/tandem.
    set(target tandem_hip_${platform})
    add_library(${target} MODULE ${shared_sources} ${platform_sources})
    target_link_libraries(${target} PRIVATE tandem_internal)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME tandem_hip
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/hip_${platform})
  else()
    continue()
  endif()
  target_link_libraries(${target} PRIVATE tandem_${platform}_runtime)
endforeach()

# Neither ROCm nor CUDA is on the loader's own path.
set_target_properties(tandem_hip PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
