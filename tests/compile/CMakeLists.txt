# The half of tools/check-kernels that asks the solvers.
find_package(nlohmann_json REQUIRED)
tandem_sources(sources *.cpp)
add_executable(list_programs ${sources})
target_link_libraries(list_programs PRIVATE tandem_core nlohmann_json::nlohmann_json)
set_target_properties(list_programs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
