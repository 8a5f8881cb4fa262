// Filling, scaling, combining and copying tensors. The `tandem...At` functions add an offset to
// each descriptor's own.
#include <tandem/tandem.h>

#include "core/api/handle.hpp"
#include "core/ops/tensor_ops/problems.hpp"

using namespace tandem;
using namespace tandem::api;
using tensor_ops::Operation;
using tensor_ops::Placed;
using tensor_ops::Scaled;

namespace {

/// A tensor's parameters, and the names that they have.
struct Given {
    std::string_view descriptor_name;
    miopenTensorDescriptor_t descriptor;
    std::string_view name;
    const void* buffer;
    std::size_t offset = 0;
};

Placed placed(const Given& given) {
    TensorDescriptor moved = descriptor(given.descriptor, given.descriptor_name);
    const Buffer start = buffer(given.descriptor, given.buffer, given.name);
    moved.set_offset(given.offset);
    return {{given.name, moved.tensor()}, start + moved.byte_offset()};
}

Scaled by_float(const Given& given, const void* pointer, std::string_view name) {
    return {placed(given), factor(pointer, miopenFloat, name)};
}

void perform(miopenHandle_t handle, const Operation& operation) {
    run(handle, operation.problem, operation.call);
}

void set(miopenHandle_t handle, const Given& y, const void* alpha) {
    perform(handle, tensor_ops::set(placed(y), not_null(alpha, "alpha")));
}

void scale(miopenHandle_t handle, const Given& given, const void* alpha) {
    const Placed y = placed(given);
    perform(handle, tensor_ops::scale({y, element_factor(alpha, y.tensor.type, "alpha")}));
}

void transform(miopenHandle_t handle, const void* alpha, const Given& from, const void* beta,
               const Given& to) {
    const Placed x = placed(from);
    const Placed y = placed(to);
    require_same_type(y, x, miopenStatusUnknownError);
    const DataType type = x.tensor.type;
    if (type == miopenInt8 && x.tensor.rank() >= 3) {
        require_plain_factors(alpha, beta, miopenStatusNotImplemented);
        // One step must not overwrite what a later one reads.
        check_buffers(handle, elementwise::Problem(elementwise::Formula::scale, {y, x}),
                      {.buffers = {y.buffer, x.buffer}});
        for (const Operation& step : tensor_ops::repad_channels(x, y)) perform(handle, step);
    } else {
        perform(handle, tensor_ops::transform({x, element_factor(alpha, type, "alpha")},
                                              {y, element_factor(beta, type, "beta")}));
    }
}

miopenStatus_t combine(std::string_view function, miopenHandle_t handle, miopenTensorOp_t op,
                       std::array<const void*, 3> factors, const Given& a, const Given& b,
                       const Given& c) {
    return guard(function, [&] {
        perform(handle, tensor_ops::combine(op, by_float(a, factors[0], "alpha1"),
                                            by_float(b, factors[1], "alpha2"),
                                            by_float(c, factors[2], "beta")));
    });
}

}  // namespace

miopenStatus_t miopenSetTensor(miopenHandle_t handle, miopenTensorDescriptor_t yDesc, void* y,
                               const void* alpha) {
    return guard(__func__, [&] { set(handle, {"yDesc", yDesc, "y", y}, alpha); });
}

miopenStatus_t tandemSetTensorAt(miopenHandle_t handle, miopenTensorDescriptor_t yDesc, void* y,
                                 const void* alpha, size_t yOffset) {
    return guard(__func__, [&] { set(handle, {"yDesc", yDesc, "y", y, yOffset}, alpha); });
}

miopenStatus_t miopenScaleTensor(miopenHandle_t handle, miopenTensorDescriptor_t yDesc, void* y,
                                 const void* alpha) {
    return guard(__func__, [&] { scale(handle, {"yDesc", yDesc, "y", y}, alpha); });
}

miopenStatus_t tandemScaleTensorAt(miopenHandle_t handle, miopenTensorDescriptor_t yDesc, void* y,
                                   const void* alpha, size_t yOffset) {
    return guard(__func__, [&] { scale(handle, {"yDesc", yDesc, "y", y, yOffset}, alpha); });
}

miopenStatus_t miopenTransformTensor(miopenHandle_t handle, const void* alpha,
                                     miopenTensorDescriptor_t xDesc, const void* x,
                                     const void* beta, miopenTensorDescriptor_t yDesc, void* y) {
    return guard(__func__, [&] {
        transform(handle, alpha, {"xDesc", xDesc, "x", x}, beta, {"yDesc", yDesc, "y", y});
    });
}

miopenStatus_t tandemTransformTensorAt(miopenHandle_t handle, const void* alpha,
                                       miopenTensorDescriptor_t xDesc, const void* x,
                                       const void* beta, miopenTensorDescriptor_t yDesc, void* y,
                                       size_t xOffset, size_t yOffset) {
    return guard(__func__, [&] {
        transform(handle, alpha, {"xDesc", xDesc, "x", x, xOffset}, beta,
                  {"yDesc", yDesc, "y", y, yOffset});
    });
}

miopenStatus_t miopenOpTensor(miopenHandle_t handle, miopenTensorOp_t tensorOp, const void* alpha1,
                              miopenTensorDescriptor_t aDesc, const void* A, const void* alpha2,
                              miopenTensorDescriptor_t bDesc, const void* B, const void* beta,
                              miopenTensorDescriptor_t cDesc, void* C) {
    return combine(__func__, handle, tensorOp, {alpha1, alpha2, beta}, {"aDesc", aDesc, "A", A},
                   {"bDesc", bDesc, "B", B}, {"cDesc", cDesc, "C", C});
}

miopenStatus_t tandemOpTensorAt(miopenHandle_t handle, miopenTensorOp_t tensorOp,
                                const void* alpha1, miopenTensorDescriptor_t aDesc, const void* A,
                                const void* alpha2, miopenTensorDescriptor_t bDesc, const void* B,
                                const void* beta, miopenTensorDescriptor_t cDesc, void* C,
                                size_t aOffset, size_t bOffset, size_t cOffset) {
    return combine(__func__, handle, tensorOp, {alpha1, alpha2, beta},
                   {"aDesc", aDesc, "A", A, aOffset}, {"bDesc", bDesc, "B", B, bOffset},
                   {"cDesc", cDesc, "C", C, cOffset});
}

miopenStatus_t miopenConvolutionForwardBias(miopenHandle_t handle, const void* alpha,
                                            miopenTensorDescriptor_t bDesc, const void* b,
                                            const void* beta, miopenTensorDescriptor_t yDesc,
                                            void* y) {
    return guard(__func__, [&] {
        const Given output{"yDesc", yDesc, "y", y};
        perform(handle, tensor_ops::combine(miopenTensorOpAdd, by_float(output, alpha, "alpha"),
                                            by_float({"bDesc", bDesc, "b", b}, alpha, "alpha"),
                                            by_float(output, beta, "beta")));
    });
}
