// How the weight gradient's kernel gets at x and dy, and which boxes it can cut from them.
#pragma once

#include "core/ops/convolution/nvidia/hopper/operands.hpp"

namespace tandem::convolution::hopper {

class GradientOperands : public Operands {
public:
    /// With `may_copy`, threads copy a tensor that would otherwise be packed, if they can.
    GradientOperands(const Correlation& forward, DataType type, bool may_copy);

    /// One of exactly so many points, if the operands allow any.
    [[nodiscard]] std::optional<Box> box(int points, int reach) const;

    [[nodiscard]] bool is_copied() const { return input.copied || gradient.copied; }

    /// The tensor cores cannot transpose TF32, so its lines must run along the sum.
    [[nodiscard]] bool lie_along_width() const {
        return input.lines == Lines::along_width && gradient.lines == Lines::along_width;
    }

    MappedTensor gradient;

private:
    void join_images();
};

}  // namespace tandem::convolution::hopper
