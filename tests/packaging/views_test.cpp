// The C++ layer's views, and its operators on views that start inside their buffers.

#include <cmath>
#include <deque>
#include <numeric>
#include <thread>

#include <tandem/tandem.hpp>

#include "reference/batch_norm.hpp"
#include "reference/compare.hpp"
#include "reference/dropout.hpp"
#include "reference/layer_norm.hpp"
#include "reference/reduction.hpp"
#include "reference/softmax.hpp"
#include "tests/harness/on_device.hpp"

namespace tandem::test {
namespace {

using Floats = std::vector<float>;
using reference::HostTensor;

class Views : public DeviceTest {
protected:
    /// The second half of a tensor of NaNs.
    View output(const Lengths& lengths) {
        Lengths twice = lengths;
        twice.insert(twice.begin(), 2);
        const Tensor& whole = tensors_.emplace_back(handle, miopenFloat, twice);
        whole.write(Floats(whole.size(), NAN));
        return whole.select(0, 1);
    }

    View holding(const Lengths& lengths, const Floats& values) {
        View view = output(lengths);
        view.write(values);
        return view;
    }

    View counting(const Lengths& lengths) {
        View view = output(lengths);
        Floats values(view.size());
        std::iota(values.begin(), values.end(), 0.0F);
        view.write(values);
        return view;
    }

    void randomise(const View& view) {
        const HostTensor drawn = random_reals(described(view), ++seed_);
        view.write(Floats(drawn.values.begin(), drawn.values.end()));
    }

    View random(const Lengths& lengths) {
        View view = output(lengths);
        randomise(view);
        return view;
    }

    static reference::Description described(const View& view) {
        return reference::packed(miopenFloat, {view.lengths().begin(), view.lengths().end()});
    }

    /// In row-major order, picked from the buffer by the view's own offset and strides.
    static Floats elements(const View& view) {
        Floats memory(view.bytes() / sizeof(float));
        check(tandemRead(view.handle(), view.data(), view.offset() * sizeof(float), memory.data(),
                         view.bytes()));
        Floats values;
        for (std::size_t index = 0; index < view.size(); ++index) {
            std::size_t place = 0;
            std::size_t rest = index;
            for (int axis = view.rank() - 1; axis >= 0; rest /= view.length(axis--))
                place += rest % view.length(axis) * view.strides()[axis];
            values.push_back(memory[place]);
        }
        return values;
    }

    static HostTensor host(const View& view) {
        const Floats values = elements(view);
        return {described(view), {values.begin(), values.end()}};
    }

