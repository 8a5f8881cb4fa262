// The epilogue, a vector of neighbouring outputs at a time. It serves where bias and batch norm
// fold into FilterTerms, and the activation is made of straight lines (has_vector_epilogue() on the
// host). Everything else, and outputs that do not fill a vector, go through store_single().
#pragma once

#include "kernels_cl/cpu/vectors.cl"
// After the file that sets the width of an index.
#include "kernels_cl/common/epilogue.cl"

// The FilterTerms of each lane.
typedef struct {
    Vector scale;
    Vector shift;
    Vector gain;
} VectorTerms;

// Of WIDTH outputs that start at `first`, each a `step` from the one before. Lanes from `count` on
// repeat the last.
FUNCTION VectorTerms vector_terms(const Epilogue* epilogue, Position first, Position step,
                                  int count) {
    float scales[WIDTH];
    float shifts[WIDTH];
    float gains[WIDTH];
    NO_UNROLL
    for (int lane = 0; lane < WIDTH; ++lane) {
        const int steps = min(lane, count - 1);
        const FilterTerms terms = filter_terms(epilogue, first.group + steps * step.group,
                                               first.inner + steps * step.inner);
        scales[lane] = terms.scale;
        shifts[lane] = terms.shift;
        gains[lane] = terms.gain;
    }
    const VectorTerms terms = {WIDE(vload)(0, scales), WIDE(vload)(0, shifts),
                               WIDE(vload)(0, gains)};
    return terms;
}

// Of a panel that starts at `first_filter`. Lanes past the last filter repeat it.
FUNCTION void pack_terms(const Epilogue* epilogue, int group, int first_filter,
                         global VectorTerms* terms) {
    const int filters = epilogue->shape->filters;
    const Position next_filter = {0, 0, 1, {0, 0, 0}};
    NO_UNROLL
    for (int i = 0; i < TILE_VECTORS; ++i) {
        const Position first = {group, 0, min(first_filter + i * WIDTH, filters - 1), {0, 0, 0}};
        terms[i] = vector_terms(epilogue, first, next_filter, filters - first.inner);
    }
}

// What the loops over vectors need of an Epilogue, as values that no store can change.
typedef struct {
    global void* output;
    global const void* residual;
    int steps;
    float beta;
    float residual_scale;
    Activation activation;
} VectorEpilogue;

FUNCTION VectorEpilogue vector_epilogue(const Epilogue* epilogue) {
    const VectorEpilogue result = {epilogue->output,
                                   epilogue->residual,
                                   epilogue->shape->steps,
                                   epilogue->scalars.beta,
                                   epilogue->scalars.residual_scale,
                                   activation_of(epilogue)};
    return result;
}

FUNCTION Vector activate_vector(Activation activation, Vector x) {
    const Vector zero = 0;
    const Vector alpha = activation.alpha;
    const Vector beta = activation.beta;
    if (activation.mode == ACTIVATION_RELU) return x < zero ? zero : x;
    if (activation.mode == ACTIVATION_IDENTITY) return x;
    if (activation.mode == ACTIVATION_LEAKY_RELU) return x > zero ? x : alpha * x;
    if (activation.mode == ACTIVATION_CLIPPED_RELU) {
        x = x < zero ? zero : x;
        return x > alpha ? alpha : x;
    }
    x = x > beta ? beta : x;
    return x < alpha ? alpha : x;
}

FUNCTION void store_sums(VectorEpilogue epilogue, index_t offset, Vector sums, VectorTerms terms) {
    Vector values = sums * terms.scale + terms.shift;
    if (epilogue.steps & STEP_BLEND) {
        values += terms.gain * epilogue.beta * load_vector(epilogue.output, offset);
    }
    if (epilogue.steps & STEP_RESIDUAL) {
        values += terms.gain * epilogue.residual_scale * load_vector(epilogue.residual, offset);
    }
    store_vector(epilogue.output, offset, activate_vector(epilogue.activation, values));
}

FUNCTION void fetch_output_ahead(VectorEpilogue epilogue, index_t offset) {
    fetch_ahead(epilogue.output, offset);
    if (epilogue.steps & STEP_RESIDUAL) fetch_ahead(epilogue.residual, offset);
}

// Out of line, because every activation is in it.
OUT_OF_LINE void store_single(const Epilogue* epilogue, const Position* at, float sum) {
    store_sum(epilogue, *at, sum);
}
