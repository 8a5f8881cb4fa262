// Recurrent networks: all their passes, through both ways of describing sequences.
#include "tests/harness/support.hpp"

#include <cmath>
#include <deque>

#include "reference/number_format.hpp"
#include "tests/harness/each_hardship.hpp"
#include "tests/ops/common/arrangement.hpp"

namespace tandem::test {
namespace {

constexpr miopenRNNBaseLayout_t not_padded = miopenRNNDataSeqMajorNotPadded;
constexpr miopenRNNBaseLayout_t by_step = miopenRNNDataSeqMajorPadded;
constexpr miopenRNNBaseLayout_t by_sample = miopenRNNDataBatchMajorPadded;

enum class Api { sequences, steps };

struct RnnCase {
    std::string_view name;
    reference::Rnn rnn;
    std::vector<int> lengths;
    Api api = Api::sequences;
    miopenRNNBaseLayout_t layout = not_padded;
    miopenDataType_t type = miopenFloat;
    bool has_states = true;
    Placement placement = Placement::aligned;
    int steps = std::ranges::max(lengths);
};
using test::operator<<;  // NOLINT(misc-unused-using-decls): GoogleTest finds it by its argument.

/// Enough sequences for the tuned kernels, most of them short, and in no order.
std::vector<int> long_tail() {
    std::vector<int> lengths(256);
    for (int sample = 0; sample < 256; ++sample) lengths[sample] = 40 / (1 + sample * 7 % 61);
    return lengths;
}

// The network's fields: cell, input width, units, layers, directions, biases, skip, dropout, seed.
// clang-format off
const std::vector<RnnCase> small{
    {"relu", {miopenRNNRELU, 5, 7, 2}, {3, 3}, Api::steps},
    {"tanh_stateless", {miopenRNNTANH, 1, 3, 4, 2, false}, {4, 2, 1}, Api::steps, by_step, miopenFloat, false},
    {"lstm", {miopenLSTM, 6, 5, 2, 2}, {4, 4, 2, 1}, Api::steps},
    {"lstm_dropout", {miopenLSTM, 3, 4, 3, 1, true, false, 0.25, 7}, {2, 0, 3}, Api::sequences, by_sample},
    {"lstm_tuned", {miopenLSTM, 24, 40, 1, 2}, {3, 2}, Api::sequences, not_padded, miopenHalf},
    {"gru", {miopenGRU, 4, 6, 2, 2}, {1, 4, 3}, Api::sequences, by_step, miopenBFloat16},
    {"gru_skip", {miopenGRU, 5, 5, 2, 2, true, true}, {3}, Api::sequences, by_sample, miopenFloat, true, Placement::unaligned},
    {"long_tail", {miopenGRU, 4, 6, 2, 2, true, false, 0.25, 3}, {2, 9, 0, 3, 1, 4}, Api::sequences, by_step, miopenFloat, true, Placement::aligned, 18},
    {"no_steps", {miopenRNNTANH, 1, 3, 1, 2}, {0, 0}, Api::sequences, by_sample, miopenFloat, true, Placement::aligned, 2},
};

const std::vector<RnnCase> large{
    {"lstm", {miopenLSTM, 256, 256, 2}, std::vector(64, 6), Api::sequences, by_step, miopenHalf},
    {"lstm_odd", {miopenLSTM, 100, 130, 2, 2}, {9, 9, 5, 5, 2}, Api::steps, not_padded, miopenHalf},
    {"gru", {miopenGRU, 64, 128, 3, 2, true, false, 0.1, 1}, {12, 7, 12, 1, 9, 3}, Api::sequences, by_sample, miopenBFloat16},
    {"tanh", {miopenRNNTANH, 300, 200}, std::vector(100, 20), Api::steps},
    {"long_tail", {miopenLSTM, 40, 64, 2, 2, true, false, 0.1, 2}, long_tail(), Api::sequences, by_sample, miopenHalf},
};
// clang-format on

/// Only the older API has tensor descriptors for the sequences and the weights, and so offsets.
int step_of(const RnnCase& given, int step) {
    return given.api == Api::steps ? step : 0;
}

/// Sequences as both APIs describe them.
struct Described {
    Described(const RnnCase& given, int width)
        : dense(reference::packed(given.type, {given.steps, std::ssize(given.lengths), width})) {
        std::array<std::byte, 4> marker{};
        if (given.api == Api::sequences) reference::encode(given.type, padding = -7, marker.data());
        sequences.emplace(dense, given.lengths, given.layout, marker.data());
        for (int step = 0; step < std::ranges::max(given.lengths); ++step) {
            const auto running =
                std::ranges::count_if(given.lengths, [&](int length) { return length > step; });
            steps.push_back(owners.emplace_back(reference::packed(given.type, {running, width})));
        }
        if (given.api == Api::steps) support::check(tandemSetTensorOffset(steps[0], 64));
    }

