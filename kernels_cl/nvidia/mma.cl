// An MMA of 16 x 16 x 16 on `mma.sync`, which NVIDIA's GPUs have from Ampere on.
#pragma once

#include "kernels_cl/common/elements.cl"

#define ACCUMULATORS_PER_LANE 8

// Four 8 x 8 matrices, a word of each in every lane: rows 0-7, then 8-15, of k 0-7, and the
// same of k 8-15. That is the instruction's first operand, and two of its second.
typedef struct {
    uint words[4];
} Fragment;

// Two of the instruction's results, of 16 rows by 8 columns.
typedef struct {
    float values[ACCUMULATORS_PER_LANE];
} AccumulatorFragment;

FUNCTION int lane() {
    return local_id() % WAVE_WIDTH;
}
FUNCTION int accumulator_row(int index) {
    return lane() / 4 + index / 2 % 2 * 8;
}
FUNCTION int accumulator_column(int index) {
    return index / 4 * 8 + lane() % 4 * 2 + index % 2;
}

#if ELEMENT_TYPE == TYPE_F16
#define MMA_TYPES "f32.f16.f16.f32"
#else
#define MMA_TYPES "f32.bf16.bf16.f32"
#endif

FUNCTION void mma(AccumulatorFragment* acc, Fragment a, Fragment b) {
    UNROLL
    for (int side = 0; side < 2; ++side) {
        float* values = &acc->values[4 * side];
        asm volatile("mma.sync.aligned.m16n8k16.row.col." MMA_TYPES
                     " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(values[0]), "+f"(values[1]), "+f"(values[2]), "+f"(values[3])
                     : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]),
                       "r"(b.words[side]), "r"(b.words[side + 2]));
    }
}
