# A libFuzzer target for each parser; tests/fuzz/run builds and runs one. An ordinary build only
# compiles the entry points, so that they cannot decay unseen.

# NAME.cpp holds the entry point. LIBRARIES are all else that it needs.
function(tandem_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "" LIBRARIES)
  if(TANDEM_FUZZ)
    add_executable(fuzz_${name} ${name}.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE tandem_internal ${fuzzer_LIBRARIES})
endfunction()

find_package(nlohmann_json REQUIRED)
foreach(name record kernel solution)
  tandem_fuzzer(${name} LIBRARIES tandem_core nlohmann_json::nlohmann_json)
endforeach()
tandem_fuzzer(workload LIBRARIES tandem_driver tandem::tandem)
if(TARGET tandem_classify_parts)
  tandem_fuzzer(weights LIBRARIES tandem_classify_parts tandem::tandem)
endif()
if(TARGET tandem_train_dataset)
  tandem_fuzzer(dataset LIBRARIES tandem_train_dataset)
endif()
