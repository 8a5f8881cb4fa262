// Pooling over two or three spatial axes, or its gradient.
#pragma once

#include <miopen/pooling.h>
#include "core/solver/solver.hpp"

namespace tandem::pooling {

struct Descriptor {
    /// Validates the window, and leaves the indices at their defaults.
    static Descriptor make(miopenPoolingMode_t mode, const Extents& window, const Extents& pads,
                           const Extents& strides);

    /// The number of spatial axes; 0 until the descriptor is set.
    [[nodiscard]] int rank() const { return window.size(); }

    /// The size of one stored index; 0 for the averages, which need none.
    [[nodiscard]] int index_bytes() const {
        return mode == miopenPoolingMax ? 1 << static_cast<int>(index_type) : 0;
    }

    /// Rounded down, though a call may have any others. Fails unless x has the window's rank.
    [[nodiscard]] Extents output_lengths(const Tensor& x) const;

    miopenPoolingMode_t mode = miopenPoolingMax;
    Extents window;
    Extents pads;
    Extents strides;
    miopenIndexType_t index_type = miopenIndexUint8;
    miopenPoolingWorkspaceIndexMode_t index_mode = miopenPoolingWorkspaceIndexMask;
};

enum class Direction { forward, backward };

/// Backward, x and y stand for dx and dy, here and in the problem.
namespace slot {
enum : Slot { x, y, indices };
}

/// The solvers have the ids 300 to 399.
std::span<const Solver* const> solvers();

struct Problem final : SolvedBy<solvers> {
    static Problem forward(const Descriptor& descriptor, const Tensor& x, const Tensor& y,
                           bool keeps_indices);

    /// The forward pass's y says in which order the indices lie.
    static Problem backward(const Descriptor& descriptor, const Tensor& y, const Tensor& dy,
                            const Tensor& dx);

    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;
    [[nodiscard]] bool may_overwrite(Slot /*input*/) const override {
        return pooling.window.product() == 1 && std::ranges::max(pooling.pads) == 0 &&
               pooling.output_lengths(x) == x.lengths;
    }
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] std::vector<Size> sizes() const override;
    [[nodiscard]] double multiplications() const override;
    [[nodiscard]] std::unique_ptr<tandem::Problem> resized(const Extents& lengths) const override;

    Descriptor pooling;
    Direction direction = Direction::forward;
    Tensor x;
    Tensor y;
    Tensor index_order;   ///< Only its strides count.
    int index_bytes = 0;  ///< 0 if there are no indices.
};

}  // namespace tandem::pooling
