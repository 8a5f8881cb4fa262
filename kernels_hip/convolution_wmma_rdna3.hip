// The matrix-core convolution on RDNA 3's WMMA, in waves of 32. Both halves of a wave must hold the
// whole of both operands, and they take the rows of the sums in turn.
#define FRAGMENT_DEPTH 16
#define OPERANDS_PER_LANE 16
#include "kernels_hip/fragments.hip"

FUNCTION int sum_row(int index) {
    return index * 2 + section_of_lane();
}

FUNCTION void multiply_fragments(SumFragment* sums, Fragment rows, Fragment filters) {
#if ELEMENT_TYPE == TYPE_F16
    sums->values = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32((HalfFragment)rows,
                                                              (HalfFragment)filters, sums->values);
#else
    sums->values = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(rows, filters, sums->values);
#endif
}

#include "kernels_cl/portable/convolution/matrix.cl"
