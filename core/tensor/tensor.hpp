// A tensor as problems and solvers see it: where each element lies, and nothing else.
//
// A descriptor can spell the same memory in many ways, because it has a label and because an axis
// of length 1 may have any stride. Here the label is gone and such strides are 0, so they can
// never change a solver, a result or a status, and an operand broadcasts along them for free.
#pragma once

#include "core/tensor/data_type.hpp"
#include "core/tensor/extents.hpp"

namespace tandem {

struct Tensor {
    DataType type = miopenFloat;
    Extents lengths;  ///< In N, C, spatial order, with the full channel count.
    Extents strides;  ///< In elements. With vectors, the channels' is from one block to the next.
    int vector_length = 1;  ///< How many neighbouring channels lie side by side in a block.

    /// A tensor without gaps whose last axis is innermost.
    static Tensor packed(DataType type, const Extents& lengths);

    [[nodiscard]] int rank() const { return lengths.size(); }
    [[nodiscard]] int64_t element_count() const { return lengths.product(); }
    /// From the first element to just past the last, gaps included.
    [[nodiscard]] int64_t element_space() const;
    [[nodiscard]] int64_t bytes() const { return element_space() * size_of(type); }

    [[nodiscard]] bool is_packed() const { return element_count() == element_space(); }
    /// Packed as NCHW or NHWC, at any rank. Both hold if there is one channel or one position.
    [[nodiscard]] bool is_packed_channels_first() const;
    [[nodiscard]] bool is_packed_channels_last() const;

    /// Whether this has `target`'s rank, and on each axis its length or 1.
    [[nodiscard]] bool broadcasts_to(const Tensor& target) const;

    /// The same layout with other lengths, except that an axis of length 1 keeps it. Gaps shrink to
    /// a few elements that keep each stride's alignment.
    [[nodiscard]] Tensor resized(const Extents& other_lengths) const;

    bool operator==(const Tensor&) const = default;
};

/// Whether a byte belongs to an element of each, when `second` starts `distance` bytes after
/// `first`. The distance may be negative. The answer is exact, so views may interleave.
bool overlap(const Tensor& first, const Tensor& second, int64_t distance);

/// Whether two elements of the tensor lie in the same place.
bool overlaps_itself(const Tensor& tensor);

}  // namespace tandem
