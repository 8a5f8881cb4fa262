#include "core/ops/batch_norm/problem.hpp"

#include <cmath>

#include "core/ops/batch_norm/statistics.hpp"

namespace tandem::batch_norm {
namespace {

/// ReLU and clipped ReLU as the clamps that they are, so that all three can share their programs.
ActivationDescriptor as_clamp_if_possible(const ActivationDescriptor& function) {
    switch (function.mode) {
        case miopenActivationRELU: return {miopenActivationCLAMP, 0, HUGE_VAL};
        case miopenActivationCLIPPEDRELU:
            return {miopenActivationCLAMP, std::min(function.alpha, 0.0), function.alpha};
        default: return function;
    }
}

void require_real(std::string_view name, const Tensor& tensor) {
    require(is_real(tensor.type), "{} is {}, but must be fp16, bf16, fp32 or fp64", name,
            name_of(tensor.type));
}

void require_operand(std::string_view name, const Tensor& tensor, const Extents& lengths) {
    require(tensor.lengths == lengths, "{} has the lengths {}, but x and the mode give {}", name,
            tensor.lengths, lengths);
    require_real(name, tensor);
}

void require_valid_input(miopenBatchNormMode_t mode, const Tensor& x,
                         const Parameters& parameters) {
    const Extents lengths = parameter_lengths(mode, x);
    require_real("x", x);
    require_operand("the scale", parameters.scale, lengths);
    require_operand("the bias", parameters.bias, lengths);
    require_operand("the mean", parameters.mean, lengths);
    require_operand("the variance", parameters.variance, lengths);
}

Problem checked(miopenBatchNormMode_t mode, const Tensor& x, const Parameters& parameters,
                miopenActivationMode_t activation) {
    require_valid_input(mode, x, parameters);
    require(x.element_count() > parameters.scale.element_count(),
            "x has the lengths {}, and so only one value for each mean, which gives no variance",
            x.lengths);
    Problem problem;
    problem.x = x;
    problem.parameters = parameters;
    problem.activation = as_clamp_if_possible({activation}).mode;
    return problem;
}

}  // namespace

void require_valid(miopenBatchNormMode_t mode) {
    const auto value = static_cast<int>(mode);
    require(value == miopenBNSpatial || value == miopenBNPerActivation,
            "{} is not a batch-norm mode", value);
}

Extents parameter_lengths(miopenBatchNormMode_t mode, const Tensor& x) {
    require_valid(mode);
    require(x.rank() == 4 || x.rank() == 5, "x has {} axes, but must have 4 or 5", x.rank());
    Extents lengths = mode == miopenBNSpatial ? Extents::filled(x.rank(), 1) : x.lengths;
    lengths[0] = 1;
    lengths[1] = x.lengths[1];
    return lengths;
}

Tensor derive_parameters(miopenBatchNormMode_t mode, const Tensor& x) {
    return Tensor::packed(miopenFloat, parameter_lengths(mode, x));
}

Problem Problem::training(miopenBatchNormMode_t mode, const Tensor& x, const Tensor& y,
                          const Parameters& parameters, miopenActivationMode_t activation) {
    Problem problem = checked(mode, x, parameters, activation);
    elementwise::require_alike({"y", y}, {"x", x}, miopenStatusBadParm);
    problem.output = problem.dy = y;
    return problem;
}

Problem Problem::backward(miopenBatchNormMode_t mode, const Tensor& x, const Tensor& dy,
                          const Tensor& dx, const Parameters& parameters,
                          miopenActivationMode_t activation) {
    Problem problem = checked(mode, x, parameters, activation);
    require_operand("dy", dy, x.lengths);
    require_operand("dx", dx, x.lengths);
    problem.is_backward = true;
    problem.output = dx;
    problem.dy = dy;
    return problem;
}

Problem Problem::measuring(const Tensor& x) {
    Problem problem;
    problem.x = problem.output = problem.dy = x;
    problem.parameters = Parameters::all(derive_parameters(miopenBNSpatial, x));
    problem.only_measures = true;
    return problem;
}

void Problem::note_optional(const Buffers& buffers) {
    has_saved = buffers.saved_mean != nullptr && buffers.saved_inverse != nullptr;
    has_running = buffers.old_mean != nullptr && buffers.old_variance != nullptr &&
                  buffers.new_mean != nullptr && buffers.new_variance != nullptr;
    has_residual = buffers.residual != nullptr || buffers.residual_gradient != nullptr;
    has_mask = buffers.mask != nullptr;
    has_given = buffers.statistics != nullptr;
}

void Problem::describe(Key& key) const {
    key.operation(is_backward ? "batch_norm_backward" : "batch_norm_training");
    key.field("activation", activation);
    key.field("saved", has_saved ? 1 : 0);
    key.field("running", has_running ? 1 : 0);
    key.field("x", x);
    key.field(is_backward ? "dx" : "y", output);
    if (is_backward) key.field("dy", dy);
    key.field("scale", parameters.scale);
    key.field("bias", parameters.bias);
    key.field("mean", parameters.mean);
    key.field("variance", parameters.variance);
    if (has_residual) key.field("residual", 1);
    if (has_given) key.field("given", 1);
    if (has_mask) key.field("mask", 1);
}

/// A residual's gradient is stored while x has yet to be read again.
bool Problem::may_overwrite(Slot input) const {
    if (input == slot::x) return !(is_backward && has_residual);
    return input == slot::dy || input == slot::residual || input == slot::old_mean ||
           input == slot::old_variance;
}

std::vector<Operand> Problem::operands() const {
    const auto& [scale, bias, mean, variance] = parameters;
    std::vector<Operand> list{{slot::x, "x", x, Access::read},
                              {slot::output, is_backward ? "dx" : "y", output, Access::write},
                              {slot::scale, "scale", scale, Access::read}};
    const auto add_if = [&](bool is_present, std::initializer_list<Operand> more) {
        if (is_present) list.insert(list.end(), more);
    };
    const Access saved = is_backward ? Access::read : Access::write;
    add_if(!is_backward || activation != miopenActivationPASTHRU,
           {{slot::bias, "bias", bias, Access::read}});
    add_if(has_saved, {{slot::saved_mean, "saved mean", mean, saved},
                       {slot::saved_inverse, "saved inverse deviation", variance, saved, true}});
    add_if(has_running,
           {{slot::old_mean, "previous running mean", mean, Access::read},
            {slot::old_variance, "previous running variance", variance, Access::read, true},
            {slot::new_mean, "running mean", mean, Access::write},
            {slot::new_variance, "running variance", variance, Access::write}});
    add_if(is_backward, {{slot::dy, "dy", dy, Access::read},
                         {slot::scale_gradient, "scale gradient", bias, Access::write},
                         {slot::bias_gradient, "bias gradient", bias, Access::write}});
    add_if(has_residual && !(is_backward && has_mask),
           {{slot::residual, "residual", x, Access::read}});
    add_if(has_mask, {{slot::mask, "mask",
                       Tensor::packed(miopenInt8, {divide_up(x.element_count(), 8)}), saved}});
    add_if(has_residual && is_backward,
           {{slot::residual_gradient, "residual gradient", dy, Access::write}});
    add_if(has_given, {{slot::statistics, "statistics", statistics_of(x), Access::read, true}});
    return list;
}

std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    auto other = std::make_unique<Problem>(*this);
    auto& [scale, bias, mean, variance] = other->parameters;
    for (Tensor* tensor :
         {&other->x, &other->output, &other->dy, &scale, &bias, &mean, &variance}) {
        *tensor = tensor->resized(lengths);
    }
    return other;
}

