// The softmax solvers (kernels_cl/portable/softmax.cl).
#include "core/ops/common/rows.hpp"
#include "core/ops/softmax/problem.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/softmax.h"
}  // namespace tandem::kernel

namespace tandem::softmax {
namespace {

struct Kernels {
    using Problem = softmax::Problem;

    static Plan plan(const Problem& problem, const DeviceFacts& device,
                     streaming::Variant variant) {
        Extents sums = problem.input.lengths;
        const bool over_channels = problem.mode == MIOPEN_SOFTMAX_MODE_CHANNEL;
        std::fill(sums.begin() + 1, over_channels ? sums.begin() + 2 : sums.end(), 1);
        const std::array tensors{
            problem.input, problem.output, problem.dy.value_or(problem.input),
            streaming::without_gaps({miopenFloat, sums, problem.input.strides})};
        const streaming::Teams teams(streaming::Rows::of(tensors, SOFTMAX_SUMS),
                                     {.packed_tensors = SOFTMAX_SUMS}, device, variant);
        Launch launch{
            .program = teams.program(
                "kernels_cl/portable/softmax.cl", problem.needs_wide_index(),
                {{"TAKES_LOGARITHM", problem.takes_logarithm}, {"BLENDS", problem.blends}}),
            .kernel = problem.dy ? "softmax_backward" : "softmax_forward",
            .grid = elementwise::grid_of(teams.threads, teams.groups()),
            .arguments = {
                constant(kernel::Softmax{teams.shape, problem.takes_logarithm, problem.blends}),
                scalars_as<Scalars>(miopenFloat), teams.packed(slot::input),
                teams.packed(slot::output)}};
        if (problem.dy) launch.arguments.emplace_back(teams.packed(slot::dy));
        return {.launches = {launch}};
    }
};

}  // namespace

std::span<const Solver* const> solvers() {
    return streaming::solvers_of<Kernels>({400, "SoftmaxGeneral"}, {401, "SoftmaxTuned"});
}

}  // namespace tandem::softmax
