// A 3 x 3 convolution of ones, whose every output is nine times the number of channels.
#pragma once

#include <algorithm>

#include "tests/harness/support.hpp"

namespace tandem::test {

class ConvolutionOfOnes {
public:
    ConvolutionOfOnes(miopenHandle_t handle, const reference::Lengths& x, std::int64_t filters)
        : handle_(handle),
          convolution_(geometry()),
          x_(handle, ones(x)),
          w_(handle, ones({filters, x[1], 3, 3})),
          y_(handle, ones(reference::output_lengths(geometry(), x, w_.description.lengths))) {}

    void find() const {
        int count = 0;
        miopenConvAlgoPerf_t best{};
        support::check(miopenFindConvolutionForwardAlgorithm(
            handle_, x_.descriptor, x_.data(), w_.descriptor, w_.data(), convolution_,
            y_.descriptor, y_.data(), 1, &count, &best, nullptr, 0, false));
    }

    void run() const {
        const float alpha = 1;
        const float beta = 0;
        support::check(miopenConvolutionForward(
            handle_, &alpha, x_.descriptor, x_.data(), w_.descriptor, w_.data(), convolution_,
            miopenConvolutionFwdAlgoDirect, &beta, y_.descriptor, y_.data(), nullptr, 0));
    }

    void clear_output() const { y_.buffer.write(reference::Bytes(y_.buffer.size())); }

    /// Reads through the handle, and so waits for its stream alone.
    [[nodiscard]] bool output_is(double value) const {
        return std::ranges::all_of(y_.read().values, [&](double y) { return y == value; });
    }

private:
    static reference::Convolution geometry() { return {{0, 0}, {1, 1}, {1, 1}}; }

    static reference::HostTensor ones(const reference::Lengths& lengths) {
        return reference::filled(reference::packed(miopenFloat, lengths), 1);
    }

    miopenHandle_t handle_;
    support::ConvolutionDescriptor convolution_;
    support::DeviceTensor x_;
    support::DeviceTensor w_;
    support::DeviceTensor y_;
};

}  // namespace tandem::test
