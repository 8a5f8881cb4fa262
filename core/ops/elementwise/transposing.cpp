// The solver for a change of layout, such as from NCHW to NHWC, in which reading and writing cannot
// both be contiguous without a stop in local memory.
#include "core/ops/elementwise/solvers.hpp"

namespace tandem::elementwise {
namespace {

constexpr int tile = 64;
constexpr int threads = 256;

// The tensors of the walk, as kernels_cl/portable/transpose.cl names them.
enum { output, input, column, row };

struct Transposing {
    using Problem = elementwise::Problem;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Axes axes = problem.axes();
        const int64_t tile_bytes = tile * (tile + 1) * size_of(problem.number_type());
        return first_unmet({
            arithmetic_in(problem.number_type(), device),
            {device.max_group_size >= threads && device.local_bytes >= tile_bytes,
             "a device with room for a tile"},
            {problem.formula == Formula::scale && problem.activation == miopenActivationPASTHRU,
             "a scaled copy"},
            {axes.front().strides[output] == 1 && along_rows(axes) != axes.end(),
             "tensors that are contiguous along different axes"},
            // Shorter ones would leave most of each tile empty.
            {along_rows(axes) != axes.end() &&
                 std::min(axes.front().length, along_rows(axes)->length) >= tile / 8,
             "rows and columns of at least 8 elements"},
            worth_a_program(problem.output()),
        });
    }

    static Plan plan(const Problem& problem, const DeviceFacts& /*device*/) {
        const Axes axes = problem.axes();
        const DataType type = problem.output().type;
        const int widest = widest_access / size_of(type);
        const int lanes =
            std::min(widest_pack(axes, output, widest), widest_pack(axes, input, widest));
        const kernel::Transposition shape = shape_of(axes);

        Launch launch{
            .program = program_for("kernels_cl/portable/transpose.cl", problem, threads, lanes),
            .kernel = "transpose",
            .grid = grid_of(threads, shape.walk.count),
            .arguments = {constant(shape), factors_of(problem), packed_buffer(output, type, lanes),
                          packed_buffer(input, type, lanes)},
        };
        launch.program.define({{"TILE", tile}, {"TYPE", type}, {"BLENDS", problem.blends}});
        return {.launches = {launch}};
    }

    static Axes::const_iterator along_rows(const Axes& axes) {
        return std::ranges::find(axes.begin() + 1, axes.end(), 1,
                                 [](const Axis& axis) { return axis.strides[input]; });
    }

    static kernel::Transposition shape_of(Axes axes) {
        Axis across = axes.front();
        Axis along = *along_rows(axes);
        across.strides[row] = 1;
        along.strides[column] = 1;
        axes.erase(along_rows(axes));
        axes.front() = along.in_steps_of(tile);
        axes.insert(axes.begin(), across.in_steps_of(tile));
        return {.walk = make_walk(axes),
                .row_length = along.length,
                .row_count = across.length,
                .input_row_stride = across.strides[input],
                .output_column_stride = along.strides[output]};
    }
};

}  // namespace

extern constexpr Solver transposing_solver =
    make_solver<Transposing>({102, "ElementwiseTransposing", {}});

}  // namespace tandem::elementwise
