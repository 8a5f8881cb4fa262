#include "tests/ops/convolution/trial.hpp"

#include <cmath>

#include "core/ops/registry.hpp"
#include "reference/number_format.hpp"

namespace tandem::test {
namespace {

using reference::Description;
using reference::Expected;
using reference::Hardship;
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

Trial::Trial(const support::Handle& handle, ConvolutionCase given, Direction direction, Values data)
    : handle_(handle),
      given_(std::move(given)),
      direction_(direction),
      data_(std::holds_alternative<Data>(data) ? std::get<Data>(data) : Data::reals),
      descriptor_(given_.geometry()) {
    if (const auto* hard = std::get_if<HardData>(&data)) hard_ = *hard;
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

Expected Trial::sums(const reference::Convolution& geometry) const {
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
    check(tandemGetLastSolver(ran_on != nullptr ? ran_on : static_cast<miopenHandle_t>(handle_),
                              &id));
    const Solver* solver = find_solver(id);
    if (solver == nullptr) return testing::AssertionFailure() << "nothing ran";

    double roundoff = given_.allows_tf32 && data_ == Data::reals ? reference::tf32_roundoff : 0;
    // Winograd's transforms are the one algorithm that rounds between its input and its sum.
    const bool transforms = solver->algorithm == miopenConvolutionAlgoWinograd;
    if (transforms && is_16_bit(given_.type)) roundoff = reference::unit_roundoff(given_.type);
    const bool is_exact = data_ == Data::integers && given_.fusion.keeps_integers() && !transforms;

    reference::Convolution convolution = given_.geometry();
    convolution.operand_roundoff = roundoff;
    testing::AssertionResult verdict =
        hard_ ? output().matches(expected_on_hard_data(convolution, *solver))
              : output().matches(expected(convolution),
                                 is_exact ? reference::Match::exact : reference::Match::bounded);
    output().reset();
    return verdict << " (" << solver->name << ", " << name_of(direction_) << ")";
}

Trial::Index Trial::output_index() const {
    return std::array{y, x, w}[static_cast<int>(direction_)];
}

const Expected& Trial::expected(const reference::Convolution& convolution) const {
    const std::tuple arithmetic{convolution.operand_roundoff, convolution.drift,
                                convolution.multiplies_padding};
    const auto known = expected_by_arithmetic_.find(arithmetic);
    if (known != expected_by_arithmetic_.end()) return known->second;

    Expected result = sums(convolution);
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
    return expected_by_arithmetic_[arithmetic] = std::move(result);
}

Expected Trial::expected_on_hard_data(reference::Convolution convolution,
                                      const Solver& solver) const {
    if (hard_->hardship == Hardship::constant && given_.type != miopenDouble) {
        const bool may_use_matrix_cores = is_16_bit(given_.type) || given_.allows_tf32;
        convolution.drift =
            may_use_matrix_cores ? reference::matrix_core_drift : reference::plain_drift;
        convolution.operand_roundoff = 0;
    }
    Expected result = expected(convolution);

    // Winograd's transforms round an output at the scale of its neighbours.
    const bool is_uneven =
        hard_->hardship == Hardship::outlier || hard_->hardship == Hardship::near_overflow;
    if (is_uneven && solver.algorithm == miopenConvolutionAlgoWinograd) {
        std::ranges::fill(result.error, std::ranges::max(result.error));
    }
    // A NaN may come from multiplying the padding.
    if (hard_->hardship == Hardship::non_finite) {
        convolution.multiplies_padding = true;
        const std::vector<double>& with_padding = expected(convolution).tensor.values;
        const HostTensor written = output().values();
        for (std::size_t index = 0; const double actual : written.values) {
            if (std::isnan(actual)) result.tensor.values[index] = with_padding[index];
            ++index;
        }
    }
    return result;
}

HostTensor Trial::values_for(const Description& description) const {
    const std::size_t index = on_host_.size();
    const std::uint64_t seed = index + 1;
    if (description.type == miopenInt8)
        return reference::random_integers(description, seed, -128, 127);
    if (data_ == Data::integers) return reference::random_integers(description, seed);
    if (!hard_ || index > y || index == output_index())
        return reference::random_reals(description, seed);

    if (hard_->hardship == Hardship::constant) {
        // What TF32 would make of it, so that the rounding of the operands hides no drift.
        return reference::filled(
            description,
            reference::round_to(given_.allows_tf32 ? miopenHalf : description.type, 0.1));
    }
    const bool is_weights = index == (direction_ == Direction::backward_weights ? y : w);
    return is_weights == hard_->in_weights
               ? reference::hard_values(description, hard_->hardship, hard_->seed)
               : reference::random_reals(description, seed);
}

/// Batch norm's four parameters share a descriptor.
int Trial::next_step() const {
    if (!given_.has_offsets && given_.placement == Placement::aligned) return 0;
    return 1 + static_cast<int>(std::min<std::size_t>(on_device_.size(), scale));
}

void Trial::add(HostTensor contents) {
    on_device_.emplace_back(handle_, on_host_.emplace_back(std::move(contents)), given_.placement,
                            next_step());
}

void Trial::add(const Description& description, bool is_output) {
    if (is_output && given_.beta == 0) {
        on_host_.push_back({description});
        on_device_.emplace_back(handle_, description, given_.placement, next_step());
    } else {
        add(values_for(description));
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
