// A tensor as TMA addresses it. A tensor map needs one contiguous axis, and strides that are
// multiples of 16 bytes. Any other tensor is first packed into NHWC in temporary memory
// (kernels_cl/nvidia/hopper/convolution/packing.h), or in a wgrad may be loaded by cp.async.
#pragma once

#include "core/ops/convolution/nvidia/hopper/boxes.hpp"

namespace tandem::kernel {
#include "kernels_cl/nvidia/hopper/convolution/packing.h"
}

namespace tandem::convolution::hopper {

using kernel::PackedAxis;
using kernel::Packing;

/// The contiguous axis of a tensor's View, along which a box's lines run. For an input, `inner` is
/// NHWC and `w` is NCHW.
enum class MajorAxis { inner, w, outer };

struct MappedTensor {
    Slot slot;
    DataType type;
    View view;  ///< Of the packed copy, if there is one.
    int outer_length;
    int inner_length;
    Spatial lengths;
    MajorAxis major_axis = MajorAxis::inner;
    std::optional<Packing> packing;
    int copy_width = 0;  ///< The elements of one cp.async, or 0 if TMA loads the tensor.
    kernel::CpAsyncTensor cp_async{};
    bool is_constant = false;  ///< From tandemPackWeights, so any packing is a set-up launch.

    [[nodiscard]] bool uses_cp_async() const { return copy_width > 0; }
    [[nodiscard]] bool is_mappable() const;
    [[nodiscard]] bool outgrows_cache() const;

    /// Whether the packed copy, if any, has few enough pixels for 32-bit indices.
    [[nodiscard]] bool fits_packing() const;

    /// The tensor map for a box with TMA's element strides `steps`, and with `inner_bytes` of the
    /// inner axis. Appends the launch that packs the tensor, if it needs one.
    TensorMapArgument map(Plan& plan, const Box& box, const Spatial& steps = {1, 1, 1},
                          int inner_bytes = LINE_BYTES) const;
};

/// What the launch that packs a kernel's operands adds to each call, if there is one.
double packing_cycles(const MappedTensor& first, const MappedTensor& second,
                      const DeviceFacts& device);

/// Chooses cp.async for a tensor, if its rows consist of aligned vectors.
bool try_cp_async(MappedTensor& tensor);

/// A packed copy with these spatial `lengths`.
Packing packing_of(const MappedTensor& source, const std::array<PackedAxis, SPATIAL_AXES>& axes,
                   const Spatial& lengths);

/// An axis, and a whole copy, with no folding: each pixel is one position of the source.
PackedAxis verbatim(int length);
Packing verbatim_packing(const MappedTensor& source);

/// The tensor as it lies in a packed copy.
MappedTensor packed(MappedTensor tensor, const Packing& packing);

/// A strided dgrad's weights, packed with a filter for each phase.
MappedTensor packed_by_phase(MappedTensor weights, const std::array<PackedAxis, SPATIAL_AXES>& axes,
                             const Spatial& lengths);

}  // namespace tandem::convolution::hopper
