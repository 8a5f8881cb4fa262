// The fewest nested loops that visit the same places in several tensors. However a caller spelled
// the layouts, tensors that lie alike come out as one long axis, and only real gaps, broadcasts and
// transpositions add more.
#pragma once

#include <span>
#include <vector>

#include "core/runtime/kernel_types.hpp"
#include "core/runtime/plan.hpp"
#include "core/tensor/tensor.hpp"

namespace tandem::kernel {
#include "kernels_cl/common/walk.h"
}  // namespace tandem::kernel

namespace tandem::elementwise {

/// In bytes.
inline constexpr int widest_access = 16;

/// Below this size, a launch takes longer than the elements do, so a specialised program would
/// never repay its build.
inline constexpr int64_t least_tuned_elements = 16384;

/// A number of elements for each tensor.
using Steps = std::array<int64_t, WALK_TENSORS>;

struct Axis {
    int64_t length = 1;
    Steps strides{};

    /// The same elements, taken `count` at a time.
    [[nodiscard]] Axis in_steps_of(int64_t count) const;
};

/// From the innermost.
using Axes = std::vector<Axis>;

/// In the order of the first tensor's memory, to which the others broadcast. There is at least one.
Axes merged_axes(std::span<const Tensor> tensors);

int64_t count_of(const Axes& axes);

kernel::Walk make_walk(const Axes& axes);

kernel::SplitWalk make_split_walk(const Axes& kept, const Axes& reduced);
kernel::WalkSize walk_size_of(const Axes& axes);

/// The largest power of two up to `most` that divides the tensor's strides, apart from that of its
/// contiguous axis, of which it divides the length.
int widest_vector(const Axes& axes, int tensor, int most);

/// The buffer of a tensor that is moved in vectors of `lanes` elements.
BufferArgument vector_buffer(Slot slot, DataType type, int lanes);

/// At least `groups` groups, which a kernel tells apart by group_in_grid().
Grid grid_of(int threads, int64_t groups);

}  // namespace tandem::elementwise
