// The barriers in local memory, which count arrivals and the bytes of copies.
#pragma once

#include <cstdint>

#include "tests/emulator/nvidia/ptx/backlog.hpp"

namespace stand_in::ptx {

class Mbarrier {
public:
    /// Faults unless one was initialised there.
    static Mbarrier& at(std::uint32_t address);

    void init(int arrivals);
    void arrive();
    /// Announced bytes are positive, and those that have come negative.
    void count_bytes(int bytes);

    /// Lets copies land, but no more than it takes to complete the phase.
    [[nodiscard]] bool has_completed(unsigned parity);

    /// The copies that report here.
    Backlog copies;

private:
    void complete_if_due();

    int arrivals_ = 0;
    int missing_arrivals_ = 0;
    int missing_bytes_ = 0;
    unsigned parity_ = 0;
    bool is_awaited_ = true;  ///< Whether a thread has seen the last phase complete.
};

}  // namespace stand_in::ptx
