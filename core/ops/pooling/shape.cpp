#include "core/ops/pooling/shape.hpp"

namespace tandem::pooling {

kernel::Pooling lower(const Problem& problem) {
    kernel::Pooling shape{
        .type = problem.x.type,
        .mode = problem.pooling.mode,
        .index_bytes = problem.index_bytes,
        .indexes_window = problem.pooling.index_mode == miopenPoolingWorkspaceIndexMask};
    const int rank = problem.x.rank();
    shape.axes[POOLING_DEPTH] = {
        .input = 1, .output = 1, .window = 1, .stride = kernel::fast_divmod(1)};
    for (int axis = 0; axis < rank; ++axis) {
        const auto spatial = [axis](const Extents& values, int otherwise) {
            return axis >= 2 ? static_cast<int>(values[axis - 2]) : otherwise;
        };
        shape.axes[axis < 2 ? axis : axis + POOLING_AXES - rank] = {
            .x_stride = problem.x.strides[axis],
            .y_stride = problem.y.strides[axis],
            .index_stride = problem.index_order.strides[axis],
            .input = static_cast<int>(problem.x.lengths[axis]),
            .output = static_cast<int>(problem.y.lengths[axis]),
            .window = spatial(problem.pooling.window, 1),
            .padding = spatial(problem.pooling.pads, 0),
            .stride = kernel::fast_divmod(spatial(problem.pooling.strides, 1))};
    }
    shape.has_channels_last = problem.x.strides[1] < problem.x.strides[rank - 1];
    return shape;
}

int64_t terms_along(const kernel::PoolingAxis& along, Direction direction) {
    return direction == Direction::forward
               ? std::min(along.window, along.input)
               : std::min<int64_t>(divide_up(along.window, along.stride.value), along.output);
}

int64_t terms_of_a_sum(const kernel::Pooling& shape, Direction direction) {
    if (direction == Direction::forward && shape.mode == POOLING_MAX) return 0;
    int64_t terms = 1;
    for (const kernel::PoolingAxis& along : shape.axes) terms *= terms_along(along, direction);
    return terms;
}

}  // namespace tandem::pooling
