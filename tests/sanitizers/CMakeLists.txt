# The library again under sanitizers, for tests/sanitizers/run. Only the library is instrumented,
# without optimisation: the tests' own objects serve as they are, which saves most of the time.

# A copy of a target. With a pattern, only the sources that match it are compiled again.
function(add_sanitized original sanitizers type)
  string(REGEX REPLACE ",.*" "" kind ${sanitizers})
  set(copy ${original}_${kind})
  get_target_property(sources ${original} SOURCES)
  if(ARGN)
    list(FILTER sources INCLUDE REGEX ${ARGN})
  endif()
  add_library(${copy} ${type} EXCLUDE_FROM_ALL ${sources})
  add_dependencies(${copy} ${original})
  foreach(property LINK_LIBRARIES COMPILE_DEFINITIONS)
    get_property(values TARGET ${original} PROPERTY ${property})
    set_property(TARGET ${copy} PROPERTY ${property} ${values})
  endforeach()
  # A C program may put any int in an enumeration, and the entry points must read it to refuse it.
  target_compile_options(${copy} PRIVATE -O0 -g1 -fsanitize=${sanitizers} -fno-sanitize=enum
                         -fno-sanitize-recover=all)
  target_link_options(${copy} PUBLIC -fsanitize=${sanitizers})
  set_target_properties(${copy} PROPERTIES EXPORT_COMPILE_COMMANDS OFF OUTPUT_NAME ${original}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${kind}/tandem)
  if(type STREQUAL OBJECT)
    target_precompile_headers(${copy} PRIVATE <algorithm> <chrono> <filesystem> <functional> <map>
                              <memory> <optional> <span> <unordered_map> <variant> <fmt/core.h>)
  else()
    set_target_properties(${copy} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
endfunction()

# A program of the tests on such a copy, beside its plug-in and its data. Inline functions come from
# the first object that has them, so the instrumented ones lead.
function(add_sanitized_program original kind)
  set(copy ${original}_${kind})
  add_executable(${copy} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:tandem_core_${kind}> ${ARGN}
                 $<TARGET_OBJECTS:${original}>)
  get_target_property(libraries ${original} LINK_LIBRARIES)
  list(REMOVE_ITEM libraries tandem_core tandem::tandem)
  target_link_libraries(${copy} PRIVATE ${libraries} tandem_core_${kind} tandem_internal
                        ${CMAKE_DL_LIBS})
  set_target_properties(${copy} PROPERTIES OUTPUT_NAME ${original} LINKER_LANGUAGE CXX
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${kind})
  add_dependencies(${copy} tandem_opencl_${kind})
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${kind})
  file(CREATE_LINK ../../data ${CMAKE_CURRENT_BINARY_DIR}/${kind}/data SYMBOLIC)
endfunction()

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

add_sanitized(tandem_core address,undefined OBJECT)
add_sanitized(tandem_opencl address,undefined MODULE)
add_sanitized_program(tandem_tests address)

# The state that threads share is here. Operators' problems and solvers are pure.
set(shared "/(runtime/|solver/|api/(entry_point|handle|portable)[.]|ops/registry[.])[a-z_.]+$")
add_sanitized(tandem_core thread OBJECT ${shared})
add_sanitized(tandem_opencl thread MODULE)
add_sanitized_program(first_use thread $<FILTER:$<TARGET_OBJECTS:tandem_core>,EXCLUDE,${shared}>)
