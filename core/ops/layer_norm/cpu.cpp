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

int64_t sum_vectors(const Problem& problem, const DeviceFacts& device) {
    const bool has_sums = problem.tensors.weight_gradient || problem.tensors.bias_gradient;
    return has_sums ? divide_up(rows_of(problem).length, cpu::vector_width(device)) : 0;
}

int64_t bytes_of_an_items_sums(const Problem& problem, const DeviceFacts& device) {
    return 2 * sum_vectors(problem, device) * cpu::vector_width(device) * size_of(miopenDouble);
}

kernel::TiledNorm job_of(const Problem& problem, const cpu::Tiles& tiles,
                         const DeviceFacts& device) {
    const Tensors& given = problem.tensors;
    return {.shape = tiles.shape,
            .sum_vectors = sum_vectors(problem, device),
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
                    {"HAS_ADDEND", given.second && !problem.is_backward}});
    return program;
}

Plan forward_plan(const Problem& problem, const DeviceFacts& device) {
    const cpu::Tiles tiles(rows_of(problem), members_of(problem), device);
    return {.launches = {{program_of(problem, tiles, device),
                          "normalize_tiles",
                          cpu::grid_for(tiles.count(), device),
                          {constant(job_of(problem, tiles, device)), ScalarsArgument{miopenFloat},
                           BufferArgument{slot::x}, BufferArgument{slot::output},
                           BufferArgument{slot::second}, BufferArgument{slot::weight},
                           BufferArgument{slot::bias}, BufferArgument{slot::mean},
                           BufferArgument{slot::rstd}}}}};
}

Plan backward_plan(const Problem& problem, const DeviceFacts& device) {
    // An item adds to its sums once for each tile, so a tile of even long rows should have several.
    constexpr int64_t rows_to_an_update = 8;
    const kernel::Tiling rows = rows_of(problem);
    const int64_t cores = device.compute_units;
    const cpu::Tiles tiles(rows, std::clamp<int64_t>(rows.rows / cores, 1, rows_to_an_update),
                           device);
    const int64_t item_bytes = bytes_of_an_items_sums(problem, device);
    const int64_t fitting = Plan::max_scratch_bytes / std::max<int64_t>(item_bytes, 1);
    kernel::TiledNorm job = job_of(problem, tiles, device);
    job.items = static_cast<int>(std::min({tiles.count(), cores, fitting}));

    const ProgramSpec program = program_of(problem, tiles, device);
    const Grid grid = cpu::grid_for(job.items, device);
    const BufferArgument sums{item_bytes > 0 ? temporary_slot : empty_slot};
    Plan plan{.launches = {{program,
                            "differentiate_norm_tiles",
                            grid,
                            {constant(job), BufferArgument{slot::x}, BufferArgument{slot::output},
                             BufferArgument{slot::second}, BufferArgument{slot::weight},
                             BufferArgument{slot::mean}, BufferArgument{slot::rstd}, sums}}}};
    if (item_bytes == 0) return plan;
    plan.reserve(job.items * item_bytes);
    plan.launches.push_back({program,
                             "add_parameter_sums",
                             grid,
                             {constant(job), sums, BufferArgument{slot::weight_gradient},
                              BufferArgument{slot::bias_gradient}}});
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
