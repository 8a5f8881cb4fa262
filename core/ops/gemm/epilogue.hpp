// Fusion is an epilogue and not another family of solvers: every GEMM applies these steps as it
// stores (kernels_cl/common/epilogue.h).
#pragma once

#include <optional>

#include <miopen/activation.h>

#include "core/runtime/kernel_types.hpp"
#include "core/runtime/plan.hpp"
#include "core/solver/problem.hpp"

namespace tandem::kernel {
#include "kernels_cl/common/epilogue.h"
}

namespace tandem::gemm {

using kernel::EpilogueLayout;
using kernel::EpilogueScalars;
using kernel::View;

/// The buffers of every operator that is a GEMM. From c on, they are in the order of the kernels'
/// EPILOGUE_PARAMETERS.
namespace slot {
enum : Slot { a, b, c, residual, bias, norm_scale, norm_shift, mean, variance, count };
}

/// Which steps there are. Their scalars and buffers come with each call.
struct Epilogue {
    bool blends = false;  ///< Beta is not 0. Otherwise the old output, perhaps NaN, is never read.
    /// These three broadcast to the output.
    std::optional<Tensor> residual;
    std::optional<Tensor> bias;
    std::optional<Tensor> statistics;  ///< Of all four parameters of batch-norm inference.
    miopenActivationMode_t activation = miopenActivationPASTHRU;

    /// Fails unless the tensors suit this output.
    void require_fit(const Tensor& output) const;

    /// The STEP_ bits.
    [[nodiscard]] int steps() const;

    /// Whether bias and batch norm vary along the GEMM's columns alone, and any residual is laid
    /// out like the output: what kernels_cl/common/folded_epilogue.cl needs.
    [[nodiscard]] bool folds(const Tensor& output, int column_axis) const;

    void describe(Key& key) const;
    /// Appends the output and the epilogue's own tensors.
    void list(std::vector<Operand>& operands, std::string_view name, const Tensor& output) const;
    void resize(const Extents& output_lengths);

    /// `view_of` turns a tensor that broadcasts to the output into a View.
    [[nodiscard]] EpilogueLayout layout(const Tensor& output, const auto& view_of) const {
        const auto type = [](const auto& tensor) { return tensor ? tensor->type : miopenFloat; };
        const auto view = [&](const auto& tensor) { return tensor ? view_of(*tensor) : View{}; };
        return {steps(),    activation,       output.type,     type(residual),
                type(bias), type(statistics), view_of(output), view(residual),
                view(bias), view(statistics)};
    }
};

/// Whether the activation only keeps a value between two bounds.
bool only_clamps(int activation);

/// Lets the activations that only clamp share a program, and builds any other into its own.
void define_activation(ProgramSpec& program, int activation, bool always_builds_it_in = false);

/// Appends what EPILOGUE_PARAMETERS stands for. The alignment is that assumed of the output and of
/// any residual.
void append_epilogue_arguments(std::vector<Argument>& arguments, DataType output, int alignment = 1,
                               bool has_norm = true);

}  // namespace tandem::gemm
