// The atom on RDNA's WMMA, in waves of 32.
#ifdef __GFX12__
// RDNA 4 gives the halves of a wave alternate groups of four k. Loading one vector of eight instead
// permutes K in both operands alike, which does not change the GEMM.
#define OPERANDS_PER_LANE 8
#define accumulator_row(index) (section_of_lane() * ACCUMULATORS_PER_LANE + (index))
#define WMMA(type) __builtin_amdgcn_wmma_f32_16x16x16_##type##_w32_gfx12
#else
// On RDNA 3, both halves of a wave must hold the whole of both operands, and they take the rows of
// the result in turn.
#define OPERANDS_PER_LANE 16
#define accumulator_row(index) ((index) * 2 + section_of_lane())
#define WMMA(type) __builtin_amdgcn_wmma_f32_16x16x16_##type##_w32
#endif

#define FRAGMENT_K 16
#include "kernels_hip/fragments.hip"

FUNCTION void mma(AccumulatorFragment* acc, Fragment a, Fragment b) {
#if ELEMENT_TYPE == TYPE_F16
    acc->values = WMMA(f16)((HalfFragment)a, (HalfFragment)b, acc->values);
#else
    acc->values = WMMA(bf16)(a, b, acc->values);
#endif
}

#include "kernels_cl/portable/gemm/warp_tile.cl"
