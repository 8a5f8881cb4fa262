#include "core/ops/batch_norm/problem.hpp"

#include "core/ops/activation/problems.hpp"
#include "core/ops/batch_norm/solvers.hpp"
#include "core/ops/batch_norm/table.hpp"
#include "core/ops/elementwise/command.hpp"

namespace tandem::batch_norm {
namespace {

Problem checked(miopenBatchNormMode_t mode, const Tensor& x, const Parameters& parameters,
                miopenActivationMode_t activation) {
    require_valid(mode, x, parameters);
    require(x.element_count() > parameters.scale.element_count(),
            "x has the lengths {}, and so only one value for each mean, which gives no variance",
            x.lengths);
    Problem problem;
    problem.x = x;
    problem.parameters = parameters;
    problem.activation = tandem::activation::as_clamp_if_possible({activation}).mode;
    return problem;
}

}  // namespace

Problem Problem::training(miopenBatchNormMode_t mode, const Tensor& x, const Tensor& y,
                          const Parameters& parameters, miopenActivationMode_t activation) {
    Problem problem = checked(mode, x, parameters, activation);
    require_valid_output(y, x);
    problem.output = problem.dy = y;
    return problem;
}

Problem Problem::backward(miopenBatchNormMode_t mode, const Tensor& x, const Tensor& dy,
                          const Tensor& dx, const Parameters& parameters,
                          miopenActivationMode_t activation) {
    Problem problem = checked(mode, x, parameters, activation);
    require_shaped_like("dy", dy, x);
    require_shaped_like("dx", dx, x);
    problem.is_backward = true;
    problem.output = dx;
    problem.dy = dy;
    return problem;
}

void Problem::note_optional(const Buffers& buffers) {
    has_saved = buffers.saved_mean != nullptr && buffers.saved_inverse != nullptr;
    has_running = buffers.old_mean != nullptr && buffers.old_variance != nullptr &&
                  buffers.new_mean != nullptr && buffers.new_variance != nullptr;
}

std::span<const Solver* const> Problem::solvers() const {
    return batch_norm::solvers();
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
    DriverCommand command = elementwise::batch_norm_command(x, parameters.scale, activation);
    command.add("--forw", is_backward ? 0 : 1).add("-b", is_backward ? 1 : 0);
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
    const ActivationDescriptor function = activation::as_clamp_if_possible(settings.activation);
    call.set_scalars(kernel::BatchNormScalars{settings.epsilon, settings.average_factor,
                                              function.alpha, function.beta, function.gamma});
    return call;
}

}  // namespace tandem::batch_norm
