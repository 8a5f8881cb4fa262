# Each C and C++ sample of the README and the manual becomes a file PAGE-N.inc, which
# samples_test.cpp must include. The commands are run by commands.py.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
file(READ samples_test.cpp tests)

foreach(page IN LISTS pages)
  cmake_path(GET page STEM name)
  file(READ ${page} rest)
  set(number 0)
  while(rest MATCHES "```c(pp)?\n([^`]*)```(.*)")
    set(sample "${CMAKE_MATCH_2}")
    set(rest "${CMAKE_MATCH_3}")
    math(EXPR number "${number} + 1")
    file(CONFIGURE OUTPUT ${name}-${number}.inc CONTENT "${sample}" @ONLY)
    if(NOT tests MATCHES "\"${name}-${number}.inc\"")
      message(SEND_ERROR "tests/docs/samples_test.cpp does not run sample ${number} of ${page}")
    endif()
  endwhile()
endforeach()

add_executable(docs_samples samples_test.cpp)
target_include_directories(docs_samples SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(docs_samples PRIVATE MIOPEN_BETA_API TANDEM_UNTYPED_QUEUE)
target_link_libraries(docs_samples PRIVATE tandem::tandem GTest::gtest_main)
set_target_properties(docs_samples PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME docs.samples COMMAND docs_samples)
set_tests_properties(docs.samples PROPERTIES ENVIRONMENT
                     "MIOPEN_USER_DB_PATH=${CMAKE_CURRENT_BINARY_DIR}/records;MIOPEN_DISABLE_CACHE=1")
