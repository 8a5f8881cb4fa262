// The work that batch norm does once a feature: from partial results to the statistics and
// gradients that it stores, and to the few numbers that each output needs.
#pragma once

#include "kernels_cl/common/activation.cl"
#include "kernels_cl/common/batch_norm/shape.h"
#include "kernels_cl/common/moments.cl"
#include "kernels_cl/common/walk.cl"

#define KIND_MOMENTS 0
#define KIND_SUMS 1

// The sums of dy, and of dy * (x - mean) * inverse, where dy has passed the activation.
typedef struct {
    real bias;
    real scale;
} GradientSums;

// A result over some of a feature's samples. Such results merge in a fixed order and without
// atomics, so the totals repeat bit for bit.
typedef union __attribute__((aligned(16))) {
    real numbers[PARTIAL_NUMBERS];
    Moments moments;
    GradientSums sums;
} Partial;

FUNCTION int numbers_in(int kind) {
    return (int)((kind == KIND_SUMS ? sizeof(GradientSums) : sizeof(Moments)) / sizeof(real));
}

FUNCTION Partial empty_partial() {
    const Partial nothing = {{0}};
    return nothing;
}

// Absorb all the results, and do so again for as long as end_merge() fails.
typedef struct {
    int kind;
    real count;
    MomentSums moments;
    LongSum bias;
    LongSum scale;
    Partial result;
} Merge;

FUNCTION Merge start_merge(int kind) {
    const Merge merge = {kind, 0, no_moment_sums(1), {0, 0}, {0, 0}, empty_partial()};
    return merge;
}

// No result covers many more samples than the first, so the first's mean serves as the pivot.
FUNCTION void absorb(Merge* merge, Partial partial, bool is_first) {
    if (merge->kind == KIND_SUMS) {
        long_sum_defer(&merge->bias, partial.sums.bias);
        long_sum_defer(&merge->scale, partial.sums.scale);
        return;
    }
    if (is_first) choose_pivot(&merge->moments, &partial.moments.mean, 1);
    add_moments(&merge->moments, partial.moments);
    merge->count += partial.moments.count;
}

FUNCTION void end_block(Merge* merge) {
    recentre(&merge->moments, merge->count);
    long_sum_carry(&merge->bias);
    long_sum_carry(&merge->scale);
}

FUNCTION bool end_merge(Merge* merge, real epsilon) {
    if (merge->kind == KIND_SUMS) {
        merge->result.sums.bias = long_sum_total(merge->bias);
        merge->result.sums.scale = long_sum_total(merge->scale);
        return true;
    }
    merge->result.moments = moments_of(&merge->moments, merge->count);
#ifdef TYPE
    if (!may_need_rescaling(TYPE)) return true;
#endif
    real scale = merge->moments.scale;
    const bool repeats = needs_rescaling(merge->result.moments, epsilon, &scale);
    merge->count = 0;
    merge->moments = no_moment_sums(scale);
    return !repeats;
}

// The results that are loaded at a time. A kernel may choose by the registers that it has.
#ifndef IN_FLIGHT
#define IN_FLIGHT 8
#endif

// Merges `count` results, each `stride` after the one before.
FUNCTION Partial merge_stored(int kind, GLOBAL const Partial* stored, int count, index_t stride,
                              real epsilon) {
    Merge merge = start_merge(kind);
    do {
        for (int first = 0; first < count; first += IN_FLIGHT) {
            Partial loaded[IN_FLIGHT];
            UNROLL
            for (int i = 0; i < IN_FLIGHT; ++i) {
                loaded[i] = stored[min(first + i, count - 1) * stride];
            }
            if (first > 0) end_block(&merge);
            UNROLL
            for (int i = 0; i < IN_FLIGHT; ++i) {
                if (first + i >= count) loaded[i] = empty_partial();
                absorb(&merge, loaded[i], i == 0 && first == 0);
            }
        }
    } while (!end_merge(&merge, epsilon));
    return merge.result;
}

