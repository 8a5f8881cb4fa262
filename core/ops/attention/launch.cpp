#include "core/ops/attention/launch.hpp"

#include <cmath>

namespace tandem::attention {
namespace {

static_assert(CAUSAL_NONE == tandemCausalNone && CAUSAL_TOP_LEFT == tandemCausalTopLeft &&
              CAUSAL_BOTTOM_RIGHT == tandemCausalBottomRight);

kernel::AttentionShape shape_of(const Problem& problem) {
    const auto strides_of = [&](Slot place) -> kernel::HeadStrides {
        if (!problem.has(place)) return {};
        const Extents& strides = problem.tensors[place]->strides;
        return {strides[0], strides[1], strides[2], strides[3]};
    };
    const auto& bias = problem.tensors[slot::bias];
    const auto& key_lengths = problem.tensors[slot::key_lengths];
    const float dropout = problem.options.dropout;
    return {.q = strides_of(slot::q),
            .k = strides_of(slot::k),
            .v = strides_of(slot::v),
            .o = strides_of(slot::o),
            .lse = strides_of(slot::lse),
            .peaks = strides_of(slot::peaks),
            .bias = strides_of(slot::bias),
            .d_o = strides_of(slot::d_o),
            .dq = strides_of(slot::dq),
            .dk = strides_of(slot::dk),
            .dv = strides_of(slot::dv),
            .key_length_stride = key_lengths ? key_lengths->strides[0] : 0,
            .key_heads = kernel::fast_divmod(problem.key_heads()),
            .sharers = kernel::fast_divmod(problem.sharers()),
            .batch = static_cast<int>(problem.batch()),
            .queries = static_cast<int>(problem.queries()),
            .keys = static_cast<int>(problem.keys()),
            .key_size = static_cast<int>(problem.key_size()),
            .value_size = static_cast<int>(problem.value_size()),
            .type = problem.type(),
            .bias_type = bias ? bias->type : miopenFloat,
            .causal = problem.options.causal,
            .has_bias = bias.has_value(),
            .has_key_lengths = key_lengths.has_value(),
            .has_lse = problem.has(slot::lse),
            .drops = problem.has(slot::seed),
            .has_peaks = problem.has(slot::peaks),
            .has_factors = problem.has(slot::factors),
            .keep_scale = dropout < 1 ? 1 / (1 - dropout) : 0,
            .least_kept = static_cast<unsigned>(std::ldexp(dropout, 31))};
}

}  // namespace

std::vector<Argument> arguments_of(const Problem& problem, int alignment) {
    std::vector<Argument> arguments{constant(shape_of(problem)), ScalarsArgument{miopenFloat}};
    for (Slot place = 0; place < slot::count; ++place) {
        const bool is_data = std::ranges::count(data_slots, place) > 0;
        arguments.emplace_back(
            BufferArgument{problem.has(place) ? place : empty_slot, is_data ? alignment : 1});
    }
    return arguments;
}

}  // namespace tandem::attention
