#include "core/ops/common/walk.hpp"

#include <numeric>

namespace tandem::elementwise {
namespace {

constexpr int channel_axis = 1;

/// How far apart two elements lie that are `steps` apart on an axis.
int64_t distance(const Tensor& tensor, int axis, int64_t steps) {
    if (axis != channel_axis) return steps * tensor.strides[axis];
    return steps / tensor.vector_length * tensor.strides[axis] + steps % tensor.vector_length;
}

/// No one stride describes vectorised channels, so that axis is cut at each vector length.
Axes plain_axes(std::span<const Tensor> tensors) {
    Axes axes;
    for (int axis = 0; axis < tensors.front().rank(); ++axis) {
        std::vector<int64_t> cuts{tensors.front().lengths[axis]};
        if (axis == channel_axis) {
            for (const Tensor& tensor : tensors) cuts.push_back(tensor.vector_length);
        }
        std::ranges::sort(cuts);
        for (int64_t steps = 1; const int64_t cut : cuts) {
            if (cut == steps) continue;
            Axis& added = axes.emplace_back(Axis{.length = cut / steps});
            std::ranges::transform(tensors, added.strides.begin(), [&](const Tensor& tensor) {
                return distance(tensor, axis, steps);
            });
            steps = cut;
        }
    }
    return axes;
}

kernel::WalkAxis lower(const Axis& axis) {
    const kernel::FastDivmod length =
        kernel::fast_divmod(std::min(axis.length, kernel::max_narrow_index));
    kernel::WalkAxis lowered{
        .length = axis.length, .multiplier = length.multiplier, .shift = length.shift};
    std::ranges::copy(axis.strides, lowered.strides);
    return lowered;
}

}  // namespace

Axis Axis::in_steps_of(int64_t count) const {
    Axis stepped{divide_up(length, count), strides};
    for (int64_t& stride : stepped.strides) stride *= count;
    return stepped;
}

Axes merged_axes(std::span<const Tensor> tensors) {
    Axes axes = plain_axes(tensors);
    std::ranges::stable_sort(axes, {}, [](const Axis& axis) { return axis.strides[0]; });
    Axes merged;
    for (const Axis& axis : axes) {
        if (!merged.empty() &&
            merged.back().in_steps_of(merged.back().length).strides == axis.strides) {
            merged.back().length *= axis.length;
        } else {
            merged.push_back(axis);
        }
    }
    if (merged.empty()) merged.emplace_back();
    return merged;
}

int64_t count_of(const Axes& axes) {
    int64_t count = 1;
    for (const Axis& axis : axes) count *= axis.length;
    return count;
}

kernel::Walk make_walk(const Axes& axes) {
    kernel::Walk walk{.count = count_of(axes), .rank = static_cast<int>(axes.size())};
    std::ranges::transform(axes, walk.axes, lower);
    return walk;
}

kernel::SplitWalk make_split_walk(const Axes& kept, const Axes& reduced) {
    kernel::SplitWalk walk{};
    std::ranges::transform(kept, std::begin(walk.axes), lower);
    std::ranges::transform(reduced, std::rbegin(walk.axes), lower);
    return walk;
}

kernel::WalkSize walk_size_of(const Axes& axes) {
    return {.count = count_of(axes), .rank = static_cast<int>(axes.size())};
}

int widest_vector(const Axes& axes, int tensor, int most) {
    int64_t lanes = most;
    const auto contiguous =
        std::ranges::find(axes, 1, [&](const Axis& axis) { return axis.strides[tensor]; });
    if (contiguous == axes.end()) return 1;
    for (const Axis& axis : axes) {
        lanes = std::gcd(lanes, &axis == &*contiguous ? axis.length : axis.strides[tensor]);
    }
    return static_cast<int>(lanes);
}

BufferArgument vector_buffer(Slot slot, DataType type, int lanes) {
    return {slot, std::min(lanes * size_of(type), widest_access)};
}

Grid grid_of(int threads, int64_t groups) {
    const int64_t rows = divide_up(groups, Grid::max_threads / threads / 2);
    return {threads, {divide_up(groups, rows), rows, 1}};
}

}  // namespace tandem::elementwise
