// The gradient of a convolution's bias, which is a sum over every axis but the channels.
#include <miopen/convolution.h>

#include "core/api/handle.hpp"
#include "core/ops/reduction/problem.hpp"

using namespace tandem;
using namespace tandem::api;

miopenStatus_t miopenConvolutionBackwardBias(miopenHandle_t handle, const void* alpha,
                                             miopenTensorDescriptor_t dyDesc, const void* dy,
                                             const void* beta, miopenTensorDescriptor_t dbDesc,
                                             void* db) {
    return guard(__func__, [&] {
        const Tensor& gradient = tensor(dyDesc, "dyDesc");
        const Tensor& bias = tensor(dbDesc, "dbDesc");
        require(gradient.rank() >= 2 && bias.broadcasts_to(gradient) &&
                    bias.lengths[1] == gradient.lengths[1] &&
                    bias.element_count() == bias.lengths[1],
                "db ({}) must have one value for each channel of dy ({})", bias.lengths,
                gradient.lengths);
        const reduction::Scalars scalars{factor(alpha, bias.type, "alpha"),
                                         factor(beta, bias.type, "beta")};
        Call call;
        call.buffers[reduction::slot::a] = buffer(dyDesc, dy, "dy");
        call.buffers[reduction::slot::c] = buffer(dbDesc, db, "db");
        call.set_scalars(scalars);
        run(handle, reduction::Problem({}, gradient, bias, scalars), call);
    });
}
