// Convolution as an implicit GEMM on any atom: the im2col loader, and its kernel. A row of A is an
// image and an output position, a column of B is a filter, and K is the channels and the taps.
//
// Where an element lies is the sum of a place that depends on its row or column and one that
// depends on its k. The group works those out once, into tables in local memory, so a load costs an
// addition and a check of the padding, whatever the layout, rank or direction.
#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/portable/gemm/tile.cl"

typedef struct {
    const Correlation* shape;
    const IndexShape* rows;
    const IndexShape* k;
    GLOBAL const void* input;
    GLOBAL const void* weights;
} Loader;

// Coordinates are unsigned, so that one comparison finds the padding on both sides.
typedef struct __attribute__((aligned(16))) {
    index_t offset;
    uint spatial[SPATIAL_AXES];
} Place;

// The first coordinate of a k past the end, which no row's coordinate brings back inside.
#define PAST_THE_END 0x80000000u

typedef struct {
    Place rows[TILE_M];
    Place input_ks[2][TILE_K];  // For the even and the odd steps.
    Place weights_ks[2][TILE_K];
    index_t filters[TILE_N];
} LoaderTables;

FUNCTION Place place_of(index_t offset, Position at) {
    const Place place = {offset, {(uint)at.spatial[0], (uint)at.spatial[1], (uint)at.spatial[2]}};
    return place;
}

// Rows and columns past the end repeat the last vector. What is computed from them is never stored.
FUNCTION void locate_tile(const Loader* loader, LOCAL LoaderTables* tables, GemmCoord corner) {
    const Correlation* shape = loader->shape;
    const int mn = local_id();
    if (mn < TILE_M) {
        const int last = loader->rows->count - (A_ALONG_K ? 1 : A_WIDTH);
        Position at = window_origin(shape, decompose(min(corner.m + mn, last), loader->rows));
        at.group = corner.batch;
        tables->rows[mn] = place_of(offset_in(&shape->input, at), at);
    }
    if (mn < TILE_N) {
        const int last = shape->filters - (B_ALONG_K ? 1 : B_WIDTH);
        const Position at = {corner.batch, min(corner.n + mn, last), 0, {0, 0, 0}};
        tables->filters[mn] = offset_in(&shape->weights, at);
    }
}

FUNCTION void locate_step(const Loader* loader, LOCAL LoaderTables* tables, int step, int k) {
    if (local_id() >= TILE_K) return;
    const Correlation* shape = loader->shape;
    k += local_id();
    Position at = decompose(min(k, loader->k->count), loader->k);
    at.inner = at.outer;
    at.outer = 0;
    Place weights = place_of(step_in(&shape->weights, at), at);
    FOR_EACH_SPATIAL_AXIS(axis) at.spatial[axis] *= shape->axes[axis].dilation;
    Place input = place_of(step_in(&shape->input, at), at);
    if (k >= loader->k->count) input.spatial[0] = weights.spatial[0] = PAST_THE_END;
    tables->input_ks[step & 1][local_id()] = input;
    tables->weights_ks[step & 1][local_id()] = weights;
}

FUNCTION Bits load_access(const Loader* loader, LOCAL const LoaderTables* tables, Operand operand,
                          Access access, int step, int k) {
    if (!operand.is_a) {
        const Place tap = tables->weights_ks[step & 1][access.k];
        return load_or_zeros(tap.spatial[0] != PAST_THE_END, ELEMENT_TYPE, loader->weights,
                             tables->filters[access.mn] + tap.offset, B_WIDTH);
    }
    const Place row = tables->rows[access.mn];
    const Place tap = tables->input_ks[step & 1][access.k];
    bool inside = true;
    FOR_EACH_SPATIAL_AXIS(axis) {
        inside &= row.spatial[axis] + tap.spatial[axis] < (uint)loader->shape->axes[axis].input;
    }
    return load_or_zeros(inside, ELEMENT_TYPE, loader->input, row.offset + tap.offset, A_WIDTH);
}

#include "kernels_cl/portable/gemm/mainloop.cl"

TILE_KERNEL(THREADS)
convolve_tile(const Correlation shape, const IndexShape k, const GemmShape gemm,
              const FastDivmod column_tiles, BUFFER(const void, input), BUFFER(const void, weights),
              BUFFER(float, partials), EPILOGUE_PARAMETERS) {
    LOCAL_STORAGE TileMemory memory;
    Loader loader = {&shape, &gemm.rows, &k, START_OF(input), START_OF(weights)};
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    compute_tile(&memory, &loader, &gemm, column_tiles, &epilogue, START_OF(partials));
}
