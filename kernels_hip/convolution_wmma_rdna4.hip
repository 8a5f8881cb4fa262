// The matrix-core convolution on RDNA 4's WMMA, in waves of 32.
//
// The instruction gives the halves of a wave alternate runs of four depths. Loading one run of
// eight instead permutes the depths of both operands alike, which a sum over them cannot tell.
#define FRAGMENT_DEPTH 16
#define OPERANDS_PER_LANE 8
#include "kernels_hip/fragments.hip"

FUNCTION int sum_row(int index) {
    return section_of_lane() * SUMS_PER_LANE + index;
}

FUNCTION void multiply_fragments(SumFragment* sums, Fragment rows, Fragment filters) {
#if ELEMENT_TYPE == TYPE_F16
    sums->values = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(
        (HalfFragment)rows, (HalfFragment)filters, sums->values);
#else
    sums->values = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(rows, filters, sums->values);
#endif
}

#include "kernels_cl/portable/convolution/matrix.cl"
