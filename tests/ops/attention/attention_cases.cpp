#include "tests/ops/attention/attention_cases.hpp"

#include <cmath>

#include "reference/number_format.hpp"

namespace tandem::test {
namespace {

using reference::Description;
using reference::HostTensor;
using reference::packed;

Description tensor_of(const AttentionCase& given, std::int64_t heads, std::int64_t length,
                      std::int64_t size) {
    Description described = packed(given.type, {given.batch, heads, length, size});
    const std::int64_t pitch = size + 8;
    switch (given.order) {
        case Order::bhsd: break;
        case Order::bshd: described.strides = {heads * length * size, size, heads * size, 1}; break;
        case Order::bhds:
            described.strides = {heads * length * size, length * size, 1, length};
            break;
        case Order::bhsd_with_gaps:
            described.strides = {(heads + 1) * length * pitch, length * pitch, pitch, 1};
            break;
    }
    return described;
}

/// What a tensor of this description holds after a kernel has stored these values.
HostTensor stored(const Description& description, std::vector<double> values) {
    for (double& value : values) value = reference::round_to(description.type, value);
    return {description, std::move(values)};
}

/// The library takes a bias of any rank, and the reference one of four axes.
HostTensor without_leading_ones(HostTensor bias, std::size_t rank) {
    const reference::Lengths kept(bias.lengths().end() - static_cast<int>(rank),
                                  bias.lengths().end());
    return {packed(bias.description.type, kept), std::move(bias.values)};
}

}  // namespace

AttentionData::AttentionData(const AttentionCase& of_case)
    : given(of_case),
      options{.scale = given.scale != 0 ? given.scale
                                        : static_cast<float>(1 / std::sqrt(given.key_size)),
              .causal = given.causal,
              .key_lengths = given.key_lengths,
              .dropout = given.dropout,
              .seed = 0x1234'5678'9abc,
              .offset = 7},
      // The scores have a deviation of 4/3, so that a few keys carry much of the weight.
      inputs{random_reals(tensor_of(given, given.heads, given.queries, given.key_size), 1, -2, 2),
             random_reals(tensor_of(given, given.key_heads, given.keys, given.key_size), 2, -2, 2),
             random_reals(tensor_of(given, given.key_heads, given.keys, given.value_size), 3)},
      d_o(random_reals(tensor_of(given, given.heads, given.queries, given.value_size), 4)) {
    if (given.bias.empty()) return;
    reference::Lengths lengths = given.bias;
    lengths.insert(lengths.begin(), 4 - lengths.size(), 1);
    options.bias = random_reals(packed(given.bias_type, lengths), 5, -2, 2);
}

AttentionCall::AttentionCall(const support::Handle& handle, const AttentionData& data)
    : q(handle, data.inputs.q, data.given.placement, 1),
      k(handle, data.inputs.k, data.given.placement, 2),
      v(handle, data.inputs.v, data.given.placement, 3),
      d_o(handle, data.d_o, data.given.placement, 4),
      options{.scale = static_cast<float>(data.options.scale),
              .causal = data.options.causal,
              .dropout = data.options.dropout},
      handle_(handle) {
    const reference::Attention& given = data.options;
    if (given.bias) {
        bias_.emplace(handle, without_leading_ones(*given.bias, data.given.bias.size()),
                      Placement::unaligned, 5);
        options.biasDesc = bias_->descriptor;
        options.bias = bias_->data();
    }
    if (!given.key_lengths.empty()) {
        key_lengths_.emplace(handle,
                             HostTensor{{miopenInt32, {data.given.batch}, {2}},
                                        {given.key_lengths.begin(), given.key_lengths.end()}},
                             Placement::unaligned, 6);
        options.keyLengthsDesc = key_lengths_->descriptor;
        options.keyLengths = key_lengths_->data();
    }
    if (given.dropout > 0) {
        seed_.emplace(
            handle,
            HostTensor{packed(miopenInt64, {2}),
                       {static_cast<double>(given.seed), static_cast<double>(given.offset)}},
            Placement::unaligned, 7);
        options.seedDesc = seed_->descriptor;
        options.seed = seed_->data();
    }
}

miopenStatus_t AttentionCall::forward(const TestTensor& o, const TestTensor* lse) const {
    return tandemAttentionForward(
        handle_, &options, q.descriptor, q.data(), k.descriptor, k.data(), v.descriptor, v.data(),
        o.descriptor, o.data(),
        lse != nullptr ? miopenTensorDescriptor_t{lse->descriptor} : nullptr,
        lse != nullptr ? lse->data() : nullptr);
}

miopenStatus_t AttentionCall::backward(const TestTensor& o, const TestTensor& lse,
                                       const TestTensor& dq, const TestTensor& dk,
                                       const TestTensor& dv) const {
    return tandemAttentionBackward(
        handle_, &options, q.descriptor, q.data(), k.descriptor, k.data(), v.descriptor, v.data(),
        o.descriptor, o.data(), lse.descriptor, lse.data(), d_o.descriptor, d_o.data(),
        dq.descriptor, dq.data(), dk.descriptor, dk.data(), dv.descriptor, dv.data());
}

void check_attention(const support::Handle& handle, const AttentionData& data,
                     const SolverLoop& for_each_solver) {
    const Placement placement = data.given.placement;
    const AttentionCall call(handle, data);
    const reference::Attended attended = attention_forward(data.options, data.inputs);
    const Description& of_lse = attended.lse.tensor.description;
    for_each_solver([&] {
        const TestTensor o(handle, data.d_o.description, placement, 8);
        const TestTensor lse(handle, of_lse, placement, 9);
        ASSERT_SUCCESS(call.forward(o, data.given.has_gradient ? &lse : nullptr));
        EXPECT_TRUE(o.matches(attended.o)) << "in o";
        EXPECT_TRUE(data.given.has_gradient ? lse.matches(attended.lse) : lse.is_unchanged())
            << "in lse";
    });
    if (!data.given.has_gradient) return;

    const HostTensor saved_o = stored(data.d_o.description, attended.o.tensor.values);
    const HostTensor saved_lse = stored(of_lse, attended.lse.tensor.values);
    const reference::AttentionGradients gradients =
        attention_backward(data.options, data.inputs, saved_o, saved_lse, data.d_o);
    const TestTensor o(handle, saved_o, placement, 8);
    const TestTensor lse(handle, saved_lse, placement, 9);
    for_each_solver([&] {
        const TestTensor dq(handle, call.q.description, placement, 10);
        const TestTensor dk(handle, call.k.description, placement, 11);
        const TestTensor dv(handle, call.v.description, placement, 12);
        ASSERT_SUCCESS(call.backward(o, lse, dq, dk, dv));
        EXPECT_TRUE(dq.matches(gradients.dq)) << "in dq";
        EXPECT_TRUE(dk.matches(gradients.dk)) << "in dk";
        EXPECT_TRUE(dv.matches(gradients.dv)) << "in dv";
    });
}

}  // namespace tandem::test
