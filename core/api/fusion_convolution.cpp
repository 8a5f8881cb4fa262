// Convolution, residual, bias and activation in one call, without a plan.
#include <miopen/fusion.h>

#include "core/api/activation.hpp"
#include "core/api/convolution.hpp"
#include "core/ops/convolution/correlation.hpp"

using namespace tandem;
using namespace tandem::api;

miopenStatus_t miopenConvolutionBiasActivationForward(
    miopenHandle_t handle, const void* alpha1, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t wDesc, const void* w, miopenConvolutionDescriptor_t convDesc,
    miopenConvFwdAlgorithm_t /*algo*/, void* workspace, size_t workspaceSizeInBytes,
    const void* alpha2, miopenTensorDescriptor_t zDesc, const void* z,
    miopenTensorDescriptor_t biasDesc, const void* bias,
    miopenActivationDescriptor_t activationDesc, miopenTensorDescriptor_t yDesc, void* y) {
    return guard(__func__, [&] {
        const Tensor& output = tensor(yDesc, "yDesc");
        require(tensor(zDesc, "zDesc") == output, "zDesc must equal yDesc");
        const ActivationDescriptor& activation = object(activationDesc, "activationDesc");
        const convolution::EpilogueScalars scalars{
            .alpha = factor_or(1, alpha1, output.type),
            .residual_scale = factor_or(1, alpha2, output.type),
            .activation_alpha = activation.alpha,
            .activation_beta = activation.beta,
            .activation_gamma = activation.gamma};

        // Callers with nothing to add pass y, uninitialised, as z.
        const bool reads_z = scalars.residual_scale != 0;
        const ConvolutionRequest request{
            handle, convolution::Direction::forward, convDesc, {xDesc, wDesc, yDesc}};
        convolution::Epilogue epilogue{.activation = activation.mode};
        if (reads_z) epilogue.residual = output;
        if (bias != nullptr) epilogue.bias = tensor(biasDesc, "biasDesc");

        auto [problem, call] = request.on({{x, w, y}, workspace, workspaceSizeInBytes}, epilogue);
        call.buffers[convolution::slot::bias] = optional_buffer(biasDesc, bias);
        if (reads_z) call.buffers[convolution::slot::residual] = buffer(zDesc, z, "z");
        call.set_scalars(scalars);
        run(handle, problem, call);
    });
}
