#include "core/ops/convolution/portable/transposed.hpp"

#include "core/ops/elementwise/problem.hpp"

namespace tandem::convolution {

Tensor channels_first(const Tensor& tensor) {
    return Tensor::packed(tensor.type, tensor.lengths);
}

Tensor channels_last(Tensor tensor) {
    int64_t stride = tensor.lengths[1];
    tensor.strides[1] = stride > 1 ? 1 : 0;
    for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
        if (axis == 1) continue;
        tensor.strides[axis] = tensor.lengths[axis] > 1 ? stride : 0;
        stride *= tensor.lengths[axis];
    }
    return tensor;
}

Plan with_copies(Plan inner, const Problem& problem, const Problem& copied,
                 const DeviceFacts& device) {
    Plan plan;
    Plan::Bindings bindings;
    for (Slot place = 0; place < slot::count; ++place) bindings.push_back({place});
    const auto copy = [&](Slot place, const Tensor& from, const Tensor& to, bool is_set_up) {
        if (from == to) return;
        bindings[place] = gemm::reserve_packed(plan, to.bytes(), is_set_up);
        elementwise::append_copy(plan, {place}, from, bindings[place], to, device);
        plan.launches.back().is_set_up = is_set_up;
    };
    copy(slot::weights, problem.weights(), copied.weights(), problem.has_packed_weights);
    copy(slot::input, problem.input(), copied.input(), false);
    const bool copies_output = problem.output() != copied.output();
    if (copies_output)
        bindings[slot::output] = gemm::reserve_packed(plan, copied.output().bytes(), false);
    plan.append(std::move(inner), bindings);
    if (copies_output)
        elementwise::append_copy(plan, bindings[slot::output], copied.output(), {slot::output},
                                 problem.output(), device);
    return plan;
}

}  // namespace tandem::convolution
