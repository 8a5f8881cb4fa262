#include "core/ops/reduction/problem.hpp"

#include <utility>

#include "core/solver/driver_command.hpp"

namespace tandem::reduction {
namespace {

bool is_extreme(miopenReduceTensorOp_t operation) {
    return operation >= MIOPEN_REDUCE_TENSOR_MIN && operation <= MIOPEN_REDUCE_TENSOR_AMAX;
}

void require_supported(const Tensor& tensor, std::string_view name) {
    if (!is_real(tensor.type) || tensor.vector_length > 1) {
        fail(miopenStatusNotImplemented,
             "{} must be fp16, bf16, fp32 or fp64, with channels that are not vectorised", name);
    }
}

}  // namespace

bool Descriptor::is_indexed() const {
    return indices == MIOPEN_REDUCE_TENSOR_FLATTENED_INDICES && is_extreme(operation);
}

Problem::Problem(const Descriptor& descriptor, const Tensor& input, const Tensor& output,
                 const Scalars& scalars)
    : a(input),
      c(output),
      operation(descriptor.operation),
      computing_type(a.type == miopenDouble || c.type == miopenDouble
                         ? miopenDouble
                         : tandem::computing_type(descriptor.computing_type)),
      propagates_nan(descriptor.nan == MIOPEN_PROPAGATE_NAN && is_extreme(operation)),
      is_indexed(descriptor.is_indexed()),
      scales(scalars.alpha != 1),
      blends(scalars.beta != 0) {
    if (!c.broadcasts_to(a)) {
        fail(miopenStatusUnknownError, "C ({}) must have A's rank, and its lengths ({}) or 1",
             c.lengths, a.lengths);
    }
    require_supported(a, "A");
    require_supported(c, "C");
    if (!is_indexed) return;
    if (descriptor.index_type != MIOPEN_32BIT_INDICES) {
        fail(miopenStatusUnknownError, "a reduction has only indices of 32 bits");
    }
    if (!std::in_range<int>(terms())) {
        fail(miopenStatusUnknownError, "indices of 32 bits cannot count {} positions", terms());
    }
}

void Problem::describe(Key& key) const {
    key.operation("reduction");
    key.field("a", a);
    key.field("c", c);
    key.field("operation", operation);
    key.field("computing_type", computing_type);
    key.field("propagates_nan", propagates_nan ? 1 : 0);
    key.field("indexed", is_indexed ? 1 : 0);
    key.field("scales", scales ? 1 : 0);
    key.field("blends", blends ? 1 : 0);
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list{{slot::a, "A", a, Access::read},
                              {slot::c, "C", c, blends ? Access::read_write : Access::write}};
    // Among many ordinary values, a product would vanish and every row would have the same extreme.
    if (operation == MIOPEN_REDUCE_TENSOR_MUL || is_extreme(operation)) {
        list.front().magnitude = 4;
        list.front().rarity = divide_up(terms(), 4);
    }
    if (is_indexed) {
        list.push_back(
            {slot::indices, "indices", Tensor::packed(miopenInt32, c.lengths), Access::write});
    }
    return list;
}

std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    auto other = std::make_unique<Problem>(*this);
    other->a = a.resized(lengths);
    other->c = c.resized(lengths);
    return other;
}

std::string Problem::driver_command() const {
    Extents reduced;
    for (int axis = 0; axis < a.rank(); ++axis) {
        if (c.lengths[axis] == 1) reduced.push_back(axis);
    }
    if (reduced.size() == 0) return {};
    return DriverCommand("reduce", a.type)
        .add("-D", streaming::with_commas(a.lengths))
        .add_layout_of_list(a)
        .add("-R", streaming::with_commas(reduced))
        .add("-O", operation)
        .add("-C", computing_type)
        .add("-N", propagates_nan ? 1 : 0)
        .add("-I", is_indexed ? 1 : 0)
        .add("-A", scales ? 2 : 1)
        .add("-B", blends ? 1 : 0)
        .text();
}

}  // namespace tandem::reduction
