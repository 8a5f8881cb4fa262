// Fused attention, forward or backward (tandem/attention.h).
#pragma once

#include <optional>

#include <tandem/attention.h>

#include "core/solver/driver_command.hpp"
#include "core/solver/solver.hpp"

namespace tandem::attention {

namespace slot {
/// In the order of the kernels' parameters. Only a plan that nests an attention has the last two:
/// a float for each query (save_peak in attention.cl), and the kernels' AttentionFactors.
enum : Slot { q, k, v, o, lse, d_o, dq, dk, dv, bias, key_lengths, seed, peaks, factors, count };
}  // namespace slot

/// The tensors that have q's type, and a row for each token.
inline constexpr std::array<Slot, 8> data_slots{slot::q,   slot::v,  slot::k,  slot::o,
                                                slot::d_o, slot::dq, slot::dk, slot::dv};

/// A call's tensors, by their slots. An attention with a `d_o` is a backward pass.
using Tensors = std::array<std::optional<Tensor>, slot::count>;

/// The tensors' names in the API, by their slots.
inline constexpr std::array<std::string_view, slot::count> names{
    "q",  "k",  "v",    "o",          "lse",  "dO",    "dq",
    "dk", "dv", "bias", "keyLengths", "seed", "peaks", "factors"};

struct Options {
    tandemCausal_t causal = tandemCausalNone;
    float dropout = 0;
    /// The scale is the call's first scalar. If it is positive, it keeps the scores' order.
    bool has_positive_scale = true;
};

/// The solvers have the ids 1900 to 1999.
std::span<const Solver* const> solvers();

/// The bias and the log-sum-exp have four axes here, whatever rank the caller gave.
struct Problem final : SolvedBy<solvers> {
    Problem(const Tensors& given, const Options& chosen);

    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;
    [[nodiscard]] bool may_overwrite(Slot /*input*/) const override { return false; }
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] std::vector<Size> sizes() const override;
    [[nodiscard]] std::unique_ptr<tandem::Problem> resized(const Extents& lengths) const override;
    [[nodiscard]] Extents traits() const override;
    [[nodiscard]] double multiplications() const override;
    void complete_sample(Queue& queue, Call& call) const override;

    /// With the flags for the lengths, the order in memory, the causal mask and the pass.
    [[nodiscard]] DriverCommand command_for_shape(std::string_view operation) const;

    [[nodiscard]] bool has(Slot place) const { return tensors[place].has_value(); }
    [[nodiscard]] bool is_backward() const { return has(slot::d_o); }
    [[nodiscard]] DataType type() const { return tensors[slot::q]->type; }
    [[nodiscard]] int64_t batch() const { return tensors[slot::q]->lengths[0]; }
    [[nodiscard]] int64_t heads() const { return tensors[slot::q]->lengths[1]; }
    [[nodiscard]] int64_t queries() const { return tensors[slot::q]->lengths[2]; }
    [[nodiscard]] int64_t key_size() const { return tensors[slot::q]->lengths[3]; }
    [[nodiscard]] int64_t key_heads() const { return tensors[slot::v]->lengths[1]; }
    [[nodiscard]] int64_t keys() const { return tensors[slot::v]->lengths[2]; }
    [[nodiscard]] int64_t value_size() const { return tensors[slot::v]->lengths[3]; }
    [[nodiscard]] int64_t head_size() const { return std::max(key_size(), value_size()); }

    /// The heads that share a key head, and all their queries.
    [[nodiscard]] int64_t sharers() const { return heads() / key_heads(); }
    [[nodiscard]] int64_t query_rows() const { return sharers() * queries(); }
    [[nodiscard]] int64_t key_heads_of_batch() const { return batch() * key_heads(); }

    Tensors tensors;
    Options options;

private:
    void require_shapes() const;
    void settle_optional_tensors();
};

}  // namespace tandem::attention
