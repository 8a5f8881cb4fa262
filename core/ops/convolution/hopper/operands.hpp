// Brings a correlation's tensors within reach of the copy engine, which wants one contiguous axis
// and strides that are multiples of 16 bytes. A tensor is used where it lies if it can be, and is
// otherwise packed into temporary memory first (kernels_cl/common/packing.h).
#pragma once

#include "core/ops/convolution/hopper/boxes.hpp"

namespace tandem::kernel {
#include "kernels_cl/common/packing.h"
}

namespace tandem::convolution::hopper {

/// The axis of a tensor that is contiguous, and along which a box's lines therefore run.
enum class Lines { along_inner, along_width, along_outer };

struct Operand {
    Slot slot;
    DataType type;
    View view;  ///< Of the packed copy, if there is one.
    int outer_length;
    int inner_length;
    Spatial lengths;
    Lines lines = Lines::along_inner;
    std::optional<kernel::Packing> packing;

    [[nodiscard]] bool is_mappable() const;

    /// Whether the kernel that packs it, if any, can count its points.
    [[nodiscard]] bool fits_packing() const;

    /// The map for boxes that take every so-many-th element, and so many bytes' worth of the inner
    /// axis. Appends the launch that packs the tensor, if it needs one.
    TensorMapArgument map(Plan& plan, const Box& box, const Spatial& steps = {1, 1, 1},
                          int inner_bytes = LINE_BYTES) const;
};

int line_elements(DataType type);

/// A correlation rewritten for its operands as the kernels will see them.
class Operands {
public:
    Operands(const Correlation& lowered, DataType type);

    /// The weights, for a kernel that reads them.
    [[nodiscard]] Operand weights() const;

    /// How the elements of the rewritten weights lie in the real ones, for a kernel that writes
    /// them.
    [[nodiscard]] const kernel::Packing& weights_packing() const { return weights_packing_; }

    /// The output where it lies, which may not be mappable.
    [[nodiscard]] Operand output(Slot slot) const;

    /// The output as the weight gradient reads it.
    [[nodiscard]] Operand output_gradient(Slot slot) const;

    Correlation shape;
    Operand input;

private:
    bool use_input_in_place();
    void pack_input();
    void merge_taps_into_channels();

    DataType type_;
    bool folds_;
    kernel::Packing weights_packing_;
};

}  // namespace tandem::convolution::hopper
