// The one problem behind tensor operations, activations and batch-norm inference: each output is
// made from the same place of a few inputs. Those families check their own rules, and then build
// this problem.
#pragma once

#include "core/ops/activation/descriptor.hpp"
#include "core/ops/common/walk.hpp"
#include "core/solver/driver_command.hpp"
#include "core/solver/solver.hpp"

namespace tandem::kernel {
#include "kernels_cl/common/elementwise.h"
}  // namespace tandem::kernel

namespace tandem::elementwise {

/// kernels_cl/common/elementwise.h says what each computes, and from which inputs.
enum class Formula {
    fill = FORMULA_FILL,
    scale = FORMULA_SCALE,
    add = FORMULA_ADD,
    multiply = FORMULA_MULTIPLY,
    minimum = FORMULA_MINIMUM,
    maximum = FORMULA_MAXIMUM,
    gradient = FORMULA_GRADIENT,
    normalize = FORMULA_NORMALIZE,
    normalize_by_inverse = FORMULA_NORMALIZE_BY_INVERSE,
};

struct Scalars {
    double first_factor = 1;
    double second_factor = 1;
    double old_factor = 0;
    double epsilon = 0;
    double activation_alpha = 0;
    double activation_beta = 0;
    double activation_gamma = 0;
};

struct Term {
    std::string_view name;
    Tensor tensor;
};

/// The solvers have the ids 100 to 199.
std::span<const Solver* const> solvers();

/// The requirement of a solver that builds a program for each variant.
inline Requirement worth_a_program(const Tensor& data) {
    return {data.element_count() >= least_tuned_elements, "at least 16384 elements"};
}

class Problem : public SolvedBy<solvers> {
public:
    static constexpr int max_terms = 6;
    static constexpr Slot saved_mean_slot = max_terms;
    static constexpr Slot saved_inverse_slot = max_terms + 1;

    /// The output comes first, and the inputs broadcast to it. A term's slot is its place here.
    Problem(Formula computed, std::initializer_list<Term> output_and_inputs);

    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;
    [[nodiscard]] bool may_overwrite(Slot /*input*/) const override { return !saves_estimates; }
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] std::unique_ptr<tandem::Problem> resized(const Extents& lengths) const override;

    [[nodiscard]] std::span<const Term> terms() const { return {terms_.data(), term_count_}; }
    [[nodiscard]] const Tensor& output() const { return terms_[0].tensor; }
    [[nodiscard]] Axes axes() const;

    /// The type of the arithmetic and of the factors: int32, fp32 or fp64.
    [[nodiscard]] DataType number_type() const;

    Formula formula;
    miopenActivationMode_t activation = miopenActivationPASTHRU;
    bool blends = false;  ///< Whether the old output is added, which must not be read otherwise.
    /// Whether batch norm also writes its mean and inverse deviation. Those lie as the last two
    /// terms do, which must have no gaps. Any thread may write them, so nothing is done in place.
    bool saves_estimates = false;

private:
    std::array<Term, max_terms> terms_;
    std::size_t term_count_;
};

/// An activation, whose terms are y and x, or its gradient, whose terms are dx, dy, x and y.
Problem activation_problem(miopenActivationMode_t mode, std::initializer_list<Term> terms);
Scalars scalars_of(const ActivationDescriptor& function);

/// The buffers come in the order of the problem's terms.
Call make_call(std::initializer_list<Buffer> buffers, const Scalars& scalars);

/// Nests in another operator's plan a copy from one layout to another.
void append_copy(Plan& plan, BufferArgument source, const Tensor& from, BufferArgument destination,
                 const Tensor& to, const DeviceFacts& device);

/// Likewise, a launch that sets a tensor to zero.
void append_clear(Plan& plan, BufferArgument buffer, const Tensor& tensor,
                  const DeviceFacts& device);

/// Fails with `refusal` unless both have the same lengths and type.
void require_alike(const Term& term, const Term& model, miopenStatus_t refusal);
void require_same_type(const Term& term, const Term& model, miopenStatus_t refusal);

/// A `bnorm` command with all the flags that do not depend on the pass.
DriverCommand batch_norm_command(const Tensor& x, const Tensor& scale,
                                 miopenActivationMode_t activation);

}  // namespace tandem::elementwise
