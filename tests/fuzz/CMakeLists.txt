# A libFuzzer target for each parser; tests/fuzz/run builds and runs one. An ordinary build only
# compiles the entry points, so that they cannot decay unseen.

# NAME.cpp holds the entry point. SOURCES, from the project's root, are all else that it needs.
function(tandem_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "" "SOURCES;LIBRARIES")
  if(TANDEM_FUZZ)
    list(TRANSFORM fuzzer_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
    add_executable(fuzz_${name} ${name}.cpp ${fuzzer_SOURCES})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE tandem_internal ${fuzzer_LIBRARIES})
endfunction()

find_package(nlohmann_json REQUIRED)
set(store core/runtime/devices.cpp core/runtime/environment.cpp core/runtime/log.cpp
          core/runtime/store.cpp)
tandem_fuzzer(record SOURCES core/solver/tuning/record.cpp ${store}
              LIBRARIES nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
tandem_fuzzer(kernel SOURCES core/runtime/sealed_entry.cpp ${store} LIBRARIES ${CMAKE_DL_LIBS})
tandem_fuzzer(solution LIBRARIES tandem_core nlohmann_json::nlohmann_json)
tandem_fuzzer(workload LIBRARIES tandem_driver tandem::tandem)
if(TARGET tandem_classify_parts)
  tandem_fuzzer(weights LIBRARIES tandem_classify_parts tandem::tandem)
endif()
if(TARGET tandem_train_dataset)
  tandem_fuzzer(dataset LIBRARIES tandem_train_dataset)
endif()
