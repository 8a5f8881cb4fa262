// Gathers the tiles of an implicit matrix product from the input and the weights.
//
// An operand's tile is some lines (rows of the input, filters of the weights) by TILE_DEPTH. Where
// an element lies is the sum of a place that depends on its line and one that depends on its depth.
// The group works those out once, into tables in local memory, so a load costs an addition and a
// check of the padding, whatever the layout, rank or direction.
//
// Defined by the solver: THREADS, TILE_ROWS, TILE_FILTERS, TILE_DEPTH; and for INPUT_ and WEIGHTS_,
// ALONG_DEPTH (which way neighbours in memory run) and RUN (how many one access loads: 1, or 16
// bytes).
#pragma once

#include "kernels_cl/common/gemm.cl"

// The same code loads both operands. These constants, which fold away, tell them apart.
typedef struct {
    bool is_input;
    int lines;
    bool along_depth;
    int run;
} Operand;

FUNCTION Operand input_operand() {
    const Operand operand = {true, TILE_ROWS, INPUT_ALONG_DEPTH, INPUT_RUN};
    return operand;
}

FUNCTION Operand weights_operand() {
    const Operand operand = {false, TILE_FILTERS, WEIGHTS_ALONG_DEPTH, WEIGHTS_RUN};
    return operand;
}

// Coordinates are unsigned, so that one comparison finds the padding on both sides.
typedef struct __attribute__((aligned(16))) {
    index_t offset;
    uint spatial[SPATIAL_AXES];
} Place;

// The first coordinate of a depth past the end, which no line's coordinate brings back inside.
#define PAST_THE_END 0x80000000u

typedef struct {
    Place rows[TILE_ROWS];
    Place input_depths[2][TILE_DEPTH];  // For the even and the odd steps.
    Place weights_depths[2][TILE_DEPTH];
    index_t filters[TILE_FILTERS];
} PlaceTables;

FUNCTION Place place_of(index_t offset, Position at) {
    const Place place = {offset, {(uint)at.spatial[0], (uint)at.spatial[1], (uint)at.spatial[2]}};
    return place;
}

// Lines past the end repeat the last run. What is computed from them is never stored.
FUNCTION void tabulate_lines(LOCAL PlaceTables* tables, const Correlation* shape, const Gemm* gemm,
                             Cell corner) {
    const int line = local_id();
    if (line < TILE_ROWS) {
        const int last = gemm->rows.count - (INPUT_ALONG_DEPTH ? 1 : INPUT_RUN);
        Position at = split_digits(min(corner.row + line, last), &gemm->rows);
        at.group = corner.group;
        UNROLL
        for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
            at.spatial[axis] =
                at.spatial[axis] * shape->axes[axis].stride - shape->axes[axis].padding;
        }
        tables->rows[line] = place_of(offset_in(&shape->input, at), at);
    }
    if (line < TILE_FILTERS) {
        const int last = shape->filters - (WEIGHTS_ALONG_DEPTH ? 1 : WEIGHTS_RUN);
        const Position at = {corner.group, min(corner.filter + line, last), 0, {0, 0, 0}};
        tables->filters[line] = offset_in(&shape->weights, at);
    }
}

FUNCTION void tabulate_depths(LOCAL PlaceTables* tables, const Correlation* shape, const Gemm* gemm,
                              int step, int first_depth) {
    if (local_id() >= TILE_DEPTH) return;
    const int depth = first_depth + step * TILE_DEPTH + local_id();
    Position at = split_digits(min(depth, gemm->depth.count), &gemm->depth);
    at.inner = at.outer;
    at.outer = 0;
    Place weights = place_of(step_in(&shape->weights, at), at);
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) at.spatial[axis] *= shape->axes[axis].dilation;
    Place input = place_of(step_in(&shape->input, at), at);
    if (depth >= gemm->depth.count) input.spatial[0] = weights.spatial[0] = PAST_THE_END;
    tables->input_depths[step & 1][local_id()] = input;
    tables->weights_depths[step & 1][local_id()] = weights;
}

