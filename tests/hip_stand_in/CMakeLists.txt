# The stand-in for AMD's runtime. It has a folder of its own in the build tree, and a program runs
# on it when that folder is on LD_LIBRARY_PATH.

find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS context)
find_package(fmt REQUIRED)

tandem_sources(sources *.cpp)
add_library(hip_stand_in SHARED ${sources})
target_include_directories(hip_stand_in PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(hip_stand_in PRIVATE tandem_amd_headers Boost::context fmt::fmt
                      ${CMAKE_DL_LIBS})
target_compile_definitions(hip_stand_in PRIVATE
                           HOST_COMPILER="${CMAKE_CXX_COMPILER}"
                           BUILTINS_FILE="${CMAKE_CURRENT_SOURCE_DIR}/kernel/builtins.hip"
                           BUILD_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/kernels")
# Most of the corpus's time on it is spent here, whatever the build type.
file(GLOB interpreter ptx/*.cpp)
set_source_files_properties(grid.cpp wave_operations.cpp ${interpreter} PROPERTIES
                            COMPILE_OPTIONS "-O3;-march=native")

# Programs ask for the real library's symbol versions. The loader wants each to exist, but then
# takes a symbol that has none.
set(versions "")
foreach(major RANGE 4 7)
  foreach(minor RANGE 0 9)
    string(APPEND versions "hip_${major}.${minor} {};\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT versions.map CONTENT "${versions}")
target_link_options(hip_stand_in PRIVATE ${tandem_whole_link}
                    LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/versions.map)

file(STRINGS ${TANDEM_HIP_INCLUDE_DIR}/hip/hip_version.h major REGEX "define HIP_VERSION_MAJOR")
string(REGEX MATCH "[0-9]+" major "${major}")
set_target_properties(hip_stand_in PROPERTIES OUTPUT_NAME amdhip64 SOVERSION ${major}
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(CREATE_LINK libamdhip64.so.${major} ${CMAKE_CURRENT_BINARY_DIR}/libhiprtc.so.${major} SYMBOLIC)
