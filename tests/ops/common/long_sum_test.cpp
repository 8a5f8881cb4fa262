// Sums of very many equal terms, whose rounding errors do not cancel, against their closed forms.
#include <cmath>
#include <cstring>

#include "driver/families/parts/batch_norm_call.hpp"
#include "tests/harness/support.hpp"
#include "tests/ops/common/arrangement.hpp"

namespace tandem::test {
namespace {

using reference::Lengths;
using support::DeviceTensor;

constexpr float tenth = 0.1F;
constexpr float epsilon = 1e-5F;

struct Length {
    std::string_view name;
    std::int64_t terms;
};
using test::operator<<;  // NOLINT(misc-unused-using-decls): GoogleTest finds it by its argument.

constexpr std::array thousands{Length{"thousands", 400'000}};
constexpr std::array millions{Length{"millions", 40'000'000}};

class LongSum : public CaseTest<Length> {
protected:
    /// A packed fp32 tensor whose elements repeat `cycle`.
    DeviceTensor tensor(const Lengths& lengths, const std::vector<float>& cycle = {NAN},
                        miopenTensorLayout_t layout = miopenTensorNCHW) {
        DeviceTensor result(handle, lengths.size() == 4
                                        ? reference::packed(miopenFloat, lengths, layout)
                                        : reference::packed(miopenFloat, lengths));
        reference::Bytes bytes(result.description.byte_count());
        std::size_t done = cycle.size() * sizeof(float);
        std::memcpy(bytes.data(), cycle.data(), done);
        for (; done < bytes.size(); done *= 2) {
            std::memcpy(&bytes[done], bytes.data(), std::min(done, bytes.size() - done));
        }
        result.buffer.write(bytes);
        return result;
    }

    static void expect_first(const DeviceTensor& result, double wanted) {
        float first = 0;
        std::memcpy(&first, result.buffer.read().data(), sizeof(first));
        EXPECT_NEAR(first, wanted, 1e-5 * std::abs(wanted));
    }

    /// Along a row, and down four columns.
    void check_reduction(miopenReduceTensorOp_t operation, float term,
                         const std::function<double(double count)>& wanted) {
        const support::ReductionDescriptor descriptor(operation);
        for (const std::int64_t columns : {1, 4}) {
            const DeviceTensor a = tensor({terms / columns, columns}, {term});
            for_each_solver([&] {
                const DeviceTensor c = tensor({1, columns});
                ASSERT_SUCCESS(miopenReduceTensor(handle, descriptor, nullptr, 0, nullptr, 0, &one,
                                                  a.descriptor, a.data(), &zero, c.descriptor,
                                                  c.data()));
                expect_first(c, wanted(count / static_cast<double>(columns)));
            });
        }
    }

    std::int64_t terms = given().terms;
    double count = static_cast<double>(terms);
};

TEST_P(LongSum, Reduction) {
    check_reduction(MIOPEN_REDUCE_TENSOR_ADD, tenth, [](double length) { return length * tenth; });
}

TEST_P(LongSum, BiasGradient) {
    const DeviceTensor dy = tensor({terms / 1000, 1, 25, 40}, {tenth});
    for_each_solver([&] {
        const DeviceTensor db = tensor({1, 1, 1, 1});
        ASSERT_SUCCESS(miopenConvolutionBackwardBias(handle, &one, dy.descriptor, dy.data(), &zero,
                                                     db.descriptor, db.data()));
        expect_first(db, count * tenth);
    });
}

TANDEM_CASES(Smoke, LongSum, thousands);
TANDEM_CASES(Full, LongSum, millions);

class LongRow : public LongSum {
protected:
    /// The norms' x alternates about 1000, and their dy is `tenth` at every other high x, else 0.
    static constexpr float high = 1000.3F;
    static constexpr float low = 999.7F;
    const double deviation = (double{high} - low) / 2;
    const double inverse = 1 / std::sqrt(deviation * deviation + epsilon);
    const double normalized = deviation * inverse;
    const double first_dx = inverse * tenth / 4 * (3 - normalized * normalized);
};

TEST_P(LongRow, OtherReductions) {
    check_reduction(MIOPEN_REDUCE_TENSOR_AVG, tenth, [](double) { return tenth; });
    check_reduction(MIOPEN_REDUCE_TENSOR_NORM1, -tenth,
                    [](double length) { return length * tenth; });
    check_reduction(MIOPEN_REDUCE_TENSOR_NORM2, tenth,
                    [](double length) { return std::sqrt(length) * tenth; });
    constexpr float factor = 1 + 0x1p-22F;
    check_reduction(MIOPEN_REDUCE_TENSOR_MUL, factor,
                    [](double length) { return std::pow(double{factor}, length); });
}

TEST_P(LongRow, SoftmaxOfARisingRow) {
    std::vector<float> ramp(terms);
    double sum = 0;
    for (std::size_t index = 0; index < ramp.size(); ++index) {
        ramp[index] = static_cast<float>(5 * static_cast<double>(index) / count);
        sum += std::exp(double{ramp[index]});
    }
    const DeviceTensor x = tensor({1, terms}, ramp);
    for_each_solver([&] {
        const DeviceTensor y = tensor({1, terms});
        ASSERT_SUCCESS(miopenSoftmaxForward(handle, &one, x.descriptor, x.data(), &zero,
                                            y.descriptor, y.data()));
        expect_first(y, 1 / sum);
    });
}

TEST_P(LongRow, SoftmaxGradient) {
    const auto share = static_cast<float>(1 / count);
    const DeviceTensor y = tensor({1, terms}, {share});
    const DeviceTensor dy = tensor({1, terms}, {0, tenth});
    for_each_solver([&] {
        const DeviceTensor dx = tensor({1, terms});
        ASSERT_SUCCESS(miopenSoftmaxBackward(handle, &one, y.descriptor, y.data(), dy.descriptor,
                                             dy.data(), &zero, dx.descriptor, dx.data()));
        expect_first(dx, -share * (count / 2 * share * tenth));
    });
}

TEST_P(LongRow, LayerNorm) {
    const DeviceTensor x = tensor({1, terms}, {high, low});
    const DeviceTensor mean = tensor({1});
    const DeviceTensor rstd = tensor({1});
    for_each_solver([&] {
        const DeviceTensor y = tensor({1, terms});
        ASSERT_SUCCESS(miopenLayerNormForward(handle, MIOPEN_ELEMENTWISE_AFFINE, x.descriptor,
                                              x.data(), nullptr, nullptr, nullptr, nullptr, epsilon,
                                              1, y.descriptor, y.data(), mean.descriptor,
                                              mean.data(), rstd.descriptor, rstd.data()));
        expect_first(rstd, inverse);
        expect_first(y, normalized);
    });
    const DeviceTensor dy = tensor({1, terms}, {tenth, 0, 0, 0});
    for_each_solver([&] {
        const DeviceTensor dx = tensor({1, terms});
        ASSERT_SUCCESS(miopenLayerNormBackward(
            handle, MIOPEN_ELEMENTWISE_AFFINE, nullptr, 0, dy.descriptor, dy.data(), x.descriptor,
            x.data(), nullptr, nullptr, mean.descriptor, mean.data(), rstd.descriptor, rstd.data(),
            1, dx.descriptor, dx.data(), nullptr, nullptr, nullptr, nullptr));
        expect_first(dx, first_dx);
    });
}

// A thread holds the sums of the short rows in registers, and those of the long ones in memory.
TEST_P(LongRow, LayerNormParameterGradients) {
    for (const std::int64_t length : {4, 40}) {
        const std::int64_t rows = terms / length;
        const DeviceTensor x = tensor({rows, length}, {1, -1});
        const DeviceTensor dy = tensor({rows, length}, {tenth});
        const DeviceTensor dx = tensor({rows, length});
        const DeviceTensor weight = tensor({length}, {1});
        const DeviceTensor mean = tensor({rows}, {0});
        const DeviceTensor rstd = tensor({rows}, {1});
        for_each_solver([&] {
            const DeviceTensor dw = tensor({length});
            const DeviceTensor db = tensor({length});
            ASSERT_SUCCESS(miopenLayerNormBackward(
                handle, MIOPEN_WEIGHT_BIAS, nullptr, 0, dy.descriptor, dy.data(), x.descriptor,
                x.data(), weight.descriptor, weight.data(), mean.descriptor, mean.data(),
                rstd.descriptor, rstd.data(), 1, dx.descriptor, dx.data(), dw.descriptor, dw.data(),
                db.descriptor, db.data()));
            expect_first(dw, static_cast<double>(rows) * tenth);
            expect_first(db, static_cast<double>(rows) * tenth);
        });
    }
}

// With channels last there are four channels, so each value comes four times in a row.
TEST_P(LongRow, BatchNorm) {
    for (const std::int64_t channels : {1, 4}) {
        const auto data = [&](const std::vector<float>& cycle) {
            std::vector<float> repeated;
            for (const float value : cycle) repeated.insert(repeated.end(), channels, value);
            return tensor({terms / channels / 1000, channels, 25, 40}, repeated, miopenTensorNHWC);
        };
        const Lengths parameter{1, channels, 1, 1};
        const DeviceTensor x = data({high, low});
        const DeviceTensor dy = data({tenth, 0, 0, 0});
        const DeviceTensor output = data({NAN});
        const DeviceTensor scale = tensor(parameter, {1});
        const DeviceTensor bias = tensor(parameter, {0});
        const DeviceTensor dscale = tensor(parameter);
        const DeviceTensor dbias = tensor(parameter);
        driver::BatchNormCall call{.x = {x.descriptor, x.data()},
                                   .output = {output.descriptor, output.data()},
                                   .dy = {dy.descriptor, dy.data()},
                                   .scale = {scale.descriptor, scale.data()},
                                   .bias = {bias.descriptor, bias.data()},
                                   .scale_gradient = dscale.data(),
                                   .bias_gradient = dbias.data()};
        for_each_solver([&] {
            ASSERT_SUCCESS(call(handle, driver::BatchNormFunction::training));
            expect_first(output, normalized);
        });
        const double sum = count / static_cast<double>(channels) / 4 * tenth;
        for_each_solver([&] {
            ASSERT_SUCCESS(call(handle, driver::BatchNormFunction::backward));
            expect_first(dbias, sum);
            expect_first(dscale, sum * normalized);
            expect_first(output, first_dx);
        });
    }
}

TANDEM_CASES(Full, LongRow, millions);

}  // namespace
}  // namespace tandem::test
