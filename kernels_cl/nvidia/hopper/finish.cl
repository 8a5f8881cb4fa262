// What the stores share: where a warpgroup's sums go, and the epilogue on one of them.
#pragma once

#include "kernels_cl/common/epilogue.cl"
#include "kernels_cl/nvidia/hopper/boxes.cl"
#include "kernels_cl/nvidia/hopper/pipeline.cl"

// The addend is the residual or the old output. The solvers take no problem that has both.
#define HAS_RESIDUAL ((EPILOGUE_STEPS & STEP_RESIDUAL) != 0)
#define HAS_ADDEND ((EPILOGUE_STEPS & (STEP_BLEND | STEP_RESIDUAL)) != 0)

// A thread has two filters. Their terms are loaded before the products, which hide the latency.
typedef struct {
    FilterTerms of[2];
} OwnTerms;

typedef struct {
    const Boxes* boxes;
    Position corner;
    int split_offset;  // Among the partial sums.
    OwnTerms terms;
} Destination;

FUNCTION OwnTerms load_own_terms(const Epilogue* epilogue, int first_filter) {
    const int last = epilogue->shape->filters - 1;
    const OwnTerms terms = {{filter_terms(epilogue, 0, min(first_filter + own_filter(0), last)),
                             filter_terms(epilogue, 0, min(first_filter + own_filter(1), last))}};
    return terms;
}

FUNCTION GLOBAL const void* addend_of(const Epilogue* epilogue) {
    return HAS_RESIDUAL ? epilogue->residual : epilogue->output;
}

FUNCTION float finish_sum(const Epilogue* epilogue, FilterTerms terms, float sum, float addend) {
    const float weight = HAS_RESIDUAL ? epilogue->scalars.residual_scale : epilogue->scalars.beta;
    float value = sum * terms.scale + terms.shift;
    if (HAS_ADDEND) value += terms.gain * weight * addend;
    return activate(activation_of(epilogue), value);
}
