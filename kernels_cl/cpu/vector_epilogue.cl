// The epilogue, a vector of neighbouring outputs at a time. It serves where bias and batch norm
// fold into FilterTerms, and the activation is made of straight lines (has_vector_epilogue() on the
// host). Everything else goes through store_single().
#pragma once

#include "kernels_cl/common/epilogue.cl"
#include "kernels_cl/cpu/vectors.cl"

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
STAGE void pack_terms(const Epilogue* epilogue, int group, int first_filter, VectorTerms* terms) {
    const int filters = epilogue->shape->filters;
    const Position next_filter = {0, 0, 1, {0, 0, 0}};
    NO_UNROLL
    for (int i = 0; i < TILE_VECTORS; ++i) {
        const Position first = {group, 0, min(first_filter + i * WIDTH, filters - 1), {0, 0, 0}};
        terms[i] = vector_terms(epilogue, first, next_filter, filters - first.inner);
    }
}

// An activation made of straight lines: a slope below zero, or else two bounds.
typedef struct {
    bool is_leaky;
    float slope;
    float lowest;
    float highest;
} StraightLines;

FUNCTION StraightLines lines_of(Activation activation) {
    const float alpha = activation.alpha;
    StraightLines lines = {activation.mode == ACTIVATION_LEAKY_RELU, alpha, -INFINITY, INFINITY};
    if (activation.mode == ACTIVATION_RELU) {
        lines.lowest = 0;
    } else if (activation.mode == ACTIVATION_CLIPPED_RELU) {
        lines.lowest = alpha < 0 ? alpha : 0;
        lines.highest = alpha;
    } else if (activation.mode == ACTIVATION_CLAMP) {
        lines.lowest = alpha;
        lines.highest = activation.beta;
    }
    return lines;
}

// Comparisons, since min() and max() would lose a NaN.
FUNCTION Vector bound_vector(StraightLines lines, Vector x) {
    x = x > lines.highest ? (Vector)lines.highest : x;
    return x < lines.lowest ? (Vector)lines.lowest : x;
}

FUNCTION Vector activate_vector(StraightLines lines, Vector x) {
    if (lines.is_leaky) return x > 0 ? x : lines.slope * x;
    return bound_vector(lines, x);
}

// What the loops over vectors need of an Epilogue, as values that no store can change.
typedef struct {
    global void* output;
    global const void* residual;
    int steps;
    float beta;
    float residual_scale;
    StraightLines activation;
} VectorEpilogue;

FUNCTION VectorEpilogue vector_epilogue(const Epilogue* epilogue) {
    const VectorEpilogue result = {epilogue->output,
                                   epilogue->residual,
                                   epilogue->shape->steps,
                                   epilogue->scalars.beta,
                                   epilogue->scalars.residual_scale,
                                   lines_of(activation_of(epilogue))};
    return result;
}

// Stores the first `count` lanes.
FUNCTION void store_some_sums(VectorEpilogue epilogue, index_t offset, Vector sums,
                              VectorTerms terms, int count) {
    Vector values = sums * terms.scale + terms.shift;
    if (epilogue.steps & STEP_BLEND) {
        values += terms.gain * epilogue.beta * load_some(epilogue.output, offset, count, 0);
    }
    if (epilogue.steps & STEP_RESIDUAL) {
        values +=
            terms.gain * epilogue.residual_scale * load_some(epilogue.residual, offset, count, 0);
    }
    store_some(epilogue.output, offset, count, activate_vector(epilogue.activation, values));
}

FUNCTION void store_sums(VectorEpilogue epilogue, index_t offset, Vector sums, VectorTerms terms) {
    store_some_sums(epilogue, offset, sums, terms, WIDTH);
}

// The usual epilogue reads no tensor and only bounds its values. Asking that once for many vectors
// saves most of the instructions of storing them, and such a store can safely be repeated.
FUNCTION bool is_plain(VectorEpilogue epilogue) {
    return (epilogue.steps & (STEP_BLEND | STEP_RESIDUAL)) == 0 && !epilogue.activation.is_leaky;
}

FUNCTION void store_plainly(VectorEpilogue epilogue, index_t offset, Vector sums,
                            VectorTerms terms) {
    store_vector(epilogue.output, offset,
                 bound_vector(epilogue.activation, sums * terms.scale + terms.shift));
}

// Out of line, because every activation is in it.
OUT_OF_LINE void store_single(const Epilogue* epilogue, const Position* at, float sum) {
    store_sum(epilogue, *at, sum);
}
