// The fragments of AMD's 16 x 16 x 16 matrix instructions, for
// kernels_cl/portable/convolution/matrix.cl.
//
// In all of them lane L holds OPERANDS_PER_LANE depths of line L % 16 of an operand, and sums of
// filter L % 16. Its section, L / 16, says which depths and which rows.
#pragma once

#include "kernels_cl/common/elements.cl"

#define SUMS_PER_LANE (16 * 16 / WAVE_WIDTH)

// The instructions take bf16 as shorts, and fp16 by its own type.
typedef short Fragment __attribute__((vector_size(OPERANDS_PER_LANE * 2)));
typedef _Float16 HalfFragment __attribute__((vector_size(OPERANDS_PER_LANE * 2)));

struct SumFragment {
    typedef float Values __attribute__((vector_size(SUMS_PER_LANE * 4)));
    Values values;
};

FUNCTION int line_of_lane() {
    return (int)((uint)local_id() % 16);
}
FUNCTION int section_of_lane() {
    return (int)((uint)local_id() % WAVE_WIDTH / 16);
}

FUNCTION int sum_filter(int /*index*/) {
    return line_of_lane();
}

// The sections take runs of depths in turn; where one run is all sixteen, each takes the same.
FUNCTION Fragment load_fragment(const ushort* first, int line_stride, int depth_stride) {
    const int first_depth = section_of_lane() * OPERANDS_PER_LANE % 16;
    const ushort* run = first + line_of_lane() * line_stride + first_depth * depth_stride;
    Fragment fragment;
    if (depth_stride == 1) {
        // A staged line is aligned to 16 bytes, which may be less than a fragment's size.
        constexpr int alignment = sizeof(Fragment) < 16 ? sizeof(Fragment) : 16;
        __builtin_memcpy(&fragment, __builtin_assume_aligned(run, alignment), sizeof(fragment));
    } else {
        UNROLL
        for (int i = 0; i < OPERANDS_PER_LANE; ++i) fragment[i] = (short)run[i * depth_stride];
    }
    return fragment;
}