    reference::Description dense;
    double padding = 0;
    std::optional<support::SequenceDescriptor> sequences;
    std::deque<support::TensorDescriptor> owners;
    std::vector<miopenTensorDescriptor_t> steps;
};

/// What a pass reads and writes, apart from the weights.
struct PassTensors {
    PassTensors(const support::Handle& handle, const RnnCase& of_case,
                const reference::RnnInputs& inputs, const reference::RnnOutputs& outputs,
                double padding)
        : given(of_case),
          expected{in_layout(outputs.sequences, given.lengths, given.layout, padding),
                   outputs.hidden, outputs.cell},
          in(handle, in_layout(exactly(inputs.sequences), given.lengths, given.layout, NAN).tensor,
             given.placement, step_of(given, 1)),
          hidden_in(handle, inputs.hidden, given.placement, 2),
          cell_in(handle, inputs.cell, given.placement, 2),
          out(handle, expected.sequences.tensor.description, given.placement, step_of(given, 1)),
          hidden_out(handle, inputs.hidden.description, given.placement, 2),
          cell_out(handle, inputs.cell.description, given.placement, 2) {}

    [[nodiscard]] void* state(const TestTensor& tensor) const {
        return given.has_states ? tensor.data() : nullptr;
    }

    void check_and_reset() const {
        EXPECT_TRUE(out.matches(expected.sequences));
        EXPECT_TRUE(given.has_states ? hidden_out.matches(expected.hidden)
                                     : hidden_out.is_unchanged());
        EXPECT_TRUE(given.has_states && given.rnn.cell == miopenLSTM
                        ? cell_out.matches(expected.cell)
                        : cell_out.is_unchanged());
        for (const TestTensor* output : {&out, &hidden_out, &cell_out}) output->reset();
    }

    const RnnCase& given;
    reference::RnnOutputs expected;
    TestTensor in, hidden_in, cell_in, out, hidden_out, cell_out;
};

class Rnn : public CaseTest<RnnCase> {
protected:
    Rnn() {
        support::check(miopenSetRNNPaddingMode(descriptor, given().layout == not_padded
                                                               ? miopenRNNIONotPadded
                                                               : miopenRNNIOWithPadding));
    }

    [[nodiscard]] reference::RnnInputs random_inputs(const Described& sequences,
                                                     std::uint64_t seed) const {
        const auto state = [&](std::uint64_t own_seed) {
            const auto form = reference::packed(
                given().type, {rnn.layers * rnn.directions, sequences.dense.lengths[1], rnn.units});
            return given().has_states ? reference::random_reals(form, own_seed)
                                      : reference::filled(form, 0);
        };
        return {reference::random_reals(sequences.dense, seed), state(seed + 1), state(seed + 2)};
    }

