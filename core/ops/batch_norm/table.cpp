#include "core/ops/batch_norm/table.hpp"

namespace tandem::batch_norm {
namespace {

using elementwise::Axis;

bool is_of_features(const Axis& axis) {
    return axis.strides[NORM_SCALE] != 0;
}

kernel::BatchNorm shape_of(const Problem& problem, const Table& table, const Sharing& sharing) {
    // Parts then start on a cache line, if their feature does.
    constexpr int64_t granule = 16;
    kernel::BatchNorm shape{};
    shape.walk = elementwise::make_split_walk(table.features, table.samples);
    shape.features = elementwise::walk_size_of(table.features);
    shape.samples = elementwise::walk_size_of(table.samples);
    shape.values = problem.x.element_count() / table.feature_count();
    shape.part_length = round_up(divide_up(table.sample_count(), sharing.parts), granule);
    shape.parts = static_cast<int>(divide_up(table.sample_count(), shape.part_length));
    shape.column_bits = sharing.column_bits;
    std::ranges::transform(problem.tensors(), shape.types, &Tensor::type);
    shape.activation = problem.activation;
    shape.has_saved = problem.has_saved ? 1 : 0;
    shape.has_running = problem.has_running ? 1 : 0;
    return shape;
}

Launch launch_of(const Problem& problem, const Sharing& sharing, const kernel::BatchNorm& shape,
                 bool is_backward) {
    Launch launch{
        .program = is_backward ? sharing.backward : sharing.training,
        .kernel = is_backward ? "differentiate" : "train",
        .grid =
            elementwise::grid_of(sharing.threads, divide_up(shape.features.count, sharing.seats)),
        .arguments = {constant(shape), scalars_as<kernel::BatchNormScalars>(sharing.number_type)},
        .is_dependent_launch = true,
    };
    launch.grid.groups[2] = shape.parts;
    const auto tensors = problem.tensors();
    for (Slot each = 0; each < slot::count; ++each) {
        BufferArgument buffer{each};
        if (each <= slot::dy)
            buffer = elementwise::packed_buffer(each, tensors.at(each).type, sharing.lanes);
        // Each buffer adds 0.3 microseconds to a launch on NVIDIA's OpenCL driver.
        const bool is_read =
            is_backward ? each != slot::output && each <= slot::saved_inverse : each == slot::x;
        if (shape.stage == STAGE_REDUCE && !is_read) buffer = {slot::none};
        launch.arguments.emplace_back(buffer);
    }
    launch.arguments.emplace_back(BufferArgument{temporary_slot, elementwise::widest_access});
    return launch;
}

}  // namespace

Table::Table(const Problem& problem) {
    const elementwise::Axes axes = elementwise::merged_axes(problem.tensors());
    std::ranges::partition_copy(axes, std::back_inserter(features), std::back_inserter(samples),
                                is_of_features);
    if (features.empty()) features.emplace_back();
    is_across = is_of_features(axes.front());
}

Requirement packed_alike(const Problem& problem) {
    const Tensor& x = problem.x;
    const auto lies_as_x = [&](const Tensor& tensor) {
        return tensor.strides == x.strides && tensor.vector_length == x.vector_length;
    };
    return {(x.is_packed_channels_first() || x.is_packed_channels_last()) &&
                lies_as_x(problem.output) && lies_as_x(problem.dy),
            "data that is all packed with channels first, or all with channels last"};
}

Plan make_plan(const Problem& problem, const Table& table, const Sharing& sharing) {
    kernel::BatchNorm shape = shape_of(problem, table, sharing);
    Plan plan;
    const auto add = [&](int stage, bool is_backward) {
        shape.stage = stage;
        plan.launches.push_back(launch_of(problem, sharing, shape, is_backward));
    };
    if (shape.parts == 1) {
        add(STAGE_WHOLE, problem.is_backward);
        return plan;
    }
    // The parts' moments come first, and then backward's sums.
    constexpr int64_t numbers = 2 * PARTIAL_NUMBERS;
    plan.reserve(numbers * size_of(sharing.number_type) * shape.parts * table.feature_count());
    if (problem.recomputes()) add(STAGE_REDUCE, false);
    add(STAGE_REDUCE, problem.is_backward);
    add(STAGE_APPLY, problem.is_backward);
    return plan;
}

}  // namespace tandem::batch_norm
