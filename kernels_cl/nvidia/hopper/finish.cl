// What the stores share: where a warpgroup's sums go, and the epilogue on one of them.
#pragma once

#include "kernels_cl/common/epilogue.cl"
#include "kernels_cl/nvidia/hopper/boxes.cl"
#include "kernels_cl/nvidia/hopper/multiply.cl"

// The addend is the residual or the old output. The solvers take no problem that has both.
#define HAS_RESIDUAL ((EPILOGUE_STEPS & STEP_RESIDUAL) != 0)
#define HAS_ADDEND ((EPILOGUE_STEPS & (STEP_BLEND | STEP_RESIDUAL)) != 0)

// A thread has two filters.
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
    const OwnTerms terms = {{filter_terms(epilogue, 0, min(first_filter + own_row(0), last)),
                             filter_terms(epilogue, 0, min(first_filter + own_row(1), last))}};
    return terms;
}

// Where a store needs an offset for each column, each lane works out those of every 32nd, and the
// lanes pass them round. A column that is not to be stored has -1.
#define OFFSETS_PER_LANE (TILE_COLUMNS / WAVE_WIDTH)

// Of the thread's first (0) or second (1) column among the eight that start at `eight`.
FUNCTION int offset_of_column(const int* offsets, int eight, int which) {
    return value_of_lane(offsets[eight / WAVE_WIDTH], eight % WAVE_WIDTH + own_column() + which);
}

FUNCTION GLOBAL const void* addend_of(const Epilogue* epilogue) {
    return HAS_RESIDUAL ? epilogue->residual : epilogue->output;
}

// All of the epilogue but its activation.
FUNCTION float adjust_sum(const Epilogue* epilogue, FilterTerms terms, float sum, float addend) {
    const float weight = HAS_RESIDUAL ? epilogue->scalars.residual_scale : epilogue->scalars.beta;
    float value = sum * terms.scale + terms.shift;
    if (HAS_ADDEND) value += terms.gain * weight * addend;
    return value;
}

// The conversion can apply a ReLU for nothing, and it too lets a NaN through.
FUNCTION uint activate_and_narrow(const Epilogue* epilogue, float first, float second) {
    const Activation activation = activation_of(epilogue);
    if (activation.mode != ACTIVATION_RELU) {
        return narrow_pair(ELEMENT_TYPE, activate(activation, first), activate(activation, second));
    }
    uint pair;
    if (ELEMENT_TYPE == TYPE_F16) {
        asm("cvt.rn.relu.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
    } else {
        asm("cvt.rn.relu.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
    }
    return pair;
}