    [[nodiscard]] std::pair<GuardedBuffer, GuardedBuffer> spaces(miopenRNNFWDMode_t mode) const {
        std::size_t work = 0;
        std::size_t reserve = 0;
        if (given().api == Api::sequences) {
            support::check(miopenGetRNNTempSpaceSizes(handle, descriptor, *x.sequences, mode, &work,
                                                      &reserve));
        } else {
            support::check(
                miopenGetRNNWorkspaceSize(handle, descriptor, steps, x.steps.data(), &work));
            support::check(miopenGetRNNTrainingReserveSize(handle, descriptor, steps,
                                                           x.steps.data(), &reserve));
        }
        return {GuardedBuffer(handle, work), GuardedBuffer(handle, reserve)};
    }

    [[nodiscard]] miopenStatus_t forward(miopenRNNFWDMode_t mode, const PassTensors& pass,
                                         const GuardedBuffer& work,
                                         const GuardedBuffer& reserve) const {
        miopenTensorDescriptor_t state = pass.hidden_in.descriptor;
        const auto [hx, cx, hy, cy] = states_of(pass);
        if (given().api == Api::sequences) {
            return miopenRNNForward(handle, descriptor, mode, *x.sequences, pass.in.data(), state,
                                    hx, hy, state, cx, cy, *y.sequences, pass.out.data(), w.data(),
                                    w.size(), work.data(), work.size(), reserve.data(),
                                    reserve.size());
        }
        if (mode == miopenRNNInference) {
            return miopenRNNForwardInference(handle, descriptor, steps, x.steps.data(),
                                             pass.in.data(), state, hx, state, cx, w.descriptor,
                                             w.data(), y.steps.data(), pass.out.data(), state, hy,
                                             state, cy, work.data(), work.size());
        }
        return miopenRNNForwardTraining(handle, descriptor, steps, x.steps.data(), pass.in.data(),
                                        state, hx, state, cx, w.descriptor, w.data(),
                                        y.steps.data(), pass.out.data(), state, hy, state, cy,
                                        work.data(), work.size(), reserve.data(), reserve.size());
    }

    [[nodiscard]] miopenStatus_t backward_data(const PassTensors& pass, const GuardedBuffer& work,
                                               const GuardedBuffer& reserve) const {
        miopenTensorDescriptor_t state = pass.hidden_in.descriptor;
        const auto [dhy, dcy, dhx, dcx] = states_of(pass);
        if (given().api == Api::sequences) {
            return miopenRNNBackwardSeqData(
                handle, descriptor, *y.sequences, nullptr, pass.in.data(), state, nullptr, dhy, dhx,
                state, nullptr, dcy, dcx, *x.sequences, pass.out.data(), w.data(), w.size(),
                work.data(), work.size(), reserve.data(), reserve.size());
        }
        return miopenRNNBackwardData(handle, descriptor, steps, y.steps.data(), nullptr,
                                     y.steps.data(), pass.in.data(), state, dhy, state, dcy,
                                     w.descriptor, w.data(), state, nullptr, state, nullptr,
                                     x.steps.data(), pass.out.data(), state, dhx, state, dcx,
                                     work.data(), work.size(), reserve.data(), reserve.size());
    }

    [[nodiscard]] miopenStatus_t backward_weights(const TestTensor& dw, const GuardedBuffer& work,
                                                  const GuardedBuffer& reserve) const {
        if (given().api == Api::sequences) {
            return miopenRNNBackwardWeightsSeqTensor(
                handle, descriptor, *x.sequences, nullptr, nullptr, nullptr, *y.sequences, nullptr,
                dw.data(), dw.size(), work.data(), work.size(), reserve.data(), reserve.size());
        }
        return miopenRNNBackwardWeights(handle, descriptor, steps, x.steps.data(), nullptr, nullptr,
                                        nullptr, y.steps.data(), nullptr, dw.descriptor, dw.data(),
                                        work.data(), work.size(), reserve.data(), reserve.size());
    }

    void check_training(const reference::RnnInputs& gradients);

    static std::array<void*, 4> states_of(const PassTensors& pass) {
        return {pass.state(pass.hidden_in), pass.state(pass.cell_in), pass.state(pass.hidden_out),
                pass.state(pass.cell_out)};
    }

