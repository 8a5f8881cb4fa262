// The registers that a group's threads hand to one another. Only their number is kept.

#include "tests/emulator/nvidia/ptx/backlog.hpp"
#include "tests/emulator/nvidia/ptx/instruction.hpp"

namespace stand_in::ptx {
namespace {

struct Pool {
    int spare = 0;
};

/// A thread does this once, in a group that started with a multiprocessor's registers to itself.
void set_registers(const Operands& operands) {
    constexpr int all_registers = 64 << 10;
    constexpr int granule = 8;
    const int wanted = operands.get<int>(0) - all_registers / group_size() / granule * granule;
    Pool& pool = of_group<Pool>(0);
    // Several threads may be woken for the same registers.
    while (pool.spare < wanted) await([&] { return pool.spare >= wanted; });
    pool.spare -= wanted;
}

}  // namespace

InstructionSet register_instructions() {
    return {
        {"setmaxnreg.dec.sync.aligned.u32", set_registers},
        {"setmaxnreg.inc.sync.aligned.u32", set_registers},
    };
}

}  // namespace stand_in::ptx
