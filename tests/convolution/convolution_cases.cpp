#include "tests/convolution/convolution_cases.hpp"

#include <algorithm>
#include <deque>

#include "core/ops/registry.hpp"
#include "reference/number_format.hpp"
#include "support/descriptors.hpp"

namespace tandem::test {
namespace {

using reference::Description;
using reference::Expected;
using reference::HostTensor;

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

/// One direction of a case: its tensors on the host and the device, and the call.
class Trial {
public:
    Trial(const support::Handle& handle, const ConvolutionCase& given, Direction direction,
          bool integers)
        : handle_(handle),
          given_(given),
          direction_(direction),
          integers_(integers),
          descriptor_(given.geometry()) {
        support::check(miopenSetConvolutionAttribute(
            descriptor_, MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE,
            given.allows_tf32 ? miopenMathDefault : miopenMathPedantic));
        const auto described = given.descriptions();
        add(described.x, direction == Direction::backward_data);
        add(described.w, direction == Direction::backward_weights);
        add(described.y, direction == Direction::forward);
        if (given.fusion.any()) add_fused_operands(described.y);
    }

    [[nodiscard]] const TestTensor& output() const { return on_device_[output_index()]; }

    [[nodiscard]] Expected expected(double operand_roundoff) const {
        Expected result = convolve_on_host(operand_roundoff);
        reference::scale(result, given_.alpha);
        reference::add(result, on_host_[output_index()], given_.beta);
        const Fusion& fusion = given_.fusion;
        if (fusion.residual) reference::add(result, on_host_[residual]);
        if (fusion.bias) reference::add(result, on_host_[bias]);
        if (fusion.batch_norm) {
            reference::normalize(result, {on_host_[scale], on_host_[shift], on_host_[mean],
                                          on_host_[variance], epsilon});
        }
        if (fusion.activation) reference::activate(result, *fusion.activation);
        return result;
    }

    void run() const {
        output().reset();
        if (given_.fusion.any()) {
            run_plan();
        } else {
            run_plain();
        }
    }

private:
    enum Index : std::size_t { x, w, y, bias, residual, scale, shift, mean, variance };
    static constexpr double epsilon = 1e-3;

    [[nodiscard]] Index output_index() const {
        return std::array{y, x, w}[static_cast<int>(direction_)];
    }
    [[nodiscard]] void* data(Index index) const { return on_device_[index].data(); }
    [[nodiscard]] miopenTensorDescriptor_t shape(Index index) const {
        return on_device_[index].descriptor;
    }

    void add(const HostTensor& contents) {
        on_device_.emplace_back(handle_, on_host_.emplace_back(contents), given_.placement);
    }

    void add(const Description& description, bool is_output) {
        const std::uint64_t seed = on_host_.size() + 1;
        if (is_output && given_.beta == 0) {
            on_host_.push_back({description});
            on_device_.emplace_back(handle_, description, given_.placement);
        } else if (description.type == miopenInt8) {
            add(reference::random_integers(description, seed, -128, 127));
        } else {
            add(integers_ ? reference::random_integers(description, seed)
                          : reference::random_reals(description, seed));
        }
    }

    void add_fused_operands(const Description& output) {
        Lengths per_filter(output.lengths.size(), 1);
        per_filter[1] = output.lengths[1];
        Lengths per_activation = output.lengths;
        per_activation[0] = 1;
        add(reference::packed(output.type, per_filter), false);
        add(output, false);

        const bool spatial = given_.fusion.batch_norm != miopenBNPerActivation;
        const Description parameter =
            reference::packed(miopenFloat, spatial ? per_filter : per_activation);
        for (const Index index : {scale, shift, mean})
            add(reference::random_reals(parameter, index));
        add(reference::random_reals(parameter, variance, 0.5, 2));
    }

    [[nodiscard]] Expected convolve_on_host(double operand_roundoff) const {
        reference::Convolution geometry = given_.geometry();
        geometry.operand_roundoff = operand_roundoff;
        const Description& result = output().description;
        if (direction_ == Direction::backward_data) {
            return reference::convolution_backward_data(geometry, on_host_[y], on_host_[w], result);
        }
        if (direction_ == Direction::backward_weights) {
            return reference::convolution_backward_weights(geometry, on_host_[y], on_host_[x],
                                                           result);
        }
        return reference::convolution_forward(geometry, on_host_[x], on_host_[w], result);
    }

    /// Alpha and beta are doubles beside double data, and otherwise floats.
    struct Factor {
        Factor(double value, miopenDataType_t type)
            : wide(value), narrow(static_cast<float>(value)), is_wide(type == miopenDouble) {}
        [[nodiscard]] const void* get() const {
            return is_wide ? static_cast<const void*>(&wide) : &narrow;
        }

        double wide;
        float narrow;
        bool is_wide;
    };

    /// The three directions' functions differ only in which tensor stands where.
    template <class Algorithm>
    void run_direction(auto query, auto convolve, std::array<Index, 2> queried,
                       std::array<Index, 2> inputs) const {
        const Index result = output_index();
        std::size_t bytes = 0;
        ASSERT_SUCCESS(query(handle_, shape(queried[0]), shape(queried[1]), descriptor_,
                             shape(result), &bytes));
        const GuardedBuffer workspace(handle_, bytes);
        ASSERT_SUCCESS(convolve(handle_, Factor(given_.alpha, given_.type).get(), shape(inputs[0]),
                                data(inputs[0]), shape(inputs[1]), data(inputs[1]), descriptor_,
                                Algorithm{}, Factor(given_.beta, given_.type).get(), shape(result),
                                data(result), workspace.data(), bytes));
        if (bytes > 0) static_cast<void>(workspace.read());
    }

