// Calls whose output has the buffer of an input: each gives what it gives apart, or is refused.
#include "tests/harness/support.hpp"
#include "tests/ops/common/arrangement.hpp"

namespace tandem::test {
namespace {

class InPlace : public DeviceTest {
protected:
    /// Reads `x`, and writes the output that it is given.
    using Call = std::function<miopenStatus_t(miopenTensorDescriptor_t, void*)>;

    void expect_same_result(const Call& call) {
        const TestTensor apart(handle, x.description);
        for_each_solver([&] {
            x.reset();
            ASSERT_SUCCESS(call(apart.descriptor, apart.data()));
            ASSERT_SUCCESS(call(x.descriptor, x.data()));
            EXPECT_TRUE(x.read() == apart.read());
        });
        x.reset();
    }

    void expect_refusal(std::string_view cause, const reference::Description& output,
                        const Call& call) {
        EXPECT_TRUE(fails_with(miopenStatusBadParm, cause,
                               [&] { return call(support::TensorDescriptor(output), x.data()); }));
        EXPECT_TRUE(x.is_unchanged());
    }

    void expect_equal_strides_only(const Call& call) {
        expect_same_result(call);
        expect_refusal("has the buffer of",
                       arranged(miopenFloat, lengths, Arrangement::channels_last), call);
    }

