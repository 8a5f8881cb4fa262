/** @file
 * Batch normalisation and its gradients. The mode shows in the lengths of the parameters, and each
 * result is described like the argument that it belongs with. */
#pragma once

#include <optional>

#include <miopen/batch_norm.h>

#include "reference/activation.hpp"

namespace tandem::reference {

/** Those of x, with 1 on each axis that the mode averages over. */
Lengths batch_norm_lengths(miopenBatchNormMode_t mode, const Lengths& x);

/** What x is normalised by. Given ones are made with `exactly`. */
struct Statistics {
    Expected mean;
    Expected inverse_deviation;
};

struct BatchStatistics : Statistics {
    Expected unbiased_variance;
};

BatchStatistics batch_statistics(const HostTensor& x, const Description& mean,
                                 const Description& variance, double epsilon);

/** Of a tensor's statistics as tandem/fusions.h has them: the means, then the deviations. */
Description statistics_description(const Description& x);

Expected means_and_deviations(const HostTensor& x);

/** The statistics that an estimated mean and variance stand for. */
Statistics estimated_statistics(const HostTensor& mean, const HostTensor& variance, double epsilon);

/** (1 - factor) * old + factor * current. */
Expected moving_average(const HostTensor& old, Expected current, double factor);

struct BatchNorm {
    HostTensor scale;
    HostTensor bias;
    Statistics statistics;
    Activation activation;
    std::optional<HostTensor> residual; /**< Added before the activation. */
};

Expected batch_norm_forward(const BatchNorm& layer, const HostTensor& x);

struct BatchNormGradients {
    Expected dx;    /**< Described like dy. */
    Expected scale; /**< Both are described like the bias. */
    Expected bias;
    Expected residual; /**< Described like dy. */
};

BatchNormGradients batch_norm_backward(const BatchNorm& layer, const HostTensor& x,
                                       const HostTensor& dy);

}  // namespace tandem::reference
