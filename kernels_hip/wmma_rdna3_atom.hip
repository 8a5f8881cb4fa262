// The atom on RDNA 3's WMMA, in waves of 32. Both halves of a wave must hold the
// whole of both operands, and they take the rows of the result in turn.
#define FRAGMENT_K 16
#define OPERANDS_PER_LANE 16
#include "kernels_hip/fragments.hip"

FUNCTION int accumulator_row(int index) {
    return index * 2 + section_of_lane();
}

FUNCTION void mma(AccumulatorFragment* acc, Fragment a, Fragment b) {
#if ELEMENT_TYPE == TYPE_F16
    acc->values =
        __builtin_amdgcn_wmma_f32_16x16x16_f16_w32((HalfFragment)a, (HalfFragment)b, acc->values);
#else
    acc->values = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a, b, acc->values);
#endif
}

#include "kernels_cl/portable/gemm/warp_tile.cl"
