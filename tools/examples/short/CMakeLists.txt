# Each of these programs is one file, and takes only what an installation offers.

function(tandem_add_example source)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE ${ARGN})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endfunction()

tandem_add_example(portable.cpp tandem::tandem)

if(TANDEM_OPENCL)
  tandem_add_example(boost_compute.cpp tandem::tandem OpenCL::OpenCL Boost::headers)
  target_compile_definitions(example_boost_compute PRIVATE CL_TARGET_OPENCL_VERSION=120)
endif()

if(MIOPEN_BACKEND_OPENCL)
  tandem_add_example(miopen_opencl.c MIOpen)
elseif(TANDEM_HIP_PLATFORM STREQUAL amd)
  tandem_add_example(miopen_hip.c MIOpen)
endif()
