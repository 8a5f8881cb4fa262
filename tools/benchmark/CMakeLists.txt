# It holds the core, so as to take the launches out of a call, and so stands beside the plug-ins.
add_executable(tandem_start_up start_up.cpp)
target_link_libraries(tandem_start_up PRIVATE tandem_core tandem_driver)
set_target_properties(tandem_start_up PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
add_dependencies(tandem_start_up tandem_backends)
