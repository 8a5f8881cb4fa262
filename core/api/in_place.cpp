#include "core/api/in_place.hpp"

namespace tandem::api {
namespace {

bool repeats_a_buffer(const Call& call) {
    std::span<const void* const> rest = call.buffers;
    for (const void* buffer : call.buffers) {
        rest = rest.subspan(1);
        if (buffer != nullptr && std::ranges::find(rest, buffer) != rest.end()) return true;
    }
    return false;
}

bool coincide(const Tensor& first, const Tensor& second) {
    return first.lengths == second.lengths && first.strides == second.strides &&
           first.vector_length == second.vector_length &&
           size_of(first.type) == size_of(second.type);
}

}  // namespace

void require_alike_if_in_place(const Problem& problem, const Call& call) {
    if (!repeats_a_buffer(call)) return;
    const std::vector<Operand> operands = problem.operands();
    for (const Operand& output : operands) {
        const void* buffer = call.buffers[output.slot];
        if (output.access == Access::read || buffer == nullptr) continue;
        for (const Operand& input : operands) {
            if (input.access != Access::read || call.buffers[input.slot] != buffer) continue;
            require(coincide(output.tensor, input.tensor),
                    "{} has the buffer of {}, but not its lengths, strides and element size",
                    output.name, input.name);
        }
    }
}

}  // namespace tandem::api
