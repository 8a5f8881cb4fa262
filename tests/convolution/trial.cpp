#include "tests/convolution/trial.hpp"

#include "core/ops/registry.hpp"
#include "reference/number_format.hpp"

namespace tandem::test {
namespace {

using reference::Description;
using reference::Expected;
using support::check;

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

}  // namespace

std::vector<Data> kinds_of_data(const ConvolutionCase& given) {
    if (given.type == miopenInt8) return {Data::integers};
    if (!given.fusion.keeps_integers()) return {Data::reals};
    return {Data::integers, Data::reals};
}

Trial::Trial(const support::Handle& handle, ConvolutionCase given, Direction direction, Data data)
    : handle_(handle),
      given_(std::move(given)),
      direction_(direction),
      data_(data),
      descriptor_(given_.geometry()) {
    check(
        miopenSetConvolutionAttribute(descriptor_, MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE,
                                      given_.allows_tf32 ? miopenMathDefault : miopenMathPedantic));
    const auto described = given_.descriptions();
    add(described.x, output_index() == x);
    add(described.w, output_index() == w);
    add(described.y, output_index() == y);
    if (given_.fusion.any()) add_fused_operands(described.y);
}

ConvolutionCalls Trial::calls() const {
    return {handle_, direction_, descriptor_, on_device_[x], on_device_[w], on_device_[y]};
}

PlanWithArguments Trial::plan(const TestTensor& input) const {
    const Fusion& fusion = given_.fusion;
    const auto data = [&](Index index) { return on_device_[index].data(); };
    support::FusionPlan plan(input.descriptor);
    support::OperatorArgs args;
    miopenFusionOpDescriptor_t stage = nullptr;
    check(miopenCreateOpConvForward(plan, &stage, descriptor_, on_device_[w].descriptor));
    check(miopenSetOpArgsConvForward(args, stage, Factor(given_.alpha, given_.type).get(),
                                     Factor(given_.beta, given_.type).get(), data(w)));
    for (const auto& [wanted, index] :
         {std::pair{fusion.bias, bias}, {fusion.residual, residual}}) {
        if (!wanted) continue;
        check(miopenCreateOpBiasForward(plan, &stage, on_device_[index].descriptor));
        check(miopenSetOpArgsBiasForward(args, stage, nullptr, nullptr, data(index)));
    }
    if (fusion.batch_norm) {
        check(miopenCreateOpBatchNormInference(plan, &stage, *fusion.batch_norm,
                                               on_device_[scale].descriptor));
        check(miopenSetOpArgsBatchNormInference(args, stage, nullptr, nullptr, data(scale),
                                                data(shift), data(mean), data(variance), epsilon));
    }
    if (const auto& activation = fusion.activation) {
        check(miopenCreateOpActivationForward(plan, &stage, activation->mode));
        check(miopenSetOpArgsActivForward(args, stage, nullptr, nullptr, activation->alpha,
                                          activation->beta, activation->gamma));
    }
    return {std::move(plan), std::move(args)};
}

void Trial::run() const {
    if (given_.fusion.any()) {
        const PlanWithArguments fused = plan();
        check(miopenCompileFusionPlan(handle_, fused.plan));
        check(fused.execute(handle_, on_device_[x], output()));
        return;
    }
    std::optional<GuardedBuffer> workspace;
    if (const std::size_t bytes = calls().workspace_bytes()) workspace.emplace(handle_, bytes);
    check(calls().convolve(0, workspace ? *workspace : Workspace{},
                           Factor(given_.alpha, given_.type).get(),
                           Factor(given_.beta, given_.type).get()));
    if (workspace) static_cast<void>(workspace->read());
}

Expected Trial::sums(double operand_roundoff) const {
    reference::Convolution geometry = given_.geometry();
    geometry.operand_roundoff = operand_roundoff;
    const Description& result = output().description;
    if (direction_ == Direction::backward_data) {
        return reference::convolution_backward_data(geometry, on_host_[y], on_host_[w], result);
    }
    if (direction_ == Direction::backward_weights) {
        return reference::convolution_backward_weights(geometry, on_host_[y], on_host_[x], result);
    }
    return reference::convolution_forward(geometry, on_host_[x], on_host_[w], result);
}

testing::AssertionResult Trial::is_right(miopenHandle_t ran_on) const {
    std::uint64_t id = 0;
    check(tandemGetLastSolver(ran_on != nullptr ? ran_on : handle_, &id));
    const Solver* solver = find_solver(id);
    if (solver == nullptr) return testing::AssertionFailure() << "nothing ran";

    double roundoff = given_.allows_tf32 && data_ == Data::reals ? reference::tf32_roundoff : 0;
    // Winograd's transforms are the one algorithm that rounds between its input and its sum.
    const bool transforms = solver->algorithm == miopenConvolutionAlgoWinograd;
    if (transforms && is_16_bit(given_.type)) roundoff = reference::unit_roundoff(given_.type);
    const bool is_exact = data_ == Data::integers && given_.fusion.keeps_integers() && !transforms;

    testing::AssertionResult verdict = output().matches(
        expected(roundoff), is_exact ? reference::Match::exact : reference::Match::bounded);
    output().reset();
    return verdict << " (" << solver->name << ", " << name_of(direction_) << ")";
}

Trial::Index Trial::output_index() const {
    return std::array{y, x, w}[static_cast<int>(direction_)];
}

const Expected& Trial::expected(double operand_roundoff) const {
    const auto known = expected_by_roundoff_.find(operand_roundoff);
    if (known != expected_by_roundoff_.end()) return known->second;

    Expected result = sums(operand_roundoff);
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
    return expected_by_roundoff_[operand_roundoff] = std::move(result);
}

void Trial::add(HostTensor contents) {
    on_device_.emplace_back(handle_, on_host_.emplace_back(std::move(contents)), given_.placement);
}

void Trial::add(const Description& description, bool is_output) {
    const std::uint64_t seed = on_host_.size() + 1;
    if (is_output && given_.beta == 0) {
        on_host_.push_back({description});
        on_device_.emplace_back(handle_, description, given_.placement);
    } else if (description.type == miopenInt8) {
        add(reference::random_integers(description, seed, -128, 127));
    } else {
        add(data_ == Data::integers ? reference::random_integers(description, seed)
                                    : reference::random_reals(description, seed));
    }
}

void Trial::add_fused_operands(const Description& output) {
    Lengths per_filter(output.lengths.size(), 1);
    per_filter[1] = output.lengths[1];
    Lengths per_activation = output.lengths;
    per_activation[0] = 1;
    const Description biases = reference::packed(output.type, per_filter);
    add(biases, false);
    add(given_.fusion.residual ? output : biases, false);

    const bool spatial = given_.fusion.batch_norm != miopenBNPerActivation;
    const Description parameter =
        reference::packed(miopenFloat, spatial ? per_filter : per_activation);
    for (const Index index : {scale, shift, mean}) add(reference::random_reals(parameter, index));
    add(reference::random_reals(parameter, variance, 0.5, 2));
}

}  // namespace tandem::test
