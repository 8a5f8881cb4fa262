#include "tests/emulator/nvidia/ptx/barriers.hpp"

#include "tests/emulator/nvidia/ptx/instruction.hpp"
#include "tests/emulator/nvidia/ptx/local_memory.hpp"

namespace stand_in::ptx {
namespace {

constexpr int mbarrier_bytes = 8;

struct NumberedBarrier {
    unsigned arrived = 0;
    unsigned openings = 0;
};

void pass_numbered_barrier(const Operands& operands) {
    auto& barrier = of_group<NumberedBarrier>(operands.get(0));
    const unsigned earlier_openings = barrier.openings;
    if (++barrier.arrived == operands.get(1)) barrier = {.openings = earlier_openings + 1};
    await([&] { return barrier.openings != earlier_openings; });
}

void init(const Operands& operands) {
    // It is kept elsewhere, but a kernel that has data in its bytes should still fail.
    std::fill_n(local_bytes(operands.get(0), mbarrier_bytes, mbarrier_bytes), mbarrier_bytes,
                poison);
    of_group<Mbarrier>(operands.get(0)).init(operands.get<int>(1));
}

void arrive(const Operands& operands) {
    Mbarrier::at(operands.get(1)).arrive();
}

void arrive_expecting(const Operands& operands) {
    Mbarrier::at(operands.get(1)).count_bytes(operands.get<int>(2));
    arrive(operands);
}

// A GPU may give up and say so. Kernels then try again, so this never does.
void try_wait(const Operands& operands) {
    Mbarrier& mbarrier = Mbarrier::at(operands.get(1));
    await([&mbarrier, parity = operands.get(2)] { return mbarrier.has_completed(parity); });
    operands.set(0, true);
}

}  // namespace

Mbarrier& Mbarrier::at(std::uint32_t address) {
    auto& mbarrier = of_group<Mbarrier>(address);
    if (mbarrier.arrivals_ == 0) kernel_fault("an mbarrier is used before it is initialised");
    return mbarrier;
}

void Mbarrier::init(int arrivals) {
    if (arrivals_ != 0) kernel_fault("an mbarrier is initialised twice");
    arrivals_ = missing_arrivals_ = arrivals;
}

void Mbarrier::arrive() {
    if (!is_awaited_) kernel_fault("an mbarrier has an arrival after a phase that nothing awaited");
    if (missing_arrivals_-- == 0) kernel_fault("an mbarrier has more arrivals than it expects");
    complete_if_due();
}

void Mbarrier::count_bytes(int bytes) {
    missing_bytes_ += bytes;
    complete_if_due();
}

bool Mbarrier::has_completed(unsigned parity) {
    while (parity_ == parity && !copies.is_done()) copies.complete_next();
    is_awaited_ |= parity_ != parity;
    return parity_ != parity;
}

void Mbarrier::complete_if_due() {
    if (missing_arrivals_ != 0 || missing_bytes_ != 0) return;
    missing_arrivals_ = arrivals_;
    parity_ ^= 1U;
    is_awaited_ = false;
}

InstructionSet barrier_instructions() {
    return {
        {"bar.sync", pass_numbered_barrier},
        {"bar.warp.sync", by_whole_wave([](const Lanes& /*lanes*/) {})},
        {"mbarrier.arrive.expect_tx.shared::cta.b64", arrive_expecting},
        {"mbarrier.arrive.shared::cta.b64", arrive},
        {"mbarrier.init.shared::cta.b64", init},
        {"mbarrier.try_wait.parity.shared::cta.b64", try_wait},
    };
}

}  // namespace stand_in::ptx
