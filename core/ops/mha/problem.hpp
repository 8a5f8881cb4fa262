// MIOpen's multi-head attention: an attention whose scalars lie in device memory, which saves M and
// ZInv in place of a log-sum-exp, and which reports its results' largest magnitudes.
#pragma once

#include "core/ops/attention/problem.hpp"

namespace tandem::mha {

struct Descriptor {
    void validate() const;

    float scale = 1;
};

namespace slot {
enum : Slot {
    q,
    k,
    v,
    o,
    d_o,
    dq,
    dk,
    dv,
    bias,
    m,
    z_inverse,
    // The scalars, in the order of kernels_cl/portable/attention/mha.h.
    descale_q,
    descale_k,
    descale_v,
    descale_s,
    scale_s,
    probability,
    seed,
    offset,
    scale_of_first,  ///< The first result is O forward, and DQ backward.
    scale_dk,
    scale_dv,
    descale_o,
    descale_do,
    descale_ds,
    scale_ds,
    amax_of_first,
    amax_dk,
    amax_dv,
    /// The backward pass has one buffer more than there are free slots, and never packs weights.
    amax_of_scores = packed_slot,
    count,
};
static_assert(amax_dv < empty_slot);
}  // namespace slot

/// A tensor, with the id that names it in messages.
struct Named {
    std::string_view name;
    Tensor tensor;
};

/// By their slots. A problem with a `d_o` is a backward pass.
using Tensors = std::array<std::optional<Named>, slot::count>;

/// The solvers have the ids 2000 to 2099.
std::span<const Solver* const> solvers();

/// The descriptor's scale is the call's first scalar.
struct Problem final : SolvedBy<solvers> {
    /// Leaves out dropout's three scalars unless all are there, and likewise M and ZInv.
    Problem(const Tensors& given, tandemCausal_t mask);

    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;
    [[nodiscard]] bool may_overwrite(Slot /*input*/) const override { return false; }
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] std::vector<Size> sizes() const override { return nested().sizes(); }
    [[nodiscard]] std::unique_ptr<tandem::Problem> resized(const Extents& lengths) const override;
    [[nodiscard]] Extents traits() const override { return nested().traits(); }
    [[nodiscard]] double multiplications() const override { return nested().multiplications(); }

    [[nodiscard]] bool has(Slot place) const { return tensors[place].has_value(); }
    [[nodiscard]] bool is_backward() const { return has(slot::d_o); }

    /// The attention at the heart of each plan. Its statistics and factors are temporary.
    [[nodiscard]] attention::Problem nested() const;

    Tensors tensors;
    tandemCausal_t causal;
};

/// The attention's slot for each of the tensors that it takes as they are.
inline constexpr std::array<std::pair<Slot, Slot>, 9> shared_tensors{{
    {slot::q, attention::slot::q},
    {slot::k, attention::slot::k},
    {slot::v, attention::slot::v},
    {slot::o, attention::slot::o},
    {slot::d_o, attention::slot::d_o},
    {slot::dq, attention::slot::dq},
    {slot::dk, attention::slot::dk},
    {slot::dv, attention::slot::dv},
    {slot::bias, attention::slot::bias},
}};

/// The shape of M and ZInv, for these queries.
Tensor statistics_of(const Tensor& q);

}  // namespace tandem::mha
