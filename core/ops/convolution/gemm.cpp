#include "core/ops/convolution/gemm.hpp"

namespace tandem::convolution {
namespace {

/// With a `step`, the modes move through the input by so much, and may meet its padding.
std::array<gemm::Mode, SPATIAL_AXES> spatial_modes(const View& view, const Correlation& shape,
                                                   int Axis::* length, int Axis::* step = nullptr) {
    std::array<gemm::Mode, SPATIAL_AXES> modes{};
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        const Axis& axis = shape.axes[index];
        modes[index] = {axis.*length, view.spatial[index] * (step != nullptr ? axis.*step : 1),
                        step != nullptr && !stays_inside(axis)};
    }
    return modes;
}

}  // namespace

IndexShape output_blocks(const Correlation& shape, int height, int width) {
    const auto& [layers, rows, columns] = shape.axes;
    return index_shape(shape.images, {layers.output, divide_up(rows.output, height),
                                      divide_up(columns.output, width)});
}

bool fits_gemm_indices(const Problem& problem) {
    const Correlation shape = lower(problem);
    return std::max({position_count(shape) * shape.images, tap_count(shape) * shape.channels,
                     int64_t{shape.filters}}) <= kernel::max_narrow_index / 2;
}

IndexShape rows_of(const Correlation& shape) {
    return index_shape(shape.images, lengths_of(shape, &Axis::output), shape.input.outer == 1);
}

IndexShape k_of(const Correlation& shape) {
    return index_shape(shape.channels, lengths_of(shape, &Axis::taps),
                       shape.input.inner == 1 || shape.weights.inner == 1);
}

gemm::Gemm gemm_of(const Problem& problem, const Correlation& shape) {
    gemm::Gemm gemm(shape.groups, rows_of(shape), shape.filters, k_of(shape).count, problem.w.type,
                    shape.epilogue);
    gemm.folds = problem.folds();
    gemm.allows_tf32 = problem.allows_tf32;
    gemm.has_wide_index = problem.needs_wide_index();
    gemm.has_packed_b = problem.has_packed_weights;
    return gemm;
}

Correlation weights_alone(Correlation shape) {
    for (Axis& axis : shape.axes) axis.input = axis.output = axis.padding = 0;
    shape.images = 0;
    shape.input = {};
    shape.epilogue = {};
    return shape;
}

int max_splits(const Correlation& shape) {
    return gemm::max_splits(position_count(shape) * shape.images * shape.filters * shape.groups);
}

MatrixAccess input_access(const Correlation& shape, int vector) {
    const View& view = shape.input;
    int64_t start = view.offset;
    for (int axis = 0; axis < SPATIAL_AXES; ++axis)
        start -= shape.axes[axis].padding * view.spatial[axis];
    return gemm::access_of(gemm::modes_of(rows_of(shape), {shape.images, view.outer},
                                          spatial_modes(view, shape, &Axis::output, &Axis::stride)),
                           gemm::modes_of(k_of(shape), {shape.channels, view.inner},
                                          spatial_modes(view, shape, &Axis::taps, &Axis::dilation)),
                           start | view.group, vector);
}

MatrixAccess weights_access(const Correlation& shape, int vector) {
    const View& view = shape.weights;
    return gemm::access_of({{shape.filters, view.outer}},
                           gemm::modes_of(k_of(shape), {shape.channels, view.inner},
                                          spatial_modes(view, shape, &Axis::taps)),
                           view.offset | view.group, vector);
}

Plan with_reduction(Launch launch, const Problem& problem, const DeviceFacts& device) {
    gemm::Gemm gemm = gemm_of(problem, lower(problem));
    gemm.shape.splits = static_cast<int>(launch.grid.groups[0]);
    launch.arguments.emplace_back(BufferArgument{temporary_slot});
    Plan plan{.launches = {std::move(launch)}};
    gemm.append_reduction(plan, {.along_second = false, .width = 1}, device);
    return plan;
}

void recompute_nans(Launch& reduction, const Problem& problem, const gemm::Gemm& sums) {
    reduction.program.parts = {"kernels_cl/portable/convolution/recompute_nans.cl"};
    reduction.arguments.insert(reduction.arguments.end(),
                               {constant(lower(problem)), constant(sums.shape.rows),
                                BufferArgument{slot::input}, BufferArgument{slot::weights}});
}

}  // namespace tandem::convolution