    static testing::AssertionResult matches(const View& view, const reference::Expected& expected) {
        const reference::Comparison result =
            compare(host(view), expected, reference::Match::bounded);
        return result.passed() ? testing::AssertionSuccess()
                               : testing::AssertionFailure() << result.message;
    }

private:
    std::deque<Tensor> tensors_;
    std::uint64_t seed_ = 0;
};

#define EXPECT_REFUSED(call, cause)                                                  \
    try {                                                                            \
        call;                                                                        \
        ADD_FAILURE() << #call " threw nothing";                                     \
    } catch (const Error& error) {                                                   \
        EXPECT_EQ(error.status(), miopenStatusBadParm);                              \
        EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, std::string(error.what())); \
    }

TEST_P(Views, SliceSelectAndPermute) {
    const View cube = counting({2, 3, 4});
    EXPECT_EQ(elements(cube.slice(-1, 1, 4, 2).select(0, 1)), (Floats{13, 15, 17, 19, 21, 23}));
    EXPECT_EQ(elements(cube.select(2, 3).transpose()), (Floats{3, 15, 7, 19, 11, 23}));
    EXPECT_EQ(cube.permute({2, 0, -2}).lengths(), (Lengths{4, 2, 3}));
    EXPECT_EQ(elements(cube.permute({2, 0, 1}).select(0, 2).select(1, 1)), (Floats{6, 18}));
    EXPECT_EQ(cube.select(0, 1).select(0, 2).select(0, 3).read<float>(), Floats{23});

    cube.select(0, 0).slice(0, 1, 2).write(Floats(4, -1));
    EXPECT_EQ(elements(cube.select(2, 0)), (Floats{0, -1, 8, 12, 16, 20}));
}

TEST_P(Views, ReshapeWithoutCopying) {
    const View gapped = counting({2, 3, 8}).slice(2, 2, 6);
    for (const Lengths& lengths : {Lengths{6, 4}, {3, 2, -1, 2}, {1, 6, 1, 4, 1}, {-1, 4}})
        EXPECT_EQ(elements(gapped.reshape(lengths)), elements(gapped));
    const View even = counting({4, 1, 6}).slice(2, 0, 6, 2);
    EXPECT_EQ(elements(even.reshape({2, 6})), elements(even));

    EXPECT_REFUSED(gapped.reshape({2, 12}), "axis 1 cannot be joined to the next without a copy");
    EXPECT_REFUSED(counting({2, 3}).transpose().reshape({-1}), "without a copy");
    for (const Lengths& lengths : {Lengths{5, -1}, {6, 2}, {-1, -1}, {0, -1}, {-6, -4}, {48}})
        EXPECT_REFUSED(gapped.reshape(lengths), "do not hold the view's 24 elements");
}

TEST_P(Views, NameWhatIsImpossible) {
    const View matrix = counting({2, 3});
    EXPECT_REFUSED(matrix.slice(1, 2, 4), "2:4:1 is no slice of an axis of length 3");
    EXPECT_REFUSED(matrix.slice(1, 1, 1), "no slice");
    EXPECT_REFUSED(matrix.slice(1, 0, 2, 0), "no slice");
    EXPECT_REFUSED(matrix.select(0, 2), "an axis of length 2 has no position 2");
    EXPECT_REFUSED(matrix.transpose(0, -3), "a view of rank 2 has no axis -3");
    EXPECT_REFUSED(matrix.permute({1, 1}), "each of the 2 axes once");
    EXPECT_REFUSED(matrix.permute({1, 0, 0}), "each of the 2 axes once");
    EXPECT_REFUSED(matrix.select(1, 0).read<float>(), "the view has gaps");
    EXPECT_REFUSED(View(handle, matrix.data(), miopenFloat, {2, 3}, {1}), "with 1 strides");
    EXPECT_REFUSED(fill(View(), 0), "a required view is empty");
    EXPECT_REFUSED(Tensor(handle, miopenHalf, {1, 8, 2, 2}, miopenTensorNCHWc4).slice(2, 0, 1),
                   "a vectorised layout");
    std::vector<std::byte> little(20);
    EXPECT_REFUSED(Tensor(handle, little, miopenFloat, {2, 3}), "needs 24 bytes, but has 20");
}

TEST_P(Views, KeepTheirHandleAndItsWorkspace) {
    Tensor tensor(Handle(handle.device().name), miopenFloat, {2});
    const Tensor copy = std::exchange(tensor, Tensor(handle, miopenFloat, {1}));
    copy.write(Floats{1, 2});
    EXPECT_EQ(copy.read<float>(), (Floats{1, 2}));
    EXPECT_REFUSED(transform(copy.slice(0, 0, 1), tensor), "different handles");

    void* first = handle.workspace(1000);
    EXPECT_EQ(tensor.handle().workspace(10), first);
    EXPECT_NE(handle.workspace(1001), first);
    check(tandemWrite(handle, first, 0, Floats(250).data(), 1000));
}

TEST_P(Views, MultiplyHeadsInPlaceOverHostMemory) {
    // Two tokens, each with a query and a key for two heads of one element.
    Floats memory{1, 2, 3, 4, 5, 6, 7, 8};
    const Tensor qk(handle, std::as_writable_bytes(std::span(memory)), miopenFloat, {2, 2, 2, 1});
    const View heads = qk.permute({1, 2, 0, 3});
    const View scores = output({2, 2, 2});
    matmul(heads.select(0, 0), heads.select(0, 1).transpose(), scores);
    EXPECT_EQ(scores.read<float>(), (Floats{3, 7, 15, 35, 8, 16, 24, 48}));

    fill(heads.select(0, 1), 0);
    handle.wait();
    EXPECT_EQ(memory, (Floats{1, 2, 0, 0, 5, 6, 0, 0}));
}

TEST_P(Views, AttendAndDifferentiate) {
    // Equal keys make each query take the mean of the values that it sees.
    const View q = holding({1, 1, 2, 1}, {1, 2});
    const View k = holding({1, 1, 2, 1}, {0, 0});
    const View v = holding({1, 1, 2, 1}, {2, 6});
    const View o = output({1, 1, 2, 1});
    const View lse = output({1, 1, 2});
    const Attention attention{.causal = tandemCausalTopLeft};
    attention.forward(q, k, v, o, lse);
    EXPECT_EQ(o.read<float>(), (Floats{2, 4}));

    const View dq = output(q.lengths());
    const View dk = output(k.lengths());
    const View dv = output(v.lengths());
    attention.backward(holding({1, 1, 2, 1}, {1, 2}), q, k, v, o, lse, dq, dk, dv);
    EXPECT_EQ(dq.read<float>(), (Floats{0, 0}));
    EXPECT_NEAR(dk.read<float>()[1], 4, 1e-5);
    EXPECT_NEAR(dv.read<float>()[0], 2, 1e-5);
}

TEST_P(Views, FuseALinearLayerOnPackedWeights) {
    const View weight = holding({3, 2}, {1, 2, 3, 4, -5, -6});
    const PackedWeights packed(weight.transpose());
    weight.write(Floats(6, NAN));
    const View y = holding({1, 3}, {1, 1, 1});
    matmul(holding({1, 2}, {1, 10}), packed, y,
           {.bias = holding({3}, {100, 200, 0}),
            .residual = holding({1, 3}, {1000, 0, 0}),
            .activation = miopenActivationRELU,
            .alpha = 2,
            .beta = 3});
    EXPECT_EQ(y.read<float>(), (Floats{1145, 289, 0}));
}

TANDEM_SUITE(Smoke, Views);

class OperatorsOnViews : public Views {};

TEST_P(OperatorsOnViews, TensorOperations) {
    const View matrix = counting({2, 3});
    fill(matrix.select(1, 0), 7);
    scale(matrix.select(0, 1), -2);
    combine(miopenTensorOpAdd, matrix, holding({2, 1}, {10, 20}), matrix, 1, 10);
    const View turned = holding({3, 2}, Floats(6, 1));
    transform(matrix.transpose(), turned, {.alpha = 2, .beta = -1});
    EXPECT_EQ(turned.read<float>(), (Floats{213, 371, 201, 383, 203, 379}));
}

TEST_P(OperatorsOnViews, FillRoundsToTheTensorsType) {
    const auto bits = [&](miopenDataType_t type, double value) {
        const Tensor tensor(handle, type, {1});
        fill(tensor, value);
        return tensor.read<std::uint16_t>()[0];
    };
    for (const miopenDataType_t type : {miopenHalf, miopenBFloat16}) {
        for (const double value : {0.0, -0.0, 1.0, -0.1, 2049.0, 2051.0, 257.0, 65519.0, 65520.0,
                                   3e-8, 1e-6, 1e-40, 1e300, -HUGE_VAL}) {
            const auto expected = to_bytes(filled(reference::packed(type, {1}), value));
            EXPECT_EQ(bits(type, value), int(expected[0]) | int(expected[1]) << 8) << value;
        }
    }
    EXPECT_GT(bits(miopenHalf, NAN), 0x7c00);
    const Tensor bytes(handle, miopenInt8, {2});
    fill(bytes, -128);
    EXPECT_REFUSED(fill(bytes, 128), "128 is no value of the tensor's integer type");
    EXPECT_EQ(bytes.read<std::int8_t>(), (std::vector<std::int8_t>{-128, -128}));
}

TEST_P(OperatorsOnViews, ConvolutionIntoSomeChannels) {
    const View y = holding({1, 2, 1, 3}, {1, 2, 3, 4, 5, 6});
    const Convolution transposed({.strides = {1, 2}, .transposed = true});
    const View x = holding({1, 1, 1, 2}, {1, 10});
    const PackedWeights w(holding({1, 1, 1, 1}, {3}));
    EXPECT_EQ(transposed.output_lengths(x, w), (Lengths{1, 1, 1, 3}));
    transposed.forward(x, w, y.slice(1, 1, 2), {.alpha = 2, .beta = 1});
    EXPECT_EQ(y.read<float>(), (Floats{1, 2, 3, 10, 5, 66}));

    const View residual = holding({1, 1, 1, 3}, {9, -5, 1}).slice(3, 1, 3);
    const Tensor fused(handle, miopenFloat, x.lengths());
    Convolution({}).forward(x, w, {}, miopenActivationRELU, fused, &residual);
    EXPECT_EQ(fused.read<float>(), (Floats{0, 31}));
}

TEST_P(OperatorsOnViews, Activation) {
    const View x = random({3, 8}).slice(1, 2, 7);
    const View y = output({3, 5});
    const View dy = random({3, 5});
    const View dx = output({3, 5});
    const Activation silu(tandemActivationSiLU);
    silu.forward(x, y);
    silu.backward(dy, x, y, dx);
    reference::Expected expected = exactly(host(x));
    activate(expected, {tandemActivationSiLU});
    EXPECT_TRUE(matches(y, expected));
    EXPECT_TRUE(
        matches(dx, activation_backward({tandemActivationSiLU}, host(x), host(y), host(dy))));
}

TEST_P(OperatorsOnViews, SoftmaxAlongAnyAxis) {
    const reference::Softmax channels{MIOPEN_SOFTMAX_ACCURATE, MIOPEN_SOFTMAX_MODE_CHANNEL};
    const View x = random({2, 3, 5});
    const View dy = random({2, 3, 5});
    for (const int axis : {0, 1, -1}) {
        const View y = output(x.lengths());
        const View dx = output(x.lengths());
        const Softmax softmax{.axis = axis};
        softmax.forward(x, y);
        softmax.backward(dy, y, dx);
        const auto turned = [&](const View& view) { return view.transpose(1, axis); };
        EXPECT_TRUE(matches(turned(y), softmax_forward(channels, host(turned(x)))));
        EXPECT_TRUE(
            matches(turned(dx), softmax_backward(channels, host(turned(y)), host(turned(dy)))));
    }
    const View vector = holding({2}, {3, 3});
    Softmax{}.forward(vector, vector);
    EXPECT_EQ(vector.read<float>(), (Floats{0.5, 0.5}));
}

TEST_P(OperatorsOnViews, LayerNorms) {
    const View x = random({3, 4, 2});
    const View dy = random(x.lengths());
    const View y = output(x.lengths());
    const View dx = output(x.lengths());
    const View dw = output({8});
    const View db = output({8});
    const Norm norm{
        .weight = random({8}), .bias = random({8}), .mean = output({3}), .rstd = output({3})};
    const auto rows = reference::LayerNorm::from_axis({3, 4, 2}, 1);
    norm.layer(x, y, -2);
    EXPECT_TRUE(
        matches(y, layer_norm_forward(rows, host(x), host(norm.weight), host(norm.bias)).y));
    norm.layer_backward(dy, x, dx, dw, db, -2);
    const auto gradients = layer_norm_backward(rows, host(x), host(dy), host(norm.weight),
                                               host(norm.mean), host(norm.rstd));
    EXPECT_TRUE(matches(dx, gradients.dx));
    EXPECT_TRUE(matches(dw, gradients.dw));
    EXPECT_TRUE(matches(db, gradients.db));

    norm.add_layer(x, dy, y, 1);
    reference::Expected sum = exactly(host(x));
    add(sum, host(dy));
    EXPECT_TRUE(
        matches(y, layer_norm_forward(rows, sum.tensor, host(norm.weight), host(norm.bias)).y));

    Norm{}.group(x, y, 2);
    const reference::Description four = reference::packed(miopenFloat, {4});
    EXPECT_TRUE(matches(y, layer_norm_forward(reference::LayerNorm::in_groups({3, 4, 2}, 2),
                                              host(x), filled(four, 1), filled(four, 0))
                               .y));
    EXPECT_REFUSED((Norm{.bias = norm.bias}.layer(x, y, 1)), "weight is null");
}

TEST_P(OperatorsOnViews, RmsNorm) {
    const View x = random({3, 8});
    const View dy = random(x.lengths());
    const View y = output(x.lengths());
    const View dx = output(x.lengths());
    const View dw = output({8});
    const Norm norm{.weight = random({8}), .rstd = output({3})};
    norm.rms(x, y);
    norm.rms_backward(dy, x, dx, dw);
    const auto rows = reference::LayerNorm::from_axis({3, 8}, 1, false);
    EXPECT_TRUE(matches(
        y, layer_norm_forward(rows, host(x), host(norm.weight), filled(described(dw), 0)).y));
    const auto gradients = layer_norm_backward(rows, host(x), host(dy), host(norm.weight),
                                               filled(described(norm.rstd), 0), host(norm.rstd));
    EXPECT_TRUE(matches(dx, gradients.dx));
    EXPECT_TRUE(matches(dw, gradients.dw));
    EXPECT_REFUSED((Norm{norm.weight, dw}.rms(x, y)), "no bias");
}

TEST_P(OperatorsOnViews, BatchNorm) {
    const Lengths channels{1, 2, 1, 1};
    const View x = random({3, 2, 2, 4});
    const View dy = random(x.lengths());
    const View y = output(x.lengths());
    const View dx = output(x.lengths());
    const View dw = output(channels);
    const View db = output(channels);
    const BatchNorm norm{.weight = random(channels),
                         .bias = random(channels),
                         .running_mean = holding(channels, {0, 0}),
                         .running_variance = holding(channels, {1, 1}),
                         .mean = output(channels),
                         .rstd = output(channels),
                         .momentum = 1,
                         .activation = miopenActivationRELU};
    const auto batch = batch_statistics(host(x), described(dw), described(dw), norm.epsilon);
    reference::BatchNorm layer{host(norm.weight),
                               host(norm.bias),
                               {batch.mean, batch.inverse_deviation},
                               {miopenActivationRELU}};
    norm.training(x, y);
    EXPECT_TRUE(matches(y, batch_norm_forward(layer, host(x))));
    EXPECT_TRUE(matches(norm.running_mean, batch.mean));

    layer.statistics = {exactly(host(norm.mean)), exactly(host(norm.rstd))};
    norm.backward(dy, x, dx, dw, db);
    const auto gradients = batch_norm_backward(layer, host(x), host(dy));
    EXPECT_TRUE(matches(dx, gradients.dx));
    EXPECT_TRUE(matches(dw, gradients.scale));
    EXPECT_TRUE(matches(db, gradients.bias));

    layer.statistics =
        estimated_statistics(host(norm.running_mean), host(norm.running_variance), norm.epsilon);
    norm.inference(x, y);
    EXPECT_TRUE(matches(y, batch_norm_forward(layer, host(x))));

    EXPECT_REFUSED(norm.backward(dy, x, dx, Tensor(handle, miopenFloat, channels), db),
                   "bias, dweight and dbias must agree in type, lengths, strides and offset");
    EXPECT_REFUSED((BatchNorm{.weight = dw, .bias = db, .mean = norm.mean}.training(x, y)),
                   "come in pairs");
}

// In the second shape, vectors leave fewer threads than there are channels.
TEST_P(OperatorsOnViews, BatchNormInferenceSavesItsEstimates) {
    for (const Lengths& lengths : {Lengths{3, 5, 2, 4}, {1, 16384, 1, 1}}) {
        const Lengths channels{1, lengths[1], 1, 1};
        const View x = random(lengths);
        const View y = output(lengths);
        BatchNorm norm{random(channels),   random(channels), random(channels),
                       counting(channels), output(channels), output(channels)};
        const reference::BatchNorm layer{
            host(norm.weight), host(norm.bias),
            estimated_statistics(host(norm.running_mean), host(norm.running_variance),
                                 norm.epsilon)};
        for_each_solver([&] {
            for (const View& result : {y, norm.mean, norm.rstd}) randomise(result);
            norm.inference_saving(x, y);
            EXPECT_TRUE(matches(y, batch_norm_forward(layer, host(x))));
            EXPECT_TRUE(matches(norm.mean, layer.statistics.mean));
            EXPECT_TRUE(matches(norm.rstd, layer.statistics.inverse_deviation));
        });

        norm.rstd = norm.running_variance;
        EXPECT_REFUSED(norm.inference_saving(x, y), "cannot work in place");
        norm.mean = norm.running_mean = random({1, lengths[1], 1, 2}).slice(3, 0, 1);
        EXPECT_REFUSED(norm.inference_saving(x, y), "must have no gaps");
    }
}

TEST_P(OperatorsOnViews, PoolingWithAWindowOfAnySize) {
    Buffer saved;
    for (const int side : {2, 17}) {
        const Pooling pooling(miopenPoolingMax, {side, side}, {0, 0}, {side, side});
        const reference::Pooling same{miopenPoolingMax, {side, side}, {0, 0}, {side, side}};
        const View x = random({1, 2, side, 2 * side});
        const View y = output(pooling.output_lengths(x));
        const View dy = random(y.lengths());
        const View dx = output(x.lengths());
        pooling.forward(x, y, &saved);
        pooling.backward(dy, y, dx, saved);
        EXPECT_TRUE(matches(y, pool_forward(same, host(x)).y));
        EXPECT_TRUE(matches(dx, pool_backward(same, host(x), host(dy))));
    }
}

TEST_P(OperatorsOnViews, Lrn) {
    const View x = random({2, 5, 1, 3});
    const View dy = random(x.lengths());
    const View y = output(x.lengths());
    const View dx = output(x.lengths());
    const Lrn lrn(miopenLRNCrossChannel, 3, 2, 0.75, 1);
    const reference::Lrn same{miopenLRNCrossChannel, 3, 2, 0.75, 1};
    Buffer saved;
    lrn.forward(x, y, &saved);
    lrn.backward(dy, x, y, dx, saved);
    EXPECT_TRUE(matches(y, lrn_forward(same, host(x)).y));
    EXPECT_TRUE(matches(dx, lrn_backward(same, host(x), host(dy))));
}

TEST_P(OperatorsOnViews, Reduction) {
    const View x = holding({2, 3}, {1, 9, 2, 7, 3, 4});
    const View y = output({2, 1});
    const Tensor indices(handle, miopenInt32, {2, 2});
    const Reduction largest(MIOPEN_REDUCE_TENSOR_MAX, true);
    largest.forward(x, y, indices.select(0, 0));
    EXPECT_EQ(y.read<float>(), (Floats{9, 7}));
    EXPECT_EQ(indices.select(0, 0).read<int>(), (std::vector{1, 0}));
    EXPECT_REFUSED(largest.forward(x, y, indices.select(0, 1)), "indices must");
    Reduction(MIOPEN_REDUCE_TENSOR_ADD).forward(x, y, {}, {.alpha = 10, .beta = 1});
    EXPECT_EQ(y.read<float>(), (Floats{129, 147}));
}

TEST_P(OperatorsOnViews, DropoutDrawsANewMaskEachTime) {
    const Dropout dropout(handle, 0.5, 7);
    const View x = random({64});
    const View y = output({64});
    const View dx = output({64});
    Buffer saved;
    dropout.forward(x, y, &saved);
    const reference::Expected first =
        drop_out(host(x), reference::dropout_mask({64}, 0.5, 7, 1), 0.5);
    EXPECT_TRUE(matches(y, first));
    dropout.forward(x, y);
    EXPECT_FALSE(matches(y, first));
    dropout.backward(x, dx, saved);
    EXPECT_TRUE(matches(dx, first));
}

TEST_P(OperatorsOnViews, CtcLoss) {
    const View x = random({2, 5, 4}).transpose(0, 1);
    const View dx = output(x.lengths());
    const Tensor losses(handle, miopenFloat, {2});
    const Ctc ctc(miopenFloat);
    const reference::CtcResult expected = reference::ctc_loss({{1, 2, 3}, {2, 1}, {5, 4}}, host(x));
    ctc.loss(x, {1, 2, 3}, {2, 1}, {5, 4}, losses, dx);
    EXPECT_TRUE(matches(losses, expected.losses));
    EXPECT_TRUE(matches(dx, expected.gradients));
    EXPECT_REFUSED(ctc.loss(x, {1, 2}, {2, 1}, {5, 4}, losses), "do not add up to 2");
    EXPECT_REFUSED(ctc.loss(x, {1, 2}, {2}, {5, 4}, losses), "each of the 2 samples");
}

TEST_P(OperatorsOnViews, LstmOnBatchMajorSequencesOfSeveralLengths) {
    const Rnn lstm(miopenFloat, {.hidden_size = 4});
    const Lengths lengths{2, 3};
    const Tensor input(handle, miopenFloat, {2, 3, 5});
    const Tensor dinput(handle, miopenFloat, input.lengths());
    const View x = input.transpose(0, 1);
    const View dx = dinput.transpose(0, 1);
    const Tensor y(handle, miopenFloat, {3, 2, 4});
    const Tensor dy(handle, miopenFloat, y.lengths());
    const Tensor w(handle, miopenFloat, lstm.weight_lengths(x));
    const Tensor dw(handle, miopenFloat, w.lengths());
    for (const Tensor& each : {input, dy, w}) randomise(each);
    const Lengths state{1, 2, 4};
    const Rnn::States states{random(state), random(state), output(state), output(state)};
    const Rnn::States gradients{output(state), output(state), random(state), random(state)};

    Rnn::Saved saved;
    lstm.forward(x, w, y, states, lengths, &saved);
    lstm.backward(dy, w, dx, dw, gradients, saved);
    const reference::RnnInputs back{host(dy), host(gradients.hy), host(gradients.cy)};
    const reference::RnnResult expected =
        reference::run_rnn({miopenLSTM, 5, 4}, lengths, host(w),
                           {host(x), host(states.hx), host(states.cx)}, &back, {});
    EXPECT_TRUE(matches(y, expected.forward.sequences));
    EXPECT_TRUE(matches(states.cy, expected.forward.cell));
    EXPECT_TRUE(matches(dx, expected.backward.sequences));
    EXPECT_TRUE(matches(gradients.hx, expected.backward.hidden));
    EXPECT_TRUE(matches(dw, expected.dw));

    // Threads share the handle's workspace, and need none of the states.
    const Tensor other(handle, miopenFloat, y.lengths());
    const auto infer = [&](const View& result) {
        for (int pass = 0; pass < 3; ++pass)
            lstm.forward(x, w, result, {states.hx, states.cx}, lengths);
    };
    std::jthread thread(infer, other);
    infer(y);
    thread.join();
    EXPECT_TRUE(matches(y, expected.forward.sequences));
    EXPECT_EQ(other.read<float>(), y.read<float>());

    EXPECT_REFUSED(lstm.forward(x, w, output(y.lengths()), {}), "start its buffer");
    EXPECT_REFUSED(lstm.forward(x, w, y, {}, {3}), "each of the 2 sequences needs a length");
}

TANDEM_SUITE(Smoke, OperatorsOnViews);

}  // namespace
}  // namespace tandem::test
