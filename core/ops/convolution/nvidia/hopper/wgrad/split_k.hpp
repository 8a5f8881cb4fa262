// Split-K for the two wgrad solvers.
#pragma once

#include <set>
#include <utility>

#include "core/ops/convolution/gemm.hpp"

namespace tandem::convolution::hopper {

/// No split, and those for a K of so many boxes that fill half of the device, or all of it up to
/// three times.
inline std::set<int> likely_splits(const Problem& problem, int unsplit_tiles, int boxes,
                                   const DeviceFacts& device) {
    constexpr int least_steps = 2;
    const int most = std::clamp(boxes / least_steps, 1, max_splits(lower(problem)));
    std::set<int> choices;
    for (const int halves : {0, 1, 2, 4, 6})
        choices.insert(std::clamp(halves * device.compute_units / 2 / unsplit_tiles, 1, most));
    return choices;
}

/// The partial sums have their channels last, as they leave the registers, whatever dw's layout.
class WgradPartials {
public:
    WgradPartials(const Problem& problem, int splits) : gemm_(gemm_of(problem, lower(problem))) {
        gemm_.shape.rows.fast_outer = kernel::fast_divmod(problem.w.lengths[1]);
        gemm_.shape.splits = splits;
        access_ = gemm_.output_access();
        if (access_.along_second) access_ = {false, 1};
    }

    /// Where one split's partial sums lie, as a view of the weights.
    [[nodiscard]] View view() const {
        View view = gemm_.partials_view(false);
        std::swap(view.outer, view.inner);
        return view;
    }

    /// Appends split-K's reduction. TMA fills a box that overhangs dy with zeros, which make a NaN
    /// of an infinity in x even for taps that never meet it. So with `overhangs`, NaNs are
    /// recomputed.
    void append_reduction(Plan& plan, const Problem& problem, const DeviceFacts& device,
                          bool overhangs) const {
        Launch& launch = gemm_.append_reduction(plan, access_, device);
        if (overhangs) recompute_nans(launch, problem, gemm_);
    }

private:
    gemm::Gemm gemm_;
    MatrixAccess access_{};
};

}  // namespace tandem::convolution::hopper
