// Activations and their descriptors.
#include <tuple>

#include "core/api/descriptors.hpp"
#include "core/api/handle.hpp"
#include "core/ops/elementwise/problem.hpp"

using namespace tandem;
using namespace tandem::api;
using elementwise::activation_problem;
using elementwise::scalars_of;

miopenStatus_t miopenCreateActivationDescriptor(miopenActivationDescriptor_t* activDesc) {
    return guard(__func__, [&] { create(activDesc, "activDesc"); });
}

miopenStatus_t miopenDestroyActivationDescriptor(miopenActivationDescriptor_t activDesc) {
    return guard(__func__, [&] { destroy(activDesc); });
}

miopenStatus_t miopenSetActivationDescriptor(miopenActivationDescriptor_t activDesc,
                                             miopenActivationMode_t mode, double activAlpha,
                                             double activBeta, double activGamma) {
    return guard(__func__, [&] {
        require_valid(mode);
        object(activDesc, "activDesc") = {mode, activAlpha, activBeta, activGamma};
    });
}

miopenStatus_t miopenGetActivationDescriptor(miopenActivationDescriptor_t activDesc,
                                             miopenActivationMode_t* mode, double* activAlpha,
                                             double* activBeta, double* activGamma) {
    return guard(__func__, [&] {
        const ActivationDescriptor& value = object(activDesc, "activDesc");
        std::tie(result(mode, "mode"), result(activAlpha, "activAlpha"),
                 result(activBeta, "activBeta"), result(activGamma, "activGamma")) =
            std::tie(value.mode, value.alpha, value.beta, value.gamma);
    });
}

miopenStatus_t miopenActivationForward(miopenHandle_t handle,
                                       miopenActivationDescriptor_t activDesc, const void* alpha,
                                       miopenTensorDescriptor_t xDesc, const void* x,
                                       const void* beta, miopenTensorDescriptor_t yDesc, void* y) {
    return guard(__func__, [&] {
        const ActivationDescriptor& function = object(activDesc, "activDesc");
        require_plain_factors(alpha, beta, miopenStatusUnknownError);
        run(handle,
            activation_problem(function.mode,
                               {{"y", tensor(yDesc, "yDesc")}, {"x", tensor(xDesc, "xDesc")}}),
            make_call({buffer(yDesc, y, "y"), buffer(xDesc, x, "x")}, scalars_of(function)));
    });
}

miopenStatus_t miopenActivationBackward(miopenHandle_t handle,
                                        miopenActivationDescriptor_t activDesc, const void* alpha,
                                        miopenTensorDescriptor_t yDesc, const void* y,
                                        miopenTensorDescriptor_t dyDesc, const void* dy,
                                        miopenTensorDescriptor_t xDesc, const void* x,
                                        const void* beta, miopenTensorDescriptor_t dxDesc,
                                        void* dx) {
    return guard(__func__, [&] {
        const ActivationDescriptor& function = object(activDesc, "activDesc");
        require_plain_factors(alpha, beta, miopenStatusUnknownError);
        run(handle,
            activation_problem(function.mode, {{"dx", tensor(dxDesc, "dxDesc")},
                                               {"dy", tensor(dyDesc, "dyDesc")},
                                               {"x", tensor(xDesc, "xDesc")},
                                               {"y", tensor(yDesc, "yDesc")}}),
            make_call({buffer(dxDesc, dx, "dx"), buffer(dyDesc, dy, "dy"), buffer(xDesc, x, "x"),
                       buffer(yDesc, y, "y")},
                      scalars_of(function)));
    });
}