    reference::Rnn rnn = given().rnn;
    support::RnnDescriptor descriptor{handle, rnn, given().type};
    Described x{given(), rnn.input_width};
    Described y{given(), rnn.directions * rnn.units};
    int steps = static_cast<int>(x.steps.size());
    double largest_weight = 1 / std::sqrt(rnn.units);
    TestTensor w{handle,
                 reference::random_reals(reference::packed(given().type, {rnn.weight_count()}), 1,
                                         -largest_weight, largest_weight),
                 given().placement, step_of(given(), 3)};
    reference::RnnInputs inputs = random_inputs(x, 2);
};

TEST_P(Rnn, Infers) {
    rnn.dropout = 0;
    const PassTensors pass(handle, given(), inputs,
                           run_rnn(rnn, given().lengths, w.values(), inputs).forward, y.padding);
    const auto buffers = spaces(miopenRNNInference);
    const auto& [work, reserve] = buffers;
    for_each_solver([&] {
        work.reset();
        ASSERT_SUCCESS(forward(miopenRNNInference, pass, work, reserve));
        pass.check_and_reset();
        EXPECT_EQ(work.read().size(), work.size());
        EXPECT_TRUE(reserve.is_unchanged());
    });
}

void Rnn::check_training(const reference::RnnInputs& gradients) {
    const reference::RnnResult expected =
        run_rnn(rnn, given().lengths, w.values(), inputs, &gradients);
    const PassTensors up(handle, given(), inputs, expected.forward, y.padding);
    const PassTensors down(handle, given(), gradients, expected.backward, x.padding);
    const TestTensor dw(handle, w.description, given().placement, step_of(given(), 4));
    const auto buffers = spaces(miopenRNNTraining);
    const auto& [work, reserve] = buffers;
    for_each_solver([&] {
        dw.reset();
        reserve.reset();
        ASSERT_SUCCESS(forward(miopenRNNTraining, up, work, reserve));
        up.check_and_reset();
        const reference::Bytes kept = reserve.read();
        work.reset();
        ASSERT_SUCCESS(backward_data(down, work, reserve));
        down.check_and_reset();
        ASSERT_SUCCESS(backward_weights(dw, work, reserve));
        EXPECT_TRUE(dw.matches(expected.dw));
        EXPECT_EQ(work.read().size(), work.size());
        EXPECT_TRUE(reserve.read() == kept);
    });
}

TEST_P(Rnn, Trains) {
    check_training(random_inputs(y, 5));
}

class DroppingRnn : public Rnn {};

TEST_P(DroppingRnn, OutlivesItsDropoutDescriptor) {
    using Owner = support::Owned<miopenDropoutDescriptor, miopenDestroyDropoutDescriptor>;
    static_cast<Owner&>(descriptor.dropout) = Owner(miopenCreateDropoutDescriptor);
    check_training(random_inputs(y, 5));
}

const std::vector<RnnCase> dropping{
    *std::ranges::find(small, std::string_view("lstm_dropout"), &RnnCase::name)};
TANDEM_CASES(Smoke, DroppingRnn, dropping);

TEST_P(Rnn, ShortSpacesWriteNothing) {
    const reference::RnnOutputs unused{exactly(filled(y.dense, 0))};
    const PassTensors pass(handle, given(), inputs, unused, 0);
    const auto buffers = spaces(miopenRNNTraining);
    const auto& [work, reserve] = buffers;
    const GuardedBuffer short_space(handle, reserve.size() - 1);
    const GuardedBuffer tiny_space(handle, 256);
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "reserveSpace has",
                           [&] { return forward(miopenRNNTraining, pass, work, short_space); }));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "workSpace has 256",
                           [&] { return forward(miopenRNNInference, pass, tiny_space, reserve); }));
    EXPECT_TRUE(pass.out.is_unchanged());
    EXPECT_TRUE(work.is_unchanged());
}

TANDEM_CASES(Smoke, Rnn, small);
TANDEM_CASES(Full, Rnn, large);

class HardRnn : public Rnn {};

