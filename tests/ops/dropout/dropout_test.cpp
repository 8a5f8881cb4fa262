// Dropout: its masks, its generator's state, and its refusals.
#include "reference/dropout.hpp"

#include "tests/harness/each_hardship.hpp"
#include "tests/ops/common/arrangement.hpp"

namespace tandem::test {
namespace {

using enum Arrangement;

constexpr std::uint64_t seed = 0x0123456789abcdef;

struct DropoutCase {
    std::string_view name;
    reference::Lengths lengths;
    float probability;
    miopenDataType_t type = miopenFloat;
    Arrangement input = channels_first;
    Arrangement output = input;
    Placement placement = Placement::aligned;
};
using test::operator<<;  // NOLINT(misc-unused-using-decls): GoogleTest finds it by its argument.

const std::vector<DropoutCase> small{
    {"packs", {9, 2048}, 0.3, miopenHalf},
    {"unaligned", {9, 2048}, 0.3, miopenHalf, channels_first, channels_first, Placement::unaligned},
    {"mixed_layouts", {2, 3, 5, 7}, 0.5, miopenBFloat16, channels_last, gapped},
    {"keeps_all", {17}, 0},
    {"drops_all", {1}, 1},
};

const std::vector<DropoutCase> large{
    {"channels_last", {8, 64, 28, 28}, 0.1, miopenBFloat16, channels_last},
    {"pairs", {301, 1002}, 0.5},
    {"odd", {1000003}, 0.9, miopenHalf},
};

class Dropout : public CaseTest<DropoutCase> {
protected:
    void check_both_directions(const reference::HostTensor& input);

    reference::Description like_x = arranged(given().type, given().lengths, given().input);
};

void Dropout::check_both_directions(const reference::HostTensor& input) {
    const support::DropoutDescriptor descriptor(handle, given().probability, seed);
    const TestTensor x(handle, input, given().placement, 1);
    const TestTensor y(handle, arranged(given().type, given().lengths, given().output),
                       given().placement, 2);
    const reference::HostTensor mask =
        reference::dropout_mask(given().lengths, given().probability, seed);
    const reference::Expected expected = reference::drop_out(x.values(), mask, given().probability);
    std::size_t bytes = 0;
    ASSERT_SUCCESS(miopenDropoutGetReserveSpaceSize(x.descriptor, &bytes));
    const GuardedBuffer reserve(handle, bytes);
    for (const auto pass : {miopenDropoutForward, miopenDropoutBackward}) {
        for_each_solver([&] {
            y.reset();
            if (pass == miopenDropoutForward) reserve.reset();
            ASSERT_SUCCESS(pass(handle, descriptor, x.descriptor, x.descriptor, x.data(),
                                y.descriptor, y.data(), reserve.data(), bytes));
            EXPECT_TRUE(y.matches(expected));
            EXPECT_TRUE(reserve.read() == reference::to_bytes(mask));
        });
    }
}

TEST_P(Dropout, BothDirectionsApplyTheReferenceMask) {
    check_both_directions(reference::random_reals(like_x, 1));
}

TANDEM_CASES(Smoke, Dropout, small);
TANDEM_CASES(Full, Dropout, large);

class HardDropout : public Dropout {};

TEST_P(HardDropout, BothDirections) {
    for_each_hardship([&](const HardValues& hard) { check_both_directions(hard(like_x)); });
}

const std::vector<DropoutCase> hard_cases{small[0], small[2], small[4]};
TANDEM_CASES(Smoke, HardDropout, hard_cases);

class DropoutCall : public DeviceTest {
protected:
    using Pass = decltype(&miopenDropoutForward);

    /// Whether a pass without a reserve space draws the mask of that round.
    testing::AssertionResult draws(Pass pass, miopenDropoutDescriptor_t descriptor, int round) {
        support::check(pass(handle, descriptor, nullptr, x.descriptor, x.data(), y.descriptor,
                            y.data(), nullptr, 0));
        return y.matches(
            reference::drop_out(x.values(), reference::dropout_mask({64}, 0.5, seed, round), 0.5));
    }

