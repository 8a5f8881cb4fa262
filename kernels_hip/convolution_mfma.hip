// The matrix-core convolution on CDNA's MFMA, in waves of 64.
//
// A fragment is deep enough for several instructions, so that a lane reads 16 bytes at once. That
// permutes the depths of both operands alike, which a sum over them cannot tell.
#define FRAGMENT_DEPTH 32
#define OPERANDS_PER_LANE 8
#include "kernels_hip/fragments.hip"

FUNCTION int sum_row(int index) {
    return section_of_lane() * SUMS_PER_LANE + index;
}

#if ELEMENT_TYPE == TYPE_F16
#define MFMA __builtin_amdgcn_mfma_f32_16x16x16f16
typedef _Float16 Slice __attribute__((vector_size(8)));
#elif defined(__gfx908__)
// The first CDNA multiplies bf16 only eight deep.
#define MFMA __builtin_amdgcn_mfma_f32_16x16x8bf16
typedef short Slice __attribute__((vector_size(4)));
#else
#define MFMA __builtin_amdgcn_mfma_f32_16x16x16bf16_1k
typedef short Slice __attribute__((vector_size(8)));
#endif

// What one instruction takes of a fragment.
FUNCTION Slice slice_of(Fragment fragment, int index) {
    struct Slices {
        Slice each[sizeof(Fragment) / sizeof(Slice)];
    };
    return reinterpret<Slices>(fragment).each[index];
}

// The three zeros turn off the instruction's broadcasts between lanes.
FUNCTION void multiply_fragments(SumFragment* sums, Fragment rows, Fragment filters) {
    UNROLL
    for (int i = 0; i < (int)(sizeof(Fragment) / sizeof(Slice)); ++i)
        sums->values = MFMA(slice_of(rows, i), slice_of(filters, i), sums->values, 0, 0, 0);
}

#include "kernels_hip/mfma_gfx90a.hip"

// Given more than 256 registers, the compiler keeps the sums in the upper ones, and copies them all
// out and back at every step. Leaving room for a second wave prevents that. On the first CDNA, the
// instructions can sum nowhere else.
#ifndef __gfx908__
#define TILE_KERNEL(threads) extern "C" __global__ __launch_bounds__(threads, 2) void
#endif

#include "kernels_cl/portable/convolution/matrix.cl"
