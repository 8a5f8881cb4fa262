// An MMA of 16 x 16 accumulators and 32 bytes of K on `mma.sync`, which NVIDIA's GPUs have from
// Ampere on. Floats are taken as TF32.
#pragma once

#include "kernels_cl/common/elements.cl"
#include "kernels_cl/nvidia/wave.cl"

#define ACCUMULATORS_PER_LANE 8

// Four matrices of 8 rows by 16 bytes, a word of each in every lane: rows 0-7, then 8-15, of the
// first half of K, and the same of the second. That is the instruction's first operand, and two of
// its second.
typedef struct {
    uint words[4];
} Fragment;

#if ELEMENT_TYPE == TYPE_F16
#define MMA_FORM "m16n8k16.row.col.f32.f16.f16.f32"
#elif ELEMENT_TYPE == TYPE_BF16
#define MMA_FORM "m16n8k16.row.col.f32.bf16.bf16.f32"
#elif ELEMENT_TYPE == TYPE_F32
#define MMA_FORM "m16n8k8.row.col.f32.tf32.tf32.f32"
#else
#define MMA_FORM "m16n8k32.row.col.s32.s8.s8.s32"
#endif

#if ELEMENT_TYPE == TYPE_I8
typedef int MmaSum;
#define MMA_SUM "+r"
#else
typedef float MmaSum;
#define MMA_SUM "+f"
#endif

// Two of the instruction's results, of 16 rows by 8 columns.
typedef struct {
    MmaSum values[ACCUMULATORS_PER_LANE];
} AccumulatorFragment;

FUNCTION int accumulator_row(int index) {
    return lane() / 4 + index / 2 % 2 * 8;
}
FUNCTION int accumulator_column(int index) {
    return index / 4 * 8 + lane() % 4 * 2 + index % 2;
}

FUNCTION void mma(AccumulatorFragment* acc, Fragment a, Fragment b) {
    UNROLL
    for (int side = 0; side < 2; ++side) {
        MmaSum* values = &acc->values[4 * side];
        asm volatile("mma.sync.aligned." MMA_FORM
                     " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : MMA_SUM(values[0]), MMA_SUM(values[1]), MMA_SUM(values[2]),
                       MMA_SUM(values[3])
                     : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]),
                       "r"(b.words[side]), "r"(b.words[side + 2]));
    }
}
