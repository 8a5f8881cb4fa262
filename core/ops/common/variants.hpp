// Operators that are bound by memory have one kernel file each, and two solvers that build it
// (kernels_cl/common/vectors.cl). The general program serves every type, mode and layout, so small
// or unaligned tensors never wait for another build. A tuned one fixes them, and moves whole
// vectors.
//
// Such an operator is a struct of static members:
//
//     static Plan plan(const Problem&, const DeviceFacts&, Variant);
//     static Refusal refusal(const Problem&, const DeviceFacts&);      // Optional.
#pragma once

#include "core/ops/common/walk.hpp"
#include "core/solver/solver.hpp"

namespace tandem::streaming {

enum class Variant { general, tuned };

/// The variant for a launch inside a plan of the given variant. A general plan has no tuned launch,
/// since it is what tuned ones are checked against.
constexpr Variant variant_for(int64_t elements, Variant of_plan) {
    return elements >= elementwise::least_tuned_elements ? of_plan : Variant::general;
}

/// A tensor in one of a plan's buffers.
struct Located {
    /// Like Problem::needs_wide_index().
    [[nodiscard]] bool needs_wide_index() const {
        return tensor.element_space() > kernel::max_narrow_index / 2;
    }

    BufferArgument buffer;
    Tensor tensor;
};

/// The size of a group whose threads do not work together.
int independent_threads(const DeviceFacts& device);

/// The definition that kernels_cl/portable/window_sums.cl needs for sums of this many terms. A
/// plain fp32 sum of 64 terms is within 4e-6 of the sum of their magnitudes.
constexpr ProgramSpec::Definition block_terms(int64_t terms) {
    return {"BLOCK_TERMS", terms > 64 ? 64 : 0};
}

struct Program {
    std::string_view file;
    Variant variant;
    int threads = 1;
    int lanes = 1;
    bool wide_index = false;

    /// Only a tuned program is given the `fixed` definitions.
    [[nodiscard]] ProgramSpec with(const std::vector<ProgramSpec::Definition>& fixed) const;
};

template <class Operator, Variant variant>
struct VariantOf {
    using Problem = detail::ProblemOf<Operator>;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if constexpr (requires { Operator::refusal; }) {
            const Refusal reason = Operator::refusal(problem, device);
            if (!reason.empty()) return reason;
        }
        const int64_t elements = problem.operands().front().tensor.element_count();
        return first_unmet({{variant == variant_for(elements, variant),
                             "enough elements to repay a program of their own"}});
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        return Operator::plan(problem, device, variant);
    }
};

/// An operator's list of solvers. The size of a problem is that of its first operand.
template <class Operator>
std::span<const Solver* const> solvers_of(SolverIdentity general, SolverIdentity tuned) {
    static const std::array solvers{make_solver<VariantOf<Operator, Variant::tuned>>(tuned),
                                    make_solver<VariantOf<Operator, Variant::general>>(general)};
    static const std::array list{&solvers.front(), &solvers.back()};
    return list;
}

/// Fails with NotImplemented unless the kernels can address the tensor and compute on it in fp32.
void require_supported(const Tensor& tensor, std::string_view name);

/// The same for kernels that also compute in fp64.
void require_real(const Tensor& tensor, std::string_view name);

/// Fails with BadParm unless `axis` is one of the tensor's.
void require_axis(int64_t axis, const Tensor& tensor, std::string_view name);

/// A result along one axis of `model`, with a length of 1 on that axis. Fails with BadParm unless
/// it has the model's lengths without the axis, or with a 1 there.
Tensor with_axis_kept(const Tensor& result, std::string_view name, const Tensor& model, int axis);

/// Fails with BadParm unless both have the same lengths and type.
void require_alike(const Tensor& tensor, std::string_view name, const Tensor& model,
                   std::string_view model_name);

/// The tensor without its gaps, in the same order in memory.
Tensor without_gaps(const Tensor& tensor);

/// A list as the driver's flags take it, such as "8,3,224".
std::string with_commas(const Extents& values);

}  // namespace tandem::streaming
