// Batch norm. Training and backward must reduce over the batch, and are a problem of their own.
// With given statistics, batch norm is an element-wise problem.
#pragma once

#include <miopen/batch_norm.h>
#include "core/ops/elementwise/problem.hpp"

namespace tandem::kernel {
#include "kernels_cl/common/batch_norm/shape.h"
}  // namespace tandem::kernel

namespace tandem::batch_norm {

struct Parameters {
    Tensor scale;
    Tensor bias;      ///< In backward, also both gradients.
    Tensor mean;      ///< Estimated, saved and running alike.
    Tensor variance;  ///< Likewise, and the inverse deviation.

    static Parameters all(const Tensor& tensor) { return {tensor, tensor, tensor, tensor}; }
};

void require_valid(miopenBatchNormMode_t mode);

/// The lengths of x, with 1 on each axis that the mode averages over.
Extents parameter_lengths(miopenBatchNormMode_t mode, const Tensor& x);

/// The parameters of a batch norm that was given no descriptor for them.
Tensor derive_parameters(miopenBatchNormMode_t mode, const Tensor& x);

/// In the order of their slots. Those that a pass does not use stay null.
struct Buffers {
    Buffer x;
    Buffer output;  ///< y or dx.
    Buffer dy;
    Buffer scale;
    Buffer bias;  ///< Backward needs it only for an activation.
    Buffer saved_mean;
    Buffer saved_inverse;
    Buffer old_mean;  ///< The running statistics, which may be updated in place.
    Buffer old_variance;
    Buffer new_mean;
    Buffer new_variance;
    Buffer scale_gradient;
    Buffer bias_gradient;
    Buffer residual;           ///< Lies as x does.
    Buffer residual_gradient;  ///< Lies as dy does.
    Buffer statistics;         ///< The batch's, as statistics.hpp has them.
    Buffer mask;               ///< A bit for each element that a ReLU lets through.
};

namespace slot {
enum : Slot {
    x,
    output,
    dy,
    scale,
    bias,
    saved_mean,
    saved_inverse,
    old_mean,
    old_variance,
    new_mean,
    new_variance,
    scale_gradient,
    bias_gradient,
    residual,
    residual_gradient,
    statistics,
    mask,
    count,
    none = count,  ///< Always null.
};
}  // namespace slot

/// The solvers have the ids 200 to 299.
std::span<const Solver* const> solvers();

class Problem : public SolvedBy<solvers> {
public:
    static Problem training(miopenBatchNormMode_t mode, const Tensor& x, const Tensor& y,
                            const Parameters& parameters,
                            miopenActivationMode_t activation = miopenActivationPASTHRU);

    /// dy passes through the gradient of the activation first.
    static Problem backward(miopenBatchNormMode_t mode, const Tensor& x, const Tensor& dy,
                            const Tensor& dx, const Parameters& parameters,
                            miopenActivationMode_t activation = miopenActivationPASTHRU);

    /// Only writes the statistics of x's channels. Its plans are nested in others.
    static Problem measuring(const Tensor& x);

    /// Sets the `has_` flags. Each needs all of its buffers.
    void note_optional(const Buffers& buffers);

    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;
    [[nodiscard]] bool may_overwrite(Slot input) const override;
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] std::unique_ptr<tandem::Problem> resized(const Extents& lengths) const override;

    /// In the order of the NORM_ constants of kernels_cl/common/batch_norm/shape.h.
    [[nodiscard]] std::array<Tensor, 7> tensors() const;

    /// The type of the arithmetic: fp64 if any tensor has it, and else fp32.
    [[nodiscard]] DataType number_type() const;

    [[nodiscard]] bool recomputes() const { return is_backward && !has_saved; }

    /// Whether the activation is a clamp, or there is none.
    [[nodiscard]] bool only_clamps() const {
        return activation == miopenActivationPASTHRU || activation == miopenActivationCLAMP;
    }

    bool is_backward = false;
    Tensor x;
    Tensor output;
    Tensor dy;  ///< The same as the output in training.
    Parameters parameters;
    /// A clamp stands for ReLU and clipped ReLU too.
    miopenActivationMode_t activation = miopenActivationPASTHRU;
    bool has_saved = false;
    bool has_running = false;
    bool has_residual = false;  ///< It is added before the activation.
    bool has_given = false;     ///< Training reads the batch's statistics, and takes none.
    bool has_mask = false;  ///< Training writes it, and backward reads it in place of the residual.
    bool only_measures = false;
};

struct Settings {
    double epsilon = 0;
    double average_factor = 0;
    ActivationDescriptor activation;
};

Call make_call(const Buffers& buffers, const Settings& settings);

/// What the tensor called the variance holds.
enum class Spread { variance, inverse_deviation };

elementwise::Problem inference(miopenBatchNormMode_t mode, const Tensor& x, const Tensor& y,
                               const Parameters& parameters,
                               miopenActivationMode_t activation = miopenActivationPASTHRU,
                               Spread spread = Spread::variance);

/// The estimates stand in the place of the saved statistics.
Call inference_call(const Buffers& buffers, const Settings& settings);

}  // namespace tandem::batch_norm
