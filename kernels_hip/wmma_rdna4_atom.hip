// The atom on RDNA 4's WMMA, in waves of 32.
//
// The instruction gives the halves of a wave alternate groups of four k. Loading one vector of
// eight instead permutes K in both operands alike, which does not change the GEMM.
#define FRAGMENT_K 16
#define OPERANDS_PER_LANE 8
#include "kernels_hip/fragments.hip"

FUNCTION int accumulator_row(int index) {
    return section_of_lane() * ACCUMULATORS_PER_LANE + index;
}

FUNCTION void mma(AccumulatorFragment* acc, Fragment a, Fragment b) {
#if ELEMENT_TYPE == TYPE_F16
    acc->values = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12((HalfFragment)a, (HalfFragment)b,
                                                                   acc->values);
#else
    acc->values = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(a, b, acc->values);
#endif
}

#include "kernels_cl/portable/gemm/warp_tile.cl"
