// How a convolution shrinks to a sample. Its sizes are the images, the groups, one group's channels
// and filters, and y's spatial lengths. The filter and the window stay.
#include <cmath>

#include "core/ops/convolution/problem.hpp"

namespace tandem::convolution {
namespace {

enum SizeIndex : int { images, group_count, channels, filters, first_spatial };

}  // namespace

std::vector<Problem::Size> Problem::sizes() const {
    // The GEMM's K stays long enough for three of a CPU's chunks, and for a GPU's pipeline to wrap.
    constexpr int64_t ample_terms = 600;
    constexpr int64_t ample_planes = 32;
    const int64_t taps = w.element_count() / (w.lengths[0] * w.lengths[1]);
    const auto planes = [&](int64_t count, Direction summed_in) {
        return Size{count, direction == summed_in
                               ? std::max(divide_up(ample_terms, taps), ample_planes / 2)
                               : ample_planes};
    };
    std::vector<Size> sizes{{x.lengths[0]},
                            {groups, ample_planes},
                            planes(w.lengths[1], Direction::forward),
                            planes(w.lengths[0] / groups, Direction::backward_data)};
    // A weight gradient sums over two images' positions.
    const auto summed_side =
        static_cast<int64_t>(std::ceil(std::pow(ample_terms / 2.0, 1.0 / window.rank())));
    for (int axis = 2; axis < y.rank(); ++axis) {
        sizes.push_back(
            {y.lengths[axis], direction == Direction::backward_weights ? summed_side : 6});
    }
    return sizes;
}

Extents Problem::traits() const {
    return {w.element_count() > w.lengths[0] * w.lengths[1], std::ranges::max(window.pads) > 0,
            window.strides.product() > 1, window.dilations.product() > 1, epilogue.activation};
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
    other->epilogue.resize(other->output().lengths);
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