TEST_P(HardRnn, Trains) {
    const reference::RnnInputs ordinary = inputs;
    for_each_hardship([&](const HardValues& hard) {
        reference::RnnInputs gradients = random_inputs(y, 5);
        inputs.sequences = hard(x.dense);
        check_training(gradients);
        inputs = ordinary;
        gradients.sequences = hard(y.dense);
        check_training(gradients);
    });
}

const std::vector<RnnCase> hard_cases{small[0], small[3], small[4], small[7]};
TANDEM_CASES(Smoke, HardRnn, hard_cases);

class HalfUnit : public Rnn {};

TEST_P(HalfUnit, ProductsPastTheRangeOfFp16MayCancel) {
    w = {handle, {w.description, {256, -256, 0, 0}}};
    inputs.sequences.values = {300, 300, 1, 0};
    inputs.hidden.values = {299, 200};
    const PassTensors pass(handle, given(), inputs,
                           run_rnn(rnn, given().lengths, w.values(), inputs).forward, y.padding);
    const auto buffers = spaces(miopenRNNInference);
    for_each_solver([&] {
        pass.out.reset();
        ASSERT_SUCCESS(forward(miopenRNNInference, pass, buffers.first, buffers.second));
        EXPECT_EQ(pass.out.values().values, (std::vector<double>{256, 25600, 0}));
    });
}

const std::vector<RnnCase> half_unit{
    {"relu", {miopenRNNRELU}, {2, 1}, Api::sequences, not_padded, miopenHalf}};
TANDEM_CASES(Smoke, HalfUnit, half_unit);

class LongRnn : public DeviceTest {};

TEST_P(LongRnn, BiasGradientsDoNotDrift) {
    constexpr int steps = 4;
    constexpr int batch = 5'000'000;
    const support::RnnDescriptor network(handle, {miopenRNNRELU}, miopenFloat);
    const reference::Description dense = reference::packed(miopenFloat, {steps, batch, 1});
    const support::SequenceDescriptor sequences(dense, std::vector(batch, steps), not_padded);
    // The unit is always 1, so each bias receives every dy.
    const TestTensor w(handle, {reference::packed(miopenFloat, {4}), {0, 0, 1, 0}});
    const TestTensor dw(handle, w.description);
    const support::DeviceTensor tenths(handle, reference::filled(dense, 0.1F));
    const support::DeviceTensor out(handle, dense);
    std::array<std::size_t, 2> bytes{};
    ASSERT_SUCCESS(miopenGetRNNTempSpaceSizes(handle, network, sequences, miopenRNNTraining,
                                              bytes.data(), &bytes[1]));
    const support::Buffer work(handle, bytes[0]);
    const support::Buffer reserve(handle, bytes[1]);
    ASSERT_SUCCESS(miopenRNNForward(handle, network, miopenRNNTraining, sequences, tenths.data(),
                                    nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, sequences,
                                    out.data(), w.data(), w.size(), work.get(), work.size(),
                                    reserve.get(), reserve.size()));
    ASSERT_SUCCESS(miopenRNNBackwardSeqData(
        handle, network, sequences, nullptr, tenths.data(), nullptr, nullptr, nullptr, nullptr,
        nullptr, nullptr, nullptr, nullptr, sequences, out.data(), w.data(), w.size(), work.get(),
        work.size(), reserve.get(), reserve.size()));
    ASSERT_SUCCESS(miopenRNNBackwardWeightsSeqTensor(
        handle, network, sequences, nullptr, nullptr, nullptr, sequences, nullptr, dw.data(),
        dw.size(), work.get(), work.size(), reserve.get(), reserve.size()));
    for (const int bias : {2, 3})
        EXPECT_NEAR(dw.values().values[bias] / (0.1 * steps * batch), 1, 1e-5);
}

TANDEM_SUITE(Full, LongRnn);

class RnnCall : public DeviceTest {
protected:
    support::RnnDescriptor descriptor{handle, {miopenGRU, 3, 2, 2, 2}, miopenFloat};
    support::TensorDescriptor x{reference::packed(miopenFloat, {5, 3})};
    support::TensorDescriptor part;
};

