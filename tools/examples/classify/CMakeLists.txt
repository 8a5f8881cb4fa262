find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb)
find_library(STB_LIBRARY NAMES libstb.a stb)
if(NOT STB_INCLUDE_DIR OR NOT STB_LIBRARY)
  message(STATUS "Tandem: the classify example is left out, because it needs libstb-dev")
  return()
endif()

# Everything but main() is a library, so that tests can call the readers.
add_library(tandem_classify_parts STATIC
            layers.cpp orientation.cpp photo.cpp preprocess.cpp resnet50.cpp safetensors.cpp)
target_include_directories(tandem_classify_parts SYSTEM PUBLIC ${STB_INCLUDE_DIR})
target_link_libraries(tandem_classify_parts
                      PUBLIC tandem_driver fmt::fmt nlohmann_json::nlohmann_json ${STB_LIBRARY})

add_executable(tandem_classify main.cpp)
tandem_unoptimised(tandem_classify)
target_link_libraries(tandem_classify PRIVATE tandem_classify_parts tandem::tandem CLI11::CLI11)
set_target_properties(tandem_classify PROPERTIES OUTPUT_NAME tandem-classify)