    TestTensor x{handle, reference::filled(reference::packed(miopenFloat, {64}), 1)};
    TestTensor y{handle, x.description};
};

TEST_P(DropoutCall, AdvancesOnlyIfAskedAndOnlyForward) {
    const support::DropoutDescriptor still(handle, 0.5, seed);
    EXPECT_TRUE(draws(miopenDropoutForward, still, 0));
    EXPECT_TRUE(draws(miopenDropoutForward, still, 0));
    const support::DropoutDescriptor moving(handle, 0.5, seed, false, true);
    EXPECT_TRUE(draws(miopenDropoutForward, moving, 1));
    EXPECT_TRUE(draws(miopenDropoutForward, moving, 2));
    EXPECT_TRUE(draws(miopenDropoutBackward, moving, 2));

    std::tuple<float, void*, unsigned long long, bool, bool> fields;
    auto& [probability, states, read_seed, uses_mask, advances] = fields;
    ASSERT_SUCCESS(miopenGetDropoutDescriptor(moving, handle, &probability, &states, &read_seed,
                                              &uses_mask, &advances, nullptr));
    EXPECT_EQ(fields, std::tuple(0.5F, moving.states.get(), seed, false, true));
    ASSERT_SUCCESS(miopenRestoreDropoutDescriptor(still, handle, probability, states,
                                                  moving.states.size(), read_seed, uses_mask,
                                                  advances, MIOPEN_RNG_PSEUDO_XORWOW));
    EXPECT_TRUE(draws(miopenDropoutForward, still, 3));
}

TEST_P(DropoutCall, ReadsAGivenMask) {
    const support::DropoutDescriptor descriptor(handle, 0.75, seed, true);
    const TestTensor mask(handle,
                          reference::random_integers(reference::packed(miopenInt8, {64}), 1, 0, 1));
    ASSERT_SUCCESS(miopenDropoutForward(handle, descriptor, x.descriptor, x.descriptor, x.data(),
                                        y.descriptor, y.data(), mask.data(), mask.size()));
    EXPECT_TRUE(y.matches(reference::drop_out(x.values(), mask.values(), 0.75)));
    EXPECT_TRUE(mask.is_unchanged());
}

TEST_P(DropoutCall, BadArgumentsWriteNothing) {
    const support::DropoutDescriptor descriptor(handle, 0.5, seed);
    const GuardedBuffer small_buffer(handle, 8);
    const auto set = [&](float probability) {
        return miopenSetDropoutDescriptor(descriptor, handle, probability, small_buffer.data(),
                                          small_buffer.size(), 0, false, false,
                                          MIOPEN_RNG_PSEUDO_XORWOW);
    };
    const auto forward = [&](const reference::Lengths& noise) {
        return miopenDropoutForward(
            handle, descriptor, support::TensorDescriptor(reference::packed(miopenFloat, noise)),
            x.descriptor, x.data(), y.descriptor, y.data(), small_buffer.data(),
            small_buffer.size());
    };
    EXPECT_TRUE(fails_with(miopenStatusUnknownError, "from 0 to 1", [&] { return set(NAN); }));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "states has 8 bytes", [&] { return set(0.1); }));
    EXPECT_TRUE(fails_with(miopenStatusUnknownError, "noise_shape is 8x8",
                           [&] { return forward({8, 8}); }));
    EXPECT_TRUE(fails_with(miopenStatusUnknownError, "reserveSpace has 8 bytes",
                           [&] { return forward({64}); }));
    EXPECT_TRUE(y.is_unchanged());
    EXPECT_TRUE(small_buffer.is_unchanged());
}

TANDEM_SUITE(Smoke, DropoutCall);

TEST(DropoutReference, IsPhiloxAndKeepsItsShare) {
    EXPECT_EQ(reference::philox({}, 0),
              (std::array{0x6627e8d5U, 0xe169c58dU, 0xbc57ac4cU, 0x9b00dbd8U}));
    const std::vector<double> mask = reference::dropout_mask({100000}, 0.25, seed).values;
    // Four standard deviations.
    EXPECT_NEAR(std::reduce(mask.begin(), mask.end()), 75000, 548);
}

}  // namespace
}  // namespace tandem::test
