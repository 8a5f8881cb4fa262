# Built only by tools/check-references.
add_executable(print_references EXCLUDE_FROM_ALL print_references.cpp)
target_link_libraries(print_references PRIVATE tandem_reference)
