#include "core/ops/convolution/nested.hpp"

namespace tandem::convolution {
namespace {

/// Makes an argument of the convolution's plan one of the enclosing plan.
struct Adopt {
    void operator()(BufferArgument& buffer) const { buffer.slot = slot_for(buffer.slot); }
    void operator()(TensorMapArgument& map) const { (*this)(map.buffer); }
    void operator()(const auto& /*other*/) const {}

    /// The epilogue reads none of its buffers, so the output can stand in for them.
    [[nodiscard]] Slot slot_for(Slot own) const {
        if (own == temporary_slot) return own;
        return *static_cast<const Slot*>(call.buffers[std::min<Slot>(own, slot::output)].memory);
    }

    const Call& call;
};

}  // namespace

void append_nested(Plan& plan, const Problem& problem, Plan part, const ForwardNames<Slot>& slots) {
    // The call puts the slots in the order of the convolution's own, and has its scalars.
    const Call call = problem.call_on({&slots.x, &slots.w, &slots.y});
    plan.temporary_bytes = std::max(plan.temporary_bytes, part.temporary_bytes);
    for (Launch& launch : part.launches) {
        for (Argument& argument : launch.arguments) {
            if (const auto* scalars = std::get_if<ScalarsArgument>(&argument)) {
                ScalarsArgument::Storage storage{};
                const std::span<const std::byte> bytes = scalars->pack(call, storage);
                argument = ConstantArgument{{bytes.begin(), bytes.end()}};
            }
            std::visit(Adopt{call}, argument);
        }
        plan.launches.push_back(std::move(launch));
    }
}

}  // namespace tandem::convolution
