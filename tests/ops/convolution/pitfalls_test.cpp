// Small cases that convolution libraries are known to get wrong, with their answers worked out.
#include <cmath>
#include <limits>

#include "tests/harness/new_process.hpp"
#include "tests/ops/convolution/trial.hpp"

namespace tandem::test {
namespace {

using reference::filled;
using reference::packed;
using support::check;

const reference::Convolution plain{{0, 0}, {1, 1}, {1, 1}};

HostTensor halves(const Lengths& lengths, double value) {
    return filled(packed(miopenHalf, lengths), value);
}

testing::AssertionResult is_all(const TestTensor& output, double value) {
    const std::vector<double> values = output.values().values;
    output.reset();
    const auto other = std::ranges::find_if(values, [&](double each) { return each != value; });
    if (other == values.end()) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "element " << other - values.begin() << " is " << *other;
}

class Pitfalls : public DeviceTest {
protected:
    void expect_every_solver_gives(const ConvolutionCalls& calls, const TestTensor& output,
                                   double value) {
        for_each_solver([&] {
            ASSERT_SUCCESS(calls.convolve());
            EXPECT_TRUE(is_all(output, value));
        });
    }

    void expect_same_bits(const ConvolutionCase& given, const std::array<Lengths, 2>& w_strides) {
        for (const Direction direction : all_directions) {
            const Trial trial(handle, given, direction, Data::reals);
            const auto bits_with = [&](const Lengths& strides) {
                const support::TensorDescriptor spelling({miopenFloat, given.w, strides});
                ConvolutionCalls calls = trial.calls();
                calls.w.shape = spelling;
                check(calls.convolve());
                reference::Bytes bits = trial.output().read();
                EXPECT_TRUE(trial.is_right());
                return bits;
            };
            for_each_solver([&] { EXPECT_EQ(bits_with(w_strides[0]), bits_with(w_strides[1])); });
        }
    }
};

TEST_P(Pitfalls, TheStrideOfAnAxisOfLengthOneChangesNothing) {
    expect_same_bits({.x = {2, 63, 5, 5},
                      .w = {63, 1, 3, 3},
                      .pads = {1},
                      .groups = 63,
                      .layouts = {miopenTensorNHWC}},
                     {{{9, 1, 3, 1}, {9, 9, 3, 1}}});
    expect_same_bits({.x = {2, 3, 5, 5}, .w = {32, 3, 1, 1}}, {{{3, 1, 3, 3}, {3, 1, 1, 1}}});
}

TEST_P(Pitfalls, AHalfGradientOverflowsToInfinity) {
    const TestTensor x(handle, halves({5, 1, 3, 3}, 100));
    const TestTensor dy(handle, halves({5, 3, 3, 3}, 100));
    const TestTensor dw(handle, packed(miopenHalf, {3, 1, 1, 1}));
    const support::ConvolutionDescriptor geometry(plain);
    expect_every_solver_gives({handle, Direction::backward_weights, geometry, x, dw, dy}, dw,
                              HUGE_VAL);
}

// Only the second tap meets the last column, however far a kernel's vectors reach.
TEST_P(Pitfalls, AnInfinityReachesOnlyTheWeightsThatMeetIt) {
    HostTensor values = filled(packed(miopenFloat, {1, 2, 2, 3}), 1);
    values.values[2] = HUGE_VAL;
    const TestTensor x(handle, values);
    const TestTensor dy(handle, filled(packed(miopenFloat, {1, 2, 2, 2}), 1));
    const TestTensor dw(handle, packed(miopenFloat, {2, 1, 1, 2}));
    const support::ConvolutionDescriptor geometry({{0, 0}, {1, 1}, {1, 1}, 2});
    const ConvolutionCalls calls{handle, Direction::backward_weights, geometry, x, dw, dy};
    for_each_solver([&] {
        dw.reset();
        ASSERT_SUCCESS(calls.convolve());
        EXPECT_EQ(dw.values().values, (std::vector<double>{4, HUGE_VAL, 4, 4}));
    });
}

// Rasters mark missing data with the lowest float, which Winograd's transforms would add to
// another.
TEST_P(Pitfalls, AHugeValueLeavesItsNeighboursAlone) {
    constexpr int channels = 16;
    constexpr int side = 8;
    HostTensor image = filled(packed(miopenFloat, {1, channels, side, side}, miopenTensorNHWC), 1);
    for (const int place : {19, 20, 27, 28})
        image.values[place] = -std::numeric_limits<float>::max();
    image.values[50] = 1e30F;
    image.values[3 * side * side + 9] = 1e9F;
    image.values[5 * side * side + 46] = -1e15F;
    HostTensor identity =
        filled(packed(miopenFloat, {channels, channels, 3, 3}, miopenTensorNHWC), 0);
    for (int channel = 0; channel < channels; ++channel)
        identity.values[channel * (channels + 1) * 9 + 4] = 1;
    const TestTensor x(handle, image);
    const TestTensor w(handle, identity);
    const TestTensor y(handle, image.description);
    const support::ConvolutionDescriptor geometry({{1, 1}, {1, 1}, {1, 1}});
    const ConvolutionCalls calls{handle, Direction::forward, geometry, x, w, y};
    for_each_solver([&] {
        y.reset();
        ASSERT_SUCCESS(calls.convolve());
        EXPECT_TRUE(y.matches(reference::exactly(image), reference::Match::exact));
    });
}

// The matrix cores of gfx90a read these as zeros. A large value beside them takes another path.
TEST_P(Pitfalls, SubnormalHalfGradientsSurvive) {
    const support::ConvolutionDescriptor geometry(plain);
    const TestTensor dy(handle, halves({1, 32, 8, 8}, 0x1p-16));
    for (const double factor : {1, 128}) {
        const TestTensor x(handle, halves({1, 32, 8, 8}, factor));
        const TestTensor w(handle, halves({32, 32, 1, 1}, factor));
        const TestTensor dx(handle, x.description);
        const TestTensor dw(handle, w.description);
        expect_every_solver_gives({handle, Direction::backward_data, geometry, dx, w, dy}, dx,
                                  factor * 0x1p-11);
        expect_every_solver_gives({handle, Direction::backward_weights, geometry, x, dw, dy}, dw,
                                  factor * 0x1p-10);
    }
}

TEST_P(Pitfalls, HalvesAreSummedAsFloats) {
    const TestTensor x(handle, {packed(miopenHalf, {1, 4, 1, 1}), {60000, 60000, -60000, -59968}});
    const TestTensor w(handle, halves({1, 4, 1, 1}, 1));
    const TestTensor y(handle, packed(miopenHalf, {1, 1, 1, 1}));
    const support::ConvolutionDescriptor geometry(plain);
    expect_every_solver_gives({handle, Direction::forward, geometry, x, w, y}, y, 32);
}

TEST_P(Pitfalls, ATransposedConvolutionUpsamples) {
    const TestTensor x(handle, halves({1, 256, 9, 9}, 1));
    const TestTensor w(handle, halves({256, 512, 2, 2}, 1));
    const TestTensor y(handle, packed(miopenHalf, {1, 512, 18, 18}));
    const support::ConvolutionDescriptor geometry({{0, 0}, {2, 2}, {1, 1}, 1, true});
    expect_every_solver_gives({handle, Direction::forward, geometry, x, w, y}, y, 256);
}

TEST_P(Pitfalls, APlanTakesAPointwiseFilter) {
    const Trial trial(handle, {.x = {1, 64, 56, 56}, .w = {64, 64, 1, 1}, .fusion = bias_relu});
    const auto overwrite = [&](Trial::Index index, const auto& value_at) {
        HostTensor values = trial.on_host(index);
        for (std::size_t place = 0; place < values.values.size(); ++place)
            values.values[place] = value_at(place);
        const reference::Bytes bytes = reference::to_bytes(values);
        check(tandemWrite(handle, trial[index].data(), 0, bytes.data(), bytes.size()));
    };
    overwrite(Trial::x, [](std::size_t) { return 1; });
    overwrite(Trial::w, [](std::size_t) { return 1; });
    overwrite(Trial::bias, [](std::size_t channel) { return channel % 2 == 0 ? -60 : -70; });
    HostTensor expected = filled(trial.output().description, 0);
    for (std::size_t place = 0; place < expected.values.size(); ++place) {
        if (place / 56 / 56 % 2 == 0) expected.values[place] = 4;
    }
    for_each_solver([&] {
        trial.output().reset();
        trial.run();
        EXPECT_TRUE(trial.output().matches(reference::exactly(expected), reference::Match::exact));
    });
}

TEST_P(Pitfalls, WhatFindChoseRunsOnAnotherHandleAndInAnotherProcess) {
    const TestTensor x(handle, filled(packed(miopenFloat, {1, 3, 8, 8}), 1));
    const TestTensor w(handle, filled(packed(miopenFloat, {8, 3, 3, 3}), 1));
    const TestTensor y(handle, packed(miopenFloat, {1, 8, 6, 6}));
    const support::ConvolutionDescriptor geometry(plain);
    ConvolutionCalls calls{handle, Direction::forward, geometry, x, w, y};
    const std::optional<std::string> told = message_from_parent();
    const int algorithm = told ? std::stoi(*told) : calls.found(1).at(0).fwd_algo;
    y.reset();

    const support::Handle other(GetParam().name);
    calls.handle = other;
    ASSERT_SUCCESS(calls.convolve(algorithm));
    other.wait();
    EXPECT_TRUE(is_all(y, 27));
    if (!told) {
        EXPECT_TRUE(passes_in_new_process(std::to_string(algorithm)));
    }
}

/// Frameworks run a transposed convolution as a data gradient, and pad its output by asking for
/// more.
TEST_P(Pitfalls, OutputPaddingMayShowOnlyAsALargerGradient) {
    const reference::Convolution geometry{{1, 1}, {1, 1}, {2, 2}};
    const HostTensor dy = reference::random_integers(packed(miopenFloat, {2, 7, 4, 4}), 1);
    const HostTensor w = reference::random_integers(packed(miopenFloat, {7, 5, 3, 3}), 2);
    const TestTensor dx(handle, packed(miopenFloat, {2, 5, 7, 7}));
    const TestTensor dy_tensor(handle, dy);
    const TestTensor w_tensor(handle, w);
    const support::ConvolutionDescriptor descriptor(geometry);
    const ConvolutionCalls calls{handle,   Direction::backward_data, descriptor, dx, w_tensor,
                                 dy_tensor};
    for_each_solver([&] {
        dx.reset();
        ASSERT_SUCCESS(calls.convolve());
        EXPECT_TRUE(
            dx.matches(reference::convolution_backward_data(geometry, dy, w, dx.description)));
    });
}

TANDEM_SUITE(Smoke, Pitfalls);

}  // namespace
}  // namespace tandem::test
