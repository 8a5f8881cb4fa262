#include "core/ops/pooling/problem.hpp"

#include <utility>

namespace tandem::pooling {
namespace {

/// Kernels hold a coordinate in an int, padding included.
void require_int_coordinates(const Descriptor& pooling, const Tensor& x) {
    Extents reach = x.lengths;
    for (int axis = 0; axis < pooling.rank(); ++axis) reach[axis + 2] += 2 * pooling.pads[axis];
    if (!std::in_range<int>(std::ranges::max(reach))) {
        fail(miopenStatusNotImplemented, "x with its padding ({}) has an axis past 2^31", reach);
    }
}

/// The type's largest value is kept for a window that holds only padding.
void require_room_for_indices(const Problem& problem) {
    const bool counts_window = problem.pooling.index_mode == miopenPoolingWorkspaceIndexMask;
    const Extents counted =
        counts_window ? problem.pooling.window
                      : Extents::copy_of(problem.x.lengths.begin() + 2, problem.pooling.rank());
    const int bits = 8 * problem.index_bytes;
    std::uint64_t room = (~std::uint64_t{0} >> (64 - bits)) - 1;
    for (const int64_t length : counted) room /= length;
    if (room == 0) {
        fail(miopenStatusUnknownError, "indices of {} bits cannot count the {} positions of the {}",
             bits, counted, counts_window ? "window" : "image");
    }
}

}  // namespace

Problem::Problem(const Descriptor& descriptor, const Tensor& input, const Tensor& output,
                 bool keeps_indices)
    : pooling(descriptor),
      x(input),
      y(output),
      index_bytes(keeps_indices ? descriptor.index_bytes() : 0) {
    const Extents expected = pooling.output_lengths(x);
    require(y.lengths == expected, "y has the lengths {}, but x ({}) gives {}", y.lengths,
            x.lengths, expected);
    require(x.type == y.type, "x is {}, but y is {}", name_of(x.type), name_of(y.type));
    require_int_coordinates(pooling, x);
    if (index_bytes > 0) require_room_for_indices(*this);
}

void Problem::describe(Key& key) const {
    key.operation("pooling");
    key.field("x", x);
    key.field("y", y);
    key.field("mode", pooling.mode);
    key.field("window", pooling.window);
    key.field("pads", pooling.pads);
    key.field("strides", pooling.strides);
    key.field("index_bytes", index_bytes);
    if (index_bytes > 0) key.field("index_mode", pooling.index_mode);
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list{{slot::x, "x", x, Access::read}, {slot::y, "y", y, Access::write}};
    if (index_bytes > 0) {
        const Tensor bytes = Tensor::packed(miopenInt8, {y.element_count(), index_bytes});
        list.push_back({slot::indices, "indices", bytes, Access::write});
    }
    return list;
}

}  // namespace tandem::pooling
