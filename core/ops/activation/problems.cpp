#include "core/ops/activation/problems.hpp"

#include <cmath>

namespace tandem::activation {
namespace {

using elementwise::Formula;

elementwise::Problem checked(miopenActivationMode_t mode, elementwise::Problem problem) {
    const elementwise::Term& model = problem.terms()[1];
    for (const elementwise::Term& term : problem.terms()) {
        require_alike(term, model, miopenStatusBadParm);
    }
    if (!is_real(model.tensor.type)) {
        fail(miopenStatusNotImplemented, "{} is {}, for which there are no activations", model.name,
             name_of(model.tensor.type));
    }
    problem.activation = mode;
    return problem;
}

}  // namespace

elementwise::Problem forward(miopenActivationMode_t mode, const Tensor& x, const Tensor& y) {
    return checked(mode, {Formula::scale, {{"y", y}, {"x", x}}});
}

Call forward_call(const ActivationDescriptor& function, Buffer x, Buffer y) {
    return make_call({y, x}, scalars_of(function));
}

elementwise::Problem backward(miopenActivationMode_t mode, const BackwardNames<Tensor>& tensors) {
    const auto& [x, y, dy, dx] = tensors;
    return checked(mode, {Formula::gradient, {{"dx", dx}, {"dy", dy}, {"x", x}, {"y", y}}});
}

Call backward_call(const ActivationDescriptor& function, const BackwardNames<Buffer>& buffers) {
    return make_call({buffers.dx, buffers.dy, buffers.x, buffers.y}, scalars_of(function));
}

ActivationDescriptor as_clamp_if_possible(const ActivationDescriptor& function) {
    switch (function.mode) {
        case miopenActivationRELU: return {miopenActivationCLAMP, 0, HUGE_VAL};
        case miopenActivationCLIPPEDRELU:
            return {miopenActivationCLAMP, std::min(function.alpha, 0.0), function.alpha};
        default: return function;
    }
}

elementwise::Scalars scalars_of(const ActivationDescriptor& function) {
    return {.activation_alpha = function.alpha,
            .activation_beta = function.beta,
            .activation_gamma = function.gamma};
}

}  // namespace tandem::activation
