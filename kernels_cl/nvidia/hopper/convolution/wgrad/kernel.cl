// ConvHopperWeights: wgrad as an implicit GEMM, usually with split-K. M is the filters, N is chunks
// of 64 channels, each at one tap, and K is dy's positions, a box at each step. The shape is that
// of the forward convolution: x is its input, and dy its output.
#include "kernels_cl/nvidia/hopper/convolution/packing.cl"
#include "kernels_cl/nvidia/hopper/convolution/wgrad/producers.cl"
#include "kernels_cl/nvidia/hopper/epilogue/direct_store.cl"

struct Work {
    const Correlation* shape;
    const HopperTiling* tiling;
    const Packing* result;
    Epilogue epilogue;
    CpAsyncSource sources[PIPELINES];  // Of the operands that cp.async copies.
};

// The offset of a GEMM column in the result, or -1. The result is laid out as the weights were
// before any packing, so taps that were folded into the channels are told apart again.
FUNCTION int column_offset(const Correlation* shape, const Packing* result, Position chunk,
                           int column) {
    int element = chunk.inner + column;
    if (element >= shape->channels) return -1;
    chunk.inner = divmod(&element, result->pixel_elements);
    chunk.spatial[2] += element;
    return source_offset(result, chunk);
}

FUNCTION void produce_tile(const Work* work, int which, Pipeline* pipeline, ulong map, int index) {
    const Tile tile = tile_at(work->tiling, index);
    if (which == FILTERS)
        load_gradient(pipeline, map, work->sources[FILTERS], work->shape, work->tiling, tile);
    if (which == INPUT)
        load_input(pipeline, map, work->sources[INPUT], work->shape, work->tiling, tile);
}

FUNCTION void start_consumer(Work* work, const Pipelines* pipelines) {}

FUNCTION void consume_tile(Work* work, Pipelines* pipelines, int index) {
    const Correlation* shape = work->shape;
    const HopperTiling* tiling = work->tiling;
    const Tile tile = tile_at(tiling, index);
    const Subtile own = own_subtile(&tiling->layout);
    const int first_filter = tile.first_filter + own.block * BLOCK_FILTERS;
    const RowScales scales = load_row_scales(&work->epilogue, 0, first_filter, shape->filters);
    OutputBlock block = {tile.split * tiling->partials_per_split, (int)work->result->source.outer,
                         shape->filters - first_filter};
    // The offsets are worked out first, while the first boxes are on their way.
    UNROLL
    for (int i = 0; i < OFFSETS_PER_LANE; ++i) {
        Position chunk = chunk_at(
            shape, tiling, tile.first_chunk + own.part * CHUNKS + i * WAVE_WIDTH / CHUNK_COLUMNS);
        chunk.outer = first_filter;
        block.column_offsets[i] =
            column_offset(shape, work->result, chunk, i * WAVE_WIDTH % CHUNK_COLUMNS + lane());
    }
    await_earlier_kernels();

    Accumulators acc;
    PROMOTER(promoter, acc);
    const SlidingWindow still = {0, 0};
    start_mainloop(&acc, &promoter, pipelines, &tiling->layout, own, tile.boxes, 1, still);
    finish_mainloop(&acc, &promoter, pipelines, tile.boxes);
    store_directly(&work->epilogue, &scales, &block, &acc);
}

SOLE_KERNEL(THREADS)
convolve_hopper_wgrad(INPUT_PARAMETERS, GRADIENT_PARAMETERS, const Correlation shape,
                      const HopperTiling tiling, const Packing result, EPILOGUE_PARAMETERS) {
    LARGE_LOCAL_STORAGE(memory, LOCAL_BYTES);
    Work work = {
        &shape, &tiling, &result, EPILOGUE_OF(&shape.epilogue), {GRADIENT_SOURCE, INPUT_SOURCE}};
    const Producer producers[PIPELINES] = {GRADIENT_PRODUCER, INPUT_PRODUCER};
    run_persistent(&work, producers, &tiling.layout, tiling.tiles.count, local_address(memory));
}
