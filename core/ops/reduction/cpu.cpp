// Reductions on a CPU (kernels_cl/cpu/rows/reduction.cl).
#include "core/ops/common/cpu_tiles.hpp"
#include "core/ops/reduction/problem.hpp"

namespace tandem::kernel {
#include "kernels_cl/cpu/rows/reduction.h"
}  // namespace tandem::kernel

namespace tandem::reduction {
namespace {

namespace cpu = streaming::cpu;

struct Rows {
    kernel::Tiling shape;
    int64_t batches;
};

/// There are none unless the results, and the indices if any, count in the order of A's memory.
std::optional<Rows> rows_of(const Problem& problem) {
    enum { in_a, in_c, in_positions };
    elementwise::Axes axes =
        elementwise::merged_axes(std::array{problem.a, problem.c, problem.positions()});
    int64_t rows = 1;
    int64_t terms = 1;
    for (const elementwise::Axis& axis : axes) {
        const bool is_reduced = axis.strides[in_c] == 0;
        const bool is_in_order = is_reduced
                                     ? !problem.is_indexed || axis.strides[in_positions] == terms
                                     : axis.strides[in_c] == rows;
        if (!is_in_order) return std::nullopt;
        (is_reduced ? terms : rows) *= axis.length;
    }
    if (const auto shape = cpu::rows_of(axes, in_c)) return Rows{*shape, 1};
    const elementwise::Axis outermost = axes.back();
    axes.pop_back();
    const auto shape = cpu::rows_of(axes, in_c);
    if (!shape || outermost.strides[in_c] != 0) return std::nullopt;
    return Rows{*shape, outermost.length};
}

struct Cpu {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = cpu::refusal(problem.a, device); !reason.empty()) return reason;
        return first_unmet({
            {problem.computing_type == miopenFloat, "no fp64 tensor or arithmetic"},
            {!problem.skips_nan(), "no NaNs to be left out"},
            {rows_of(problem).has_value(),
             "at most two runs of kept axes, with C and the indices in A's order"},
        });
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        const auto [rows, batches] = rows_of(problem).value_or(Rows{});
        const cpu::Tiles tiles(rows, cpu::runs_across(rows) ? cpu::least_rows_across : 1,
                               device.compute_units);
        // The parts must follow one another in a row, so that the first of equal extremes wins.
        const auto [cut_axis, cut_length] = batches > 1 ? std::pair(kernel::CUT_BATCHES, batches)
                                            : rows.layers > 1
                                                ? std::pair(kernel::CUT_LAYERS, rows.layers)
                                                : std::pair(kernel::CUT_LENGTH, rows.length);
        const kernel::TiledReduction job{.shape = tiles.shape,
                                         .batches = batches,
                                         .parts = tiles.parts_for(cut_length, batches, device),
                                         .cut_axis = cut_axis,
                                         .scales = problem.scales,
                                         .blends = problem.blends};
        Launch launch{
            .program = tiles.program("kernels_cl/cpu/rows/reduction.cl", problem.a.type, device),
            .kernel = "reduce_tiles",
            .grid = cpu::grid_for(tiles.count(), device),
            .arguments = {constant(job), scalars_as<Scalars>(miopenFloat), BufferArgument{slot::a},
                          BufferArgument{slot::c}, BufferArgument{slot::indices},
                          BufferArgument{job.parts > 1 ? temporary_slot : empty_slot}}};
        launch.program.define({{"OUTPUT_TYPE", problem.c.type},
                               {"OPERATION", problem.operation},
                               {"NAN_PROPAGATES", problem.propagates_nan},
                               {"IS_INDEXED", problem.is_indexed}});
        launch.grid.groups[1] = job.parts;
        Plan plan{.launches = {launch}};
        if (job.parts == 1) return plan;

        plan.reserve(problem.c.element_count() * job.parts * int64_t{sizeof(kernel::PartResult)});
        launch.kernel = "merge_parts";
        launch.grid.groups = {tiles.count(), 1, 1};
        plan.launches.push_back(launch);
        return plan;
    }
};

}  // namespace

constexpr Solver cpu_solver = make_solver<Cpu>({502, "ReduceCpu"});

}  // namespace tandem::reduction
