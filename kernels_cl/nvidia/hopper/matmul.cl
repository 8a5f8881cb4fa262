// Matmul on Hopper. The kernel computes the transpose: wgmma's A is the caller's B, and its M the
// caller's columns. So a thread needs two values of the bias, and a few rows get a narrow wgmma.
//
// Defined by the solver: STORES_BY_TMA.
#include "kernels_cl/common/matmul.cl"
#include "kernels_cl/nvidia/hopper/epilogue/rows.cl"
#include "kernels_cl/nvidia/hopper/mainloop.cl"
#include "kernels_cl/nvidia/hopper/matmul.h"

#if STORES_BY_TMA
#include "kernels_cl/nvidia/hopper/epilogue/tma_store.cl"
#else
#include "kernels_cl/nvidia/hopper/epilogue/direct_store.cl"
#endif

#define STEP_K (STEP_MMAS * WGMMA_K_BYTES / ELEMENT_BYTES)

// Tiles go through a band of so many along wgmma's M before they move along its N. The band's part
// of the caller's B then stays in L2. On an H200, bands twice as wide were about 5% slower.
#define BAND (1024 / CONSUMERS / WGMMA_M)

struct Work {
    const Matmul* matmul;
    const GemmShape* gemm;
    const MatmulTiling* tiling;
    Epilogue epilogue;
    Store store;
};

typedef struct {
    Position corner;  // In the caller's result.
    int split;
    int steps;
} Tile;

FUNCTION Tile tile_at(const Work* work, int index) {
    const TileGrid* tiles = &work->tiling->tiles;
    const GemmShape* gemm = work->gemm;
    const int fast = divmod(&index, tiles->m);
    const int in_matrix = divmod(&index, tiles->n) * (int)tiles->m.value + fast;
    const int first = in_matrix / (BAND * (int)tiles->n.value) * BAND;
    const int in_band = in_matrix - first * (int)tiles->n.value;
    const int width = min(BAND, (int)tiles->m.value - first);

    Tile tile;
    tile.split = divmod(&index, tiles->splits);
    const GemmCoord corner = {index, in_band / width * WGMMA_N,
                              (first + in_band % width) * CONSUMERS * WGMMA_M};
    tile.corner = position_of(gemm, corner);
    tile.steps =
        (min(gemm->k_per_split, gemm->k - tile.split * gemm->k_per_split) - 1) / STEP_K + 1;
    return tile;
}

// Where a matrix broadcasts, its tensor map has one element along that axis of the batch.
FUNCTION TmaCoord box_at(const MatrixStrides* strides, Position at, bool is_transposed, int mn,
                         int k) {
    const TmaCoord corner = {
        {is_transposed ? mn : k, is_transposed ? k : mn, strides->batch[2] != 0 ? at.spatial[1] : 0,
         strides->batch[1] != 0 ? at.spatial[0] : 0, strides->batch[0] != 0 ? at.group : 0}};
    return corner;
}

// A stage is blocks of rows or columns, each of boxes along K. A transposed box is 64 wide and
// takes the whole step, and any other is a line deep.
FUNCTION void produce_tile(const Work* work, int which, Pipeline* pipeline, ulong map, int index) {
    const Tile tile = tile_at(work, index);
    const bool is_a = which == PIPELINE_A;
    const bool is_transposed = is_a ? A_TRANSPOSED : B_TRANSPOSED;
    const int tile_mn = is_a ? CONSUMERS * WGMMA_M : WGMMA_N;
    const int box_mn = is_a || is_transposed ? CHUNK_COLUMNS : WGMMA_N;
    const int box_k = is_transposed ? STEP_K : LINE_ELEMENTS;
    const int first_mn = is_a ? tile.corner.inner : tile.corner.spatial[2];
    await_earlier_kernels();
    NO_UNROLL
    for (int step = 0; step < tile.steps; ++step) {
        const int first_k = tile.split * work->gemm->k_per_split + step * STEP_K;
        const uint full = producer_acquire(pipeline);
        UNROLL
        for (int box = 0; box < tile_mn / box_mn * (STEP_K / box_k); ++box) {
            const TmaCoord corner =
                box_at(is_a ? &work->matmul->b : &work->matmul->a, tile.corner, is_transposed,
                       first_mn + box / (STEP_K / box_k) * box_mn,
                       first_k + box % (STEP_K / box_k) * box_k);
            load_into_stage(pipeline, box * box_mn * box_k * ELEMENT_BYTES, map, corner, full);
        }
        advance(pipeline);
    }
}

FUNCTION void start_consumer(Work* work, const Pipelines* pipelines) {
    start_store(&work->store, pipelines);
}

#if !STORES_BY_TMA
FUNCTION OutputBlock output_block(const Work* work, Position at, int split) {
    const View* view = &work->matmul->epilogue.output;
    OutputBlock block = {split * work->tiling->partials_per_split + offset_in(view, at),
                         (int)view->inner, work->gemm->n - at.inner};
    UNROLL
    for (int i = 0; i < OFFSETS_PER_LANE; ++i) {
        const int column = i * WAVE_WIDTH + lane();
        block.column_offsets[i] =
            at.spatial[2] + column < work->gemm->rows.count ? column * (int)view->spatial[2] : -1;
    }
    return block;
}
#endif

FUNCTION void consume_tile(Work* work, Pipelines* pipelines, int index) {
    const LocalLayout* layout = &work->tiling->layout;
    const Tile tile = tile_at(work, index);
    const Subtile own = {warpgroup(), 0};
    Position at = tile.corner;
    at.inner += own.block * WGMMA_M;
    await_earlier_kernels();
#if STORES_BY_TMA
    const StagedBoxes box = {{{at.inner, at.spatial[2], at.spatial[1], at.spatial[0], at.group}},
                             1};
    fetch_addend(&work->store, box, WGMMA_N);
#endif

    Accumulators acc;
    PROMOTER(promoter, acc);
    const SlidingWindow still = {0, 0};
    start_mainloop(&acc, &promoter, pipelines, layout, own, tile.steps, 1, still);
    const RowScales scales = load_row_scales(&work->epilogue, at.group, at.inner, work->gemm->n);
    finish_mainloop(&acc, &promoter, pipelines, tile.steps);

#if STORES_BY_TMA
    if (layout->staging_aliases_stages) consumers_barrier();
    store_by_tma(&work->store, &work->epilogue, &scales, &acc, box);
#else
    const OutputBlock block = output_block(work, at, tile.split);
    store_directly(&work->epilogue, &scales, &block, &acc);
#endif
}

SOLE_KERNEL(THREADS)
multiply_hopper(TENSOR_MAP(a), TENSOR_MAP(b), const Matmul matmul, const GemmShape gemm,
                const MatmulTiling tiling, EPILOGUE_PARAMETERS STORE_PARAMETERS) {
    LARGE_LOCAL_STORAGE(memory, LOCAL_BYTES);
    Work work = {&matmul, &gemm, &tiling, EPILOGUE_OF(&matmul.epilogue), STORE_OF_PARAMETERS};
    const Producer producers[PIPELINES] = {{1, TENSOR_MAP_OF(b)}, {1, TENSOR_MAP_OF(a)}};
    run_persistent(&work, producers, &tiling.layout, tiling.tiles.count, local_address(memory));
}
