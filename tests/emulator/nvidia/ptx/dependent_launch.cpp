// Programmatic dependent launch. Kernels never overlap here, so only the order of its two
// instructions is checked.

#include "tests/emulator/nvidia/ptx/backlog.hpp"
#include "tests/emulator/nvidia/ptx/instruction.hpp"

namespace stand_in::ptx {
namespace {

struct Dependency {
    bool is_awaited = false;
};

void wait(const Operands& /*operands*/) {
    of_group<Dependency>(0).is_awaited = true;
}

void launch_dependents(const Operands& /*operands*/) {
    if (!of_group<Dependency>(0).is_awaited) {
        kernel_fault("the next kernel was released while the previous one could still be running");
    }
}

}  // namespace

InstructionSet dependent_launch_instructions() {
    return {
        {"griddepcontrol.launch_dependents", launch_dependents},
        {"griddepcontrol.wait", wait},
    };
}

}  // namespace stand_in::ptx
