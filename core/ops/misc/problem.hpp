// What the small operators of this folder share. Each is a problem that lists its tensors once and
// makes its own plan, in the two variants of common/variants.hpp. The key, the operands and the
// solvers all follow from that.
#pragma once

#include "core/ops/common/variants.hpp"
#include "core/solver/driver_command.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/misc/streams.h"
}  // namespace tandem::kernel

namespace tandem::misc {

using streaming::Located;
using streaming::Variant;

/// The solvers of all these operators, which have the ids 9900 to 9999.
std::span<const Solver* const> solvers();

/// Each kernel file has a general solver and a tuned one.
enum class KernelFile { pointwise, adam, rope, term_sum, kthvalue, getitem, resample };

class Problem : public tandem::Problem {
public:
    static constexpr int max_operands = 17;

    [[nodiscard]] std::span<const Solver* const> solvers() const final;
    [[nodiscard]] std::vector<Operand> operands() const final;

    [[nodiscard]] virtual Plan plan(const DeviceFacts& device, Variant variant) const = 0;

    /// fp64 if the plan computes on a tensor of that type, and otherwise fp32.
    [[nodiscard]] DataType number_type() const;

    [[nodiscard]] bool has(Slot slot) const { return !operands_[slot].name.empty(); }
    [[nodiscard]] const Tensor& at(Slot slot) const { return operands_[slot].tensor; }

    /// An absent operand has no axes, and so broadcasts to anything.
    [[nodiscard]] Located located(Slot slot) const {
        return {{has(slot) ? slot : empty_slot}, at(slot)};
    }

    /// A program with the definitions that every kernel here needs.
    [[nodiscard]] ProgramSpec program(std::string_view file, Variant variant, int threads,
                                      int lanes,
                                      const std::vector<ProgramSpec::Definition>& fixed) const;

protected:
    explicit Problem(KernelFile file) : file_(file) {}

    /// Slot 0 must hold a tensor that gives the problem's size.
    Operand& add(Slot slot, std::string_view name, const Tensor& tensor, Access access);

    /// Each fails with BadParm, and names both operands.
    void require_same_type(Slot slot, Slot model) const;
    void require_same_lengths(Slot slot, Slot model) const;

    /// Fails with NotImplemented unless the operand has a floating-point type that kernels read.
    void require_real(Slot slot) const { streaming::require_real(at(slot), operands_[slot].name); }

    /// Fails with BadParm unless the operand is int32 or int64.
    void require_indices(Slot slot) const;

    /// The start of a key.
    void describe_operands(Key& key, std::string_view operation) const;

    /// For `resized`. Axes of length 1 stay as they are.
    void resize(Slot slot, const Extents& lengths) {
        operands_[slot].tensor = at(slot).resized(lengths);
    }

    /// Resizes every operand that has as many axes as there are lengths.
    void resize_all(const Extents& lengths);

    /// A command whose `flag` lists an operand's lengths, with that operand's type and layout.
    [[nodiscard]] DriverCommand command_for(std::string_view name, std::string_view flag,
                                            Slot slot) const;

    bool computes_ = true;  ///< Otherwise the plan only moves elements.

private:
    KernelFile file_;
    std::array<Operand, max_operands> operands_{};
};

/// The tensor with axes of length 1 in front, up to this rank.
Tensor at_rank(const Tensor& tensor, int rank);

/// The first `length` positions of an axis.
Tensor narrowed(Tensor tensor, int axis, int64_t length);

/// The host's side of kernels_cl/portable/misc/streams.cl: the walk and the widest vectors for
/// tensors that broadcast to the first.
class Streams {
public:
    Streams(std::vector<Located> tensors, Variant variant,
            int most_lanes = elementwise::widest_access);

    /// A launch, still without arguments, in which each thread takes `repeats` vectors.
    [[nodiscard]] Launch launch(const Problem& problem, const DeviceFacts& device,
                                std::string_view file, std::string_view kernel_name,
                                std::vector<ProgramSpec::Definition> fixed = {},
                                int repeats = 1) const;

    /// A tensor's own buffer, or another in which it lies alike.
    [[nodiscard]] BufferArgument buffer(int tensor) const {
        return buffer(tensor, tensors_[tensor].buffer);
    }
    [[nodiscard]] BufferArgument buffer(int tensor, BufferArgument other) const;

    /// Of a vector of the widest type that does not broadcast.
    [[nodiscard]] int vector_bytes() const { return lanes_ * element_bytes_; }

    kernel::Streams shape{};

private:
    [[nodiscard]] bool broadcasts(int tensor) const {
        return (shape.broadcasts >> tensor & 1) != 0;
    }

    std::vector<Located> tensors_;
    Variant variant_;
    int element_bytes_ = 1;
    int lanes_ = 1;
};

/// A launch that copies a tensor bit for bit, inside a plan of the given variant.
Launch copy_launch(const Problem& problem, const Located& from, const Located& to,
                   const DeviceFacts& device, Variant of_plan);

}  // namespace tandem::misc
