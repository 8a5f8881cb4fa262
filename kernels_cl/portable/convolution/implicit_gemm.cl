// Convolution as an implicit GEMM on any atom: the im2col loader, and its kernel. A row of A is an
// image and an output position, a column of B is a filter, and K is the channels and the taps.
//
// Where an element lies is the sum of a place that depends on its row or column and one that
// depends on its k. The group works those out once, into tables in local memory, so a load costs an
// addition and a check of the padding, whatever the layout, rank or direction.
//
// Defined by the solver: PADDED_AXES, the number of trailing axes that may meet the padding; and
// K_GRANULE, which is 1, or else so many neighbouring k are always channels of one tap.
#include "kernels_cl/portable/convolution/phases.cl"
#include "kernels_cl/portable/gemm/tile.cl"

typedef struct {
    const Correlation* shape;
    const IndexShape* rows;
    const IndexShape* k;
    const Tile* tile;
} Loader;

#define FIRST_PADDED_AXIS (SPATIAL_AXES - PADDED_AXES)

// Coordinates are unsigned, so that one comparison finds the padding on both sides.
typedef struct __attribute__((aligned(16))) {
    index_t offset;
    uint spatial[SPATIAL_AXES];
} Origin;

// What a k adds to the origins. One read fetches it, unless all three axes are padded.
typedef struct __attribute__((aligned(PADDED_AXES == 2 ? 16 : 8))) {
    index_t input;
    index_t weights;
#if PADDED_AXES
    uint spatial[PADDED_AXES];
#endif
} Tap;

// A k past the end has NO_OFFSET in the weights, and this for its last coordinate, which no row's
// coordinate brings back inside.
#define NO_COORDINATE 0x80000000u

// The table of K has an entry for each granule. It is a ring of two blocks, of which one is filled
// while the other is read. A block keeps a whole wave busy, and serves several steps.
#define BLOCK_ENTRIES (TILE_K > 64 ? TILE_K : 64)
#define BLOCK_K (BLOCK_ENTRIES * K_GRANULE)
STATIC_ASSERT(BLOCK_ENTRIES <= THREADS, "each entry of a block has a thread");

typedef struct {
    Origin rows[TILE_M];
    Tap taps[2 * BLOCK_ENTRIES];
    index_t filters[TILE_N];
} LoaderTables;

FUNCTION int entry_of(int step_k, int k) {
    return (int)((uint)step_k % (2 * BLOCK_K) / K_GRANULE + (uint)k / K_GRANULE);
}

FUNCTION void locate_block(const Loader* loader, LOCAL LoaderTables* tables, int first) {
    if (local_id() >= BLOCK_ENTRIES) return;
    const Correlation* shape = loader->shape;
    const int k = first + local_id() * K_GRANULE;
    const bool exists = k < loader->tile->k_length;
    Position at = decompose(exists ? loader->tile->first_k + k : 0, loader->k);
    at.inner = at.outer;
    at.outer = 0;
    Tap tap;
    tap.weights = exists ? step_in(&shape->weights, at) : NO_OFFSET;
    FOR_EACH_SPATIAL_AXIS(axis) at.spatial[axis] *= shape->axes[axis].dilation;
    tap.input = step_in(&shape->input, at);
#if PADDED_AXES
    UNROLL
    for (int i = 0; i < PADDED_AXES; ++i) tap.spatial[i] = at.spatial[FIRST_PADDED_AXIS + i];
    if (!exists) tap.spatial[PADDED_AXES - 1] = NO_COORDINATE;
#endif
    tables->taps[entry_of(first, k - first)] = tap;
}

// Rows and columns past the end repeat the last vector. What is computed from them is never stored.
FUNCTION void locate_tile(Loader* loader, LOCAL LoaderTables* tables, const Tile* tile) {
    const Correlation* shape = loader->shape;
    const GemmCoord corner = tile->corner;
    loader->tile = tile;
    const int first = THREADS - 1 - local_id();
    FOR_EACH_OWN_ROW(mn, first) {
        const int last = loader->rows->count - (A_ALONG_K ? 1 : A_WIDTH);
        Position at = window_origin(shape, decompose(min(corner.m + mn, last), loader->rows));
        at.group = corner.batch;
        const Origin row = {offset_in(&shape->input, at),
                            {(uint)at.spatial[0], (uint)at.spatial[1], (uint)at.spatial[2]}};
        tables->rows[mn] = row;
    }
    if (first < TILE_N) {
        const int last = shape->filters - (B_ALONG_K ? 1 : B_WIDTH);
        const Position at = {corner.batch, min(corner.n + first, last), 0, {0, 0, 0}};
        tables->filters[first] = offset_in(&shape->weights, at);
    }
    locate_block(loader, tables, 0);
}

FUNCTION void locate_next(const Loader* loader, LOCAL LoaderTables* tables, int step_k) {
    if ((uint)(step_k + TILE_K) % BLOCK_K != 0) return;
    // Or this branch, on which a wave agrees, would merge with the next, on which it may not.
    compiler_fence();
    locate_block(loader, tables, step_k + TILE_K);
}

FUNCTION Origin origin_of(const Loader* loader, LOCAL const LoaderTables* tables, Operand operand,
                          int mn) {
    if (operand.is_a) return tables->rows[mn];
    const Origin filter = {tables->filters[mn], {0, 0, 0}};
    return filter;
}

FUNCTION Source source_of(const Loader* loader, LOCAL const LoaderTables* tables, Operand operand,
                          Origin origin, int step_k, int k) {
    const Tap tap = tables->taps[entry_of(step_k, k)];
    Source source = {origin.offset, tap.weights != NO_OFFSET};
    if (!operand.is_a) {
        // The input's accesses start at a granule, but the weights' may start within one.
        source.offset += (int)((uint)k % K_GRANULE) * (index_t)loader->shape->weights.inner;
        source.offset += tap.weights;
        return source;
    }
    source.offset += tap.input;
#if PADDED_AXES
    source.exists = true;
    UNROLL
    for (int axis = FIRST_PADDED_AXIS; axis < SPATIAL_AXES; ++axis) {
        source.exists &= origin.spatial[axis] + tap.spatial[axis - FIRST_PADDED_AXIS] <
                         (uint)loader->shape->axes[axis].input;
    }
#endif
    return source;
}

#include "kernels_cl/portable/gemm/tile_kernel.cl"

TILE_KERNEL(THREADS)
convolve_tile(Correlation shape, IndexShape k,
#if HAS_PHASES
              const Phases phases,
#endif
              GemmShape gemm, const TileOrder order, BUFFER(const void, input),
              BUFFER(const void, weights), BUFFER(float, partials), EPILOGUE_PARAMETERS) {
    TILE_MEMORY(TileMemory, memory);
#if HAS_PHASES
    take_phase(&shape, &gemm, &k, &phases, group_id(1));
#endif
    Loader loader = {&shape, &gemm.rows, &k, 0};
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    compute_tile(memory, &loader, &gemm, &order, START_OF(input), START_OF(weights), &epilogue,
                 START_OF(partials));
}
