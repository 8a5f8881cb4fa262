// The depthwise weight gradient in NCHW. The shape is the forward pass's. A group has one step
// (window.cl) of one filter, whose taps its threads accumulate over many blocks of dy. The groups
// leave partial sums for gemm/split_k.cl.
//
// Defined by the solver: THREADS; OUTPUT_WIDTH, the elements in a load of dy; HAS_SHORT_BLOCKS, if
// the last block of a plane has fewer rows; and what window.cl needs. A row is whole blocks.
#include "kernels_cl/portable/convolution/depthwise_nchw/window.cl"

#define STEP_TAPS (TAPS_H * TAPS_W)

FUNCTION void load_block(Block* block, const View* view, GLOBAL const void* dy, Position corner,
                         int rows) {
    const index_t first = offset_in(view, corner);
    UNROLL
    for (int i = 0; i < BLOCK_H * BLOCK_W; i += OUTPUT_WIDTH) {
        const int row = i / BLOCK_W;
        const index_t offset = first + min(row, rows - 1) * (index_t)view->spatial[1] + i % BLOCK_W;
        const Bits bits = load_bits(ELEMENT_TYPE, dy, offset, OUTPUT_WIDTH);
        UNROLL
        for (int j = 0; j < OUTPUT_WIDTH; ++j)
            block->of[row][i % BLOCK_W + j] = unpack(ELEMENT_TYPE, bits, j);
    }
}

// The grid is splits of the blocks, by the filters of all the groups, by steps. The outer
// coordinate of `blocks` counts the images, and that of `steps` the channels.
KERNEL(THREADS)
depthwise_nchw_wgrad(const Correlation shape, const IndexShape blocks, const IndexShape steps,
                     BUFFER(const void, x), BUFFER(const void, dy), BUFFER(float, partials)) {
    LOCAL_STORAGE float gathered[STEP_TAPS][THREADS + 1];
    Position step = decompose(group_id(2), &steps);
    step.inner = step.outer;
    Taps acc = {{{0}}};
    PROMOTER(promoter, acc);
    await_earlier_kernels();
    NO_UNROLL
    for (int number = group_id(0) * THREADS + local_id(); number < blocks.count;
         number += group_count(0) * THREADS) {
        Position at = block_corner(&blocks, number);
        at.group = group_id(1) / shape.filters;
        at.inner = group_id(1) % shape.filters;
        const Position corner = window_corner(&shape, at, step);
        if (!is_within(corner.spatial[0], shape.axes[0].input)) continue;
        const int rows = HAS_SHORT_BLOCKS ? shape.axes[1].output - at.spatial[1] : BLOCK_H;
        Block gradients;
        load_block(&gradients, &shape.epilogue.output, START_OF(dy), at, rows);
        promote_before(&promoter, BLOCK_H * BLOCK_W);
        multiply_window(&gradients, &acc, &shape, START_OF(x), corner, rows, true);
    }
    restore_totals(&promoter);

    UNROLL
    for (int tap = 0; tap < STEP_TAPS; ++tap)
        gathered[tap][local_id()] = acc.of[tap / TAPS_W][tap % TAPS_W];
    group_barrier();
    if (local_id() >= STEP_TAPS) return;
    float sum = 0;
#pragma unroll 16
    for (int thread = 0; thread < THREADS; ++thread) sum += gathered[local_id()][thread];
    const int filter = group_id(0) * group_count(1) + group_id(1);
    GLOBAL float* sums = START_OF(partials);
    sums[(filter * steps.count + group_id(2)) * STEP_TAPS + local_id()] = sum;
}
