// The weight gradient's partial sums. They have their channels last, as they leave the registers,
// whatever dw has.
#pragma once

#include "core/ops/convolution/gemm.hpp"

namespace tandem::convolution::hopper {

/// The splits of a sum over so many boxes that fill the device once, or a few times.
std::vector<int> likely_splits(const Problem& problem, int unsplit_tiles, int boxes,
                               const DeviceFacts& device);

class PartialWeights {
public:
    PartialWeights(const Problem& problem, int splits);

    /// Where those of one split lie, as a view of the weights.
    [[nodiscard]] View view() const;

    /// Appends the launch that adds them up. The zeros of boxes that overhang dy make a NaN of an
    /// infinity or a NaN in x, also for taps that never meet it, so such NaNs are then recomputed.
    void append_sum(Plan& plan, const Problem& problem, const DeviceFacts& device,
                    bool overhangs) const;

private:
    gemm::Gemm gemm_;
    MatrixAccess access_{};
};

}  // namespace tandem::convolution::hopper
