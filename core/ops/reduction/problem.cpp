// The reduction's solvers take one stage where there are rows enough to fill the device, and else
// two.
#include "core/ops/reduction/problem.hpp"
#include <utility>
#include "core/ops/common/rows.hpp"
#include "core/solver/driver_command.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/reduction.h"
}  // namespace tandem::kernel

namespace tandem::reduction {
namespace {

bool is_extreme(miopenReduceTensorOp_t operation) {
    return operation >= MIOPEN_REDUCE_TENSOR_MIN && operation <= MIOPEN_REDUCE_TENSOR_AMAX;
}

using streaming::Rows;
using streaming::Teams;
using streaming::Variant;

/// Nothing is kept for a second pass, so a thread can take many chunks for each merge.
constexpr streaming::Needs needs{.chunks = 4, .most_threads = 256};

struct Stage {
    Rows rows;
    kernel::Reduction job;
    BufferArgument input{slot::a};
    BufferArgument input_indices{empty_slot};
    BufferArgument output{slot::c};
    BufferArgument indices{slot::indices};
};

kernel::Reduction job_of(const Problem& problem) {
    // In the order of miopenReduceTensorOp_t.
    constexpr std::array<std::pair<int, int>, 8> formulas{{{TERM_VALUE, COMBINE_SUM},
                                                           {TERM_VALUE, COMBINE_PRODUCT},
                                                           {TERM_VALUE, COMBINE_LEAST},
                                                           {TERM_VALUE, COMBINE_LARGEST},
                                                           {TERM_MAGNITUDE, COMBINE_LARGEST},
                                                           {TERM_VALUE, COMBINE_SUM},
                                                           {TERM_MAGNITUDE, COMBINE_SUM},
                                                           {TERM_VALUE, COMBINE_NORM}}};
    return {.divisor = problem.operation == MIOPEN_REDUCE_TENSOR_AVG ? problem.terms() : 1,
            .term = problem.skips_nan() ? TERM_NUMBER : formulas[problem.operation].first,
            .combination = formulas[problem.operation].second,
            .propagates_nan = problem.propagates_nan,
            .is_indexed = problem.is_indexed,
            .is_last = true,
            .scales = problem.scales,
            .blends = problem.blends,
            .output_type = problem.c.type,
            .stores_values = problem.stores_values()};
}

Rows rows_of(const Problem& problem) {
    const std::array tensors{problem.a, problem.c, problem.indices(), problem.positions(),
                             streaming::without_gaps(problem.c)};
    return Rows::of(tensors, REDUCTION_ROW);
}

/// Each factor of a product adds its rounding error, in whatever order they come. So a long product
/// is taken in fp64 where the device has it.
DataType number_type(const Problem& problem, const DeviceFacts& device) {
    constexpr int64_t most_fp32_factors = 128;
    const bool is_long_product =
        problem.operation == MIOPEN_REDUCE_TENSOR_MUL && problem.terms() > most_fp32_factors;
    return is_long_product && device.has_double ? miopenDouble : problem.computing_type;
}

class Planner {
public:
    Planner(Plan& plan, const Problem& problem, const DeviceFacts& device)
        : plan_(plan), problem_(problem), device_(device) {}

    void append(Stage stage, Variant variant) {
        const int64_t parts = Teams(stage.rows, needs, device_, variant).parts(needs, device_);
        if (parts == 1) return launch(stage, variant, 1);
        const Stage second = divert_to_scratch(stage, parts);
        launch(stage, variant, parts);
        launch(second, Variant::general, 1);
    }

private:
    /// Makes a stage leave a result for each part, and gives the stage that combines those.
    Stage divert_to_scratch(Stage& first, int64_t parts) {
        const DataType type = number_type(problem_, device_);
        const int64_t rows = elementwise::count_of(first.rows.rows);
        const BufferArgument temporary{temporary_slot};

        Stage second = first;
        second.input = temporary + plan_.reserve(parts * rows * size_of(type));
        second.input_indices = temporary + plan_.reserve(problem_.index_bytes() * parts);
        second.job.reads_indices = problem_.is_indexed;
        // A part's NaN is its result, as when infinities cancel.
        if (problem_.skips_nan()) second.job.term = TERM_VALUE;
        second.rows.type = type;
        second.rows.elements = {{parts, {rows, 0, 0, rows}}};
        for (elementwise::Axis& axis : second.rows.rows) {
            axis.strides[REDUCTION_INPUT] = axis.strides[REDUCTION_ROW];
            axis.strides[REDUCTION_POSITION] = axis.strides[REDUCTION_ROW];
        }

        first.output = second.input;
        first.indices = second.input_indices;
        first.job.is_last = false;
        first.job.stores_values = true;
        first.job.output_type = type;
        first.job.part_stride = rows;
        for (elementwise::Axis& axis : first.rows.rows) {
            axis.strides[REDUCTION_OUTPUT] = axis.strides[REDUCTION_ROW];
            axis.strides[REDUCTION_INDEX] = axis.strides[REDUCTION_ROW];
        }
        return second;
    }