    reference::Lengths lengths{2, 8, 32, 32};
    TestTensor x{handle, reference::random_reals(reference::packed(miopenFloat, lengths), 1)};
    TestTensor other{handle, reference::random_reals(x.description, 2)};
};

TEST_P(InPlace, Softmax) {
    expect_equal_strides_only([&](auto described, void* y) {
        return miopenSoftmaxForward(handle, &one, x.descriptor, x.data(), &zero, described, y);
    });
    expect_equal_strides_only([&](auto described, void* dx) {
        return miopenSoftmaxBackward(handle, &one, other.descriptor, other.data(), x.descriptor,
                                     x.data(), &zero, described, dx);
    });
}

TEST_P(InPlace, Dropout) {
    const support::DropoutDescriptor dropout(handle, 0.5, 1);
    expect_equal_strides_only([&](auto described, void* y) {
        return miopenDropoutForward(handle, dropout, nullptr, x.descriptor, x.data(), described, y,
                                    nullptr, 0);
    });
}

TEST_P(InPlace, LayerNorm) {
    expect_equal_strides_only([&](auto described, void* y) {
        return miopenLayerNormForward(handle, MIOPEN_ELEMENTWISE_AFFINE, x.descriptor, x.data(),
                                      nullptr, nullptr, nullptr, nullptr, 1e-5F, 1, described, y,
                                      nullptr, nullptr, nullptr, nullptr);
    });
    const TestTensor statistic(handle, reference::filled(reference::packed(miopenFloat, {2}), 0.5));
    expect_equal_strides_only([&](auto described, void* dx) {
        return miopenLayerNormBackward(handle, MIOPEN_ELEMENTWISE_AFFINE, nullptr, 0, x.descriptor,
                                       x.data(), other.descriptor, other.data(), nullptr, nullptr,
                                       statistic.descriptor, statistic.data(), statistic.descriptor,
                                       statistic.data(), 1, described, dx, nullptr, nullptr,
                                       nullptr, nullptr);
    });
}

// A CPU's cores share out this image's pixels, and all need the moments of the whole.
TEST_P(InPlace, GroupNormOfOneImage) {
    x = {handle, reference::random_reals(
                     arranged(miopenFloat, {1, 21, 57, 59}, Arrangement::channels_last), 1)};
    expect_same_result([&](auto described, void* y) {
        return miopenGroupNormForward(handle, MIOPEN_ELEMENTWISE_AFFINE, x.descriptor, x.data(),
                                      nullptr, nullptr, nullptr, nullptr, 3, 1e-5F, described, y,
                                      nullptr, nullptr, nullptr, nullptr);
    });
}

TEST_P(InPlace, TensorOperations) {
    const Call copy = [&](auto described, void* y) {
        return miopenTransformTensor(handle, &one, x.descriptor, x.data(), &zero, described, y);
    };
    expect_equal_strides_only(copy);

    const support::TensorDescriptor first(reference::packed(miopenFloat, {1, 1, 1, 2}));
    const support::TensorDescriptor later(
        {.type = miopenFloat, .lengths = {1, 1, 1, 2}, .strides = {4, 4, 4, 2}});
    std::vector<double> expected = x.values().values;
    expected[2] = expected[0];
    expected[4] = expected[1];
    ASSERT_SUCCESS(
        tandemTransformTensorAt(handle, &one, first, x.data(), &zero, later, x.data(), 0, 2));
    EXPECT_EQ(x.values().values, expected);
}

TEST_P(InPlace, OnlyAReductionOfNoAxis) {
    const support::ReductionDescriptor norm(MIOPEN_REDUCE_TENSOR_NORM1);
    const Call reduce = [&](auto described, void* c) {
        return miopenReduceTensor(handle, norm, nullptr, 0, nullptr, 0, &one, x.descriptor,
                                  x.data(), &zero, described, c);
    };
    expect_same_result(reduce);
    expect_refusal("C has the buffer of A", reference::packed(miopenFloat, {2, 1, 32, 32}), reduce);
}

TEST_P(InPlace, OnlyAPoolingOfSingleElements) {
    const support::PoolingDescriptor single({miopenPoolingAverage, {1, 1}, {0, 0}, {1, 1}});
    const support::PoolingDescriptor wide({miopenPoolingAverage, {3, 3}, {1, 1}, {1, 1}});
    const auto forward = [&](miopenPoolingDescriptor_t pooling) -> Call {
        return [this, pooling](auto described, void* y) {
            return miopenPoolingForward(handle, pooling, &one, x.descriptor, x.data(), &zero,
                                        described, y, false, nullptr, 0);
        };
    };
    expect_equal_strides_only(forward(single));
    expect_refusal("y overlaps x", x.description, forward(wide));
    expect_refusal("dx overlaps dy", x.description, [&](auto described, void* dx) {
        return miopenPoolingBackward(handle, wide, &one, x.descriptor, nullptr, x.descriptor,
                                     x.data(), x.descriptor, nullptr, &zero, described, dx,
                                     nullptr);
    });
}

TEST_P(InPlace, NoConvolution) {
    const support::ConvolutionDescriptor convolution;
    const TestTensor w(handle, reference::filled(reference::packed(miopenFloat, {8, 8, 1, 1}), 1));
    constexpr std::uint64_t general_solver = 1;
    const auto expect_refused = [&](const Call& call) {
        expect_refusal("cannot work in place", x.description, call);
    };
    expect_refused([&](auto described, void* y) {
        return miopenConvolutionForward(handle, &one, x.descriptor, x.data(), w.descriptor,
                                        w.data(), convolution, miopenConvolutionFwdAlgoDirect,
                                        &zero, described, y, nullptr, 0);
    });
    expect_refused([&](auto described, void* dx) {
        return miopenConvolutionBackwardDataImmediate(handle, x.descriptor, x.data(), w.descriptor,
                                                      w.data(), convolution, described, dx, nullptr,
                                                      0, general_solver);
    });
    expect_refused([&](auto /*described*/, void* dw) {
        return miopenConvolutionBackwardWeights(
            handle, &one, x.descriptor, x.data(), other.descriptor, other.data(), convolution,
            miopenConvolutionBwdWeightsAlgoDirect, &zero, w.descriptor, dw, nullptr, 0);
    });
    expect_refused([&](auto described, void* y) {
        int count = 0;
        miopenConvAlgoPerf_t found{};
        return miopenFindConvolutionForwardAlgorithm(handle, x.descriptor, x.data(), w.descriptor,
                                                     w.data(), convolution, described, y, 1, &count,
                                                     &found, nullptr, 0, false);
    });
    const TestTensor bias(handle, reference::packed(miopenFloat, {1, 8, 1, 1}));
    const support::ActivationDescriptor relu({miopenActivationRELU});
    expect_refused([&](auto described, void* y) {
        return miopenConvolutionBiasActivationForward(
            handle, &one, x.descriptor, x.data(), w.descriptor, w.data(), convolution,
            miopenConvolutionFwdAlgoDirect, nullptr, 0, &zero, described, y, bias.descriptor,
            bias.data(), relu, described, y);
    });
}

TANDEM_SUITE(Smoke, InPlace);

}  // namespace
}  // namespace tandem::test
