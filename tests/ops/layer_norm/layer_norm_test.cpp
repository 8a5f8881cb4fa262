// The layer, group and T5 norms: their results and their refusals.
#include "reference/layer_norm.hpp"

#include "tests/harness/hard_inputs.hpp"
#include "tests/ops/common/arrangement.hpp"
#include "tests/ops/common/other_processors.hpp"

namespace tandem::test {
namespace {

using enum Arrangement;

enum class Kind { layer, add, group, t5 };

struct NormCase {
    std::string_view name;
    Kind kind;
    reference::Lengths lengths;
    int split;  ///< The first normalised axis, or the number of groups.
    miopenDataType_t type = miopenFloat;
    Arrangement arrangement = channels_first;
    miopenDataType_t parameter_type = type;
    bool is_affine = true;
    double centre = 0;
    Placement placement = Placement::aligned;
};
using test::operator<<;  // NOLINT(misc-unused-using-decls): GoogleTest finds it by its argument.

// clang-format off
const std::vector<NormCase> small{
    {"layer", Kind::layer, {3, 23, 264}, 2, miopenHalf},
    {"layer_long_rows", Kind::layer, {9, 3, 101}, 1, miopenBFloat16, gapped, miopenFloat},
    {"layer_far_from_zero", Kind::layer, {5, 70}, 1, miopenFloat, channels_first, miopenFloat, false, 4096, Placement::unaligned},
    {"layer_whole_tensor", Kind::layer, {2, 3, 4}, 0},
    {"layer_channels_last", Kind::layer, {2, 6, 3, 5}, 2, miopenFloat, channels_last},
    {"add", Kind::add, {7, 33}, 1},
    {"group", Kind::group, {2, 6, 40, 36}, 2},
    {"group_channels_last", Kind::group, {2, 12, 3, 5, 2}, 3, miopenHalf, channels_last},
    {"instance", Kind::group, {3, 4, 9}, 4, miopenFloat, channels_first, miopenFloat, false},
    {"t5", Kind::t5, {4, 5, 37}, 2, miopenBFloat16},
};

const std::vector<NormCase> large{
    {"layer", Kind::layer, {4096, 768}, 1, miopenBFloat16, channels_first, miopenFloat},
    {"layer_wide", Kind::layer, {300, 12288}, 1, miopenHalf},
    {"layer_odd", Kind::layer, {700, 1001}, 1, miopenFloat, channels_first, miopenFloat, false, 100},
    {"add", Kind::add, {512, 4096}, 1, miopenHalf},
    {"group", Kind::group, {2, 320, 64, 64}, 32, miopenHalf},
    {"group_channels_last", Kind::group, {2, 512, 32, 32}, 32, miopenHalf, channels_last},
    {"t5", Kind::t5, {512, 4096}, 1},
};

const std::vector<NormCase> hard{
    {"layer", Kind::layer, {2, 3000}, 1},
    {"layer_many_rows", Kind::layer, {1100, 5}, 1},
    {"layer_in_tiles", Kind::layer, {61, 269}, 1},
    {"add", Kind::add, {3, 700}, 1},
    {"group", Kind::group, {2, 6, 40, 36}, 2},
    {"t5", Kind::t5, {3, 700}, 1, miopenBFloat16, channels_first, miopenFloat},
};

const std::vector<NormCase> hard_and_large{
    {"layer", Kind::layer, {9, 4096}, 1},
    {"layer_long_rows", Kind::layer, {2, 200000}, 1, miopenBFloat16, channels_first, miopenFloat},
    {"layer_odd", Kind::layer, {40000, 7}, 1},
    {"add", Kind::add, {5, 40000}, 1},
    {"add_half", Kind::add, {30, 768}, 1, miopenHalf},
    {"group_channels_last", Kind::group, {2, 16, 64, 64}, 4, miopenFloat, channels_last},
    {"t5", Kind::t5, {5, 40000}, 1},
};

// Ragged sizes that take each path of a CPU's kernels.
const std::vector<NormCase> on_a_cpu{
    {"layer_short_rows", Kind::layer, {3301, 5}, 1},
    {"layer_several_strips", Kind::layer, {17, 1003}, 1},
    {"layer_one_item", Kind::layer, {3, 1003}, 1},
    {"layer_plain", Kind::layer, {61, 269}, 1, miopenFloat, channels_first, miopenFloat, false},
    {"add", Kind::add, {61, 269}, 1},
    {"group_planes", Kind::group, {3, 114, 7, 7}, 6},
    {"group_pixels", Kind::group, {2, 1035, 3, 3}, 45, miopenFloat, channels_last},
    {"group_pixels_in_parts", Kind::group, {1, 21, 57, 59}, 3, miopenFloat, channels_last},
    {"t5", Kind::t5, {61, 269}, 1, miopenBFloat16, channels_first, miopenFloat},
};
// clang-format on

std::vector<NormCase> with_gradients(std::vector<NormCase> cases) {
    std::erase_if(cases, [](const NormCase& given) {
        return given.kind == Kind::add || given.kind == Kind::group;
    });
    return cases;
}

class LayerNorm : public CaseTest<NormCase> {
protected:
    [[nodiscard]] reference::HostTensor parameters(bool are_read, double otherwise,
                                                   std::uint64_t seed) const {
        const reference::Description form =
            reference::packed(given().parameter_type, {norm.parameters});
        return are_read ? reference::random_reals(form, seed) : reference::filled(form, otherwise);
    }

