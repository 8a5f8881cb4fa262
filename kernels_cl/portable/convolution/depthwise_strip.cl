// What a thread of a depthwise convolution reads.
//
// With one channel in a group there is no GEMM, and the work is bound by memory. A thread takes a
// vertical strip of outputs, whose windows overlap, so that one load serves several taps. Its
// neighbours take the next channels or the next columns, whichever are next in memory. Shapes here
// are always those of a forward convolution, or of a dgrad's phase.
//
// Defined by the solver: STRIP (its length), STRIP_STRIDE, OUTPUT_WIDTH (the channels of a vector),
// and ONE_BLOCK (the filter is 3x3, so that all of a strip's loads can be in flight together). A
// strip of 1 has no overlap to use, and takes any stride and dilation.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/portable/convolution/depthwise.h"
#include "kernels_cl/portable/gemm/register_store.cl"

typedef float Accumulator;
#include "kernels_cl/common/promotion.cl"

#define VECTOR_WIDTH OUTPUT_WIDTH
// The inputs that a strip reads for a block of filter rows.
#define WINDOW ((STRIP - 1) * STRIP_STRIDE + TAP_BLOCK)

typedef struct {
    int vector;  // Within the group.
    int channel;
    int strip;  // The thread's first; past the end if it has none.
} ThreadCoord;

FUNCTION int first_channel_of_group(const DepthwiseLayout* layout) {
    return group_id(1) * (int)layout->vectors.value * VECTOR_WIDTH;
}

FUNCTION ThreadCoord thread_coord(const Correlation* shape, const DepthwiseLayout* layout) {
    ThreadCoord own;
    own.strip = local_id();
    own.vector = divmod(&own.strip, layout->vectors);
    own.channel = first_channel_of_group(layout) + own.vector * VECTOR_WIDTH;
    const bool is_idle = own.strip >= layout->strips_per_group || own.channel >= shape->groups;
    own.strip = is_idle ? layout->strips.count : own.strip + group_id(0) * layout->strips_per_group;
    return own;
}

FUNCTION int strip_step(const DepthwiseLayout* layout) {
    return group_count(0) * layout->strips_per_group;
}

// A strip's first output.
FUNCTION Position locate_strip(const DepthwiseLayout* layout, int strip, int channel) {
    Position at = decompose(strip, &layout->strips);
    at.group = channel;
    at.spatial[1] *= STRIP;
    return at;
}

// Loads what a strip reads through `rows` taps, from `tap` downwards. The padding reads as zero.
FUNCTION void load_window(Bits* window, const Correlation* shape, GLOBAL const void* input,
                          Position strip, Position tap, int rows) {
    Position at = strip;
    FOR_EACH_SPATIAL_AXIS(axis) {
        at.spatial[axis] = coordinate_of(shape->axes[axis], strip.spatial[axis], tap.spatial[axis]);
    }
    const bool column_exists = is_within(at.spatial[0], shape->axes[0].input) &&
                               is_within(at.spatial[2], shape->axes[2].input);
    const int height = column_exists ? shape->axes[1].input : 0;
    const int step = STRIP > 1 ? 1 : shape->axes[1].dilation;
    const index_t first = offset_in(&shape->input, at);
    UNROLL
    for (int i = 0; i < WINDOW; ++i) {
        const bool is_read =
            (i < WINDOW - TAP_BLOCK + rows) & is_within(at.spatial[1] + i * step, height);
        const index_t offset = first + i * step * (index_t)shape->input.spatial[1];
        window[i] = is_read ? load_bits(ELEMENT_TYPE, input, offset, VECTOR_WIDTH) : no_bits();
    }
}
