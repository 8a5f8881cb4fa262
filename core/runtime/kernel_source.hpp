// Turns a program's specification into one self-contained text. Compilers at run time then need no
// include path and no option, and the text alone identifies the program.
#pragma once

#include <string>
#include <string_view>

#include "core/runtime/device_facts.hpp"
#include "core/runtime/plan.hpp"

namespace tandem {

/// The device's and the program's definitions, the prelude, then the program's file. Each file
/// named in an `#include "..."` is put in place once, even if a condition surrounds the directive.
std::string assemble_source(const ProgramSpec& program, const DeviceFacts& device,
                            std::string_view prelude);

}  // namespace tandem
