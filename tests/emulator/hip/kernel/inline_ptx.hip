// What NVRTC gives a kernel beyond builtins.hip, and what ptx/translation.hpp makes of inline PTX.
#pragma once

#define __grid_constant__
#define __cvta_generic_to_shared(pointer) stand_in::machine->local_address(pointer)
#define memcpy __builtin_memcpy

namespace stand_in {

// A temporary lives as long as the statement that it is bound in.
template <class Value>
Variable bind(const Value& value) {
    return {(void*)&value, sizeof(value)};
}

// Each statement has a number, so that it is parsed only once.
template <int number, int count>
void run_ptx(const char* text, const Variable (&variables)[count]) {
    static const void* statement;
    if (!statement) statement = machine->parse(text);
    machine->execute(statement, variables);
}

}  // namespace stand_in
