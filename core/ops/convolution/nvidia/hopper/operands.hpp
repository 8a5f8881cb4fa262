// Rewrites a correlation to suit TMA, and decides which of its tensors are used where
// they lie and which are packed.
#pragma once

#include "core/ops/convolution/nvidia/hopper/mapped_tensor.hpp"

namespace tandem::convolution::hopper {

/// What all the Hopper convolutions need of a problem.
Refusal common_refusal(const Problem& problem, const DeviceFacts& device);

/// Such an image, as in an autoencoder, tends to have another size in each call. Its first guess
/// therefore comes from a few programs, so that a new size seldom waits for the compiler.
bool is_lone_large_image(const Problem& problem);

/// Whether a solver that packs an operand in every call still beats ConvMatrixCore, which reads
/// them where they lie. It does not if that one loads vectors and memory is the limit.
bool repays_packing(const Problem& problem, const DeviceFacts& device);

/// The rows of halo that a configuration's boxes of input have.
int halo_of(const Correlation& shape, const auto& config) {
    return config.has_halo != 0 ? *halo_rows(shape) : 0;
}

MappedTensor weights_of(const Correlation& shape, DataType type);

/// A tensor map's strides cannot be negative. So a dgrad's reversed filter is turned back, and the
/// input is walked backwards instead, with a negative dilation.
void make_weights_ascend(Correlation& shape);

/// The weights, after make_weights_ascend: in place if TMA can address them, or else packed.
MappedTensor mapped_weights(const Correlation& shape, DataType type);

/// Whether each image of a pointwise convolution is one row, which the input and output share.
bool is_one_row(const Correlation& shape);

/// What a kernel's K runs over, and whether the kernel has cp.async producers.
enum class KAxis { channels, positions, positions_with_cp_async };

/// A correlation rewritten for its operands as the kernels will see them.
class Operands {
public:
    Operands(const Correlation& lowered, DataType type, KAxis k_axis = KAxis::channels);

    /// The weights, for a kernel that reads them.
    [[nodiscard]] MappedTensor weights() const;

    /// The output where it lies, which may not be mappable.
    [[nodiscard]] MappedTensor output(Slot slot) const;

    /// The output as wgrad reads it, which is dy.
    [[nodiscard]] MappedTensor output_gradient(Slot slot) const;

    Correlation shape;
    MappedTensor input;
    /// Maps the rewritten weights back to the real ones, for wgrad to store through.
    Packing weights_packing;

private:
    [[nodiscard]] bool folds_along(int index) const;
    [[nodiscard]] Packing folded_weights_packing() const;
    bool use_input_in_place();
    void pack_input();
    void merge_taps_into_channels(const Axis& unfolded);

    DataType type_;
    bool may_transpose_;  ///< Whether wgmma can take an input whose lines run along the width.
    bool has_cp_async_;
    bool folds_;  ///< Space to depth: strides of positions fold into the few channels.
    /// A filter that is no multiple of its stride folds into more taps than it has. Their weights
    /// would be zeros, which make a NaN of an infinity. So a sum over such taps folds only the
    /// width, where the extra ones come last in a line and the map can end before them.
    bool folds_every_axis_;
};

}  // namespace tandem::convolution::hopper
