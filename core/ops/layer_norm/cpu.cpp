// The layer norms on a CPU (kernels_cl/cpu/rows/layer_norm.cl).
#include "core/ops/common/cpu_tiles.hpp"
#include "core/ops/layer_norm/problem.hpp"

namespace tandem::kernel {
#include "kernels_cl/cpu/rows/layer_norm.h"
}  // namespace tandem::kernel

namespace tandem::layer_norm {
namespace {

namespace cpu = streaming::cpu;

kernel::Tiling rows_of(const Problem& problem) {
    const Tensor& x = problem.tensors.x;
    if (problem.kind != Kind::group) {
        const int64_t rows = problem.statistic_lengths().product();
        return {.images = 1, .layers = 1, .rows = rows, .length = x.element_count() / rows};
    }
    kernel::Tiling rows{.images = x.lengths[0], .layers = 1, .rows = x.lengths[1], .length = 1};
    (x.is_packed_channels_first() ? rows.length : rows.layers) =
        x.element_count() / (rows.images * rows.rows);
    return rows;
}

int64_t members_of(const Problem& problem) {
    return problem.kind == Kind::group ? problem.tensors.x.lengths[1] / problem.split : 1;
}

bool has_sums(const Problem& problem) {
    return problem.tensors.weight_gradient || problem.tensors.bias_gradient;
}

bool has_totals(const Problem& problem) {
    return rows_of(problem).rows > STRIP_VECTORS;
}

int64_t sum_vectors(const Problem& problem, const DeviceFacts& device) {
    return has_sums(problem) ? divide_up(rows_of(problem).length, cpu::vector_width(device)) : 0;
}

int64_t bytes_of_an_items_sums(const Problem& problem, const DeviceFacts& device) {
    const int64_t of_a_sum =
        size_of(miopenFloat) + (has_totals(problem) ? size_of(miopenDouble) : 0);
    return 2 * sum_vectors(problem, device) * cpu::vector_width(device) * of_a_sum;
}

kernel::TiledNorm job_of(const Problem& problem, const cpu::Tiles& tiles,
                         const DeviceFacts& device) {
    const Tensors& given = problem.tensors;
    return {.shape = tiles.shape,
            .sum_vectors = sum_vectors(problem, device),
            .has_totals = has_totals(problem),
            .members = static_cast<int>(members_of(problem)),
            .keeps_mean = given.mean.has_value(),
            .keeps_rstd = given.rstd.has_value(),
            .weight_gradient_type = given.weight_gradient ? given.weight_gradient->type : ABSENT,
            .bias_gradient_type = given.bias_gradient ? given.bias_gradient->type : ABSENT};
}

ProgramSpec program_of(const Problem& problem, const cpu::Tiles& tiles, const DeviceFacts& device) {
    const Tensors& given = problem.tensors;
    ProgramSpec program = tiles.program("kernels_cl/cpu/rows/layer_norm.cl", given.x.type, device);
    program.define({{"PARAMETER_TYPE", given.weight.value_or(given.x).type},
                    {"STATISTIC_TYPE", given.mean.value_or(given.rstd.value_or(given.x)).type},
                    {"IS_GROUPED", problem.kind == Kind::group},
                    {"CENTRES", problem.kind != Kind::t5},
                    {"IS_AFFINE", given.weight.has_value()},
                    {"HAS_ADDEND", given.second && !problem.is_backward},
                    {"HAS_SUMS", has_sums(problem)}});
    return program;
}

Plan forward_plan(const Problem& problem, const DeviceFacts& device) {
    const kernel::Tiling rows = rows_of(problem);
    const int64_t members = members_of(problem);
    // Cores that share each pixel's channels fetch one another's cache lines, so they share out the
    // pixels of large images instead.
    const cpu::Tiles widest(rows, members, /*cores=*/1);
    const int parts = cpu::runs_across(rows) ? widest.parts_for(rows.layers, 1, device) : 1;
    const cpu::Tiles tiles = parts > 1 ? widest : cpu::Tiles(rows, members, device.compute_units);
    kernel::TiledNorm job = job_of(problem, tiles, device);
    job.parts = parts;

    const ProgramSpec program = program_of(problem, tiles, device);
    Grid grid = cpu::grid_for(tiles.count(), device);
    grid.groups[1] = parts;
    const BufferArgument moments{parts > 1 ? temporary_slot : empty_slot};
    Plan plan;
    if (parts > 1) {
        plan.reserve(rows.images * rows.rows * parts * int64_t{sizeof(kernel::PartMoments)});
        plan.launches.push_back(
            {program, "sum_part_moments", grid, {constant(job), BufferArgument{slot::x}, moments}});
    }
    plan.launches.push_back({program,
                             "normalize_tiles",
                             grid,
                             {constant(job), ScalarsArgument{miopenFloat}, BufferArgument{slot::x},
                              BufferArgument{slot::output}, BufferArgument{slot::second},
                              BufferArgument{slot::weight}, BufferArgument{slot::bias},
                              BufferArgument{slot::mean}, BufferArgument{slot::rstd}, moments}});
    return plan;
}

Plan backward_plan(const Problem& problem, const DeviceFacts& device) {
    // One core takes about as long for so many elements as a second launch does.
    constexpr int64_t least_of_an_item = 1 << 15;
    const cpu::Tiles tiles(rows_of(problem), 1, device.compute_units);
    const int64_t item_bytes = bytes_of_an_items_sums(problem, device);
    const int64_t fitting = Plan::max_scratch_bytes / std::max<int64_t>(item_bytes, 1);
    kernel::TiledNorm job = job_of(problem, tiles, device);
    job.items = static_cast<int>(
        std::min<int64_t>({tiles.count(), device.compute_units, fitting,
                           divide_up(problem.tensors.x.element_count(), least_of_an_item)}));

    const Launch addition{
        program_of(problem, tiles, device),
        "add_parameter_sums",
        cpu::grid_for(job.items, device),
        {constant(job), BufferArgument{has_sums(problem) ? temporary_slot : empty_slot},
         BufferArgument{slot::weight_gradient}, BufferArgument{slot::bias_gradient}}};
    Launch gradient = addition;
    gradient.kernel = "differentiate_norm_tiles";
    for (const Slot tensor :
         {slot::x, slot::output, slot::second, slot::weight, slot::mean, slot::rstd})
        gradient.arguments.emplace_back(BufferArgument{tensor});
    Plan plan{.launches = {gradient}};
    if (!has_sums(problem)) return plan;
    plan.reserve(job.items * item_bytes);
    if (job.items > 1) plan.launches.push_back(addition);
    return plan;
}

struct Cpu {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Tensors& given = problem.tensors;
        const Tensor& x = given.x;
        if (const Refusal reason = cpu::refusal(x, device); !reason.empty()) return reason;
        const bool is_grouped = problem.kind == Kind::group;
        return first_unmet({
            {x.is_packed_channels_first() || (is_grouped && x.is_packed_channels_last()),
             "data in row-major order, or a group norm with channels last"},
            {given.output.strides == x.strides && given.second.value_or(x).strides == x.strides,
             "tensors of one layout"},
            {is_grouped || rows_of(problem).length > 1, "rows of several elements"},
            {members_of(problem) <= MAX_TILE_ROWS, "at most 1024 channels in a group"},
            {bytes_of_an_items_sums(problem, device) <= Plan::max_scratch_bytes,
             "parameters whose gradients' sums need no workspace"},
        });
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        return problem.is_backward ? backward_plan(problem, device) : forward_plan(problem, device);
    }
};

}  // namespace

extern constexpr Solver cpu_solver = make_solver<Cpu>({802, "LayerNormCpu"});

}  // namespace tandem::layer_norm
