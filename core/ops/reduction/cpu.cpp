// Reductions on a CPU (kernels_cl/cpu/rows/reduction.cl).
#include <numeric>

#include "core/ops/common/cpu_tiles.hpp"
#include "core/ops/reduction/problem.hpp"

namespace tandem::kernel {
#include "kernels_cl/cpu/rows/reduction.h"
}  // namespace tandem::kernel

namespace tandem::reduction {
namespace {

namespace cpu = streaming::cpu;

/// There are none unless the results, and the indices if any, count in the order of A's memory.
std::optional<kernel::Tiling> rows_of(const Problem& problem) {
    enum { in_a, in_c, in_positions };
    const elementwise::Axes axes =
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
    return cpu::rows_of(axes, in_c);
}

/// Rows are cut only to give every core an equal share.
int parts_for(const cpu::Tiles& tiles, int64_t cut_length, const DeviceFacts& device) {
    constexpr int64_t least_worth_a_launch = 1 << 16;
    const kernel::Tiling& shape = tiles.shape;
    const int64_t cores = device.compute_units;
    if (tiles.count() >= cpu::tasks_that_even_out * cores) return 1;
    const int64_t elements = std::min(shape.tile_rows, shape.rows) * shape.layers * shape.length;
    return static_cast<int>(std::min({cores / std::gcd(tiles.count(), cores), cut_length,
                                      divide_up(elements, least_worth_a_launch)}));
}

struct Cpu {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = cpu::refusal(problem.a, device); !reason.empty()) return reason;
        return first_unmet({
            {problem.computing_type == miopenFloat, "no fp64 tensor or arithmetic"},
            {rows_of(problem).has_value(),
             "at most two runs of reduced axes, with C and the indices in A's order"},
        });
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        // A core streams narrower pieces of a layer badly, so it takes part of the layers instead.
        constexpr int64_t least_rows_across = 256;
        const kernel::Tiling rows = rows_of(problem).value_or(kernel::Tiling{});
        const cpu::Tiles tiles(rows, cpu::runs_across(rows) ? least_rows_across : 1, device);
        // The parts must follow one another in a row, so that the first of equal extremes wins.
        const bool cuts_layers = rows.layers > 1;
        const kernel::TiledReduction job{
            .shape = tiles.shape,
            .parts = parts_for(tiles, cuts_layers ? rows.layers : rows.length, device),
            .cuts_layers = cuts_layers,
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
