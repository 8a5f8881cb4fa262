#include "examples/classify/layers.hpp"

#include <array>

#include "support/descriptors.hpp"

namespace tandem::classify {
namespace {

using support::check;

constexpr float one = 1;
constexpr float zero = 0;

reference::Convolution geometry_of(const Filters& filters) {
    const std::int64_t pad = filters.weights.lengths().back() / 2;
    return {.pads = {pad, pad}, .strides = {filters.stride, filters.stride}, .dilations = {1, 1}};
}

reference::Lengths output_of(const DeviceTensor& x, const Filters& filters) {
    return output_lengths(geometry_of(filters), x.description.lengths, filters.weights.lengths());
}

}  // namespace

DeviceTensor Layers::allocate(const reference::Lengths& lengths) const {
    return {handle_, reference::packed(type_, lengths, miopenTensorNHWC)};
}

DeviceTensor Layers::upload(HostTensor tensor) const {
    tensor.description = reference::packed(type_, tensor.lengths(), miopenTensorNHWC);
    return {handle_, tensor};
}

DeviceTensor Layers::convolution(const DeviceTensor& x, const Filters& filters) const {
    const support::ConvolutionDescriptor geometry(geometry_of(filters));
    const DeviceTensor w = upload(filters.weights);
    DeviceTensor y = allocate(output_of(x, filters));
    std::size_t bytes = 0;
    check(miopenConvolutionForwardGetWorkSpaceSize(handle_, w.descriptor, x.descriptor, geometry,
                                                   y.descriptor, &bytes));
    const support::Buffer workspace(handle_, bytes);
    // Each layer runs once, so the library's best guess serves better than a Find.
    std::size_t count = 0;
    miopenConvSolution_t best{};
    check(miopenConvolutionForwardGetSolution(handle_, w.descriptor, x.descriptor, geometry,
                                              y.descriptor, 1, &count, &best));
    check(miopenConvolutionForwardImmediate(handle_, w.descriptor, w.data(), x.descriptor, x.data(),
                                            geometry, y.descriptor, y.data(), workspace.get(),
                                            bytes, best.solution_id));
    return y;
}

DeviceTensor Layers::fused_convolution(const DeviceTensor& x, const Filters& filters,
                                       const Epilogue& epilogue) const {
    const support::ConvolutionDescriptor geometry(geometry_of(filters));
    const DeviceTensor w = upload(filters.weights);
    const DeviceTensor bias = upload(filters.bias);
    const support::FusionPlan plan(x.descriptor);
    const support::OperatorArgs arguments;
    miopenFusionOpDescriptor_t stage = nullptr;

    check(miopenCreateOpConvForward(plan, &stage, geometry, w.descriptor));
    check(miopenSetOpArgsConvForward(arguments, stage, &one, &zero, w.data()));
    // A residual is a second bias, as large as the output.
    for (const DeviceTensor* addend : {&bias, epilogue.residual}) {
        if (addend == nullptr) continue;
        check(miopenCreateOpBiasForward(plan, &stage, addend->descriptor));
        check(miopenSetOpArgsBiasForward(arguments, stage, &one, &zero, addend->data()));
    }
    if (epilogue.relu) {
        check(miopenCreateOpActivationForward(plan, &stage, miopenActivationRELU));
        check(miopenSetOpArgsActivForward(arguments, stage, &one, &zero, 0, 0, 0));
    }
    check(miopenCompileFusionPlan(handle_, plan));

    DeviceTensor y = allocate(output_of(x, filters));
    check(miopenExecuteFusionPlan(handle_, plan, x.descriptor, x.data(), y.descriptor, y.data(),
                                  arguments));
    return y;
}

DeviceTensor Layers::batch_norm(const DeviceTensor& x,
                                const reference::BatchNormEstimates& estimates) const {
    // The parameters are floats whatever the data's type.
    const DeviceTensor scale(handle_, estimates.scale);
    const DeviceTensor bias(handle_, estimates.bias);
    const DeviceTensor mean(handle_, estimates.mean);
    const DeviceTensor variance(handle_, estimates.variance);
    DeviceTensor y = allocate(x.description.lengths);
    float alpha = 1;
    float beta = 0;
    check(miopenBatchNormalizationForwardInference(
        handle_, miopenBNSpatial, &alpha, &beta, x.descriptor, x.data(), y.descriptor, y.data(),
        scale.descriptor, scale.data(), bias.data(), mean.data(), variance.data(),
        estimates.epsilon));
    return y;
}

DeviceTensor Layers::relu(const DeviceTensor& x) const {
    const support::ActivationDescriptor activation({miopenActivationRELU});
    DeviceTensor y = allocate(x.description.lengths);
    check(miopenActivationForward(handle_, activation, &one, x.descriptor, x.data(), &zero,
                                  y.descriptor, y.data()));
    return y;
}

DeviceTensor Layers::pooling(const DeviceTensor& x, miopenPoolingMode_t mode, int window, int pad,
                             int stride) const {
    const support::PoolingDescriptor descriptor;
    check(miopenSet2dPoolingDescriptor(descriptor, mode, window, window, pad, pad, stride, stride));
    std::array<int, 4> lengths{};
    check(miopenGetPoolingNdForwardOutputDim(descriptor, x.descriptor, lengths.size(),
                                             lengths.data()));
    DeviceTensor y = allocate({lengths.begin(), lengths.end()});
    check(miopenPoolingForward(handle_, descriptor, &one, x.descriptor, x.data(), &zero,
                               y.descriptor, y.data(), false, nullptr, 0));
    return y;
}

DeviceTensor Layers::softmax(const DeviceTensor& x) const {
    DeviceTensor y = allocate(x.description.lengths);
    check(
        miopenSoftmaxForward(handle_, &one, x.descriptor, x.data(), &zero, y.descriptor, y.data()));
    return y;
}

}  // namespace tandem::classify
