// Depthwise convolution in NCHW and its data gradient. Each thread has one block (window.cl).
//
// Defined by the solver: THREADS, and what window.cl and register_store.cl need.
#include "kernels_cl/portable/convolution/depthwise_nchw/window.cl"
#include "kernels_cl/portable/gemm/register_store.cl"

FUNCTION void load_taps(Taps* taps, const View* view, GLOBAL const void* weights, Position first) {
    const index_t offset = offset_in(view, first);
    UNROLL
    for (int i = 0; i < TAPS_H * TAPS_W; ++i) {
        const Position tap = {0, 0, 0, {0, i / TAPS_W, i % TAPS_W}};
        taps->of[i / TAPS_W][i % TAPS_W] =
            load_element(ELEMENT_TYPE, weights, offset + step_in(view, tap));
    }
}

FUNCTION void accumulate(Block* acc, const Correlation* shape, const IndexShape* steps,
                         GLOBAL const void* input, GLOBAL const void* weights, Position block) {
    PROMOTER(promoter, *acc);
    NO_UNROLL
    for (int number = 0; number < (IS_ONE_STEP ? 1 : steps->count); ++number) {
        Position step = decompose(number, steps);
        step.inner = step.outer;
        const Position corner = window_corner(shape, block, step);
        if (!is_within(corner.spatial[0], shape->axes[0].input)) continue;
        step.group = block.group;
        step.outer = block.inner;
        Taps taps;
        load_taps(&taps, &shape->weights, weights, step);
        promote_before(&promoter, TAPS_H * TAPS_W);
        multiply_window(acc, &taps, shape, input, corner, BLOCK_H, false);
    }
    restore_totals(&promoter);
}

FUNCTION void store_block(const Correlation* shape, const Epilogue* epilogue, Position corner,
                          const Block* acc) {
    const View* view = &shape->epilogue.output;
    const index_t first = offset_in(view, corner);
    ScaleBias scales[OUTPUT_WIDTH] = {load_scale_bias(epilogue, corner.group, corner.inner)};
    UNROLL
    for (int i = 1; i < OUTPUT_WIDTH; ++i) scales[i] = scales[0];
    UNROLL
    for (int i = 0; i < BLOCK_H * BLOCK_W; i += OUTPUT_WIDTH) {
        const int row = i / BLOCK_W;
        const int column = i % BLOCK_W;
        if (corner.spatial[1] + row < shape->axes[1].output &&
            corner.spatial[2] + column < shape->axes[2].output) {
            store_folded(epilogue, first + row * (index_t)view->spatial[1] + column,
                         &acc->of[row][column], scales);
        }
    }
}

// The outer coordinate of `blocks` counts the output's planes, and that of `steps` the channels.
KERNEL(THREADS)
convolve_depthwise_nchw(const Correlation shape, const IndexShape blocks, const IndexShape steps,
                        const FastDivmod filters, const FastDivmod groups,
                        BUFFER(const void, input), BUFFER(const void, weights),
                        EPILOGUE_PARAMETERS) {
    const int number = group_id(0) * THREADS + local_id();
    Position block = block_corner(&blocks, number);
    block.inner = divmod(&block.outer, filters);
    block.group = divmod(&block.outer, groups);
    await_earlier_kernels();
    if (number >= blocks.count) return;

    Block acc = {{{0}}};
    accumulate(&acc, &shape, &steps, START_OF(input), START_OF(weights), block);
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    store_block(&shape, &epilogue, block, &acc);
}
