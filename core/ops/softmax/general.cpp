// The softmax solver, for any strides and sizes.
#include "core/ops/softmax/problem.hpp"

namespace tandem::softmax {
namespace {

/// The axes within a row, or else those between rows, in x's order in memory. Neighbours that are
/// contiguous in both tensors become one.
kernel::SoftmaxWalk walk_of(const Problem& problem, bool within_row) {
    std::vector<int> axes;
    for (int axis = 0; axis < problem.x.rank(); ++axis) {
        if (problem.sums_over(axis) == within_row && problem.x.lengths[axis] > 1) {
            axes.push_back(axis);
        }
    }
    std::ranges::sort(axes, {}, [&](int axis) { return problem.x.strides[axis]; });

    kernel::SoftmaxWalk walk{.count = 1};
    for (const int axis : axes) {
        const int last = walk.axes - 1;
        const bool continues =
            last >= 0 && problem.x.strides[axis] == walk.x_strides[last] * walk.lengths[last] &&
            problem.y.strides[axis] == walk.y_strides[last] * walk.lengths[last];
        if (!continues) {
            walk.lengths[walk.axes] = 1;
            walk.x_strides[walk.axes] = problem.x.strides[axis];
            walk.y_strides[walk.axes] = problem.y.strides[axis];
            ++walk.axes;
        }
        walk.lengths[walk.axes - 1] *= problem.x.lengths[axis];
        walk.count *= problem.x.lengths[axis];
    }
    return walk;
}

/// Neighbouring threads go to whichever lie closer in memory, a row's elements or the rows.
void arrange_threads(kernel::Softmax& shape, int threads) {
    constexpr int64_t coalesced_threads = 32;
    const auto covering = [](int64_t count, int64_t most) {
        return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::min(count, most))));
    };
    const bool along_row =
        shape.rows.axes == 0 || shape.elements.x_strides[0] < shape.rows.x_strides[0];
    const int least_rows =
        along_row ? 1 : covering(shape.rows.count, std::min<int64_t>(coalesced_threads, threads));
    shape.row_threads = covering(shape.elements.count, threads / least_rows);
    shape.thread_step = along_row ? 1 : threads / shape.row_threads;
}

struct General {
    using Problem = softmax::Problem;

    static Refusal refusal(const Problem& problem, const DeviceFacts& /*device*/) {
        return first_unmet({
            {problem.x.type == miopenFloat || is_16_bit(problem.x.type), "fp32, fp16 or bf16 data"},
            {problem.x.vector_length == 1 && problem.y.vector_length == 1,
             "channels that are not vectorised"},
        });
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        // Past this many groups, they loop.
        constexpr int64_t max_groups = int64_t{1} << 20;
        const auto threads = static_cast<int>(
            std::bit_floor(std::min<unsigned>(device.max_group_size, device.is_gpu ? 256 : 64)));
        kernel::Softmax shape{.rows = walk_of(problem, false),
                              .elements = walk_of(problem, true),
                              .type = problem.x.type,
                              .takes_logarithm = problem.takes_logarithm,
                              .blends = problem.blends};
        arrange_threads(shape, threads);
        const int64_t groups = divide_up(shape.rows.count, threads / shape.row_threads);
        const int element = size_of(problem.x.type);
        const Launch launch{
            .program = {"kernels_cl/portable/softmax.cl",
                        {{"THREADS", threads}, {"WIDE_INDEX", problem.needs_wide_index()}}},
            .kernel = "softmax",
            .grid = {threads, {std::min(groups, max_groups), 1, 1}},
            .arguments = {constant(shape), scalars_as<Scalars>(miopenFloat),
                          BufferArgument{slot::x, element}, BufferArgument{slot::y, element}},
        };
        return {.launches = {launch}};
    }
};

constexpr Solver general_solver = make_solver<General>({400, "SoftmaxGeneral"});

}  // namespace

std::span<const Solver* const> solvers() {
    static constexpr std::array list{&general_solver};
    return list;
}

}  // namespace tandem::softmax
