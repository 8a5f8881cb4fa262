if(TANDEM_OPENCL)
  add_executable(no_device no_device.c)
  target_link_libraries(no_device PRIVATE MIOpen)
  set_target_properties(no_device PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/no_drivers)
  add_test(NAME clients.no_device COMMAND no_device)
  set_tests_properties(
    clients.no_device PROPERTIES
    ENVIRONMENT OCL_ICD_VENDORS=${CMAKE_CURRENT_BINARY_DIR}/no_drivers/
    ENVIRONMENT_MODIFICATION OCL_ICD_FILENAMES=unset:)
endif()

# The batch-norm tests make their calls through the driver's BatchNormCall.
add_test(NAME clients.exports
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.py ${PROJECT_SOURCE_DIR}
                 $<TARGET_FILE:MIOpen> $<TARGET_OBJECTS:tandem_tests>
                 $<TARGET_OBJECTS:tandem_tools_tests>
                 $<FILTER:$<TARGET_OBJECTS:tandem_driver>,INCLUDE,batch_norm_call>
         COMMAND_EXPAND_LISTS)
