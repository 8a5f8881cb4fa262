# Embeds text files in a target, where embedded_files() lists them by their path from the project's
# root. Included, this file defines the function; run as a script, it writes the source.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(tandem_embed target)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${target}_embedded_files.cpp)
    add_custom_command(
      OUTPUT ${source}
      COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${ARGN}" -DSOURCE=${source}
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      COMMENT "Embedding kernels in ${target}"
      VERBATIM)
    target_sources(${target} PRIVATE ${source})
  endfunction()
  return()
endif()

set(entries "")
foreach(file IN LISTS FILES)
  file(READ ${file} text)
  file(RELATIVE_PATH path ${ROOT} ${file})
  string(APPEND entries "{\"${path}\"sv, R\"embedded(${text})embedded\"sv},\n")
endforeach()
file(WRITE ${SOURCE} "#include \"core/runtime/embedded_files.hpp\"
using namespace std::string_view_literals;
std::span<const tandem::EmbeddedFile> tandem::embedded_files() {
static constexpr EmbeddedFile files[] = {\n${entries}};
return files;
}\n")
