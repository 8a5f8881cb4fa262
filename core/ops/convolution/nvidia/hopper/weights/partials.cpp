#include "core/ops/convolution/nvidia/hopper/weights/partials.hpp"

#include <utility>

#include "core/ops/convolution/finish.hpp"
#include "core/ops/convolution/nvidia/hopper/boxes.hpp"

namespace tandem::convolution::hopper {

std::vector<int> likely_splits(const Problem& problem, int unsplit_tiles, int boxes,
                               const DeviceFacts& device) {
    constexpr int least_steps = 4;
    constexpr int most_rounds = 3;
    const int most = std::clamp(boxes / least_steps, 1, max_splits(lower(problem)));
    std::vector<int> choices;
    for (int rounds = 1; rounds <= most_rounds; ++rounds) {
        const int splits = std::clamp(rounds * device.compute_units / unsplit_tiles, 1, most);
        if (choices.empty() || choices.back() != splits) choices.push_back(splits);
    }
    return choices;
}

PartialWeights::PartialWeights(const Problem& problem, int splits)
    : shape_(lower(problem)), gemm_(gemm_of(shape_, BLOCK_FILTERS)) {
    gemm_.rows.fast_planes = kernel::make_divisor(shape_.images);
    gemm_.splits = splits;
    access_ = output_access(shape_, gemm_);
    if (access_.along_second) access_ = {false, 1};
}

View PartialWeights::view() const {
    View view = partials_view(shape_, gemm_, access_);
    std::swap(view.outer, view.inner);
    return view;
}

void PartialWeights::append_sum(Plan& plan, const Problem& problem, const DeviceFacts& device,
                                bool overhangs) const {
    append_finish(plan, problem, device, shape_, gemm_, access_,
                  overhangs ? Nans::recomputed : Nans::trusted);
}

}  // namespace tandem::convolution::hopper
