# The stand-in for AMD's runtime. It has a folder of its own in the build tree, and a program runs
# on it when that folder is on LD_LIBRARY_PATH.

find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS context)
find_package(fmt REQUIRED)

tandem_sources(interpreter ../nvidia/ptx/*.cpp)
tandem_sources(sources *.cpp)
tandem_sources(builtins kernel/*)
add_library(hip_stand_in_objects OBJECT ${sources} ${interpreter})
tandem_embed(hip_stand_in_objects ${builtins})
target_include_directories(hip_stand_in_objects PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(hip_stand_in_objects PRIVATE tandem_amd_headers Boost::context fmt::fmt
                      ${CMAKE_DL_LIBS})
target_compile_definitions(hip_stand_in_objects PRIVATE HOST_COMPILER="${CMAKE_CXX_COMPILER}")
# Most of the corpus's time on it is spent here, whatever the build type.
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

# Links the stand-in as FOLDER/libNAME.so.MAJOR, without the symbols that match further arguments.
function(add_stand_in_library target folder name major)
  add_library(${target} SHARED)
  target_link_libraries(${target} PRIVATE hip_stand_in_objects)
  set(hidden _Z* ${ARGN})
  file(CONFIGURE OUTPUT ${target}.map CONTENT "${versions}hidden { local: ${hidden}; };\n")
  target_link_options(${target} PRIVATE ${tandem_whole_link}
                      LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${major}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
endfunction()

# One library holds everything, under the name that this build's programs link.
file(STRINGS ${TANDEM_HIP_INCLUDE_DIR}/hip/hip_version.h major REGEX "define HIP_VERSION_MAJOR")
string(REGEX MATCH "[0-9]+" major "${major}")
add_stand_in_library(hip_stand_in "" amdhip64 ${major})
file(CREATE_LINK libamdhip64.so.${major} ${CMAKE_CURRENT_BINARY_DIR}/libhiprtc.so.${major} SYMBOLIC)

# These folders have the files of ROCm 5.2, 6 and 7, each with the symbols that it really has.
add_stand_in_library(rocm5_runtime rocm5 amdhip64 5 amd_comgr* *R0600)
add_stand_in_library(rocm5_comgr rocm5 amd_comgr 2 hip*)
add_stand_in_library(rocm6_runtime rocm6 amdhip64 6 amd_comgr*)
add_stand_in_library(rocm6_hiprtc rocm6 hiprtc 6 amd_comgr* hip[A-Z]*)
add_stand_in_library(rocm6_comgr rocm6 amd_comgr 2 hip*)
add_stand_in_library(rocm7_runtime rocm7 amdhip64 7 amd_comgr* hiprtc*)
add_stand_in_library(rocm7_hiprtc rocm7 hiprtc 7 amd_comgr* hip[A-Z]*)
add_stand_in_library(rocm7_comgr rocm7 amd_comgr 3 hip*)
