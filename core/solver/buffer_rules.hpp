// The rules that the buffers of every call must keep, whatever its operator (docs/calls.md). Each
// buffer holds its operand, aligned to its elements. What a call writes is no packed weights and
// shares no byte with anything else, unless an output lies on the very elements of an input that
// the problem may overwrite.
#pragma once

#include "core/runtime/located_call.hpp"
#include "core/solver/problem.hpp"

namespace tandem {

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
        bool collides = false;  ///< It is an output whose elements overlap each other.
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
