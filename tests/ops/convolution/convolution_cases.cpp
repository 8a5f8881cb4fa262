#include "tests/ops/convolution/convolution_cases.hpp"

#include "core/api/convolution.hpp"
#include "core/tensor/layout.hpp"
#include "tests/harness/precision.hpp"
#include "tests/ops/convolution/trial.hpp"

namespace tandem::test {
namespace {

using reference::Description;

Lengths per_axis(const Lengths& values, std::size_t axes) {
    return values.size() == 1 ? Lengths(axes, values.front()) : values;
}

Description describe(miopenDataType_t type, const Lengths& lengths, miopenTensorLayout_t layout,
                     int gap) {
    if (lengths.size() == 3) return reference::packed(type, lengths);
    if (lengths.size() == 5)
        layout = layout == miopenTensorNHWC ? miopenTensorNDHWC : miopenTensorNCDHW;
    if (gap == 0) return reference::packed(type, lengths, layout);

    Lengths widened = lengths;
    const bool channels_last = layout == miopenTensorNHWC || layout == miopenTensorNDHWC;
    widened[channels_last ? 1 : lengths.size() - 1] += gap;
    return {type, lengths, reference::packed(type, widened, layout).strides};
}

}  // namespace

reference::Convolution ConvolutionCase::geometry() const {
    const std::size_t axes = x.size() - 2;
    return {per_axis(pads, axes), per_axis(strides, axes),    per_axis(dilations, axes), groups,
            transposed,           per_axis(output_pads, axes)};
}

convolution::ForwardNames<Description> ConvolutionCase::descriptions() const {
    const auto layout = [&](std::size_t index) { return layouts[index % layouts.size()]; };
    return {describe(type, x, layout(0), gap), describe(type, w, layout(1), gap),
            describe(y_type.value_or(type), reference::output_lengths(geometry(), x, w), layout(2),
                     fusion.any() ? 0 : gap)};
}

convolution::Problem ConvolutionCase::problem(Direction direction) const {
    const auto core_tensor = [](const Description& description) {
        return api::tensor(support::TensorDescriptor(description), "a tensor");
    };
    const auto described = descriptions();
    const Description& y = described.y;
    Lengths per_filter(y.lengths.size(), 1);
    per_filter[1] = y.lengths[1];
    convolution::Epilogue epilogue{.blends = beta != 0};
    if (fusion.residual) epilogue.residual = core_tensor(y);
    if (fusion.bias) epilogue.bias = core_tensor(reference::packed(y.type, per_filter));
    if (fusion.batch_norm)
        epilogue.statistics = core_tensor(reference::packed(miopenFloat, per_filter));
    if (fusion.activation) epilogue.activation = fusion.activation->mode;

    const support::ConvolutionDescriptor made(geometry());
    convolution::Descriptor descriptor = api::object<miopenConvolutionDescriptor>(made, "convDesc");
    if (allows_tf32) descriptor.math_type = miopenMathDefault;
    return {descriptor,
            direction,
            {core_tensor(described.x), core_tensor(described.w), core_tensor(y)},
            epilogue};
}

std::ostream& operator<<(std::ostream& stream, const ConvolutionCase& given) {
    using reference::join;
    stream << tandem::name_of(given.type) << " x " << join(given.x) << " w " << join(given.w)
           << " pads " << join(given.pads) << " strides " << join(given.strides) << " dilations "
           << join(given.dilations) << " groups " << given.groups << " layouts";
    for (const miopenTensorLayout_t layout : given.layouts) stream << ' ' << letters_of(layout);
    stream << " gap " << given.gap << " alpha " << given.alpha << " beta " << given.beta;
    if (given.transposed) stream << " transposed, output pads " << join(given.output_pads);
    if (given.placement == Placement::unaligned) stream << " unaligned";
    if (given.has_offsets) stream << " at offsets";
    return stream << (given.fusion.any() ? " fused" : "");
}

ConvolutionCase ordinary_with(const Fusion& fusion) {
    ConvolutionCase fused = ordinary;
    fused.fusion = fusion;
    return fused;
}

void ConvolutionTest::SetUp() {
    SKIP_UNLESS_COMPUTES_IN(handle, given().type);
}

void ConvolutionTest::check(const ConvolutionCase& given, std::uint64_t config_seed) {
    const auto check_on = [&](Direction direction, Data data) {
        const Trial trial(handle, given, direction, data);
        const auto run_and_compare = [&] {
            trial.run();
            EXPECT_TRUE(trial.is_right());
        };
        for_each_solver(run_and_compare, given.configs, config_seed);
    };
    for (const Direction direction : given.directions) {
        for (const Data data : kinds_of_data(given)) check_on(direction, data);
    }
}

}  // namespace tandem::test
