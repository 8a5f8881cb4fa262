// A tensor within reach of TMA, which wants one contiguous axis and strides that are
// multiples of 16 bytes. One that lacks either is packed into temporary memory first
// (kernels_cl/nvidia/hopper/convolution/packing.h), or else is left to a weight gradient's threads
// to copy.
#pragma once

#include "core/ops/convolution/nvidia/hopper/boxes.hpp"

namespace tandem::kernel {
#include "kernels_cl/nvidia/hopper/convolution/packing.h"
#include "kernels_cl/nvidia/hopper/convolution/wgrad/cp_async.h"
}  // namespace tandem::kernel

namespace tandem::convolution::hopper {

using kernel::PackedAxis;
using kernel::Packing;

/// The axis of a tensor that is contiguous, and along which a box's lines therefore run.
enum class Lines { along_inner, along_width, along_outer };

/// How threads copy a tensor's boxes (kernels_cl/nvidia/hopper/convolution/wgrad/cp_async.cl).
struct Copying {
    int width;
    kernel::CopiedTensor tensor;
};

struct MappedTensor {
    Slot slot;
    DataType type;
    View view;  ///< Of the packed copy, if there is one.
    int outer_length;
    int inner_length;
    Spatial lengths;
    Lines lines = Lines::along_inner;
    std::optional<Packing> packing;
    std::optional<Copying> copied;  ///< Never as well as `packing`.
    bool is_constant = false;       ///< It is packed weights, so a set-up launch packs it.

    /// 0 if threads do not copy it.
    [[nodiscard]] int copy_width() const { return copied ? copied->width : 0; }

    [[nodiscard]] bool is_mappable() const;

    [[nodiscard]] bool outgrows_cache() const;

    /// Whether the kernel that packs it, if any, can count its points.
    [[nodiscard]] bool fits_packing() const;

    /// The map for boxes that take every so-many-th element, and so many bytes' worth of the inner
    /// axis. Appends the launch that packs the tensor, if it needs one.
    TensorMapArgument map(Plan& plan, const Box& box, const Spatial& steps = {1, 1, 1},
                          int inner_bytes = LINE_BYTES) const;
};

/// Leaves a tensor to the copying threads, if its rows consist of aligned vectors.
bool copy_if_in_vectors(MappedTensor& tensor);

/// A copy whose points have these `lengths`.
Packing packing_of(const MappedTensor& source, const std::array<PackedAxis, SPATIAL_AXES>& axes,
                   const Spatial& lengths);

/// An axis, and a whole copy, in which each point is one position of the source.
PackedAxis verbatim(int length);
Packing verbatim_packing(const MappedTensor& source);

/// The tensor as it lies in that copy.
MappedTensor packed(MappedTensor tensor, const Packing& packing);

/// The weights in a copy whose axes fold into the filters.
MappedTensor packed_by_phase(MappedTensor weights, const std::array<PackedAxis, SPATIAL_AXES>& axes,
                             const Spatial& lengths);

}  // namespace tandem::convolution::hopper
