#include "core/tensor/tensor.hpp"
#include <numeric>
#include <optional>
#include <vector>

namespace tandem {
namespace {

/// Whether the axes, taken in the given order from the innermost, leave no gap.
bool is_packed_in_order(const Tensor& tensor, const Extents& innermost_first) {
    int64_t expected_stride = 1;
    for (const int64_t entry : innermost_first) {
        const int axis = static_cast<int>(entry);
        if (tensor.lengths[axis] > 1 && tensor.strides[axis] != expected_stride) return false;
        expected_stride *= tensor.lengths[axis];
    }
    return tensor.vector_length == 1;
}

}  // namespace

Tensor Tensor::packed(DataType type, const Extents& lengths) {
    Tensor tensor{.type = type, .lengths = lengths, .strides = lengths};
    int64_t stride = 1;
    for (int axis = lengths.size() - 1; axis >= 0; --axis) {
        tensor.strides[axis] = lengths[axis] == 1 ? 0 : stride;
        stride *= lengths[axis];
    }
    return tensor;
}

int64_t Tensor::element_space() const {
    int64_t space = vector_length;
    for (int axis = 0; axis < rank(); ++axis) {
        const int64_t steps = axis == 1 ? lengths[axis] / vector_length : lengths[axis];
        space += (steps - 1) * strides[axis];
    }
    return space;
}

bool Tensor::is_packed_channels_first() const {
    Extents order;
    for (int axis = rank() - 1; axis >= 0; --axis) order.push_back(axis);
    return is_packed_in_order(*this, order);
}

bool Tensor::is_packed_channels_last() const {
    if (rank() < 2) return false;
    Extents order{1};
    for (int axis = rank() - 1; axis >= 2; --axis) order.push_back(axis);
    order.push_back(0);
    return is_packed_in_order(*this, order);
}

Tensor Tensor::resized(const Extents& other_lengths) const {
    constexpr int64_t widest_gap = 64;
    std::vector<int> innermost_first(rank());
    std::iota(innermost_first.begin(), innermost_first.end(), 0);
    std::ranges::stable_sort(innermost_first, {}, [&](int axis) { return strides[axis]; });

    Tensor result = *this;
    int64_t old_extent = vector_length;
    int64_t extent = vector_length;
    std::optional<int> previous;
    for (const int axis : innermost_first) {
        const int block = axis == 1 ? vector_length : 1;
        if (lengths[axis] > 1) result.lengths[axis] = round_up(other_lengths[axis], block);
        if (strides[axis] == 0) continue;
        const int64_t gap = strides[axis] - old_extent;
        result.strides[axis] = extent + (gap > 0 ? (gap - 1) % widest_gap + 1 : 0);
        // The two axes of a sliding window share a stride.
        if (previous && strides[*previous] == strides[axis])
            result.strides[axis] = result.strides[*previous];
        previous = axis;
        old_extent = strides[axis] * (lengths[axis] / block);
        extent = result.strides[axis] * (result.lengths[axis] / block);
    }
    return result;
}

bool Tensor::broadcasts_to(const Tensor& target) const {
    return std::ranges::equal(lengths, target.lengths,
                              [](int64_t own, int64_t other) { return own == 1 || own == other; });
}

std::string to_string(const Extents& extents) {
    std::string text;
    for (const int64_t value : extents) {
        if (!text.empty()) text += 'x';
        text += std::to_string(value);
    }
    return text;
}

}  // namespace tandem
