// How a convolution shrinks to a sample. Its sizes are the images, the groups, one group's channels
// and filters, and y's spatial lengths. The filter and the window stay.
#include "core/ops/convolution/problem.hpp"

namespace tandem::convolution {
namespace {

enum SizeIndex : int { images, group_count, channels, filters, first_spatial };

}  // namespace

std::vector<Problem::Size> Problem::sizes() const {
    // Enough to fill a tile's depth and filters, and for its rows to cross an image's edges.
    constexpr int ample_planes = 64;
    constexpr int ample_positions = 12;
    std::vector<Size> sizes{{x.lengths[0], 2},
                            {groups, ample_planes / 2},
                            {w.lengths[1], ample_planes},
                            {w.lengths[0] / groups, ample_planes}};
    for (int axis = 2; axis < y.rank(); ++axis) sizes.push_back({y.lengths[axis], ample_positions});
    return sizes;
}

std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    Extents x_lengths{lengths[images], lengths[group_count] * lengths[channels]};
    Extents y_lengths{lengths[images], lengths[group_count] * lengths[filters]};
    Extents w_lengths{y_lengths[1], lengths[channels]};
    for (int axis = 0; axis < window.rank(); ++axis) {
        const int64_t fewer = y.lengths[axis + 2] - lengths[first_spatial + axis];
        x_lengths.push_back(x.lengths[axis + 2] - fewer * window.strides[axis]);
        y_lengths.push_back(lengths[first_spatial + axis]);
        w_lengths.push_back(w.lengths[axis + 2]);
        if (fewer > 0 && x_lengths[axis + 2] < 2) return nullptr;
    }
    auto other = std::make_unique<Problem>(*this);
    other->groups = static_cast<int>(lengths[group_count]);
    other->x = x.resized(x_lengths);
    other->w = w.resized(w_lengths);
    other->y = y.resized(y_lengths);
    Epilogue& steps = other->epilogue;
    for (std::optional<Tensor>* operand : {&steps.residual, &steps.bias, &steps.statistics}) {
        if (*operand) *operand = (*operand)->resized(other->output().lengths);
    }
    // Vectorised channels may have been rounded up.
    const bool is_as_asked = other->x.lengths == x_lengths && other->w.lengths == w_lengths &&
                             other->y.lengths == y_lengths;
    return is_as_asked ? std::move(other) : nullptr;
}

double Problem::multiplications() const {
    const int64_t terms = w.element_count() / w.lengths[0];
    return static_cast<double>(y.element_count()) * static_cast<double>(terms);
}

}  // namespace tandem::convolution