    [[nodiscard]] static miopenNormMode_t mode() {
        const int pair = given().kind == Kind::add ? 1 : given().kind == Kind::t5 ? 2 : 0;
        return static_cast<miopenNormMode_t>(2 * pair + (given().is_affine ? 1 : 0));
    }

    void check_forward(const reference::HostTensor& values);
    void check_backward(const reference::HostTensor& values, const reference::HostTensor& gradient);

    reference::LayerNorm norm =
        given().kind == Kind::group
            ? reference::LayerNorm::in_groups(given().lengths, given().split)
            : reference::LayerNorm::from_axis(given().lengths, given().split,
                                              given().kind != Kind::t5);
    float epsilon = static_cast<float>(norm.epsilon);
    reference::Description data = arranged(given().type, given().lengths, given().arrangement);
    reference::Description statistics = reference::packed(given().parameter_type, {norm.rows});
    reference::HostTensor noise =
        reference::random_reals(data, 1, given().centre - 1, given().centre + 2);
    reference::HostTensor second_noise = reference::random_reals(data, 2);
    TestTensor output{handle, data, given().placement, 1};
    TestTensor weight{handle, parameters(given().is_affine, 1, 3), given().placement, 2};
    TestTensor bias{handle, parameters(given().is_affine && norm.centres, 0, 4), given().placement,
                    3};
    const void* weight_data = given().is_affine ? weight.data() : nullptr;
    const void* bias_data = given().is_affine ? bias.data() : nullptr;
};

void LayerNorm::check_forward(const reference::HostTensor& values) {
    const TestTensor x(handle, values, given().placement, 4);
    const TestTensor second(handle, second_noise, given().placement, 5);
    reference::Expected input = reference::exactly(x.values());
    if (given().kind == Kind::add) reference::add(input, second.values());
    const reference::NormalizedRows expected =
        layer_norm_forward(norm, input.tensor, weight.values(), bias.values());
    const TestTensor mean(handle, statistics, given().placement, 6);
    const TestTensor rstd(handle, statistics, given().placement, 7);
    const auto call = [&] {
        switch (given().kind) {
            case Kind::layer:
                return miopenLayerNormForward(
                    handle, mode(), x.descriptor, x.data(), weight.descriptor, weight_data,
                    bias.descriptor, bias_data, epsilon, given().split, output.descriptor,
                    output.data(), mean.descriptor, mean.data(), rstd.descriptor, rstd.data());
            case Kind::add:
                return miopenAddLayerNormForward(
                    handle, mode(), x.descriptor, x.data(), second.descriptor, second.data(),
                    weight.descriptor, weight_data, bias.descriptor, bias_data, epsilon,
                    given().split, output.descriptor, output.data(), mean.descriptor, mean.data(),
                    rstd.descriptor, rstd.data());
            case Kind::group:
                return miopenGroupNormForward(
                    handle, mode(), x.descriptor, x.data(), weight.descriptor, weight_data,
                    bias.descriptor, bias_data, given().split, epsilon, output.descriptor,
                    output.data(), mean.descriptor, mean.data(), rstd.descriptor, rstd.data());
            default:
                return miopenT5LayerNormForward(
                    handle, mode(), x.descriptor, x.data(), weight.descriptor, weight_data, epsilon,
                    output.descriptor, output.data(), rstd.descriptor, rstd.data());
        }
    };
    for_each_solver([&] {
        output.reset();
        mean.reset();
        rstd.reset();
        ASSERT_SUCCESS(call());
        EXPECT_TRUE(output.matches(expected.y));
        EXPECT_TRUE(rstd.matches(expected.rstd));
        EXPECT_TRUE(norm.centres ? mean.matches(expected.mean) : mean.is_unchanged());
    });
}

void LayerNorm::check_backward(const reference::HostTensor& values,
                               const reference::HostTensor& gradient) {
    const TestTensor x(handle, values, given().placement, 8);
    const TestTensor second(handle, gradient, given().placement, 9);
    const reference::NormalizedRows forward =
        layer_norm_forward(norm, x.values(), weight.values(), bias.values());
    const TestTensor mean(handle, forward.mean.tensor, given().placement, 10);
    const TestTensor rstd(handle, forward.rstd.tensor, given().placement, 11);
    const TestTensor dw(handle, weight.description, given().placement, 12);
    const TestTensor db(handle, weight.description, given().placement, 13);
    const reference::RowGradients expected = layer_norm_backward(
        norm, x.values(), second.values(), weight.values(), mean.values(), rstd.values());
    std::size_t bytes = 1;
    ASSERT_SUCCESS(norm.centres
                       ? miopenGetLayerNormBackwardWorkspaceSize(
                             handle, mode(), second.descriptor, x.descriptor, weight.descriptor,
                             mean.descriptor, rstd.descriptor, given().split, output.descriptor,
                             dw.descriptor, db.descriptor, &bytes)
                       : miopenGetT5LayerNormBackwardWorkspaceSize(
                             handle, mode(), second.descriptor, x.descriptor, weight.descriptor,
                             rstd.descriptor, output.descriptor, dw.descriptor, &bytes));
    EXPECT_EQ(bytes, 0U);
    void* dw_data = given().is_affine ? dw.data() : nullptr;
    void* db_data = given().is_affine && norm.centres ? db.data() : nullptr;
    for_each_solver([&] {
        output.reset();
        dw.reset();
        db.reset();
        ASSERT_SUCCESS(
            norm.centres
                ? miopenLayerNormBackward(
                      handle, mode(), nullptr, 0, second.descriptor, second.data(), x.descriptor,
                      x.data(), weight.descriptor, weight_data, mean.descriptor, mean.data(),
                      rstd.descriptor, rstd.data(), given().split, output.descriptor, output.data(),
                      dw.descriptor, dw_data, db.descriptor, db_data)
                : miopenT5LayerNormBackward(
                      handle, mode(), nullptr, 0, second.descriptor, second.data(), x.descriptor,
                      x.data(), weight.descriptor, weight_data, rstd.descriptor, rstd.data(),
                      output.descriptor, output.data(), dw.descriptor, dw_data));
        EXPECT_TRUE(output.matches(expected.dx));
        EXPECT_TRUE(dw_data != nullptr ? dw.matches(expected.dw) : dw.is_unchanged());
        EXPECT_TRUE(db_data != nullptr ? db.matches(expected.db) : db.is_unchanged());
    });
}

TEST_P(LayerNorm, Forward) {
    check_forward(noise);
}

TANDEM_CASES(Smoke, LayerNorm, small);
TANDEM_CASES(Full, LayerNorm, large);

class LayerNormGradient : public LayerNorm {};

TEST_P(LayerNormGradient, Backward) {
    check_backward(noise, second_noise);
}

TANDEM_CASES(Smoke, LayerNormGradient, with_gradients(small));
TANDEM_CASES(Full, LayerNormGradient, with_gradients(large));

class LayerNormHardData : public LayerNorm {};

TEST_P(LayerNormHardData, Forward) {
    for_each_hard_input(data, Role::data, [&](const auto& x) { check_forward(x); });
    // Without an epsilon, squares that underflow would show.
    norm.epsilon = epsilon = 0;
    check_forward(reference::random_reals(data, 1, -1e-30, 1e-30));
}

TANDEM_CASES(Smoke, LayerNormHardData, hard);
TANDEM_CASES(Full, LayerNormHardData, hard_and_large);
TANDEM_CASES(FullCpu, LayerNormHardData, on_a_cpu);

class LayerNormGradientHardData : public LayerNorm {};

TEST_P(LayerNormGradientHardData, Backward) {
    for_each_hard_input(data, Role::data, [&](const auto& x) { check_backward(x, second_noise); });
    for_each_hard_input(data, Role::gradient, [&](const auto& dy) { check_backward(noise, dy); });
}

TANDEM_CASES(Smoke, LayerNormGradientHardData, with_gradients(hard));
TANDEM_CASES(Full, LayerNormGradientHardData, with_gradients(hard_and_large));
TANDEM_CASES(FullCpu, LayerNormGradientHardData, with_gradients(on_a_cpu));

class OtherProcessorsLayerNorm : public LayerNorm {
protected:
    void check_with(int vector_width, int cores) {
        as_another_processor(handle, vector_width, cores, [&] {
            check_forward(noise);
            if (!with_gradients({given()}).empty()) check_backward(noise, second_noise);
        });
    }
};

TEST_P(OtherProcessorsLayerNorm, WithFourLanesAndManyCores) {
    check_with(4, 61);
}

TEST_P(OtherProcessorsLayerNorm, WithSixteenLanesAndOneCore) {
    check_with(16, 1);
}

TANDEM_CASES(Smoke, OtherProcessorsLayerNorm, on_a_cpu);

class LayerNormCall : public DeviceTest {
protected:
    TestTensor x{handle, reference::filled(reference::packed(miopenFloat, {2, 6, 50}), 1000.1)};
    TestTensor y{handle, x.description};
    TestTensor weight{handle, reference::packed(miopenFloat, {6})};

