#include "core/ops/convolution/cpu/depthwise_common.hpp"

#include "core/ops/convolution/finish.hpp"

namespace tandem::convolution::cpu {

Refusal depthwise_refusal(const Problem& problem, const DeviceFacts& device) {
    if (const Refusal reason = refusal(problem, device); !reason.empty()) return reason;
    return first_unmet({
        {is_depthwise(problem), "one channel and one filter in each of several groups"},
        {has_vector_epilogue(problem), vector_epilogue_needs},
        {fits_gemm_indices(problem) && problem.groups <= Grid::max_outer_groups,
         "fewer than 2^30 positions, and at most 65535 groups"},
    });
}

bool has_vectors_of_channels(const Problem& problem, const DeviceFacts& device) {
    return problem.x.strides[1] == 1 && problem.y.strides[1] == 1 &&
           problem.groups >= RegisterTile(device).width;
}

Plan plan_depthwise_gradient(const Problem& problem, const DeviceFacts& device, Launch launch) {
    const Correlation gradient = lower(problem);
    Gemm sums = gemm_of(gradient, 1);
    sums.splits = static_cast<int>(launch.grid.groups[0]);
    launch.arguments.emplace_back(BufferArgument{temporary_slot});
    Plan plan{.launches = {std::move(launch)}};
    append_finish(plan, problem, device, gradient, sums, {.along_second = false, .run = 1});
    return plan;
}

}  // namespace tandem::convolution::cpu
