add_executable(example_dinov2_block main.cpp)
target_link_libraries(example_dinov2_block PRIVATE tandem::tandem)
set_target_properties(example_dinov2_block PROPERTIES OUTPUT_NAME dinov2_block
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
tandem_unoptimised(example_dinov2_block)
