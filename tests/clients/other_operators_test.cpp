// The calls that MIOpen's clients make for recurrent networks, the CTC loss and pooling. As in
// frameworks_test.cpp, the sequences were read from their sources.
#include "tests/harness/support.hpp"
#include "tests/ops/common/arrangement.hpp"

namespace tandem::test {
namespace {

using reference::packed;
using reference::random_reals;
using support::check;

/// A network of one layer, whose steps all have the same batch.
struct Recurrent {
    Recurrent(const support::Handle& owner, const reference::Rnn& network, int step_count,
              int batch)
        : handle(owner),
          rnn(network),
          steps(step_count),
          x_step(packed(miopenFloat, {batch, rnn.input_width})),
          y_step(packed(miopenFloat, {batch, rnn.units})),
          state(packed(miopenFloat, {1, batch, rnn.units})) {
        check(miopenSetRNNDescriptor(
            descriptor, rnn.units, 1, rnn.skips_input ? miopenRNNskip : miopenRNNlinear,
            miopenRNNunidirection, rnn.cell, miopenRNNwithBias, miopenRNNdefault, miopenFloat));
        check(miopenGetRNNParamsSize(handle, descriptor, x_step, &weight_bytes, miopenFloat));
        check(miopenGetRNNWorkspaceSize(handle, descriptor, steps, xs.data(), &work_bytes));
        check(
            miopenGetRNNTrainingReserveSize(handle, descriptor, steps, xs.data(), &reserve_bytes));
    }

    [[nodiscard]] reference::Description flat_weights() const {
        return packed(miopenFloat, {static_cast<int64_t>(weight_bytes / sizeof(float))});
    }

    /// Starts both kinds of state from `initial`.
    void infer(const TestTensor& x, const TestTensor& initial, miopenTensorDescriptor_t w_shape,
               const TestTensor& w, const TestTensor& y) const {
        const GuardedBuffer work(handle, work_bytes);
        const support::TensorDescriptor shape(state);
        check(miopenRNNForwardInference(handle, descriptor, steps, xs.data(), x.data(), shape,
                                        initial.data(), shape, initial.data(), w_shape, w.data(),
                                        ys.data(), y.data(), shape, nullptr, shape, nullptr,
                                        work.data(), work.size()));
        static_cast<void>(work.read());
    }

    const support::Handle& handle;
    reference::Rnn rnn;
    int steps;
    support::Owned<miopenRNNDescriptor, miopenDestroyRNNDescriptor> descriptor{
        miopenCreateRNNDescriptor};
    support::TensorDescriptor x_step;
    support::TensorDescriptor y_step;
    std::vector<miopenTensorDescriptor_t> xs = std::vector<miopenTensorDescriptor_t>(steps, x_step);
    std::vector<miopenTensorDescriptor_t> ys = std::vector<miopenTensorDescriptor_t>(steps, y_step);
    reference::Description state;
    std::size_t weight_bytes = 0;
    std::size_t work_bytes = 0;
    std::size_t reserve_bytes = 0;
};

double sigmoid(double value) {
    return 1 / (1 + std::exp(-value));
}

class OtherClients : public DeviceTest {
protected:
    static constexpr double initial_state = 0.5;