TEST_P(RnnCall, GivesSizesAndOffsets) {
    std::size_t value = 0;
    const auto gives = [&](miopenStatus_t status) {
        return status == miopenStatusSuccess ? value : 0;
    };
    // The layers have 3 + 2 and 4 + 2 columns, and 2 biases each, for 2 * 3 * 2 units.
    EXPECT_EQ(gives(miopenGetRNNParamsSize(handle, descriptor, x, &value, miopenFloat)),
              15 * 12 * 4U);
    EXPECT_EQ(gives(miopenGetRNNLayerParamSize(handle, descriptor, 2, x, 0, &value)), 2 * 4 * 4U);
    EXPECT_EQ(gives(miopenGetRNNLayerBiasSize(handle, descriptor, 2, 5, &value)), 2 * 4U);
    EXPECT_EQ(gives(miopenGetRNNLayerParamOffset(descriptor, 1, x, 1, part, &value)), 18 + 6U);
    EXPECT_EQ(gives(miopenGetRNNLayerParamOffset(descriptor, 3, x, 5, part, &value)),
              60 + 48 + 12 + 8U);
    EXPECT_EQ(gives(miopenGetRNNLayerBiasOffset(descriptor, 2, x, 4, part, &value)),
              132 + 24 + 12 + 2U);
    const support::TensorDescriptor later(reference::packed(miopenFloat, {2, 3}));
    std::array<miopenTensorDescriptor_t, 2> steps{x, later};
    EXPECT_EQ(gives(miopenGetRNNInputTensorSize(handle, descriptor, 2, steps.data(), &value)),
              7 * 3 * 4U);
    EXPECT_EQ(gives(miopenGetRNNHiddenTensorSize(handle, descriptor, 2, steps.data(), &value)),
              4 * 5 * 2 * 4U);
    std::array<int, 2> lengths{};
    ASSERT_SUCCESS(miopenGetRNNParamsDescriptor(handle, descriptor, x, part, miopenFloat));
    ASSERT_SUCCESS(miopenGetTensorDescriptor(part, nullptr, lengths.data(), nullptr));
    EXPECT_EQ(lengths, (std::array{15, 12}));
}

TEST_P(RnnCall, CopiesSingleWeights) {
    const TestTensor w(handle, reference::filled(reference::packed(miopenFloat, {180}), 0),
                       Placement::aligned, 1);
    const TestTensor matrix(handle, {reference::packed(miopenFloat, {2, 2}), {1, 2, 3, 4}},
                            Placement::aligned, 2);
    const TestTensor bias(handle, {reference::packed(miopenFloat, {2}), {5, 6}});
    ASSERT_SUCCESS(miopenSetRNNLayerParam(handle, descriptor, 3, x, w.descriptor, w.data(), 5,
                                          matrix.descriptor, matrix.data()));
    ASSERT_SUCCESS(miopenSetRNNLayerBias(handle, descriptor, 0, x, w.descriptor, w.data(), 0,
                                         bias.descriptor, bias.data()));
    std::vector<double> expected(180);
    std::iota(&expected[128], &expected[134], 1);
    EXPECT_EQ(w.values().values, expected);

    const TestTensor matrix_copy(handle, matrix.description, Placement::aligned, 3);
    const TestTensor bias_copy(handle, bias.description);
    ASSERT_SUCCESS(miopenGetRNNLayerParam(handle, descriptor, 3, x, w.descriptor, w.data(), 5,
                                          matrix_copy.descriptor, matrix_copy.data()));
    ASSERT_SUCCESS(miopenGetRNNLayerBias(handle, descriptor, 0, x, w.descriptor, w.data(), 0, part,
                                         bias_copy.data()));
    EXPECT_EQ(matrix_copy.read(), matrix.read());
    EXPECT_EQ(bias_copy.read(), bias.read());
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "and not 2x3 fp32", [&] {
        return miopenSetRNNLayerParam(handle, descriptor, 0, x, w.descriptor, w.data(), 0,
                                      matrix.descriptor, matrix.data());
    }));
}