    void run_plain() const {
        if (direction_ == Direction::forward) {
            run_direction<miopenConvFwdAlgorithm_t>(miopenConvolutionForwardGetWorkSpaceSize,
                                                    miopenConvolutionForward, {w, x}, {x, w});
        } else if (direction_ == Direction::backward_data) {
            run_direction<miopenConvBwdDataAlgorithm_t>(
                miopenConvolutionBackwardDataGetWorkSpaceSize, miopenConvolutionBackwardData,
                {y, w}, {y, w});
        } else {
            run_direction<miopenConvBwdWeightsAlgorithm_t>(
                miopenConvolutionBackwardWeightsGetWorkSpaceSize, miopenConvolutionBackwardWeights,
                {y, x}, {y, x});
        }
    }

    void run_plan() const {
        using support::check;
        const Fusion& fusion = given_.fusion;
        const support::FusionPlan plan(on_device_[x].descriptor);
        const support::OperatorArgs args;
        miopenFusionOpDescriptor_t stage = nullptr;
        check(miopenCreateOpConvForward(plan, &stage, descriptor_, shape(w)));
        check(miopenSetOpArgsConvForward(args, stage, Factor(given_.alpha, given_.type).get(),
                                         Factor(given_.beta, given_.type).get(), data(w)));
        for (const auto& [wanted, index] :
             {std::pair{fusion.bias, bias}, {fusion.residual, residual}}) {
            if (!wanted) continue;
            check(miopenCreateOpBiasForward(plan, &stage, shape(index)));
            check(miopenSetOpArgsBiasForward(args, stage, nullptr, nullptr, data(index)));
        }
        if (fusion.batch_norm) {
            check(miopenCreateOpBatchNormInference(plan, &stage, *fusion.batch_norm, shape(scale)));
            check(miopenSetOpArgsBatchNormInference(args, stage, nullptr, nullptr, data(scale),
                                                    data(shift), data(mean), data(variance),
                                                    epsilon));
        }
        if (const auto& activation = fusion.activation) {
            check(miopenCreateOpActivationForward(plan, &stage, activation->mode));
            check(miopenSetOpArgsActivForward(args, stage, nullptr, nullptr, activation->alpha,
                                              activation->beta, activation->gamma));
        }
        check(miopenCompileFusionPlan(handle_, plan));
        check(miopenExecuteFusionPlan(handle_, plan, shape(x), data(x), shape(y), data(y), args));
    }

    const support::Handle& handle_;
    const ConvolutionCase& given_;
    Direction direction_;
    bool integers_;
    support::ConvolutionDescriptor descriptor_;
    std::vector<HostTensor> on_host_;
    std::deque<TestTensor> on_device_;
};

/// Whether nothing after the sum rounds, given small integers.
bool keeps_integers(const ConvolutionCase& given) {
    const auto& activation = given.fusion.activation;
    return !given.fusion.batch_norm && (!activation || activation->mode == miopenActivationRELU);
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

std::ostream& operator<<(std::ostream& stream, const ConvolutionCase& given) {
    using reference::join;
    stream << name_of(given.type) << " x " << join(given.x) << " w " << join(given.w) << " pads "
           << join(given.pads) << " strides " << join(given.strides) << " dilations "
           << join(given.dilations) << " groups " << given.groups << " layouts";
    for (const miopenTensorLayout_t layout : given.layouts) stream << ' ' << layout;
    return stream << (given.transposed ? " transposed" : "");
}

void ConvolutionTest::check(const ConvolutionCase& given) {
    for (const Direction direction : given.directions) {
        constexpr std::array names{"forward", "backward data", "backward weights"};
        SCOPED_TRACE(names[static_cast<int>(direction)]);
        if (keeps_integers(given)) check(given, direction, true);
        if (given.type != miopenInt8) check(given, direction, false);
    }
}

void ConvolutionTest::check(const ConvolutionCase& given, Direction direction, bool integers) {
    const Trial trial(handle, given, direction, integers);
    const double input_roundoff = given.allows_tf32 && !integers ? reference::tf32_roundoff : 0;
    const Expected expected = trial.expected(input_roundoff);
    const auto run_and_compare = [&] {
        ASSERT_NO_FATAL_FAILURE(trial.run());
        const Solver& solver = *find_solver(handle.last_solver());
        // Winograd's transforms are the one algorithm that rounds between its input and its sum.
        if (solver.algorithm == miopenConvolutionAlgoWinograd) {
            const double roundoff =
                is_16_bit(given.type) ? reference::unit_roundoff(given.type) : 0;
            EXPECT_TRUE(trial.output().matches(trial.expected(std::max(roundoff, input_roundoff))))
                << solver.name;
        } else {
            EXPECT_TRUE(trial.output().matches(
                expected, integers ? reference::Match::exact : reference::Match::bounded))
                << solver.name;
        }
    };
    for_each_solver(run_and_compare, given.configs);
}

}  // namespace tandem::test
