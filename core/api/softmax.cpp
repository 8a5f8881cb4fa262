// Softmax.
#include "core/api/handle.hpp"
#include "core/ops/softmax/problem.hpp"

using namespace tandem;
using namespace tandem::api;

namespace {

void forward(miopenHandle_t handle, const void* alpha, miopenTensorDescriptor_t xDesc,
             const void* x, const void* beta, miopenTensorDescriptor_t yDesc, void* y,
             miopenSoftmaxAlgorithm_t algorithm, miopenSoftmaxMode_t mode) {
    const softmax::Scalars scalars{factor(alpha, miopenFloat, "alpha"),
                                   factor(beta, miopenFloat, "beta")};
    const softmax::Problem problem(tensor(xDesc, "xDesc"), tensor(yDesc, "yDesc"), algorithm, mode,
                                   scalars);
    Call call{.buffers = {not_null(x, "x"), not_null(y, "y")}};
    call.set_scalars(scalars);
    run(handle, problem, call);
}

}  // namespace

miopenStatus_t miopenSoftmaxForward(miopenHandle_t handle, const void* alpha,
                                    miopenTensorDescriptor_t xDesc, const void* x, const void* beta,
                                    miopenTensorDescriptor_t yDesc, void* y) {
    return guard(__func__, [&] {
        forward(handle, alpha, xDesc, x, beta, yDesc, y, MIOPEN_SOFTMAX_ACCURATE,
                MIOPEN_SOFTMAX_MODE_CHANNEL);
    });
}

miopenStatus_t miopenSoftmaxForward_V2(miopenHandle_t handle, const void* alpha,
                                       miopenTensorDescriptor_t xDesc, const void* x,
                                       const void* beta, miopenTensorDescriptor_t yDesc, void* y,
                                       miopenSoftmaxAlgorithm_t algorithm,
                                       miopenSoftmaxMode_t mode) {
    return guard(__func__,
                 [&] { forward(handle, alpha, xDesc, x, beta, yDesc, y, algorithm, mode); });
}
