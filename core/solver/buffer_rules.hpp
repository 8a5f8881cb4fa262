// The rules that the buffers of every call must keep, whatever its operator (docs/calls.md). Each
// buffer holds its operand, aligned to its elements. What a call writes is no packed weights and
// shares no byte with anything else, unless an output lies on the very elements of an input that
// the problem may overwrite.
#pragma once

#include <bitset>
#include "core/runtime/queue.hpp"
#include "core/solver/problem.hpp"

namespace tandem {

inline bool is_written(const Operand& operand) {
    return operand.access != Access::read;
}

/// The alignment in bytes that a plan assumes of each slot. That of `temporary_slot` is for the
/// caller's workspace.
struct Alignments {
    static Alignments of(const Plan& plan);

    std::array<int, slot_count> bytes{};
};

/// Where a call's buffers lie. The backend is asked afresh in every call, since the value of a
/// buffer that was released may come back for another, but only about the buffers that matter.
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

/// Holds what follows from a problem alone, so that checking a call allocates nothing.
class BufferRules {
public:
    explicit BufferRules(const Problem& problem);

    /// Fails with BadParm, naming the operands. Null buffers are skipped.
    void check(const Problem& problem, LocatedCall& call);

    /// For a call that has passed `check`, and whose plan uses so much of its workspace.
    void check_workspace(LocatedCall& call, std::size_t bytes) const;

    [[nodiscard]] std::size_t host_bytes() const { return spans_.capacity() * sizeof(Span); }

private:
    /// An operand, and the bytes from its first element to its last.
    struct Span : Operand {
        explicit Span(const Operand& operand);

        int64_t bytes;
        unsigned element_bytes;
        bool may_be_overwritten = false;
        bool collides = false;  ///< An output whose elements overlap each other.
    };

    /// Each gives the message for the first rule that is broken, or nothing.
    [[nodiscard]] std::string violation(LocatedCall& call) const;
    static std::string misfit(const Span& span, LocatedCall& call);
    static std::string collision(const Span& written, const Span& other, const LocatedCall& call);

    /// Whether the two have any bytes of their spans in common, which is rare.
    static bool are_near(const Span& first, const Span& second, const LocatedCall& call);

    std::vector<Span> spans_;
};

}  // namespace tandem
