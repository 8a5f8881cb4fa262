# What every target shares. The build tree has the shape of an installation (bin/, lib/ and
# lib/tandem/), so that programs find the library, and the library its plug-ins, in both alike.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release or RelWithDebInfo" FORCE)
  else()
    # The build type is the enclosing project's to choose, but a warm call should still be cheap.
    add_compile_options(-O2)
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Designated initialisers leave out the fields that keep their defaults.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)

# Recent Clangs warn of a deprecated call inside the stable_sort of libstdc++ 12.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles([[
  #pragma GCC diagnostic error "-Wdeprecated-declarations"
  #include <algorithm>
  int main(int count, char** words) { std::stable_sort(words, words + count); }
]] TANDEM_SORTS_WITHOUT_A_WARNING)
if(NOT TANDEM_SORTS_WITHOUT_A_WARNING)
  add_compile_options(-Wno-deprecated-declarations)
endif()

# A library that lacks a symbol should fail when it is linked, not when it is loaded. But Clang
# leaves a sanitizer's symbols for the program to supply.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize=)
  set(tandem_whole_link LINKER:--no-undefined)
endif()

# Collects a folder's sources, so that a new file needs no line in a build script.
function(tandem_sources result)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# For code that only parses, reports and calls the library: optimising it would add minutes to a
# first build.
function(tandem_unoptimised)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O0>)
  endforeach()
endfunction()
