/** @file
 * Convolution and its gradients. Each takes the description of its result, whose lengths the
 * caller knows, and gives the sums with the bound on their error. */
#pragma once

#include <cstdint>

#include "reference/expected.hpp"

namespace tandem::reference {

/** The lists have one entry for each spatial axis. */
struct Convolution {
    Lengths pads;
    Lengths strides;
    Lengths dilations;
    std::int64_t groups = 1;
    bool transposed = false;
    Lengths output_pads; /**< Of a transposed convolution; empty means none. */

    /** For kernels that round what they multiply, the unit roundoff of that: `tf32_roundoff`, or
     * that of the data's type where Winograd's transforms are kept in it. It widens the bound. */
    double operand_roundoff = 0;
    /** For data of one sign, whose rounding errors do not cancel: the relative error that any sum
     * may have. */
    double drift = 0;
    /** Whether weights are multiplied by the padding's zeros, which makes a NaN of an infinite one.
     * Kernels may do either. */
    bool multiplies_padding = false;
};

/** The most that a sum of any length drifts, on plain fp32 arithmetic and on matrix cores. */
constexpr double plain_drift = 1e-5;
constexpr double matrix_core_drift = 1e-4;

/** Hardware truncates to TF32, which errs twice as far as rounding would. */
constexpr double tf32_roundoff = 0x1p-10;

/** The lengths of y. */
Lengths output_lengths(const Convolution& convolution, const Lengths& x, const Lengths& w);

Expected convolution_forward(const Convolution& convolution, const HostTensor& x,
                             const HostTensor& w, const Description& y);

Expected convolution_backward_data(const Convolution& convolution, const HostTensor& dy,
                                   const HostTensor& w, const Description& dx);

Expected convolution_backward_weights(const Convolution& convolution, const HostTensor& dy,
                                      const HostTensor& x, const Description& dw);

Expected convolution_backward_bias(const HostTensor& dy, const Description& db);

}  // namespace tandem::reference
