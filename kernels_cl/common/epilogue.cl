// What happens to a convolution's sum on its way to memory: scaling, residual, bias, batch-norm
// inference and activation. Every convolution kernel stores through here, so every one is fused.
//
// A program may fix the steps and the activation by defining EPILOGUE_STEPS and
// EPILOGUE_ACTIVATION. Otherwise they are read at run time.
#pragma once

#include "kernels_cl/common/activation.cl"
#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/common/normalization.cl"

// A kernel's last parameters, in the order of append_epilogue_arguments() on the host.
#define EPILOGUE_PARAMETERS                                                                       \
    BUFFER(void, output), BUFFER(const void, residual), BUFFER(const void, bias),                 \
        BUFFER(const void, norm_scale), BUFFER(const void, norm_shift), BUFFER(const void, mean), \
        BUFFER(const void, variance), const EpilogueScalars scalars

// Gathers those parameters: `const Epilogue epilogue = EPILOGUE_OF(&shape);`
#define EPILOGUE_OF(shape)                                       \
    {shape,          START_OF(output),     START_OF(residual),   \
     START_OF(bias), START_OF(norm_scale), START_OF(norm_shift), \
     START_OF(mean), START_OF(variance),   scalars}

typedef struct {
    const Correlation* shape;
    GLOBAL void* output;
    GLOBAL const void* residual;
    GLOBAL const void* bias;
    GLOBAL const void* norm_scale;
    GLOBAL const void* norm_shift;
    GLOBAL const void* mean;
    GLOBAL const void* variance;
    EpilogueScalars scalars;
} Epilogue;

FUNCTION bool has_step(const Epilogue* epilogue, int step) {
#ifdef EPILOGUE_STEPS
    return (EPILOGUE_STEPS & step) != 0;
#else
    return (epilogue->shape->steps & step) != 0;
#endif
}

FUNCTION Activation activation_of(const Epilogue* epilogue) {
#ifdef EPILOGUE_ACTIVATION
    const int mode = EPILOGUE_ACTIVATION;
#else
    const int mode = epilogue->shape->activation;
#endif
    const EpilogueScalars* scalars = &epilogue->scalars;
    return make_activation(mode, epilogue->shape->output_type, scalars->activation_alpha,
                           scalars->activation_beta, scalars->activation_gamma);
}

FUNCTION Normalization normalization_at(const Epilogue* epilogue, index_t offset) {
    const int type = epilogue->shape->statistics_type;
    const real variance = fabs(load_element(type, epilogue->variance, offset));
    const Normalization normalization = {load_element(type, epilogue->mean, offset),
                                         load_element(type, epilogue->norm_scale, offset) /
                                             sqrt(variance + epilogue->scalars.epsilon),
                                         load_element(type, epilogue->norm_shift, offset)};
    return normalization;
}

// `count` outputs: the first at `start`, and each a `step` from the one before.
typedef struct {
    Position start;
    Position step;
    int count;
} Run;

FUNCTION void add_scaled(real* values, Run run, real scale, int type, GLOBAL const void* buffer,
                         const View* view) {
    const index_t first = offset_in(view, run.start);
    const index_t stride = step_in(view, run.step);
    UNROLL
    for (int i = 0; i < run.count; ++i)
        values[i] += scale * load_element(type, buffer, first + i * stride);
}

FUNCTION void normalize_run(const Epilogue* epilogue, real* values, Run run) {
    const index_t first = offset_in(&epilogue->shape->statistics, run.start);
    const index_t stride = step_in(&epilogue->shape->statistics, run.step);
    UNROLL
    for (int i = 0; i < run.count; ++i) {
        values[i] = normalized(normalization_at(epilogue, first + i * stride), values[i]);
    }
}

// Turns the sums of a run into its results, for operands of any shape. The run's count should be a
// constant, so that the values stay in registers.
FUNCTION void finish_run(const Epilogue* epilogue, real* values, Run run) {
    const Correlation* shape = epilogue->shape;
    const EpilogueScalars* scalars = &epilogue->scalars;
    UNROLL
    for (int i = 0; i < run.count; ++i) values[i] *= scalars->alpha;
    if (has_step(epilogue, STEP_BLEND)) {
        add_scaled(values, run, scalars->beta, shape->output_type, epilogue->output,
                   &shape->output);
    }
    if (has_step(epilogue, STEP_RESIDUAL)) {
        add_scaled(values, run, scalars->residual_scale, shape->residual_type, epilogue->residual,
                   &shape->residual);
    }
    if (has_step(epilogue, STEP_BIAS)) {
        add_scaled(values, run, 1, shape->bias_type, epilogue->bias, &shape->bias);
    }
    if (has_step(epilogue, STEP_NORMALIZE)) normalize_run(epilogue, values, run);
    const Activation activation = activation_of(epilogue);
    UNROLL
    for (int i = 0; i < run.count; ++i) values[i] = activate(activation, values[i]);
}

FUNCTION void store_sum(const Epilogue* epilogue, Position at, real sum) {
    const Run run = {at, {0, 0, 0, {0, 0, 0}}, 1};
    finish_run(epilogue, &sum, run);
    const Correlation* shape = epilogue->shape;
    store_element(shape->output_type, epilogue->output, offset_in(&shape->output, at), sum);
}

// Where bias and batch norm depend on the filter alone (Epilogue::is_per_filter on the host), all
// before the activation folds into a few numbers a filter, which a kernel can keep at hand:
//
//   sum * scale + shift + gain * (beta * old output + residual_scale * residual)
typedef struct {
    real scale;
    real shift;
    real gain;
} FilterTerms;

FUNCTION FilterTerms filter_terms(const Epilogue* epilogue, int group, int filter) {
    const Correlation* shape = epilogue->shape;
    const Position at = {group, 0, filter, {0, 0, 0}};
    FilterTerms terms = {epilogue->scalars.alpha, 0, 1};
    if (has_step(epilogue, STEP_BIAS)) {
        terms.shift = load_element(shape->bias_type, epilogue->bias, offset_in(&shape->bias, at));
    }
    if (has_step(epilogue, STEP_NORMALIZE)) {
        const Normalization normalization =
            normalization_at(epilogue, offset_in(&shape->statistics, at));
        terms.scale *= normalization.gain;
        terms.shift = (terms.shift - normalization.mean) * normalization.gain + normalization.shift;
        terms.gain = normalization.gain;
    }
    return terms;
}
