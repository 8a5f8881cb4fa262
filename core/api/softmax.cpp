// Softmax and its descriptor.
#include <tandem/tandem.h>

#include "core/api/descriptors.hpp"
#include "core/api/handle.hpp"

using namespace tandem;
using namespace tandem::api;

namespace {

softmax::Scalars scalars_at(const void* alpha, const void* beta) {
    return {factor(alpha, miopenFloat, "alpha"), factor(beta, miopenFloat, "beta")};
}

void forward(miopenHandle_t handle, const softmax::Descriptor& softmax,
             miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc,
             void* y) {
    const softmax::Problem problem(softmax, tensor(xDesc, "xDesc"), tensor(yDesc, "yDesc"));
    Call call{.buffers = {buffer(xDesc, x, "x"), buffer(yDesc, y, "y")}};
    call.set_scalars(softmax.scalars);
    run(handle, problem, call);
}

void backward(miopenHandle_t handle, const softmax::Descriptor& softmax,
              miopenTensorDescriptor_t yDesc, const void* y, miopenTensorDescriptor_t dyDesc,
              const void* dy, miopenTensorDescriptor_t dxDesc, void* dx) {
    const softmax::Problem problem(softmax, tensor(yDesc, "yDesc"), tensor(dxDesc, "dxDesc"),
                                   tensor(dyDesc, "dyDesc"));
    Call call{
        .buffers = {buffer(yDesc, y, "y"), buffer(dxDesc, dx, "dx"), buffer(dyDesc, dy, "dy")}};
    call.set_scalars(softmax.scalars);
    run(handle, problem, call);
}

}  // namespace

miopenStatus_t miopenSoftmaxForward(miopenHandle_t handle, const void* alpha,
                                    miopenTensorDescriptor_t xDesc, const void* x, const void* beta,
                                    miopenTensorDescriptor_t yDesc, void* y) {
    return guard(__func__, [&] { forward(handle, {scalars_at(alpha, beta)}, xDesc, x, yDesc, y); });
}

miopenStatus_t miopenSoftmaxForward_V2(miopenHandle_t handle, const void* alpha,
                                       miopenTensorDescriptor_t xDesc, const void* x,
                                       const void* beta, miopenTensorDescriptor_t yDesc, void* y,
                                       miopenSoftmaxAlgorithm_t algorithm,
                                       miopenSoftmaxMode_t mode) {
    return guard(__func__, [&] {
        forward(handle, {scalars_at(alpha, beta), algorithm, mode}, xDesc, x, yDesc, y);
    });
}

miopenStatus_t miopenSoftmaxBackward(miopenHandle_t handle, const void* alpha,
                                     miopenTensorDescriptor_t yDesc, const void* y,
                                     miopenTensorDescriptor_t dyDesc, const void* dy,
                                     const void* beta, miopenTensorDescriptor_t dxDesc, void* dx) {
    return guard(__func__, [&] {
        backward(handle, {scalars_at(alpha, beta)}, yDesc, y, dyDesc, dy, dxDesc, dx);
    });
}

miopenStatus_t miopenSoftmaxBackward_V2(miopenHandle_t handle, const void* alpha,
                                        miopenTensorDescriptor_t yDesc, const void* y,
                                        miopenTensorDescriptor_t dyDesc, const void* dy,
                                        const void* beta, miopenTensorDescriptor_t dxDesc, void* dx,
                                        miopenSoftmaxAlgorithm_t algorithm,
                                        miopenSoftmaxMode_t mode) {
    return guard(__func__, [&] {
        backward(handle, {scalars_at(alpha, beta), algorithm, mode}, yDesc, y, dyDesc, dy, dxDesc,
                 dx);
    });
}

miopenStatus_t miopenCreateSoftmaxDescriptor(miopenSoftmaxDescriptor_t* softmaxDesc) {
    return guard(__func__, [&] { create(softmaxDesc, "softmaxDesc"); });
}

miopenStatus_t tandemDestroySoftmaxDescriptor(miopenSoftmaxDescriptor_t softmaxDesc) {
    return guard(__func__, [&] { destroy(softmaxDesc); });
}

miopenStatus_t miopenSetSoftmaxDescriptor(miopenSoftmaxDescriptor_t softmaxDesc, float alpha,
                                          float beta, miopenSoftmaxAlgorithm_t algorithm,
                                          miopenSoftmaxMode_t mode) {
    return guard(__func__, [&] {
        const softmax::Descriptor value{{alpha, beta}, algorithm, mode};
        value.validate();
        object(softmaxDesc, "softmaxDesc") = value;
    });
}

miopenStatus_t miopenGetSoftmaxDescriptor(miopenSoftmaxDescriptor_t softmaxDesc, float* alpha,
                                          float* beta, miopenSoftmaxAlgorithm_t* algorithm,
                                          miopenSoftmaxMode_t* mode) {
    return guard(__func__, [&] {
        const softmax::Descriptor& value = object(softmaxDesc, "softmaxDesc");
        set_if_wanted(alpha, static_cast<float>(value.scalars.alpha));
        set_if_wanted(beta, static_cast<float>(value.scalars.beta));
        set_if_wanted(algorithm, value.algorithm);
        set_if_wanted(mode, value.mode);
    });
}
