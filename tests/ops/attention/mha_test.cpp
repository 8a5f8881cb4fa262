// MIOpen's attention, through Find 2.0.
#include <cmath>
#include <map>

#include "tests/ops/attention/attention_cases.hpp"

namespace tandem::test {
namespace {

using reference::Expected;
using reference::HostTensor;
using reference::packed;
using support::check;
using support::Owned;
using Id = miopenTensorArgumentId_t;
using Descriptor = Owned<miopenMhaDescriptor, tandemDestroyMhaDescriptor>;
using MhaProblem = Owned<miopenProblem, miopenDestroyProblem>;
using Solution = std::shared_ptr<miopenSolution>;

/// Each is a power of two, so that a reference can take it without rounding.
const std::map<Id, double> factors{{miopenTensorMhaDescaleQ, 2},   {miopenTensorMhaDescaleK, 0.25},
                                   {miopenTensorMhaDescaleV, 4},   {miopenTensorMhaDescaleS, 0.5},
                                   {miopenTensorMhaScaleS, 16},    {miopenTensorMhaScaleO, 0.125},
                                   {miopenTensorMhaDescaleO, 1},   {miopenTensorMhaDescaleDO, 8},
                                   {miopenTensorMhaDescaleDS, 32}, {miopenTensorMhaScaleDS, 0.125},
                                   {miopenTensorMhaScaleDQ, 2},    {miopenTensorMhaScaleDK, 4},
                                   {miopenTensorMhaScaleDV, 0.5}};

HostTensor times(HostTensor tensor, double factor) {
    for (double& value : tensor.values) value *= factor;
    return tensor;
}

Expected times(Expected result, double factor) {
    scale(result, factor);
    return result;
}

/// A largest magnitude errs by no more than the worst of its elements.
Expected amax_of(const Expected& result) {
    const auto magnitude = [](double value) { return std::abs(value); };
    const double largest = std::abs(std::ranges::max(result.tensor.values, {}, magnitude));
    return {filled(packed(miopenFloat, {1}), largest), {std::ranges::max(result.error)}};
}

class Mha : public DeviceTest {
protected:
    Mha() {
        add(miopenTensorMhaQ, data.inputs.q);
        add(miopenTensorMhaK, data.inputs.k);
        add(miopenTensorMhaV, data.inputs.v);
    }

    template <class Contents>
    const TestTensor& add(Id id, const Contents& contents) {
        tensors.erase(id);
        const int step = 1 + static_cast<int>(id) % 15;
        return tensors.try_emplace(id, handle, contents, Placement::aligned, step).first->second;
    }

    const TestTensor& add_scalar(Id id, double value = NAN, miopenDataType_t type = miopenFloat) {
        return add(id, filled(packed(type, {1}), value));
    }

    /// Every option, with the data that the reference must then be given.
    reference::AttentionInputs add_every_option() {
        for (const auto& [id, value] : factors) add_scalar(id, value);
        data.options.dropout = 0.25;
        add_scalar(miopenTensorMhaDropoutProbability, data.options.dropout);
        add_scalar(miopenTensorMhaDropoutSeed, static_cast<double>(data.options.seed), miopenInt64);
        add_scalar(miopenTensorMhaDropoutOffset, data.options.offset, miopenInt64);
        data.options.bias = random_reals(packed(miopenFloat, {2, 2, 21, 37}), 5);
        add(miopenTensorMhaBias, *data.options.bias);
        data.options.causal = tandemCausalTopLeft;
        mask = miopenMhaMaskCausal;
        return {times(data.inputs.q, 2), times(data.inputs.k, 0.25), times(data.inputs.v, 4)};
    }

    MhaProblem problem(miopenProblemDirection_t direction) const {
        const Descriptor descriptor(miopenCreateMhaDescriptor);
        check(miopenSetMhaDescriptor(descriptor, static_cast<float>(data.options.scale)));
        MhaProblem made(miopenCreateMhaProblem, descriptor, direction);
        for (const auto& [id, tensor] : tensors)
            check(miopenSetProblemTensorDescriptor(made, id, tensor.descriptor));
        return made;
    }

    Solution solve(miopenProblemDirection_t direction) const {
        miopenSolution_t found = nullptr;
        check(miopenFindSolutions(handle, problem(direction), nullptr, &found, nullptr, 1));
        return {found, miopenDestroySolution};
    }

    miopenStatus_t run(const Solution& solution) {
        std::vector<miopenTensorArgument_t> arguments{{miopenTensorMhaMask, nullptr, &mask}};
        for (const auto& [id, tensor] : tensors) {
            tensor.reset();
            arguments.push_back({id, nullptr, tensor.data()});
        }
        return miopenRunSolution(handle, solution.get(), arguments.size(), arguments.data(),
                                 nullptr, 0);
    }

    /// With values that are a unit matrix, an attention without dropout gives its weights.
    Expected weights_of(reference::AttentionInputs inputs) const {
        reference::Attention options = data.options;
        options.dropout = 0;
        inputs.v = filled(packed(miopenFloat, {2, 2, 37, 37}), 0);
        for (std::size_t row = 0; row < 2UL * 2 * 37; ++row)
            inputs.v.values[row * 37 + row % 37] = 1;
        return attention_forward(options, inputs).o;
    }

