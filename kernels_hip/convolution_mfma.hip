// The matrix-core convolution on CDNA's MFMA, in waves of 64.
#define OPERANDS_PER_LANE 4
#include "kernels_hip/fragments.hip"

FUNCTION int sum_row(int index) {
    return section_of_lane() * SUMS_PER_LANE + index;
}

// The three zeros of each instruction turn off its broadcasts between lanes.
FUNCTION void multiply_fragments(SumFragment* sums, Fragment rows, Fragment filters) {
#if ELEMENT_TYPE == TYPE_F16
    sums->values = __builtin_amdgcn_mfma_f32_16x16x16f16((HalfFragment)rows, (HalfFragment)filters,
                                                         sums->values, 0, 0, 0);
#elif defined(__gfx908__)
    // The first CDNA multiplies bf16 only eight deep: two of each lane's depths at a time.
    typedef short Pair __attribute__((vector_size(4)));
    UNROLL
    for (int i = 0; i < OPERANDS_PER_LANE; i += 2) {
        const Pair row_pair = {rows[i], rows[i + 1]};
        const Pair filter_pair = {filters[i], filters[i + 1]};
        sums->values =
            __builtin_amdgcn_mfma_f32_16x16x8bf16(row_pair, filter_pair, sums->values, 0, 0, 0);
    }
#else
    sums->values = __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(rows, filters, sums->values, 0, 0, 0);
#endif
}

#include "kernels_cl/portable/convolution/matrix.cl"
