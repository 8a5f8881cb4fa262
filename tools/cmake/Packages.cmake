# The installation, and the ways to find it: CMake packages, pkg-config and a Debian package. Each
# path in them is relative to the file that holds it, so an installation can be moved.

include(CMakePackageConfigHelpers)
set(templates ${CMAKE_CURRENT_LIST_DIR}/packages)
set(generated ${PROJECT_BINARY_DIR}/packages)

install(DIRECTORY core/include/ ${PROJECT_BINARY_DIR}/core/include/ TYPE INCLUDE
        FILES_MATCHING PATTERN "*.h" PATTERN "*.hpp")
install(FILES LICENSE TYPE DOC RENAME copyright)

# Further arguments go to install(EXPORT).
function(tandem_install_package name target version compatibility)
  set(folder ${CMAKE_INSTALL_LIBDIR}/cmake/${name})
  install(TARGETS ${target} EXPORT ${name}-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${name}-targets DESTINATION ${folder} ${ARGN})
  configure_file(${templates}/${name}-config.cmake.in ${generated}/${name}-config.cmake @ONLY)
  write_basic_package_version_file(${generated}/${name}-config-version.cmake VERSION ${version}
                                   COMPATIBILITY ${compatibility})
  install(FILES ${generated}/${name}-config.cmake ${generated}/${name}-config-version.cmake
          DESTINATION ${folder})
endfunction()

tandem_install_package(tandem tandem ${PROJECT_VERSION} SameMajorVersion NAMESPACE tandem::)

# CMake looks for this lower-case file under the names miopen and MIOpen alike.
file(STRINGS core/include/miopen/version.h miopen_version REGEX "VERSION_(MAJOR|MINOR|PATCH)")
list(TRANSFORM miopen_version REPLACE ".* " "")
list(JOIN miopen_version . miopen_version)
cmake_path(GET TANDEM_HIP_INCLUDE_DIR PARENT_PATH rocm_of_build)
tandem_install_package(miopen MIOpen ${miopen_version} SameMajorVersion)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
           OUTPUT_VARIABLE headers_from_libraries)
configure_file(${templates}/tandem.pc.in ${generated}/tandem.pc @ONLY)
install(FILES ${generated}/tandem.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Tandem developers")
set(CPACK_PACKAGE_DESCRIPTION
    "Convolution, normalisation, pooling and the other layers of neural networks, for CPUs and
GPUs. It holds the library under the names tandem and MIOpen, its headers, and the
tandem program.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# The libraries that the files link are found from the files. What no file shows is that OpenCL
# needs a driver, that the HIP plug-in loads any ROCm, and that miopen.h includes its backend's
# header.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(TANDEM_OPENCL)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "pocl-opencl-icd | opencl-icd")
endif()
if(MIOPEN_BACKEND_OPENCL)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ocl-icd-opencl-dev)
else()
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libamdhip64-dev | hip-dev")
endif()
if(TANDEM_HIP AND TANDEM_HIP_PLATFORM STREQUAL amd)
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS
         ", hip-runtime-amd | libamdhip64-7 | libamdhip64-6 | libamdhip64-5")
endif()
include(CPack)