// The two passes' parameters. Each pass leaves out the other's, since all together would exceed the
// 1,024 bytes that OpenCL promises.
#define SHARED_PARAMETERS                                                                \
    const BatchNorm shape, const BatchNormScalars scalars, BUFFER(const void, x),        \
        BUFFER(void, output), BUFFER(const void, residual), BUFFER(const void, scale),   \
        BUFFER(const void, bias), BUFFER(void, saved_mean), BUFFER(void, saved_inverse), \
        BUFFER(Partial, temporary)
#define TRAINING_PARAMETERS                                                            \
    SHARED_PARAMETERS, BUFFER(const void, old_mean), BUFFER(const void, old_variance), \
        BUFFER(void, new_mean), BUFFER(void, new_variance)
#define BACKWARD_PARAMETERS                                                     \
    SHARED_PARAMETERS, BUFFER(const void, dy), BUFFER(void, residual_gradient), \
        BUFFER(void, scale_gradient), BUFFER(void, bias_gradient)

// These gather those parameters: `const Job job = {TRAINING_FIELDS};`
#define SHARED_FIELDS                                                                    \
    &shape, scalars, START_OF(x), START_OF(output), START_OF(residual), START_OF(scale), \
        START_OF(bias), START_OF(saved_mean), START_OF(saved_inverse), START_OF(temporary)
#define TRAINING_FIELDS                                                            \
    SHARED_FIELDS, START_OF(old_mean), START_OF(old_variance), START_OF(new_mean), \
        START_OF(new_variance)
#define BACKWARD_FIELDS                                                   \
    SHARED_FIELDS, 0, 0, 0, 0, START_OF(dy), START_OF(residual_gradient), \
        START_OF(scale_gradient), START_OF(bias_gradient)

typedef struct {
    const BatchNorm* shape;
    BatchNormScalars scalars;
    GLOBAL const void* x;
    GLOBAL void* output;
    // With RESIDUAL, it is added before the activation. With READS_MASK it is the mask instead.
    GLOBAL const void* residual;
    GLOBAL const void* scale;
    GLOBAL const void* bias;
    GLOBAL void* saved_mean;
    GLOBAL void* saved_inverse;
    GLOBAL Partial* temporary;
    GLOBAL const void* old_mean;
    GLOBAL const void* old_variance;
    GLOBAL void* new_mean;
    GLOBAL void* new_variance;
    GLOBAL const void* dy;
    // What has passed back through the activation. The first sweep stores it, and so the second
    // reads it in place of both dy and the residual.
    GLOBAL void* residual_gradient;
    GLOBAL void* scale_gradient;
    GLOBAL void* bias_gradient;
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

// With HAS_GIVEN nothing is reduced, and the caller's statistics stand in for temporary memory.
FUNCTION Moments given_moments(const Job* job, index_t feature) {
    const int type = type_of(job, NORM_X) == TYPE_F64 ? TYPE_F64 : TYPE_F32;
    const Moments moments = {
        (real)job->shape->values, load_element(type, job->temporary, feature), 0,
        load_element(type, job->temporary, job->shape->features.count + feature)};
    return moments;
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
    if (job->shape->statistics & HAS_SAVED) {
        store_parameter(job, feature, NORM_MEAN, job->saved_mean, moments.mean);
        store_parameter(job, feature, NORM_VARIANCE, job->saved_inverse, feature->inverse);
    }
    if (job->shape->statistics & HAS_RUNNING) {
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
    const real per_sample = 1 / (real)job->shape->values;
    const real slope = per_sample * scale_gradient_of(feature, sums) * feature->inverse;
    const Correction correction = {
        per_sample * sums.bias - finite_or_zero(slope * feature->mean_remainder), slope};
    return correction;
}

FUNCTION void store_gradients(const Job* job, const Feature* feature, GradientSums sums) {
    store_parameter(job, feature, NORM_BIAS, job->bias_gradient, sums.bias);
    store_parameter(job, feature, NORM_BIAS, job->scale_gradient, scale_gradient_of(feature, sums));
}
