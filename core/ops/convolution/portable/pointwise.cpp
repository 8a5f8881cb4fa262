// The 1x1 convolution and its data gradient (kernels_cl/portable/convolution/pointwise.cl).
#include "core/ops/convolution/portable/team_tile.hpp"

namespace tandem::convolution {
namespace {

bool is_pointwise(const Problem& problem) {
    if (tap_count(lower(problem)) != 1 || !plain_phases(problem).met) return false;
    return std::ranges::all_of(lower_to_phases(problem), [](const Correlation& phase) {
        return tap_count(phase) == 0 || std::ranges::all_of(phase.axes, stays_inside);
    });
}

/// Vectors are used only where the input and the output have the same.
MatrixAccess access_of(const Problem& problem, const Correlation& shape) {
    const MatrixAccess input = input_access(shape, register_store::width);
    const MatrixAccess output = gemm_of(problem, shape).output_access();
    const bool agree = input.along_second == output.along_second && input.width == output.width;
    return {output.along_second, agree || tap_count(shape) == 0 ? output.width : 1};
}

int64_t pixel_tiles(const Correlation& shape, Teams teams) {
    return divide_up(position_count(shape) * shape.images, teams.pixels());
}

Launch launch_of(const Problem& problem, const DeviceFacts& device, Correlation shape,
                 Teams teams) {
    const MatrixAccess access = access_of(problem, shape);
    const int alignment = access.width * size_of(problem.w.type);
    if (tap_count(shape) == 0) shape.channels = 0;

    Launch launch{
        .program = register_store::program("kernels_cl/portable/convolution/pointwise.cl", problem,
                                           device, access, {promotion_for(shape.channels)}),
        .kernel = "convolve_pointwise",
        .grid = teams.grid(shape, pixel_tiles(shape, teams)),
        .arguments = {constant(shape), constant(teams.tile(shape)), constant(rows_of(shape)),
                      BufferArgument{slot::input, alignment}, BufferArgument{slot::weights}}};
    append_epilogue_arguments(launch.arguments, problem, alignment);
    return launch;
}

struct Pointwise {
    using Problem = convolution::Problem;
    using Config = Teams;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = register_store::refusal(problem, device); !reason.empty())
            return reason;
        return first_unmet({
            {problem.direction != Direction::backward_weights, "a forward pass or a data gradient"},
            {is_pointwise(problem), "a 1x1 filter with no padding"},
        });
    }

    /// Its loads keep up only in runs of neighbouring pixels, and there is no splitting of the sum
    /// to fill a device with.
    static bool suits(const Problem& problem, const DeviceFacts& device) {
        const Correlation shape = lower_to_phases(problem).front();
        const Teams teams = configs(problem, device).front();
        const int64_t groups = pixel_tiles(shape, teams) * teams.filter_tiles(shape) * shape.groups;
        return device.is_gpu && !register_store::has_matrix_rival(problem, device) &&
               shape.input.inner != 1 && access_of(problem, shape).width > 1 &&
               groups >= 2 * device.compute_units;
    }

    static std::vector<Teams> configs(const Problem& problem, const DeviceFacts& device) {
        const Correlation shape = lower_to_phases(problem).front();
        std::vector<Teams> list(team_choices.begin(), team_choices.end());
        std::ranges::stable_sort(list, {}, [&](Teams teams) {
            return teams.estimated_time(shape, pixel_tiles(shape, teams), device);
        });
        return list;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Teams& teams) {
        Plan plan;
        for (const Correlation& phase : lower_to_phases(problem))
            plan.launches.push_back(launch_of(problem, device, phase, teams));
        return plan;
    }
};

}  // namespace

extern constexpr Solver pointwise_solver =
    make_solver<Pointwise>({20, "Conv1x1", miopenConvolutionAlgoDirect});

}  // namespace tandem::convolution
