# The tools have a test program of their own, which uses the shared library as they do.
find_package(nlohmann_json REQUIRED)
tandem_sources(sources *_test.cpp shell.cpp)
if(NOT TARGET tandem_classify)
  list(FILTER sources EXCLUDE REGEX "/classify_test\\.cpp$")
endif()
if(NOT TARGET tandem_train)
  list(FILTER sources EXCLUDE REGEX "/train_test\\.cpp$")
endif()
if(TANDEM_OPENCL)
  add_library(faulty_driver MODULE mock/faulty_driver.cpp)
  target_link_libraries(faulty_driver PRIVATE OpenCL::OpenCL ${CMAKE_DL_LIBS})
  target_compile_definitions(faulty_driver PRIVATE CL_TARGET_OPENCL_VERSION=120)
  set_target_properties(faulty_driver PROPERTIES CXX_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
else()
  list(FILTER sources EXCLUDE REGEX "/check_test\\.cpp$")
endif()
add_executable(tandem_tools_tests ${sources})
target_include_directories(tandem_tools_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tandem_tools_tests PRIVATE
                      tandem_driver $<TARGET_NAME_IF_EXISTS:tandem_classify_parts> tandem::tandem
                      nlohmann_json::nlohmann_json GTest::gtest_main)
set_target_properties(tandem_tools_tests PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(tandem_tools_tests tandem_program)
foreach(helper tandem_classify tandem_train faulty_driver)
  if(TARGET ${helper})
    add_dependencies(tandem_tools_tests ${helper})
  endif()
endforeach()
add_test(NAME tools COMMAND tandem_tools_tests)

find_package(Python3 3.10 QUIET)
if(Python3_FOUND)
  foreach(part bench survey)
    add_test(NAME tools.${part} COMMAND Python3::Interpreter -B
             ${CMAKE_CURRENT_SOURCE_DIR}/${part}_test.py)
    set_tests_properties(tools.${part} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tools)
  endforeach()
  add_test(NAME tools.dinov2 COMMAND Python3::Interpreter -B
           ${CMAKE_CURRENT_SOURCE_DIR}/dinov2_test.py $<TARGET_FILE:example_dinov2_block>)
endif()
