#include "core/ops/tensor_ops/problems.hpp"

#include <cmath>

namespace tandem::tensor_ops {
namespace {

using elementwise::Formula;
using elementwise::make_call;
using elementwise::Term;

/// MIOpen answers most mismatches of these operations with this status, and clients may expect it.
constexpr miopenStatus_t mismatch = miopenStatusUnknownError;

void require_arithmetic(const Term& term, miopenStatus_t refusal) {
    const DataType type = term.tensor.type;
    if (is_real(type) || type == miopenInt32 || type == miopenInt8) return;
    fail(refusal, "{} is {}, which can only be set", term.name, name_of(type));
}

void require_exact_factor(const Scaled& term) {
    const bool is_whole = term.factor == std::trunc(term.factor) && std::abs(term.factor) < 0x1p31;
    require(is_real(term.tensor.type) || is_whole,
            "{} holds integers, so its factor must be one too, and not {}", term.name, term.factor);
}

Operation blending(Operation operation, const Scaled& output) {
    operation.problem.blends = output.factor != 0;
    return operation;
}

/// A packed tensor may stand for any other with as many elements.
Term reshaped_like(Term term, const Term& model) {
    const Tensor& given = term.tensor;
    if (given.lengths != model.tensor.lengths && given.is_packed_channels_first() &&
        given.element_count() == model.tensor.element_count()) {
        term.tensor = Tensor::packed(given.type, model.tensor.lengths);
    }
    return term;
}

/// Of a vectorised tensor, these must be whole blocks or lie within one.
Placed channels_of(Placed whole, int64_t first, int64_t count) {
    Tensor& tensor = whole.tensor;
    const int64_t lanes = tensor.vector_length;
    whole.buffer.offset +=
        (first / lanes * tensor.strides[1] + first % lanes) * size_of(tensor.type);
    tensor.lengths[1] = count;
    if (count % lanes != 0) {
        tensor.vector_length = 1;
        tensor.strides[1] = 1;
    }
    if (count == 1) tensor.strides[1] = 0;
    return whole;
}

}  // namespace

Operation set(const Placed& y, const void* element) {
    std::array<std::int32_t, 2> pattern{};
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(pattern));
    const auto size = static_cast<std::size_t>(size_of(y.tensor.type));
    for (std::size_t first = 0; first < bytes.size(); first += size) {
        std::memcpy(&bytes[first], element, size);
    }
    return {
        {Formula::fill, {y}},
        make_call({y.buffer}, {static_cast<double>(pattern[0]), static_cast<double>(pattern[1])})};
}

Operation scale(const Scaled& y) {
    require_arithmetic(y, miopenStatusBadParm);
    return {{Formula::scale, {y, y}}, make_call({y.buffer, y.buffer}, {y.factor})};
}

Operation transform(const Scaled& x, const Scaled& y) {
    require_alike(y, x, mismatch);
    require_arithmetic(x, mismatch);
    return blending(
        {{Formula::scale, {y, x}},
         make_call({y.buffer, x.buffer}, {.first_factor = x.factor, .old_factor = y.factor})},
        y);
}

std::vector<Operation> repad_channels(const Placed& x, const Placed& y) {
    const auto copy = [](const Placed& from, const Placed& to) {
        return transform({from, 1}, {to, 0});
    };
    if (y.tensor.rank() != x.tensor.rank()) return {copy(x, y)};
    const auto [kept, padded] = std::minmax({x.tensor.lengths[1], y.tensor.lengths[1]});
    if (kept == padded || padded != round_up(kept, 4)) return {copy(x, y)};
    Term alike = y;
    alike.tensor.lengths[1] = x.tensor.lengths[1];
    require_alike(alike, x, mismatch);

    std::vector<Operation> operations;
    const int64_t lanes = std::max(x.tensor.vector_length, y.tensor.vector_length);
    const int64_t in_whole_blocks = kept / lanes * lanes;
    for (const auto& [first, end] :
         {std::pair{int64_t{0}, in_whole_blocks}, {in_whole_blocks, kept}}) {
        if (first == end) continue;
        operations.push_back(
            copy(channels_of(x, first, end - first), channels_of(y, first, end - first)));
    }
    constexpr std::int8_t zero = 0;
    if (y.tensor.lengths[1] > kept) {
        operations.push_back(set(channels_of(y, kept, padded - kept), &zero));
    }
    return operations;
}

Operation combine(miopenTensorOp_t op, const Scaled& a, const Scaled& b, const Scaled& c) {
    constexpr std::array formulas{Formula::add, Formula::multiply, Formula::minimum,
                                  Formula::maximum};
    const auto choice = static_cast<std::size_t>(op);
    require(choice < formulas.size(), "{} is not a tensor operation", static_cast<int>(op));
    const Term first = reshaped_like(a, c);
    require_alike(first, c, mismatch);
    require_same_type(b, c, mismatch);
    if (!b.tensor.broadcasts_to(c.tensor)) {
        fail(mismatch, "{} has the lengths {}, which do not broadcast to those of {}, {}", b.name,
             b.tensor.lengths, c.name, c.tensor.lengths);
    }
    require_arithmetic(c, mismatch);
    for (const Scaled* term : {&a, &b, &c}) require_exact_factor(*term);
    return blending({{formulas[choice], {c, first, b}},
                     make_call({c.buffer, a.buffer, b.buffer}, {a.factor, b.factor, c.factor})},
                    c);
}

}  // namespace tandem::tensor_ops
