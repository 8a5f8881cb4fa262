# Everything but main() is a library, so that tests can call the parsers.
tandem_sources(driver_sources *.cpp)
list(FILTER driver_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(tandem_driver STATIC ${driver_sources})
target_link_libraries(tandem_driver PUBLIC tandem_reference fmt::fmt
                                    PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
set_source_files_properties(warm_up.cpp PROPERTIES COMPILE_DEFINITIONS MIOPEN_BETA_API)

add_executable(tandem_program main.cpp)
tandem_unoptimised(tandem_driver tandem_program)
# This file's tuples are built inside the timed call, where they would otherwise cost 4 us.
set_source_files_properties(families/parts/batch_norm_call.cpp PROPERTIES COMPILE_OPTIONS
                            $<$<CONFIG:Release>:-O2>)
target_link_libraries(tandem_program PRIVATE tandem_driver tandem::tandem CLI11::CLI11)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
           OUTPUT_VARIABLE library_folder)
set_target_properties(tandem_program PROPERTIES OUTPUT_NAME tandem
                                                INSTALL_RPATH "$ORIGIN/${library_folder}")

set(alias ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/MIOpenDriver)
add_custom_command(TARGET tandem_program POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink tandem ${alias})
install(TARGETS tandem_program)
if(NOT SKBUILD)
  install(FILES ${alias} TYPE BIN)
endif()
