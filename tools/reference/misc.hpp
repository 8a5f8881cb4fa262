/** @file
 * The operators of miopen/misc.h and miopen/optimizers.h, and the reductions along one axis. A
 * result along an axis lacks that axis. */
#pragma once

#include <optional>
#include <span>

#include <miopen/misc.h>

#include "reference/reduction.hpp"

namespace tandem::reference {

Expected concatenate(std::span<const HostTensor> inputs, std::size_t axis);

Expected glu_forward(const HostTensor& x, std::size_t axis);
Expected glu_backward(const HostTensor& x, const HostTensor& dy, std::size_t axis);

/** Each gives a result of the type `type`. */
Expected rope_forward(const HostTensor& x, const HostTensor& cos, const HostTensor& sin,
                      miopenDataType_t type);
Expected rope_backward(const HostTensor& dy, const HostTensor& cos, const HostTensor& sin,
                       miopenDataType_t type);

/** `k` counts from 1. */
Reduced kth_value(const HostTensor& x, std::size_t k, std::size_t axis);

Expected calculate_along(miopenReduceCalculationOp_t operation, HostTensor x, std::size_t axis,
                         bool skips_nan, miopenDataType_t type);

Reduced extreme_along(miopenReduceExtremeOp_t operation, const HostTensor& x, std::size_t axis);

struct PreluGradients {
    Expected dx;
    Expected dweight;
};

PreluGradients prelu_backward(const HostTensor& x, const HostTensor& weight, const HostTensor& dy);

/** The arguments of miopenGetitemBackward. */
struct Indexing {
    std::vector<int> dims;
    std::vector<int> slices;
    std::uint32_t offset = 0;
};

struct IndexingGradient {
    Expected dx;
    Expected error;
};

/** `dx` and `error` hold what they did before the call. */
IndexingGradient getitem_backward(const Indexing& indexing, const HostTensor& dy,
                                  std::span<const HostTensor> indices, const HostTensor& dx,
                                  HostTensor error);

Expected soft_margin_loss(const HostTensor& x, const HostTensor& target,
                          miopenLossReductionMode_t reduction);

/** `dy` has x's lengths, or one element. */
Expected soft_margin_gradient(const HostTensor& x, const HostTensor& target, const HostTensor& dy,
                              miopenLossReductionMode_t reduction);

struct MultiMargin {
    int power = 1;
    float margin = 1;
    miopenLossReductionMode_t reduction = MIOPEN_LOSS_REDUCTION_NONE;
};

Expected multi_margin_loss(const MultiMargin& loss, const HostTensor& x, const HostTensor& target,
                           const HostTensor& weight);

struct Adam {
    enum class Kind : std::uint8_t { adam, adamw, transformers };

    Kind kind = Kind::adam;
    bool amsgrad = false;
    bool maximize = false;
    bool correct_bias = true;
    float rate = 0.001F;
    float beta1 = 0.9F;
    float beta2 = 0.999F;
    float decay = 0;
    float epsilon = 1e-8F;
    float step_size = -1;
    unsigned step = 1;
    double gradient_scale = 1;
};

template <class Tensor>
struct AdamState {
    Tensor parameter;
    Tensor mean;
    Tensor square;
    Tensor most_square; /**< Read and given only under `amsgrad`. */
};

/** Each result has the lengths of its input. */
AdamState<Expected> adam_step(const Adam& adam, const AdamState<HostTensor>& state,
                              const HostTensor& gradient);

}  // namespace tandem::reference
