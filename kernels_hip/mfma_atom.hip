// The atom on CDNA's MFMA, in waves of 64.
//
// A fragment has the K of several instructions, so that a lane reads 16 bytes at once. That
// permutes K in both operands alike, which does not change the GEMM.
#define FRAGMENT_K 32
#define OPERANDS_PER_LANE 8
#include "kernels_hip/fragments.hip"

FUNCTION int accumulator_row(int index) {
    return section_of_lane() * ACCUMULATORS_PER_LANE + index;
}

#if ELEMENT_TYPE == TYPE_F16
#define MFMA __builtin_amdgcn_mfma_f32_16x16x16f16
typedef _Float16 MfmaOperand __attribute__((vector_size(8)));
#elif defined(__gfx908__)
// The first CDNA's bf16 MFMA has a K of only 8.
#define MFMA __builtin_amdgcn_mfma_f32_16x16x8bf16
typedef short MfmaOperand __attribute__((vector_size(4)));
#else
#define MFMA __builtin_amdgcn_mfma_f32_16x16x16bf16_1k
typedef short MfmaOperand __attribute__((vector_size(8)));
#endif

// What one instruction takes of a fragment.
FUNCTION MfmaOperand operand_of(Fragment fragment, int index) {
    struct MfmaOperands {
        MfmaOperand each[sizeof(Fragment) / sizeof(MfmaOperand)];
    };
    return reinterpret<MfmaOperands>(fragment).each[index];
}

// The three zeros turn off the instruction's broadcasts between lanes.
FUNCTION void mma(AccumulatorFragment* acc, Fragment a, Fragment b) {
    UNROLL
    for (int i = 0; i < (int)(sizeof(Fragment) / sizeof(MfmaOperand)); ++i)
        acc->values = MFMA(operand_of(a, i), operand_of(b, i), acc->values, 0, 0, 0);
}

#include "kernels_hip/mfma_gfx90a.hip"

// Given more than 256 registers, the compiler keeps the accumulators in the upper ones, and copies
// them all out and back at every step. Leaving room for a second wave prevents that. On the first
// CDNA, the instructions can accumulate nowhere else.
#ifndef __gfx908__
#define TILE_KERNEL(threads) extern "C" __global__ __launch_bounds__(threads, 2) void
#endif

#include "kernels_cl/portable/gemm/warp_tile.cl"
