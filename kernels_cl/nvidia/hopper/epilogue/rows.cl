// The folded epilogue on wgmma's accumulators. The axis that has a scale and a bias is wgmma's M,
// so a thread needs those of only two rows.
//
// Defined by the solver: OUTPUT_TYPE, EPILOGUE_STEPS and EPILOGUE_ACTIVATION.
#pragma once

#include "kernels_cl/common/folded_epilogue.cl"
#include "kernels_cl/nvidia/hopper/persistent.cl"

#define HAS_ADDEND ((EPILOGUE_STEPS & ADDEND_STEPS) != 0)
STATIC_ASSERT((EPILOGUE_STEPS & ADDEND_STEPS) != ADDEND_STEPS, "the stores fetch one addend");

typedef struct {
    ScaleBias of[2];
} RowScales;

// Rows from `count` on repeat the last.
FUNCTION RowScales load_row_scales(const Epilogue* epilogue, int batch, int first, int count) {
    const RowScales scales = {{scale_bias_of(epilogue, batch, min(first + own_row(0), count - 1)),
                               scale_bias_of(epilogue, batch, min(first + own_row(1), count - 1))}};
    return scales;
}

FUNCTION GLOBAL const void* addend_of(const Epilogue* epilogue) {
    return EPILOGUE_STEPS & STEP_RESIDUAL ? epilogue->residual : epilogue->output;
}

// Two neighbours in a row, as 16-bit results. The conversion can apply a ReLU for nothing, and it
// too lets a NaN through.
FUNCTION uint result_pair(const Epilogue* epilogue, ScaleBias row, const float* acc,
                          float2 addend) {
    const FoldedEpilogue folded = fold(epilogue, true);
    const float first = scale_and_add(folded, row, acc[0], addend.x, addend.x);
    const float second = scale_and_add(folded, row, acc[1], addend.y, addend.y);
    if (EPILOGUE_ACTIVATION != ACTIVATION_RELU) {
        return narrow_pair(OUTPUT_TYPE, activate(folded.activation, first),
                           activate(folded.activation, second));
    }
    uint pair;
    if (OUTPUT_TYPE == TYPE_F16) {
        asm("cvt.rn.relu.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
    } else {
        asm("cvt.rn.relu.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
    }
    return pair;
}

// Where a store needs an offset for each column, each lane works out those of every 32nd, and the
// lanes pass them round. A column that is not to be stored has -1.
#define OFFSETS_PER_LANE ((WGMMA_N + WAVE_WIDTH - 1) / WAVE_WIDTH)

// Of the thread's first (0) or second (1) column among the eight that start at `eight`.
FUNCTION int offset_of_column(const int* offsets, int eight, int which) {
    return value_of_lane(offsets[eight / WAVE_WIDTH], eight % WAVE_WIDTH + own_column() + which);
}