std::string Problem::driver_command() const {
    DriverCommand command = elementwise::batch_norm_command(
        x, parameters.scale, has_mask ? miopenActivationRELU : activation);
    command.add("--forw", is_backward ? 0 : 1).add("-b", is_backward ? 1 : 0);
    if (has_residual) command.add("--residual", 1);
    if (has_given) command.add("--statistics", 1);
    if (has_mask) command.add("--mask", 1);
    return command.add("-r", has_running ? 1 : 0).add("-s", has_saved ? 1 : 0).text();
}

std::array<Tensor, 7> Problem::tensors() const {
    return {x, output, dy, parameters.scale, parameters.bias, parameters.mean, parameters.variance};
}

DataType Problem::number_type() const {
    return std::ranges::count(tensors(), miopenDouble, &Tensor::type) > 0 ? miopenDouble
                                                                          : miopenFloat;
}

Call make_call(const Buffers& buffers, const Settings& settings) {
    Call call;
    std::ranges::copy(std::bit_cast<std::array<Buffer, slot::count>>(buffers),
                      call.buffers.begin());
    const ActivationDescriptor function = as_clamp_if_possible(settings.activation);
    call.set_scalars(kernel::BatchNormScalars{settings.epsilon, settings.average_factor,
                                              function.alpha, function.beta, function.gamma});
    return call;
}

elementwise::Problem inference(miopenBatchNormMode_t mode, const Tensor& x, const Tensor& y,
                               const Parameters& parameters, miopenActivationMode_t activation,
                               Spread spread) {
    using elementwise::Formula;
    require_valid_input(mode, x, parameters);
    elementwise::require_alike({"y", y}, {"x", x}, miopenStatusBadParm);
    elementwise::Problem problem(
        spread == Spread::variance ? Formula::normalize : Formula::normalize_by_inverse,
        {{"y", y},
         {"x", x},
         {"scale", parameters.scale},
         {"bias", parameters.bias},
         {"mean", parameters.mean},
         {"variance", parameters.variance}});
    problem.activation = as_clamp_if_possible({activation}).mode;
    return problem;
}

Call inference_call(const Buffers& buffers, const Settings& settings) {
    elementwise::Scalars scalars =
        elementwise::scalars_of(as_clamp_if_possible(settings.activation));
    scalars.epsilon = settings.epsilon;
    return make_call({buffers.output, buffers.x, buffers.scale, buffers.bias, buffers.saved_mean,
                      buffers.saved_inverse},
                     scalars);
}

}  // namespace tandem::batch_norm
