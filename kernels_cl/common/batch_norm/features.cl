// The work that batch norm does once a feature: from reduced samples to the statistics and
// gradients that it stores, and to the few numbers that each output needs.
#pragma once

#include "kernels_cl/common/activation.cl"
#include "kernels_cl/common/batch_norm/partials.cl"
#include "kernels_cl/common/batch_norm/shape.h"
#include "kernels_cl/common/normalization.cl"
#include "kernels_cl/common/walk.cl"

// Every batch-norm kernel's parameters. The buffers are in the order of batch_norm::slot.
#define BATCH_NORM_PARAMETERS                                                                   \
    const BatchNorm shape, const BatchNormScalars scalars, BUFFER(const void, x),               \
        BUFFER(void, output), BUFFER(const void, dy), BUFFER(const void, scale),                \
        BUFFER(const void, bias), BUFFER(void, saved_mean), BUFFER(void, saved_inverse),        \
        BUFFER(const void, old_mean), BUFFER(const void, old_variance), BUFFER(void, new_mean), \
        BUFFER(void, new_variance), BUFFER(void, scale_gradient), BUFFER(void, bias_gradient),  \
        BUFFER(Partial, temporary)

// Gathers those parameters: `const Job job = JOB;`
#define JOB                    \
    {&shape,                   \
     scalars,                  \
     START_OF(x),              \
     START_OF(output),         \
     START_OF(dy),             \
     START_OF(scale),          \
     START_OF(bias),           \
     START_OF(saved_mean),     \
     START_OF(saved_inverse),  \
     START_OF(old_mean),       \
     START_OF(old_variance),   \
     START_OF(new_mean),       \
     START_OF(new_variance),   \
     START_OF(scale_gradient), \
     START_OF(bias_gradient),  \
     START_OF(temporary)}

typedef struct {
    const BatchNorm* shape;
    BatchNormScalars scalars;
    GLOBAL const void* x;
    GLOBAL void* output;
    GLOBAL const void* dy;
    GLOBAL const void* scale;
    GLOBAL const void* bias;
    GLOBAL void* saved_mean;
    GLOBAL void* saved_inverse;
    GLOBAL const void* old_mean;
    GLOBAL const void* old_variance;
    GLOBAL void* new_mean;
    GLOBAL void* new_variance;
    GLOBAL void* scale_gradient;
    GLOBAL void* bias_gradient;
    GLOBAL Partial* temporary;
} Job;

// A tuned program fixes the type of the data and the activation.
FUNCTION int type_of(const Job* job, int tensor) {
#ifdef TYPE
    if (tensor <= NORM_DY) return tensor == NORM_X ? TYPE : OUTPUT_TYPE;
#endif
    return job->shape->types[tensor];
}

FUNCTION Activation activation_of(const Job* job) {
#ifdef ACTIVATION
    const int mode = ACTIVATION;
#elif ONLY_CLAMPS
    // The other functions take far longer to build than all the rest.
    const int mode =
        job->shape->activation == ACTIVATION_CLAMP ? ACTIVATION_CLAMP : ACTIVATION_IDENTITY;
#else
    const int mode = job->shape->activation;
#endif
    return make_activation(mode, type_of(job, NORM_X), job->scalars.activation_alpha,
                           job->scalars.activation_beta, job->scalars.activation_gamma);
}

FUNCTION bool is_activated(const Job* job) {
    return activation_of(job).mode != ACTIVATION_IDENTITY;
}

typedef struct {
    Offsets at;
    real scale;
    real bias;
    real mean;
    real mean_remainder;  // The hot loops subtract only the mean, and their constants hold this.
    real inverse;         // Of the standard deviation, with epsilon.
} Feature;

FUNCTION real load_parameter(const Job* job, const Feature* feature, int tensor,
                             GLOBAL const void* buffer) {
    return load_element(type_of(job, tensor), buffer, feature->at.in[tensor]);
}

FUNCTION void store_parameter(const Job* job, const Feature* feature, int tensor,
                              GLOBAL void* buffer, real value) {
    store_element(type_of(job, tensor), buffer, feature->at.in[tensor], value);
}

