/** @file
 * Any of batch norm's entry points, called from one set of arguments. */
#pragma once

#include <cstdint>

#include <miopen/batch_norm.h>

namespace tandem::driver {

enum class BatchNormFunction : std::uint8_t {
    inference,
    inference_v2,
    inference_activation,
    inverse_inference,
    inverse_inference_activation,
    training,
    training_v2,
    training_activation,
    training_add,
    training_v3,
    training_activation_v3,
    backward,
    backward_v2,
    backward_activation,
    backward_add,
};

/** A function with one descriptor for all parameters is given that of the scale. */
struct BatchNormCall {
    struct Tensor {
        miopenTensorDescriptor_t descriptor = nullptr;
        void* data = nullptr;
    };

    miopenStatus_t operator()(miopenHandle_t handle, BatchNormFunction function);

    miopenBatchNormMode_t mode = miopenBNSpatial;
    float alpha = 1;
    float beta = 0;
    double epsilon = 1e-5;
    double average_factor = 0.1;
    miopenActivationDescriptor_t activation = nullptr;

    Tensor x;
    Tensor output; /**< y or dx. */
    Tensor dy;
    Tensor residual;
    Tensor residual_gradient;
    Tensor given_statistics;
    Tensor scale;
    Tensor bias;
    Tensor mean;     /**< Estimated or saved. */
    Tensor variance; /**< Likewise, and so perhaps the inverse deviation. */
    void* running_mean = nullptr;
    void* running_variance = nullptr;
    void* next_mean = nullptr; /**< Where V3 writes the running statistics. */
    void* next_variance = nullptr;
    void* scale_gradient = nullptr;
    void* bias_gradient = nullptr;
    void* mask = nullptr;
};

}  // namespace tandem::driver
