// Activation descriptors.
#include "core/api/activation.hpp"

#include <tuple>

using namespace tandem;
using namespace tandem::api;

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