FUNCTION Offsets locate_feature(const BatchNorm* shape, index_t index) {
#ifdef FEATURE_RANK
    return locate_kept(&shape->walk, FEATURE_RANK, index);
#else
    return locate_kept(&shape->walk, shape->features.rank, index);
#endif
}

FUNCTION Feature load_feature(const Job* job, index_t index, bool needs_bias) {
    Feature feature = {locate_feature(job->shape, index)};
    feature.scale = load_parameter(job, &feature, NORM_SCALE, job->scale);
    if (needs_bias) feature.bias = load_parameter(job, &feature, NORM_BIAS, job->bias);
    return feature;
}

// Temporary memory has a row of features for each part.
FUNCTION GLOBAL Partial* stored_partial(const Job* job, int kind, int part, index_t feature) {
    const BatchNorm* shape = job->shape;
    return job->temporary + (kind == KIND_MOMENTS ? 0 : shape->parts * shape->features.count) +
           part * shape->features.count + feature;
}

FUNCTION void load_statistics(const Job* job, Feature* feature) {
    feature->mean = load_parameter(job, feature, NORM_MEAN, job->saved_mean);
    feature->inverse = load_parameter(job, feature, NORM_VARIANCE, job->saved_inverse);
}

FUNCTION void take_statistics(const Job* job, Feature* feature, Moments moments) {
    feature->mean = moments.mean;
    feature->mean_remainder = moments.mean_remainder;
    feature->inverse = inverse_deviation(moments, job->scalars.epsilon);
}

FUNCTION Normalization normalization_of(const Feature* feature) {
    const real gain = feature->scale * feature->inverse;
    const Normalization normalization = {feature->mean, gain,
                                         feature->bias - feature->mean_remainder * gain};
    return normalization;
}

// A factor of 1 starts an average afresh, so the old value may then be anything.
FUNCTION real decayed(const Job* job, real old) {
    const real factor = job->scalars.average_factor;
    return factor == 1 ? 0 : (1 - factor) * old;
}

FUNCTION void store_statistics(const Job* job, const Feature* feature, Moments moments) {
    if (job->shape->has_saved) {
        store_parameter(job, feature, NORM_MEAN, job->saved_mean, moments.mean);
        store_parameter(job, feature, NORM_VARIANCE, job->saved_inverse, feature->inverse);
    }
    if (job->shape->has_running) {
        const real old_mean = load_parameter(job, feature, NORM_MEAN, job->old_mean);
        const real old_variance = load_parameter(job, feature, NORM_VARIANCE, job->old_variance);
        const real factor = job->scalars.average_factor;
        const real unbiasing = (real)job->shape->values / (real)(job->shape->values - 1);
        store_parameter(job, feature, NORM_MEAN, job->new_mean,
                        decayed(job, old_mean) + factor * moments.mean);
        store_parameter(job, feature, NORM_VARIANCE, job->new_variance,
                        decayed(job, old_variance) +
                            factor * unbiasing * moments.deviation * moments.deviation);
    }
}

FUNCTION real scale_gradient_of(const Feature* feature, GradientSums sums) {
    return sums.scale - finite_or_zero(feature->mean_remainder * feature->inverse * sums.bias);
}

// dx = gain * (dy - (level + slope * (x - mean))). With the gain multiplied in, the slope would go
// as the inverse variance, which underflows for large data.
typedef struct {
    real level;
    real slope;
} Correction;

FUNCTION Correction correction_of(const Job* job, const Feature* feature, GradientSums sums) {
    const real share = 1 / (real)job->shape->values;
    const real slope = share * scale_gradient_of(feature, sums) * feature->inverse;
    const Correction correction = {
        share * sums.bias - finite_or_zero(slope * feature->mean_remainder), slope};
    return correction;
}

FUNCTION void store_gradients(const Job* job, const Feature* feature, GradientSums sums) {
    store_parameter(job, feature, NORM_BIAS, job->bias_gradient, sums.bias);
    store_parameter(job, feature, NORM_BIAS, job->scale_gradient, scale_gradient_of(feature, sums));
}