    void launch(const Stage& stage, Variant variant, int64_t parts) {
        const Teams teams(stage.rows, needs, device_, variant);
        const DataType numbers = number_type(problem_, device_);
        kernel::Reduction job = stage.job;
        job.shape = teams.shape;
        job.part_vectors = divide_up(teams.shape.elements.count, parts);
        Launch added{
            .program =
                teams.program("kernels_cl/portable/reduction.cl", problem_.needs_wide_index(),
                              {{"TERM", job.term},
                               {"COMBINATION", job.combination},
                               {"NAN_PROPAGATES", job.propagates_nan},
                               {"IS_INDEXED", job.is_indexed}}),
            .kernel = "reduce",
            .grid = elementwise::grid_of(teams.threads, teams.groups()),
            .arguments = {constant(job), scalars_as<Scalars>(numbers),
                          teams.buffer(stage.input.slot) + stage.input.offset, stage.input_indices,
                          stage.output.aligned(size_of(static_cast<DataType>(job.output_type))),
                          stage.indices.aligned(problem_.is_indexed ? 4 : 1)}};
        added.program.definitions.push_back({"COMPUTE_IN_DOUBLE", numbers == miopenDouble});
        added.grid.groups[2] = parts;
        plan_.launches.push_back(std::move(added));
    }

    Plan& plan_;
    const Problem& problem_;
    const DeviceFacts& device_;
};

struct Kernels {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        return first_unmet({arithmetic_in(problem.computing_type, device)});
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, Variant variant) {
        Plan plan;
        Planner(plan, problem, device).append({rows_of(problem), job_of(problem)}, variant);
        return plan;
    }
};

std::string command_along(const AlongAxis& along, const Problem& problem) {
    const bool is_indexed = along.indices.has_value();
    DriverCommand command(is_indexed ? "reduceextreme" : "reducecalculation", problem.a.type);
    command.add("-X", to_string(problem.a.lengths)).add_layout_of_list(problem.a);
    command.add("-R", along.axis);
    if (is_indexed) {
        const int least =
            along.stores_values ? MIOPEN_REDUCE_EXTREME_MIN : MIOPEN_REDUCE_EXTREME_ARGMIN;
        return command.add("-O", least + problem.operation - MIOPEN_REDUCE_TENSOR_MIN).text();
    }
    const bool adds = problem.operation == MIOPEN_REDUCE_TENSOR_ADD;
    return command.add("-N", along.skips_nan ? 1 : 0)
        .add("-O", adds ? MIOPEN_REDUCE_CALCULATION_SUM : MIOPEN_REDUCE_CALCULATION_PROD)
        .text();
}

}  // namespace

Problem::Problem(const Descriptor& descriptor, const Tensor& input, const Tensor& output,
                 const Scalars& scalars)
    : a(input),
      c(output),
      operation(descriptor.operation),
      computing_type(a.type == miopenDouble || c.type == miopenDouble
                         ? miopenDouble
                         : tandem::computing_type(descriptor.computing_type)),
      propagates_nan(descriptor.nan == MIOPEN_PROPAGATE_NAN && is_extreme(operation)),
      is_indexed(descriptor.indices == MIOPEN_REDUCE_TENSOR_FLATTENED_INDICES &&
                 is_extreme(operation)),
      scales(scalars.alpha != 1),
      blends(scalars.beta != 0) {
    if (!c.broadcasts_to(a)) {
        fail(miopenStatusUnknownError, "C ({}) must have A's rank, and its lengths ({}) or 1",
             c.lengths, a.lengths);
    }
    streaming::require_real(a, "A");
    streaming::require_real(c, "C");
    if (!is_indexed) return;
    if (descriptor.index_type != MIOPEN_32BIT_INDICES) {
        fail(miopenStatusUnknownError, "a reduction has only indices of 32 bits");
    }
    if (!std::in_range<int>(terms())) {
        fail(miopenStatusUnknownError, "indices of 32 bits cannot count {} positions", terms());
    }
}