    AttentionData data{{.batch = 2, .queries = 21, .keys = 37}};
    const reference::Description statistics = packed(miopenFloat, {2, 2, 21, 1});
    std::map<Id, TestTensor> tensors;
    miopenMhaMask_t mask = miopenMhaMaskNone;
};

TEST_P(Mha, ForwardWithEveryArgument) {
    const reference::AttentionInputs inputs = add_every_option();
    const TestTensor& o = add(miopenTensorMhaO, data.d_o.description);
    const TestTensor& m = add(miopenTensorMhaM, statistics);
    const TestTensor& z_inverse = add(miopenTensorMhaZInv, statistics);
    const TestTensor& amax_o = add_scalar(miopenTensorMhaAmaxO);
    const TestTensor& amax_s = add_scalar(miopenTensorMhaAmaxS);
    const reference::Attended expected = attention_forward(data.options, inputs);
    const Expected weights = weights_of(inputs);
    const Solution solution = solve(miopenProblemDirectionForward);
    for_each_solver([&] {
        ASSERT_SUCCESS(run(solution));
        EXPECT_TRUE(o.matches(expected.o));  // DescaleS, ScaleS and ScaleO multiply to 1.
        EXPECT_TRUE(amax_o.matches(amax_of(times(expected.o, 8))));
        EXPECT_TRUE(amax_s.matches(amax_of(weights)));
        const std::vector<double> largest = m.values().values;
        const std::vector<double> inverses = z_inverse.values().values;
        for (std::size_t row = 0; row < largest.size(); ++row) {
            const double heaviest =
                std::ranges::max(std::span(weights.tensor.values).subspan(row * 37, 37));
            const double bound = 2 * expected.lse.error[row];
            ASSERT_NEAR(inverses[row], heaviest, bound * heaviest);
            ASSERT_NEAR(largest[row], expected.lse.tensor.values[row] + std::log(heaviest), bound);
        }
    });
}

TEST_P(Mha, BackwardWithEveryArgument) {
    reference::AttentionInputs inputs = add_every_option();
    const reference::Attended forward = attention_forward(data.options, inputs);
    const HostTensor o = add(miopenTensorMhaO, forward.o.tensor).values();
    const HostTensor m =
        add(miopenTensorMhaM, HostTensor{statistics, forward.lse.tensor.values}).values();
    add(miopenTensorMhaZInv, filled(statistics, 0.5));
    HostTensor lse = m;
    for (double& value : lse.values) value += std::log(2.0);
    add(miopenTensorMhaDO, data.d_o);
    const TestTensor& dq = add(miopenTensorMhaDQ, data.inputs.q.description);
    const TestTensor& dk = add(miopenTensorMhaDK, data.inputs.k.description);
    const TestTensor& dv = add(miopenTensorMhaDV, data.inputs.v.description);
    const TestTensor& amax_dq = add_scalar(miopenTensorMhaAmaxDQ);
    const TestTensor& amax_dk = add_scalar(miopenTensorMhaAmaxDK);
    const TestTensor& amax_dv = add_scalar(miopenTensorMhaAmaxDV);
    const TestTensor& amax_ds = add_scalar(miopenTensorMhaAmaxDS);
    const reference::AttentionGradients expected =
        attention_backward(data.options, inputs, o, lse, times(data.d_o, 8));
    const Solution solution = solve(miopenProblemDirectionBackward);
    for_each_solver([&] {
        ASSERT_SUCCESS(run(solution));
        // DescaleDS and ScaleDS multiply to 4, and DescaleS and ScaleS to 8.
        EXPECT_TRUE(dq.matches(times(expected.dq, 4 * 2)));
        EXPECT_TRUE(dk.matches(times(expected.dk, 4 * 4)));
        EXPECT_TRUE(dv.matches(times(expected.dv, 8 * 0.5)));
        EXPECT_TRUE(amax_dq.matches(amax_of(times(expected.dq, 4))));
        EXPECT_TRUE(amax_dk.matches(amax_of(times(expected.dk, 4))));
        EXPECT_TRUE(amax_dv.matches(amax_of(times(expected.dv, 8))));
        EXPECT_TRUE(amax_ds.matches(amax_of(expected.peaks)));
    });
}

TEST_P(Mha, ALargeScoreCostsZInvNoPrecision) {
    add(miopenTensorMhaQ, filled(data.inputs.q.description, 0));
    add(miopenTensorMhaBias, filled(packed(miopenFloat, {2, 2, 21, 37}), -1e9));
    add(miopenTensorMhaO, data.d_o.description);
    add(miopenTensorMhaM, statistics);
    const TestTensor& z_inverse = add(miopenTensorMhaZInv, statistics);
    const Solution solution = solve(miopenProblemDirectionForward);
    for_each_solver([&] {
        ASSERT_SUCCESS(run(solution));
        for (const double inverse : z_inverse.values().values) ASSERT_NEAR(inverse, 1.0 / 37, 1e-8);
    });
}

TEST_P(Mha, ANanInTheOutputIsItsAmax) {
    data.inputs.v.values[5] = NAN;
    add(miopenTensorMhaV, data.inputs.v);
    add(miopenTensorMhaO, data.d_o.description);
    const TestTensor& amax = add_scalar(miopenTensorMhaAmaxO, 0);
    ASSERT_SUCCESS(run(solve(miopenProblemDirectionForward)));
    EXPECT_TRUE(std::isnan(amax.values().values[0]));
}

// Without their descales, the scores' gradients and DQ would be 2^18, which fp16 cannot hold.
TEST_P(Mha, ScalesComeBeforeRounding) {
    const auto rows = [](std::vector<double> firsts) {
        HostTensor tensor = filled(packed(miopenHalf, {1, 1, std::ssize(firsts), 8}), 0);
        for (std::size_t row = 0; row < firsts.size(); ++row) tensor.values[8 * row] = firsts[row];
        return tensor;
    };
    data.options.scale = 1;
    add(miopenTensorMhaQ, rows({0}));
    add(miopenTensorMhaK, rows({1, -1}));
    add(miopenTensorMhaV, rows({512, -512}));
    add(miopenTensorMhaO, rows({0}));
    add(miopenTensorMhaDO, rows({512}));
    add(miopenTensorMhaM, filled(packed(miopenFloat, {1, 1, 1, 1}), 0));
    add(miopenTensorMhaZInv, filled(packed(miopenFloat, {1, 1, 1, 1}), 0.5));
    add_scalar(miopenTensorMhaDescaleV, 1.0 / 512);
    add_scalar(miopenTensorMhaDescaleDO, 1.0 / 512);
    add(miopenTensorMhaDK, rows({0, 0}).description);
    add(miopenTensorMhaDV, rows({0, 0}).description);
    const TestTensor& dq = add(miopenTensorMhaDQ, rows({0}).description);
    const Solution solution = solve(miopenProblemDirectionBackward);
    for_each_solver([&] {
        ASSERT_SUCCESS(run(solution));
        EXPECT_EQ(dq.values().values, rows({1}).values);
    });
}

TEST_P(Mha, ASavedSolutionRunsWithNoOptionalArgument) {
    const TestTensor& o = add(miopenTensorMhaO, data.d_o.description);
    const Solution found = solve(miopenProblemDirectionForward);
    std::size_t size = 0;
    ASSERT_SUCCESS(miopenGetSolutionSize(found.get(), &size));
    std::string bytes(size, 0);
    ASSERT_SUCCESS(miopenSaveSolution(found.get(), bytes.data()));
    miopenSolution_t loaded = nullptr;
    ASSERT_SUCCESS(miopenLoadSolution(&loaded, bytes.data(), size));
    const Solution solution(loaded, miopenDestroySolution);
    ASSERT_SUCCESS(run(solution));
    EXPECT_TRUE(o.matches(attention_forward(data.options, data.inputs).o));

    tensors.erase(miopenTensorMhaV);
    EXPECT_TRUE(fails_with(miopenStatusInvalidValue, "miopenTensorMhaV is missing",
                           [&] { return run(solution); }));
}

TEST_P(Mha, NamesWhatAProblemLacks) {
    const auto find = [&](miopenProblemDirection_t direction) {
        return [=, this] {
            return miopenFindSolutions(handle, problem(direction), nullptr, nullptr, nullptr, 0);
        };
    };
    add(miopenTensorMhaO, data.d_o.description);
    EXPECT_TRUE(fails_with(miopenStatusInvalidValue, "no descriptor for miopenTensorMhaDO",
                           find(miopenProblemDirectionBackward)));
    add(miopenTensorMhaM, statistics);
    add(miopenTensorMhaZInv, packed(miopenFloat, {2, 2, 20, 1}));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "miopenTensorMhaZInv must be fp32 with the lengths",
                           find(miopenProblemDirectionForward)));
}

TANDEM_SUITE(Smoke, Mha);

TEST(MhaDescriptor, HoldsAFiniteScale) {
    const Descriptor descriptor(miopenCreateMhaDescriptor);
    float scale = 0;
    ASSERT_SUCCESS(miopenGetMhaDescriptor(descriptor, &scale));
    EXPECT_EQ(scale, 1);
    ASSERT_SUCCESS(miopenSetMhaDescriptor(descriptor, -0.5));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "the scale is inf",
                           [&] { return miopenSetMhaDescriptor(descriptor, INFINITY); }));
    ASSERT_SUCCESS(miopenGetMhaDescriptor(descriptor, &scale));
    EXPECT_EQ(scale, -0.5);
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "scale is null",
                           [&] { return miopenGetMhaDescriptor(descriptor, nullptr); }));
    miopenProblem_t problem = nullptr;
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "not a direction", [&] {
        return miopenCreateMhaProblem(&problem, descriptor, miopenProblemDirectionInference);
    }));
}

}  // namespace
}  // namespace tandem::test
