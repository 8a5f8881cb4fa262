/** @file
 * The matrix product with its epilogue, and NumPy's broadcasting. */
#pragma once

#include <optional>

#include "reference/activation.hpp"

namespace tandem::reference {

/** c = activation(alpha * a b + beta * c + bias + residual). */
struct Matmul {
    double alpha = 1;
    double beta = 0;
    std::optional<HostTensor> bias;
    std::optional<HostTensor> residual;
    std::optional<Activation> activation;
    /** `tf32_roundoff` if fp32 operands may be rounded to TF32. */
    double operand_roundoff = 0;
    /** For data of one sign, whose rounding errors do not cancel: the relative error that any sum
     * may have. */
    double drift = 0;
};

/** The lengths of the smallest c. */
Lengths matmul_lengths(const Lengths& a, const Lengths& b);

/** The values of `c` are read only if beta is not 0. Integer results saturate, and an int32 result
 * that is only a sum of integers has an error bound of 0. */
Expected matmul(const Matmul& matmul, const HostTensor& a, const HostTensor& b,
                const HostTensor& c);

}  // namespace tandem::reference