TEST_P(RnnCall, DescriptorsReadBack) {
    std::tuple<int, int, miopenRNNInputMode_t, miopenRNNDirectionMode_t, miopenRNNMode_t,
               miopenRNNBiasMode_t, miopenRNNAlgo_t>
        fields;
    auto& [units, layers, input, direction, cell, bias, algorithm] = fields;
    miopenDropoutDescriptor_t dropout = nullptr;
    ASSERT_SUCCESS(miopenGetRNNDescriptor_V2(descriptor, &units, &layers, &dropout, &input,
                                             &direction, &cell, &bias, &algorithm, nullptr));
    EXPECT_EQ(fields, std::tuple(2, 2, miopenRNNlinear, miopenRNNbidirection, miopenGRU,
                                 miopenRNNwithBias, miopenRNNdefault));
    EXPECT_EQ(dropout, descriptor.dropout);
    ASSERT_SUCCESS(miopenSetRNNDescriptor(descriptor, 8, 9, miopenRNNskip, miopenRNNunidirection,
                                          miopenLSTM, miopenRNNNoBias, miopenRNNfundamental,
                                          miopenHalf));
    ASSERT_SUCCESS(miopenGetRNNDescriptor(descriptor, &cell, &algorithm, &input, &direction, &bias,
                                          &units, &layers));
    EXPECT_EQ(fields, std::tuple(8, 9, miopenRNNskip, miopenRNNunidirection, miopenLSTM,
                                 miopenRNNNoBias, miopenRNNfundamental));
    miopenRNNPaddingMode_t padding = miopenRNNIOWithPadding;
    ASSERT_SUCCESS(miopenGetRNNPaddingMode(descriptor, &padding));
    EXPECT_EQ(padding, miopenRNNIONotPadded);

    float marker = 3;
    const support::SequenceDescriptor sequences(reference::packed(miopenFloat, {6, 3, 7}),
                                                {2, 5, 4}, by_sample, &marker);
    std::array<int, 6> sizes{};
    marker = 0;
    ASSERT_SUCCESS(miopenGetRNNDataSeqTensorDescriptor(
        sequences, nullptr, nullptr, sizes.data(), &sizes[1], &sizes[2], 2, &sizes[3], &marker));
    EXPECT_EQ(sizes, (std::array{6, 3, 7, 2, 5, 0}));
    EXPECT_EQ(marker, 3);
}

TEST_P(RnnCall, RefusesNonsense) {
    std::size_t bytes = 0;
    const auto refuses = [](std::string_view cause, const std::function<miopenStatus_t()>& call) {
        EXPECT_TRUE(fails_with(miopenStatusBadParm, cause, call));
    };
    refuses("layer is 4",
            [&] { return miopenGetRNNLayerParamSize(handle, descriptor, 4, x, 0, &bytes); });
    refuses("not 0 to 5",
            [&] { return miopenGetRNNLayerBiasSize(handle, descriptor, 0, 6, &bytes); });
    const support::TensorDescriptor larger(reference::packed(miopenFloat, {6, 3}));
    const std::array<miopenTensorDescriptor_t, 2> steps{x, larger};
    refuses("grows at step 1",
            [&] { return miopenGetRNNWorkspaceSize(handle, descriptor, 2, steps.data(), &bytes); });
    const support::TensorDescriptor moved(reference::packed(miopenFloat, {5, 3}));
    ASSERT_SUCCESS(tandemSetTensorOffset(moved, 15));
    const std::array<miopenTensorDescriptor_t, 2> apart{x, moved};
    refuses("step 1 of xDesc has an offset",
            [&] { return miopenGetRNNWorkspaceSize(handle, descriptor, 2, apart.data(), &bytes); });
    const support::SequenceDescriptor sequences(reference::packed(miopenFloat, {3, 2, 3}), {3, 3},
                                                by_step);
    const auto set = [&](std::array<int, 2> lengths) {
        return miopenSetRNNDataSeqTensorDescriptor(sequences, miopenFloat, not_padded, 3, 2, 3,
                                                   lengths.data(), nullptr);
    };
    refuses("longer than the one before", [&] { return set({1, 2}); });
    refuses("the length 4", [&] { return set({4, 2}); });
    const support::RnnDescriptor skipping(handle, {miopenLSTM, 3, 3, 1, 1, true, true},
                                          miopenFloat);
    refuses("skips its input matrices",
            [&] { return miopenGetRNNLayerParamSize(handle, skipping, 0, x, 3, &bytes); });
}

