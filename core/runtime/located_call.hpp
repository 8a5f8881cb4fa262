// Where a call's buffers lie. The backend is asked afresh in every call, since the value of a
// buffer that was released may come back for another, but only about the buffers that matter.
#pragma once

#include <bitset>

#include "core/runtime/queue.hpp"

namespace tandem {

/// The alignment in bytes that a plan assumes of each slot. That of `temporary_slot` is for the
/// caller's workspace.
struct Alignments {
    /// What any kernel may assume of temporary memory.
    static constexpr int of_temporary_memory = 16;

    static Alignments of(const Plan& plan);

    std::array<int, slot_count> bytes{};
};

class LocatedCall {
public:
    LocatedCall(Queue& queue, const Call& call) : queue_(queue), call_(call) {}

    /// The workspace stands in `temporary_slot`.
    [[nodiscard]] Buffer buffer(Slot slot) const {
        return slot == temporary_slot ? call_.workspace : call_.buffers[slot];
    }

    [[nodiscard]] std::size_t workspace_bytes() const {
        return call_.workspace != nullptr ? call_.workspace_bytes : 0;
    }

    /// Asks the backend about a buffer that is not null. The region starts where the tensor does,
    /// but its bytes, like those that are needed, count from the start of the buffer.
    const backend::Region& locate(Slot slot, std::string_view name, std::size_t needed_bytes);

    /// What `locate` gave.
    [[nodiscard]] const backend::Region& region(Slot slot) const { return regions_[slot]; }

    [[nodiscard]] bool is_aligned(const Alignments& alignments);

private:
    Queue& queue_;
    const Call& call_;
    std::array<backend::Region, slot_count> regions_;
    std::bitset<slot_count> is_located_;
};

}  // namespace tandem
