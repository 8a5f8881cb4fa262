#include "core/ops/mha/problem.hpp"

#include <cmath>

#include "core/ops/attention/launch.hpp"

namespace tandem::mha {
namespace {

void keep_all_or_none(Tensors& tensors, std::initializer_list<Slot> places) {
    if (std::ranges::all_of(places, [&](Slot place) { return tensors[place].has_value(); })) return;
    for (const Slot place : places) tensors[place].reset();
}

}  // namespace

void Descriptor::validate() const {
    require(std::isfinite(scale), "the scale is {}", scale);
}

Tensor statistics_of(const Tensor& q) {
    require(q.rank() == 4, "Q ({}) must have four axes: batch, head, position and element",
            q.lengths);
    return Tensor::packed(miopenFloat, {q.lengths[0], q.lengths[1], q.lengths[2], 1});
}

Problem::Problem(const Tensors& given, tandemCausal_t mask) : tensors(given), causal(mask) {
    keep_all_or_none(tensors, {slot::probability, slot::seed, slot::offset});
    keep_all_or_none(tensors, {slot::m, slot::z_inverse});
    const Extents lengths = nested().tensors[attention::slot::lse]->lengths;
    for (const Slot place : {slot::m, slot::z_inverse}) {
        if (!has(place)) continue;
        const auto& [name, tensor] = *tensors[place];
        require(tensor.type == miopenFloat && tensor.lengths == lengths,
                "{} must be fp32 with the lengths {}, but is {} with {}", name, lengths,
                name_of(tensor.type), tensor.lengths);
    }
}

attention::Problem Problem::nested() const {
    namespace inner = attention::slot;
    attention::Tensors taken;
    for (const auto& [own, place] : shared_tensors) {
        if (has(own)) taken[place] = tensors[own]->tensor;
    }
    taken[inner::lse] = statistics_of(tensors[slot::q]->tensor);
    if (!is_backward() || has(slot::amax_of_scores)) taken[inner::peaks] = taken[inner::lse];
    taken[inner::factors] = Tensor::packed(miopenInt8, {sizeof(kernel::AttentionFactors)});
    taken[inner::seed] = Tensor::packed(miopenInt64, {2});
    // The factors replace the scale and the probability, so any that are not 0 will do.
    return {taken, {causal, has(slot::probability) ? 0.5F : 0, false}};
}

void Problem::describe(Key& key) const {
    key.operation("mha");
    int64_t present = 0;
    for (Slot place = 0; place < slot::count; ++place) present |= has(place) ? 1 << place : 0;
    key.field("tensors", present);
    for (Slot place = 0; place <= slot::z_inverse; ++place) {
        if (has(place)) key.field(tensors[place]->name, tensors[place]->tensor);
    }
    key.field("causal", causal);
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list;
    for (Slot place = 0; place < slot::count; ++place) {
        if (!has(place)) continue;
        const bool is_statistic = place == slot::m || place == slot::z_inverse;
        const bool is_result =
            place >= slot::amax_of_first || (is_backward() ? place >= slot::dq && place <= slot::dv
                                                           : place == slot::o || is_statistic);
        const bool is_small = place == slot::probability || (place == slot::k && is_backward());
        list.push_back({.slot = place,
                        .name = tensors[place]->name,
                        .tensor = tensors[place]->tensor,
                        .access = is_result ? Access::write : Access::read,
                        .is_positive = place >= slot::z_inverse,
                        .magnitude = is_small ? 0.25F : 1});
    }
    return list;
}

std::string Problem::driver_command() const {
    return nested().command_for_shape("mha").text();
}

std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    const std::unique_ptr<tandem::Problem> smaller = nested().resized(lengths);
    const attention::Tensors& taken = static_cast<const attention::Problem&>(*smaller).tensors;
    auto other = std::make_unique<Problem>(*this);
    for (const auto& [own, place] : shared_tensors) {
        if (has(own)) other->tensors[own]->tensor = *taken[place];
    }
    for (const Slot place : {slot::m, slot::z_inverse}) {
        if (!has(place)) continue;
        other->tensors[place]->tensor =
            tensors[place]->tensor.resized(taken[attention::slot::lse]->lengths);
    }
    return other;
}

}  // namespace tandem::mha