TEST_P(RnnCall, QueriesNeedAHandle) {
    const auto refuses = [](const auto& function, auto... arguments) {
        EXPECT_TRUE(fails_with(miopenStatusBadParm, "handle is null",
                               [&] { return function(nullptr, arguments...); }));
    };
    std::size_t bytes = 0;
    miopenRNNDescriptor_t rnn = descriptor;
    miopenTensorDescriptor_t step = x;
    miopenTensorDescriptor_t written = part;
    const support::SequenceDescriptor owner(reference::packed(miopenFloat, {1, 1, 3}), {1},
                                            by_step);
    miopenSeqTensorDescriptor_t sequences = owner;
    refuses(miopenGetRNNTempSpaceSizes, rnn, sequences, miopenRNNTraining, &bytes, &bytes);
    refuses(miopenGetRNNWorkspaceSize, rnn, 1, &step, &bytes);
    refuses(miopenGetRNNTrainingReserveSize, rnn, 1, &step, &bytes);
    refuses(miopenGetRNNInputTensorSize, rnn, 1, &step, &bytes);
    refuses(miopenGetRNNHiddenTensorSize, rnn, 1, &step, &bytes);
    refuses(miopenGetRNNParamsSize, rnn, step, &bytes, miopenFloat);
    refuses(miopenGetRNNParamsDescriptor, rnn, step, written, miopenFloat);
    refuses(miopenGetRNNLayerParamSize, rnn, 0, step, 0, &bytes);
    refuses(miopenGetRNNLayerBiasSize, rnn, 0, 0, &bytes);
    refuses(miopenGetRNNLayerParam, rnn, 0, step, nullptr, nullptr, 0, written, nullptr);
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "handle is null", [&] {
        return miopenGetDropoutDescriptor(descriptor.dropout, nullptr, nullptr, nullptr, nullptr,
                                          nullptr, nullptr, nullptr);
    }));
}

TEST_P(RnnCall, AStateHasItsAxesInOrder) {
    const support::SequenceDescriptor in(reference::packed(miopenFloat, {1, 5, 3}),
                                         std::vector(5, 1), by_step);
    const support::SequenceDescriptor out(reference::packed(miopenFloat, {1, 5, 4}),
                                          std::vector(5, 1), by_step);
    const TestTensor zeros(handle, reference::filled(reference::packed(miopenFloat, {180}), 0));
    const GuardedBuffer y(handle, 20 * sizeof(float));
    const GuardedBuffer work(handle, 1 << 16);
    const auto infer = [&](const reference::Lengths& lengths) {
        const support::TensorDescriptor state(reference::packed(miopenFloat, lengths));
        return miopenRNNForward(handle, descriptor, miopenRNNInference, in, zeros.data(), state,
                                zeros.data(), nullptr, nullptr, nullptr, nullptr, out, y.data(),
                                zeros.data(), zeros.size(), work.data(), work.size(), nullptr, 0);
    };
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "is 5x4x2 fp32, and not a packed 4x5x2",
                           [&] { return infer({5, 4, 2}); }));
    EXPECT_TRUE(y.is_unchanged());
    ASSERT_SUCCESS(infer({4, 5, 2, 1, 1}));
    EXPECT_TRUE(y.read() == reference::Bytes(y.size()));
}

TANDEM_SUITE(Smoke, RnnCall);

}  // namespace
}  // namespace tandem::test