    miopenStatus_t layer(miopenNormMode_t mode, int axis) {
        return miopenLayerNormForward(handle, mode, x.descriptor, x.data(), weight.descriptor,
                                      weight.data(), weight.descriptor, weight.data(), 1e-5, axis,
                                      y.descriptor, y.data(), nullptr, nullptr, nullptr, nullptr);
    }
};

TEST_P(LayerNormCall, ConstantRowsGiveZero) {
    ASSERT_SUCCESS(layer(MIOPEN_ELEMENTWISE_AFFINE, 1));
    EXPECT_EQ(y.values().values, std::vector<double>(600));
}

TEST_P(LayerNormCall, GradientsSurviveAnRstdPastFp16) {
    const auto halves = [&](int64_t rows, const std::vector<double>& values) {
        const int64_t columns = std::ssize(values) / rows;
        return TestTensor(handle, {reference::packed(miopenHalf, {rows, columns}), values});
    };
    const TestTensor constant = halves(1, {3, 3});
    const TestTensor dy = halves(1, {0x1p-12, -0x1p-12});
    const TestTensor ones = halves(1, {1, 1});
    const TestTensor out = halves(1, {7, 7});
    const TestTensor dw = halves(1, {7, 7});
    const TestTensor mean = halves(1, {7});
    const TestTensor rstd = halves(1, {7});
    ASSERT_SUCCESS(miopenLayerNormForward(
        handle, MIOPEN_WEIGHT_BIAS, constant.descriptor, constant.data(), ones.descriptor,
        ones.data(), ones.descriptor, ones.data(), 0x1p-40F, 1, out.descriptor, out.data(),
        mean.descriptor, mean.data(), rstd.descriptor, rstd.data()));
    ASSERT_SUCCESS(miopenLayerNormBackward(
        handle, MIOPEN_WEIGHT_BIAS, nullptr, 0, dy.descriptor, dy.data(), constant.descriptor,
        constant.data(), ones.descriptor, ones.data(), mean.descriptor, mean.data(),
        rstd.descriptor, rstd.data(), 1, out.descriptor, out.data(), dw.descriptor, dw.data(),
        nullptr, nullptr));
    EXPECT_EQ(out.values().values, (std::vector<double>{256, -256}));
    EXPECT_EQ(dw.values().values, (std::vector<double>{0, 0}));
}

TEST_P(LayerNormCall, BadArgumentsWriteNothing) {
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "takes 0 or 1",
                           [&] { return layer(MIOPEN_WEIGHT_BIAS_T5, 1); }));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "normalized_dim is 3",
                           [&] { return layer(MIOPEN_WEIGHT_BIAS, 3); }));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "weight has 6 elements",
                           [&] { return layer(MIOPEN_WEIGHT_BIAS, 2); }));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "do not make 4 equal groups", [&] {
        return miopenGroupNormForward(handle, MIOPEN_ELEMENTWISE_AFFINE, x.descriptor, x.data(),
                                      nullptr, nullptr, nullptr, nullptr, 4, 1e-5, y.descriptor,
                                      y.data(), nullptr, nullptr, nullptr, nullptr);
    }));
    // Nothing runs, so the descriptors may promise more than the buffers hold.
    const support::TensorDescriptor huge(reference::packed(miopenFloat, {1, 1 << 25}));
    const support::TensorDescriptor single(reference::packed(miopenFloat, {1}));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "workspace is null", [&] {
        return miopenT5LayerNormBackward(handle, MIOPEN_WEIGHT_BIAS_T5, nullptr, 0, huge, x.data(),
                                         huge, x.data(), huge, x.data(), single, x.data(), huge,
                                         y.data(), huge, y.data());
    }));
    EXPECT_TRUE(y.is_unchanged());
}

TANDEM_SUITE(Smoke, LayerNormCall);

}  // namespace
}  // namespace tandem::test
