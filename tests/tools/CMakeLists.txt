# The tools have a test program of their own, which uses the shared library as they do.
find_package(nlohmann_json REQUIRED)
tandem_sources(sources *.cpp)
if(NOT TARGET tandem_classify)
  list(FILTER sources EXCLUDE REGEX "/classify_test\\.cpp$")
endif()
if(NOT TARGET tandem_train)
  list(FILTER sources EXCLUDE REGEX "/train_test\\.cpp$")
endif()
add_executable(tandem_tools_tests ${sources})
target_include_directories(tandem_tools_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tandem_tools_tests PRIVATE
                      tandem_driver $<TARGET_NAME_IF_EXISTS:tandem_classify_parts> tandem::tandem
                      nlohmann_json::nlohmann_json GTest::gtest_main)
set_target_properties(tandem_tools_tests PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(tandem_tools_tests tandem_program)
foreach(example tandem_classify tandem_train)
  if(TARGET ${example})
    add_dependencies(tandem_tools_tests ${example})
  endif()
endforeach()
add_test(NAME tools COMMAND tandem_tools_tests)

find_package(Python3 3.10 QUIET)
if(Python3_FOUND)
  add_test(NAME tools.bench COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/bench_test.py)
  set_tests_properties(tools.bench PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tools)
endif()