    /// One step of one unit on an input of 1. Its gates' weights are put where the queries say,
    /// and all else is 0.
    double step_with(miopenRNNMode_t cell, const std::vector<double>& gates) {
        const Recurrent network(handle, {cell}, 1, 1);
        reference::HostTensor weights = reference::filled(network.flat_weights(), 0);
        for (int gate = 0; gate < std::ssize(gates); ++gate) {
            std::size_t element = 0;
            std::size_t bytes = 0;
            check(miopenGetRNNLayerParamOffset(network.descriptor, 0, network.x_step, gate,
                                               support::TensorDescriptor(), &element));
            check(miopenGetRNNLayerParamSize(handle, network.descriptor, 0, network.x_step, gate,
                                             &bytes));
            EXPECT_EQ(bytes, sizeof(float));
            weights.values.at(element) = gates[gate];
        }
        const TestTensor w(handle, weights);
        const TestTensor y(handle, network.state);
        network.infer({handle, reference::filled(network.state, 1)},
                      {handle, reference::filled(network.state, initial_state)}, w.descriptor, w,
                      y);
        return y.values().values.at(0);
    }
};

TEST_P(OtherClients, PyTorchReliesOnTheOrderOfTheGates) {
    constexpr double rounding = 1e-6;
    const auto [input, forget, output, candidate] = std::array{-1.0, 0.25, 2.0, 0.75};
    const double cell = sigmoid(forget) * initial_state + sigmoid(input) * std::tanh(candidate);
    EXPECT_NEAR(step_with(miopenLSTM, {input, forget, output, candidate}),
                sigmoid(output) * std::tanh(cell), rounding);

    const auto [update, reset] = std::array{-1.0, 2.0};
    EXPECT_NEAR(step_with(miopenGRU, {update, reset, candidate}),
                std::lerp(std::tanh(candidate), initial_state, sigmoid(update)), rounding);
}

TEST_P(OtherClients, PyTorchTakesBothGradientsOnOneWorkspace) {
    const Recurrent net(handle, {miopenLSTM, 3, 4}, 2, 2);
    const reference::RnnInputs inputs{random_reals(packed(miopenFloat, {2, 2, 3}), 1),
                                      random_reals(net.state, 2), random_reals(net.state, 3)};
    const reference::RnnInputs gradients{random_reals(packed(miopenFloat, {2, 2, 4}), 4),
                                         reference::filled(net.state, 0),
                                         reference::filled(net.state, 0)};
    const TestTensor w(handle, random_reals(net.flat_weights(), 5));
    const TestTensor x(handle, inputs.sequences);
    const TestTensor hx(handle, inputs.hidden);
    const TestTensor cx(handle, inputs.cell);
    const TestTensor dy(handle, gradients.sequences);
    const TestTensor y(handle, dy.description);
    const TestTensor dx(handle, x.description);
    const TestTensor dw(handle, w.description);
    const GuardedBuffer reserve(handle, net.reserve_bytes);
    miopenTensorDescriptor_t state = hx.descriptor;

    const GuardedBuffer forward_work(handle, net.work_bytes);
    ASSERT_SUCCESS(miopenRNNForwardTraining(
        handle, net.descriptor, net.steps, net.xs.data(), x.data(), state, hx.data(), state,
        cx.data(), w.descriptor, w.data(), net.ys.data(), y.data(), state, nullptr, state, nullptr,
        forward_work.data(), forward_work.size(), reserve.data(), reserve.size()));
    const GuardedBuffer work(handle, net.work_bytes);
    ASSERT_SUCCESS(miopenRNNBackwardData(handle, net.descriptor, net.steps, net.ys.data(), y.data(),
                                         net.ys.data(), dy.data(), state, nullptr, state, nullptr,
                                         w.descriptor, w.data(), state, hx.data(), state, cx.data(),
                                         net.xs.data(), dx.data(), state, nullptr, state, nullptr,
                                         work.data(), work.size(), reserve.data(), reserve.size()));
    ASSERT_SUCCESS(miopenRNNBackwardWeights(handle, net.descriptor, net.steps, net.xs.data(),
                                            x.data(), state, hx.data(), net.ys.data(), y.data(),
                                            dw.descriptor, dw.data(), work.data(), work.size(),
                                            reserve.data(), reserve.size()));

    const reference::RnnResult expected = run_rnn(net.rnn, {2, 2}, w.values(), inputs, &gradients);
    EXPECT_TRUE(y.matches(expected.forward.sequences));
    EXPECT_TRUE(dx.matches(expected.backward.sequences));
    EXPECT_TRUE(dw.matches(expected.dw));
}

TEST_P(OtherClients, DeepBenchLetsTheLibraryDescribeTheWeights) {
    const Recurrent net(
        handle, {.cell = miopenGRU, .input_width = 4, .units = 4, .skips_input = true}, 3, 2);
    const support::TensorDescriptor w_shape;
    check(miopenGetRNNParamsDescriptor(handle, net.descriptor, net.x_step, w_shape, miopenFloat));
    const TestTensor w(handle, random_reals(net.flat_weights(), 1));
    const TestTensor x(handle, random_reals(packed(miopenFloat, {3, 2, 4}), 2));
    const TestTensor initial(handle, random_reals(net.state, 3));
    const TestTensor y(handle, x.description);
    net.infer(x, initial, w_shape, w, y);
    const reference::RnnInputs inputs{x.values(), initial.values(), initial.values()};
    EXPECT_TRUE(y.matches(run_rnn(net.rnn, {3, 3}, w.values(), inputs).forward.sequences));
}

TEST_P(OtherClients, PyTorchKeepsItsLabelsOnTheDevice) {
    const reference::Ctc ctc{{1, 2, 2, 3}, {3, 1}, {6, 4}};
    std::vector<support::Buffer> buffers;
    // The copy is still queued when the library is given its destination.
    const auto upload = [&](const std::vector<int>& list) {
        // An OpenCL buffer has no address to pass.
        if (handle.device().backend == tandemBackendOpenCL) return list.data();
        const void* staged = buffers.emplace_back(handle, std::as_bytes(std::span(list))).get();
        void* uploaded = buffers.emplace_back(handle, list.size() * sizeof(int)).get();
        check(tandemCopy(handle, uploaded, staged, list.size() * sizeof(int)));
        return static_cast<const int*>(uploaded);
    };
    const support::CtcDescriptor descriptor(miopenFloat, ctc);
    const TestTensor logits(handle, random_reals(packed(miopenFloat, {6, 2, 4}), 1));
    const TestTensor gradients(handle, logits.description);
    const TestTensor losses(handle, packed(miopenFloat, {2}));
    const int* labels = upload(ctc.labels);
    const int* label_lengths = upload(ctc.label_lengths);
    const int* input_lengths = upload(ctc.input_lengths);

    std::size_t bytes = 0;
    ASSERT_SUCCESS(miopenGetCTCLossWorkspaceSize(
        handle, logits.descriptor, gradients.descriptor, labels, label_lengths, input_lengths,
        MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC, descriptor, &bytes));
    const GuardedBuffer workspace(handle, bytes);
    ASSERT_SUCCESS(miopenCTCLoss(handle, logits.descriptor, logits.data(), labels, label_lengths,
                                 input_lengths, losses.data(), gradients.descriptor,
                                 gradients.data(), MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC, descriptor,
                                 workspace.data(), bytes));
    const reference::CtcResult expected = ctc_loss(ctc, logits.values());
    EXPECT_TRUE(losses.matches(expected.losses));
    EXPECT_TRUE(gradients.matches(expected.gradients));
}

class PoolingClients : public DeviceTest {
protected:
    void expect_training_on(std::size_t workspace_bytes) {
        const GuardedBuffer workspace(handle, workspace_bytes);
        ASSERT_SUCCESS(miopenPoolingForward(handle, descriptor, &one, x.descriptor, x.data(), &zero,
                                            y.descriptor, y.data(), true, workspace.data(),
                                            workspace.size()));
        const TestTensor dy(handle, random_reals(y.description, 2));
        const TestTensor dx(handle, x.description);
        ASSERT_SUCCESS(miopenPoolingBackward(handle, descriptor, &one, y.descriptor, y.data(),
                                             dy.descriptor, dy.data(), x.descriptor, x.data(),
                                             &zero, dx.descriptor, dx.data(), workspace.data()));
        EXPECT_TRUE(y.matches(pool_forward(pooling, x.values()).y));
        EXPECT_TRUE(dx.matches(pool_backward(pooling, x.values(), dy.values())));
        static_cast<void>(workspace.read());
    }

    reference::Pooling pooling{miopenPoolingMax, {3, 3}, {1, 1}, {2, 2}};
    support::PoolingDescriptor descriptor{pooling};
    TestTensor x{handle, random_reals(packed(miopenFloat, {2, 5, 9, 8}), 1)};
    TestTensor y{handle, packed(miopenFloat, {2, 5, 5, 4})};
};

TEST_P(PoolingClients, XlaUsesIndicesOf32Bits) {
    check(miopenSetPoolingIndexType(descriptor, miopenIndexUint32));
    std::size_t bytes = 0;
    check(miopenPoolingGetWorkSpaceSizeV2(descriptor, y.descriptor, &bytes));
    expect_training_on(bytes);
}

TEST_P(PoolingClients, MiopenBenchmarkAsksForTheWorkspaceWithoutADescriptor) {
    std::size_t bytes = 0;
    check(miopenPoolingGetWorkSpaceSize(y.descriptor, &bytes));
    expect_training_on(bytes);
}

TANDEM_SUITE(Smoke, OtherClients);
TANDEM_SUITE(Smoke, PoolingClients);

}  // namespace
}  // namespace tandem::test
