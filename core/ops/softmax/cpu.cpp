// Softmax on a CPU (kernels_cl/cpu/rows/softmax.cl).
#include "core/ops/common/cpu_tiles.hpp"
#include "core/ops/softmax/problem.hpp"

namespace tandem::softmax {
namespace {

namespace cpu = streaming::cpu;

std::optional<kernel::Tiling> rows_of(const Problem& problem) {
    return cpu::rows_of(elementwise::merged_axes(std::array{problem.input, problem.sums()}), 1);
}

struct Cpu {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = cpu::refusal(problem.input, device); !reason.empty())
            return reason;
        const Extents& strides = problem.input.strides;
        return first_unmet({
            {problem.output.strides == strides &&
                 problem.dy.value_or(problem.input).strides == strides,
             "tensors of one layout"},
            {rows_of(problem).has_value(), "rows whose axes are neighbours in memory"},
        });
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        constexpr int64_t cache_line_floats = 16;
        const kernel::Tiling rows = rows_of(problem).value_or(kernel::Tiling{});
        const cpu::Tiles tiles(rows, cpu::runs_across(rows) ? cache_line_floats : 1,
                               device.compute_units);
        Launch launch{
            .program = tiles.program("kernels_cl/cpu/rows/softmax.cl", problem.input.type, device),
            .kernel = problem.dy ? "differentiate_softmax_tiles" : "softmax_tiles",
            .grid = cpu::grid_for(tiles.count(), device),
            .arguments = {constant(tiles.shape), scalars_as<Scalars>(miopenFloat),
                          BufferArgument{slot::input}, BufferArgument{slot::output}}};
        launch.program.define(
            {{"TAKES_LOGARITHM", problem.takes_logarithm}, {"BLENDS", problem.blends}});
        if (problem.dy) launch.arguments.emplace_back(BufferArgument{slot::dy});
        return {.launches = {launch}};
    }
};

}  // namespace

extern constexpr Solver cpu_solver = make_solver<Cpu>({402, "SoftmaxCpu"});

}  // namespace tandem::softmax