// A chunk is one access: a run of elements. Each thread loads the same chunks of every tile.
#define CHUNKS_PER_THREAD(lines, run) (((lines) * TILE_DEPTH / (run) + THREADS - 1) / THREADS)

typedef struct {
    bool exists;  // A small tile has fewer chunks than there are threads.
    int line;
    int depth;
} Chunk;

FUNCTION Chunk chunk_of(Operand operand, int turn) {
    const uint index = (uint)local_id() * operand.run;
    const uint extent = operand.along_depth ? TILE_DEPTH : operand.lines;
    const int along = (int)(index % extent);
    const int across = (int)(index / extent + turn * (THREADS * operand.run / extent));
    const int tile_size = operand.lines * TILE_DEPTH;
    const Chunk chunk = {tile_size >= THREADS * operand.run || (int)index < tile_size,
                         operand.along_depth ? across : along,
                         operand.along_depth ? along : across};
    return chunk;
}

FUNCTION uint load_word(GLOBAL const void* buffer, index_t offset) {
    if (ELEMENT_TYPE == TYPE_F32) return ((GLOBAL const uint*)buffer)[offset];
    return ((GLOBAL const ushort*)buffer)[offset];
}

// The bits as they are in memory, or zeros. A run of 1 fills only the first word, and chooses only
// that: to choose a whole vector, AMD's compiler waits for each load before it starts the next.
FUNCTION uint4 load_bits(bool exists, GLOBAL const void* buffer, index_t offset, int run) {
    if (run == 1) return make_uint4(exists ? load_word(buffer, offset) : 0, 0, 0, 0);
    if (!exists) return make_uint4(0, 0, 0, 0);
    if (ELEMENT_TYPE == TYPE_F32)
        return *(GLOBAL const uint4*)((GLOBAL const uint*)buffer + offset);
    return *(GLOBAL const uint4*)((GLOBAL const ushort*)buffer + offset);
}

FUNCTION uint4 load_input_chunk(LOCAL const PlaceTables* tables, const Correlation* shape,
                                GLOBAL const void* input, int step, Chunk chunk) {
    const Place row = tables->rows[chunk.line];
    const Place depth = tables->input_depths[step & 1][chunk.depth];
    bool inside = true;
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        inside &= row.spatial[axis] + depth.spatial[axis] < (uint)shape->axes[axis].input;
    }
    return load_bits(inside, input, row.offset + depth.offset, INPUT_RUN);
}

FUNCTION uint4 load_weights_chunk(LOCAL const PlaceTables* tables, GLOBAL const void* weights,
                                  int step, Chunk chunk) {
    const Place depth = tables->weights_depths[step & 1][chunk.depth];
    return load_bits(depth.spatial[0] != PAST_THE_END, weights,
                     tables->filters[chunk.line] + depth.offset, WEIGHTS_RUN);
}

// A thread's share of one step's tiles, held in registers while the step before is multiplied.
typedef struct {
    uint4 input[CHUNKS_PER_THREAD(TILE_ROWS, INPUT_RUN)];
    uint4 weights[CHUNKS_PER_THREAD(TILE_FILTERS, WEIGHTS_RUN)];
} Fetched;

FUNCTION void fetch(Fetched* fetched, LOCAL const PlaceTables* tables, const Correlation* shape,
                    GLOBAL const void* input, GLOBAL const void* weights, int step) {
    UNROLL
    for (int turn = 0; turn < CHUNKS_PER_THREAD(TILE_ROWS, INPUT_RUN); ++turn) {
        const Chunk chunk = chunk_of(input_operand(), turn);
        if (chunk.exists)
            fetched->input[turn] = load_input_chunk(tables, shape, input, step, chunk);
    }
    UNROLL
    for (int turn = 0; turn < CHUNKS_PER_THREAD(TILE_FILTERS, WEIGHTS_RUN); ++turn) {
        const Chunk chunk = chunk_of(weights_operand(), turn);
        if (chunk.exists) fetched->weights[turn] = load_weights_chunk(tables, weights, step, chunk);
    }
}
