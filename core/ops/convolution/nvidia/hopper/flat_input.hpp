// A correlation as ConvHopperPlanes sees it: an input whose planes lie end to end on a line
// (kernels_cl/nvidia/hopper/convolution/nchw/tiling.h), and which is not spaced out.
#pragma once

#include "core/ops/convolution/nvidia/hopper/operands.hpp"

namespace tandem::kernel {
#include "kernels_cl/nvidia/hopper/convolution/nchw/tiling.h"
}

namespace tandem::convolution::hopper {

class FlatInput {
public:
    /// What it needs of a problem's shape, before anything else is asked.
    static Refusal refusal(const Problem& problem);

    explicit FlatInput(const Problem& problem);

    /// Whether each output reads further on than the one before, as it does unless padding is wide.
    [[nodiscard]] bool is_read_in_order() const;
    [[nodiscard]] bool has_whole_vectors() const;
    [[nodiscard]] bool fits_narrow_index() const;

    /// Whether each two positions are neighbours whose taps read neighbouring 16-bit elements, and
    /// aligned pairs of those never straddle rows.
    [[nodiscard]] bool has_pairs() const;

    /// Nothing, if a span would be far too long for local memory.
    [[nodiscard]] std::optional<kernel::Spans> spans(int positions) const;

    /// How many outputs along an axis of a position's square have a column of the product.
    [[nodiscard]] int phases(int axis) const { return phases_[axis]; }

    /// Its input_dilation is that of the outputs of a position.
    Correlation shape;
    /// The same with an output for each position.
    Correlation grid;
    MappedTensor weights;

private:
    /// From the last position of a row to the first of the next, and likewise between images.
    [[nodiscard]] int64_t step_to_row() const;
    [[nodiscard]] int64_t step_to_image() const;

    Spatial phases_{1, 1, 1};
    int64_t vector_;
    int64_t most_skew_;
    int64_t plane_;
    int64_t end_;
};

}  // namespace tandem::convolution::hopper