// The one NaN that an extreme keeps must win.
Problem::Problem(miopenReduceTensorOp_t reduced_by, const Tensor& x, const Tensor& y,
                 const AlongAxis& options)
    : Problem({.operation = reduced_by,
               .nan = MIOPEN_PROPAGATE_NAN,
               .indices = MIOPEN_REDUCE_TENSOR_FLATTENED_INDICES},
              x, y) {
    along = options;
}

Tensor Problem::indices() const {
    if (along && along->indices) return *along->indices;
    Tensor dense = streaming::without_gaps(c);
    dense.type = miopenInt32;
    return dense;
}

// Positions would keep the axes of another layout from merging, so they are there only if used.
Tensor Problem::positions() const {
    Extents reduced = Extents::filled(a.rank(), 1);
    for (int axis = 0; is_indexed && axis < a.rank(); ++axis) {
        reduced[axis] = a.lengths[axis] / c.lengths[axis];
    }
    return Tensor::packed(miopenInt32, reduced);
}

void Problem::describe(Key& key) const {
    key.operation(along ? "reduction along an axis" : "reduction");
    key.field("a", a);
    key.field("c", c);
    key.field("operation", operation);
    key.field("computing_type", computing_type);
    key.field("propagates_nan", propagates_nan ? 1 : 0);
    key.field("indexed", is_indexed ? 1 : 0);
    key.field("scales", scales ? 1 : 0);
    key.field("blends", blends ? 1 : 0);
    if (!along) return;
    key.field("axis", along->axis);
    key.field("skips_nan", along->skips_nan ? 1 : 0);
    key.field("stores_values", along->stores_values ? 1 : 0);
    if (along->indices) key.field("indices", *along->indices);
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list{{slot::a, along ? "x" : "A", a, Access::read}};
    if (stores_values()) {
        list.push_back(
            {slot::c, along ? "y" : "C", c, blends ? Access::read_write : Access::write});
    }
    // Among many ordinary values, a product would vanish and every row would have the same extreme.
    if (operation == MIOPEN_REDUCE_TENSOR_MUL || is_extreme(operation)) {
        list.front().magnitude = 4;
        list.front().rarity = divide_up(terms(), 4);
    }
    if (is_indexed) list.push_back({slot::indices, "indices", indices(), Access::write});
    return list;
}

std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    auto other = std::make_unique<Problem>(*this);
    other->a = a.resized(lengths);
    other->c = c.resized(lengths);
    if (along && along->indices) other->along->indices = along->indices->resized(lengths);
    return other;
}

std::string Problem::driver_command() const {
    if (along) return command_along(*along, *this);
    Extents reduced;
    for (int axis = 0; axis < a.rank(); ++axis) {
        if (c.lengths[axis] == 1) reduced.push_back(axis);
    }
    if (reduced.size() == 0) return {};
    return DriverCommand("reduce", a.type)
        .add("-D", streaming::with_commas(a.lengths))
        .add_layout_of_list(a)
        .add("-R", streaming::with_commas(reduced))
        .add("-O", operation)
        .add("-C", computing_type)
        .add("-N", propagates_nan ? 1 : 0)
        .add("-I", is_indexed ? 1 : 0)
        .add("-A", scales ? 2 : 1)
        .add("-B", blends ? 1 : 0)
        .text();
}

std::span<const Solver* const> solvers() {
    static const auto portable =
        streaming::solvers_of<Kernels>({500, "ReduceGeneral"}, {501, "ReduceTuned"});
    static const std::array list{&cpu_solver, portable.front(), portable.back()};
    return list;
}

void append_sum(Plan& plan, const streaming::Located& input, const streaming::Located& output,
                const DeviceFacts& device, Variant of_plan) {
    const Problem problem({}, input.tensor, output.tensor);
    const Variant variant = streaming::variant_for(input.tensor.element_count(), of_plan);
    plan.append(Kernels::plan(problem, device, variant), {input.buffer, output.buffer});
}

}  // namespace tandem::reduction
