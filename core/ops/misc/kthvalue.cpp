// The k-th smallest element along an axis (kernels_cl/portable/misc/kthvalue.cl).
#include <utility>

#include "core/ops/common/rows.hpp"
#include "core/ops/misc/problems.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/misc/kthvalue.h"
}  // namespace tandem::kernel

namespace tandem::misc {

Kthvalue::Kthvalue(const Tensor& input, const Tensor& output, const Tensor& indices,
                   std::uint64_t k, int axis, bool keeps_axis)
    : Problem(KernelFile::kthvalue),
      axis_(axis < 0 && axis >= -input.rank() ? axis + input.rank() : axis),
      k_(static_cast<int64_t>(k)) {
    streaming::require_supported(input, "input");
    streaming::require_axis(axis_, input, "input");
    require(k >= 1 && std::cmp_less_equal(k, input.lengths[axis_]),
            "k is {}, and not from 1 to the axis's length, {}", k, input.lengths[axis_]);
    const int rank = keeps_axis ? input.rank() : std::max(input.rank() - 1, 1);
    require(output.rank() == rank, "output has {} axes, but {} are needed with{} keepDim",
            output.rank(), rank, keeps_axis ? "" : "out");
    require(indices.lengths == output.lengths, "output has the lengths {}, but indices has {}",
            output.lengths, indices.lengths);
    require(indices.type == miopenInt64, "indices is {}, and not int64", name_of(indices.type));
    add(input_slot, "input", input, Access::read);
    add(output_slot, "output", streaming::with_axis_kept(output, "output", input, axis_),
        Access::write);
    add(indices_slot, "indices", streaming::with_axis_kept(indices, "indices", input, axis_),
        Access::write);
    require_same_type(output_slot, input_slot);
    require(!keeps_axis || output.lengths[axis_] == 1,
            "output has the lengths {}, but keepDim needs a 1 on axis {}", output.lengths, axis_);
}

void Kthvalue::describe(Key& key) const {
    describe_operands(key, "kthvalue");
    key.field("axis", axis_);
    key.field("k", k_);
}

std::string Kthvalue::driver_command() const {
    return command_for("kthvalue", "-D", input_slot).add("-k", k_).add("-d", axis_).text();
}

Resized Kthvalue::resized(const Extents& lengths) const {
    auto other = std::make_unique<Kthvalue>(*this);
    other->resize_all(lengths);
    other->k_ = divide_up(lengths[axis_], 2);
    return other;
}

Plan Kthvalue::plan(const DeviceFacts& device, Variant variant) const {
    // A general program's chunk is one element, so its threads take several between two merges.
    const streaming::Needs needs{.chunks = variant == Variant::tuned ? 1 : 16,
                                 .vectors_across = false};
    const std::array tensors{at(input_slot), at(output_slot), at(indices_slot)};
    const streaming::Teams teams(streaming::Rows::of(tensors, KTH_OUTPUT), needs, device, variant);
    const auto last_position = static_cast<std::uint64_t>(at(input_slot).lengths[axis_] - 1);
    const kernel::Selection job{teams.shape, k_, static_cast<int>(std::bit_width(last_position))};
    const Launch launch{
        .program = teams.program("kernels_cl/portable/misc/kthvalue.cl", needs_wide_index(), {}),
        .kernel = "select_kth",
        .grid = elementwise::grid_of(teams.threads, teams.groups()),
        .arguments = {constant(job), teams.buffer(input_slot), BufferArgument{output_slot},
                      BufferArgument{indices_slot}}};
    return {.launches = {launch}};
}

}  // namespace tandem::misc
