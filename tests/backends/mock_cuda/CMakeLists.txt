# The NVIDIA platform on GPUs and toolkits that are made up. The program defines the calls that
# matter, and the toolkit's stub of the driver supplies the rest.
add_executable(mock_cuda_tests platform.cpp)
target_link_libraries(mock_cuda_tests PRIVATE tandem_hip_nvidia_objects tandem_core
                      GTest::gtest_main)
set_target_properties(mock_cuda_tests PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(CREATE_LINK ${CUDA_cuda_driver_LIBRARY} ${CMAKE_CURRENT_BINARY_DIR}/libcuda.so.1 SYMBOLIC)
add_test(NAME hip.mock_cuda COMMAND mock_cuda_tests)
set_tests_properties(hip.mock_cuda PROPERTIES ENVIRONMENT_MODIFICATION
                     LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR})
