// ConvHopperPlanes: fprop and dgrad of an NCHW input, which nothing transposes. TMA cannot shift
// such an input by a tap, so wgmma takes A from registers, and the operands change places: M is the
// output positions and N the filters. Each step of K is some channels at one tap.
//
// One thread loads the filters by TMA, and two waves copy the input (spans.cl). The consumers
// gather their A fragments from that (gather.cl), multiply, and store (store.cl).
#include "kernels_cl/nvidia/hopper/convolution/nchw/store.cl"

struct Work {
    const Correlation* shape;
    const NchwTiling* tiling;
    GLOBAL const char* input;
    Epilogue epilogue;
    PlainOperands plain;
};

typedef struct {
    int first_filter;
    int first_position;
} Tile;

FUNCTION Tile tile_at(const NchwTiling* tiling, int index) {
    Tile tile;
    tile.first_filter = divmod(&index, tiling->tiles.m) * TILE_FILTERS;
    tile.first_position = index * CONSUMERS * WARPGROUP_POSITIONS;
    return tile;
}

FUNCTION void load_filters(Pipeline* pipeline, ulong map, const Correlation* shape,
                           const NchwTiling* tiling, Tile tile) {
    await_earlier_kernels();
    NO_UNROLL
    for (int channel_tile = 0; channel_tile < tiling->channel_tiles; ++channel_tile) {
        NO_UNROLL
        for (int row = 0; row < shape->axes[1].taps; ++row) {
            NO_UNROLL
            for (int column = 0; column < shape->axes[2].taps; ++column) {
                const Position corner = {
                    0, tile.first_filter * PHASES, channel_tile * STEP_CHANNELS, {0, row, column}};
                load_tap(pipeline, map, &tiling->layout, corner);
            }
        }
    }
}

// Each wgmma runs while the next one's fragment is gathered. The registers are not free again until
// the last has ended, and meanwhile the other consumer keeps the tensor cores busy.
FUNCTION void multiply_tap(Accumulators* acc, const Pipelines* pipelines, const NchwTiling* tiling,
                           Gatherer* gatherers, int column) {
    pin_accumulators(acc, ROW_BLOCKS);
    consumer_wait(&pipelines->of[FILTERS]);
    UNROLL
    for (int mma = 0; mma < STEP_MMAS; ++mma) {
        ulong filters = matrix_descriptor(stage_address(&pipelines->of[FILTERS]), WGMMA_N,
                                          A_TRANSPOSED, mma, tiling->layout.a_block_bytes);
        FragmentA rows[ROW_BLOCKS];
        UNROLL
        for (int block = 0; block < ROW_BLOCKS; ++block) {
            rows[block] = gather_rows(&gatherers[block], pitch_of(&tiling->spans), column, mma);
            pin_fragment(&rows[block]);
        }
        wgmma_fence();
        UNROLL
        for (int block = 0; block < ROW_BLOCKS; ++block) {
            WGMMA_FROM_REGISTERS(WGMMA_N, acc[block].values, rows[block], filters, A_TRANSPOSED);
        }
        wgmma_commit();
    }
    wgmma_wait_all();
    pin_accumulators(acc, ROW_BLOCKS);
}

FUNCTION void multiply_channel_tile(Accumulators* acc, Promoter* promoter, Pipelines* pipelines,
                                    const Correlation* shape, const NchwTiling* tiling,
                                    const OwnWindows* windows) {
    consumer_wait(&pipelines->of[INPUT]);
    NO_UNROLL
    for (int row = 0; row < shape->axes[1].taps; ++row) {
        Gatherer gatherers[ROW_BLOCKS];
        if (GATHERS_PAIRS) promote_before(promoter, shape->axes[2].taps * STEP_MMAS);
        FOR_COLUMNS_OF_TAPS(column, shape) {
            if (!GATHERS_PAIRS) promote_before(promoter, STEP_MMAS);
            UNROLL
            for (int block = 0; block < ROW_BLOCKS; ++block) {
                aim_at_tap(&gatherers[block], shape, pitch_of(&tiling->spans),
                           stage_address(&pipelines->of[INPUT]), &windows[block],
                           row * shape->axes[1].dilation, column);
            }
            multiply_tap(acc, pipelines, tiling, gatherers, column);
            advance(&pipelines->of[FILTERS]);
            consumer_release(&pipelines->of[FILTERS]);
        }
    }
    advance(&pipelines->of[INPUT]);
    consumer_release_gathered(&pipelines->of[INPUT]);
}

FUNCTION void produce_tile(const Work* work, int which, Pipeline* pipeline, ulong map, int index) {
    const Tile tile = tile_at(work->tiling, index);
    if (which == FILTERS) load_filters(pipeline, map, work->shape, work->tiling, tile);
    if (which == INPUT)
        load_spans(pipeline, work->input, work->shape, work->tiling, tile.first_position);
}

FUNCTION void start_consumer(Work* work, const Pipelines* pipelines) {}

FUNCTION void consume_tile(Work* work, Pipelines* pipelines, int index) {
    const Correlation* shape = work->shape;
    const NchwTiling* tiling = work->tiling;
    const Tile tile = tile_at(tiling, index);
    OwnWindows windows[ROW_BLOCKS];
    UNROLL
    for (int block = 0; block < ROW_BLOCKS; ++block)
        windows[block] = own_windows(shape, tiling, tile.first_position, block);
    Accumulators acc[ROW_BLOCKS];
    clear_accumulators(acc, ROW_BLOCKS);
    PROMOTER(promoter, acc);
    await_earlier_kernels();
    const FetchedScales scales = fetch_scales(shape, &work->epilogue, tile.first_filter);
    NO_UNROLL
    for (int channel_tile = 0; channel_tile < tiling->channel_tiles; ++channel_tile)
        multiply_channel_tile(acc, &promoter, pipelines, shape, tiling, windows);
    restore_totals(&promoter);
    store_tile(shape, &work->epilogue, &work->plain, tiling,
               pipelines->staging + warpgroup() * tiling->staging_bytes, tile.first_position,
               tile.first_filter, &scales, acc);
}

SOLE_KERNEL(THREADS)
convolve_hopper_nchw(BUFFER(const char, input), TENSOR_MAP(weights), const Correlation shape,
                     const NchwTiling tiling, EPILOGUE_PARAMETERS PLAIN_PARAMETERS) {
    LARGE_LOCAL_STORAGE(memory, LOCAL_BYTES);
    Work work = {&shape, &tiling, START_OF(input), EPILOGUE_OF(&shape.epilogue), PLAIN_OPERANDS};
    const Producer producers[PIPELINES] = {{1, TENSOR_MAP_OF(weights)}, {COPYING_THREADS}};
    run_persistent(&work, producers, &tiling.layout, tiling.tiles.count, local_address(memory));
}
