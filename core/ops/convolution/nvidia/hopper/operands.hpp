// Rewrites a correlation to suit TMA, and decides which of its tensors are used where
// they lie and which are packed.
#pragma once

#include "core/ops/convolution/nvidia/hopper/mapped_tensor.hpp"

namespace tandem::convolution::hopper {

/// What all the Hopper convolutions need of a problem.
Refusal common_refusal(const Problem& problem, const DeviceFacts& device);

/// How many rows a configuration's patch of input has beyond its box.
int reach_of(const Correlation& shape, const auto& config) {
    return config.patch_serves_column != 0 ? *column_reach(shape) : 0;
}

MappedTensor weights_of(const Correlation& shape, DataType type);

/// A map's strides cannot be negative, so a reversed filter is walked from its other end.
void make_weights_ascend(Correlation& shape);

/// Weights that ascend: where they lie if TMA can reach them, and otherwise packed.
MappedTensor mapped_weights(const Correlation& shape, DataType type);

/// Whether each image of a pointwise convolution is one row, which the input and output share.
bool is_one_row(const Correlation& shape);

/// What a kernel sums over, and for the positions, whether its threads can copy their lines.
enum class Reading { by_channels, by_positions, by_positions_or_copies };

/// A correlation rewritten for its operands as the kernels will see them.
class Operands {
public:
    Operands(const Correlation& lowered, DataType type, Reading reading = Reading::by_channels);

    /// The weights, for a kernel that reads them.
    [[nodiscard]] MappedTensor weights() const;

    /// How the elements of the rewritten weights lie in the real ones, for a kernel that writes
    /// them.
    [[nodiscard]] const Packing& weights_packing() const { return weights_packing_; }

    /// The output where it lies, which may not be mappable.
    [[nodiscard]] MappedTensor output(Slot slot) const;

    /// The output as the weight gradient reads it.
    [[nodiscard]] MappedTensor output_gradient(Slot slot) const;

    Correlation shape;
    MappedTensor input;

private:
    [[nodiscard]] bool folds_along(int index) const;
    [[nodiscard]] Packing folded_weights_packing() const;
    bool use_input_in_place();
    void pack_input();
    void merge_taps_into_channels(const Axis& unfolded);

    DataType type_;
    bool may_turn_;  ///< Whether the tensor cores could take lines along the width.
    bool may_copy_;
    bool folds_;
    /// A filter that is no multiple of its stride folds into more taps than it has. Their weights
    /// would be zeros, which make a NaN of an infinity. So a sum over such taps folds only the
    /// width, where the extra ones come last in a line and the map can end before them.
    bool folds_every_axis_;
    Packing weights_packing_;
};

}  // namespace tandem::convolution::hopper
