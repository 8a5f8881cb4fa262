// The weight gradient's tiles, and the producers of its two operands: dy for pipeline A, and x for
// B. A producer either issues TMA loads, or is a whole warpgroup that copies with cp.async.
//
// Defined by the solver: GRADIENT_COPY_WIDTH and INPUT_COPY_WIDTH, the elements of one cp.async, or
// 0 for TMA; and INPUT_LOADS, the TMA loads that fill a stage with x.
#pragma once

#include "kernels_cl/nvidia/hopper/convolution/wgrad/cp_async.cl"
#include "kernels_cl/nvidia/hopper/mainloop.cl"

#define CHUNKS (WGMMA_N / CHUNK_COLUMNS)

// K tiles (boxes) are interleaved across the splits, so that those in flight together are
// neighbours in memory. But lines that start inside a 16-byte vector share sectors with the next
// box's, and pass through L1. There each split takes a contiguous range of K, to fetch those
// sectors once.
#define SPLITS_CONTIGUOUSLY (INPUT_COPY_WIDTH != 0 && INPUT_COPY_WIDTH < VECTOR_ELEMENTS)

typedef struct {
    int first_filter;
    int first_chunk;
    int split;
    int first_box;
    int boxes;
} Tile;

FUNCTION Tile tile_at(const HopperTiling* tiling, int index) {
    const LocalLayout* layout = &tiling->layout;
    const FastDivmod splits = tiling->tiles.splits;
    Tile tile;
    tile.first_filter = divmod(&index, tiling->tiles.m) * layout->a_blocks * BLOCK_FILTERS;
    tile.first_chunk = divmod(&index, tiling->tiles.n) * b_parts(layout) * CHUNKS;
    tile.split = index;
    int fewest = tiling->boxes.grid.count;
    const int longer_splits = divmod(&fewest, splits);
    tile.boxes = fewest + (tile.split < longer_splits);
    tile.first_box =
        SPLITS_CONTIGUOUSLY ? tile.split * fewest + min(tile.split, longer_splits) : tile.split;
    return tile;
}

#define FOR_BOXES_OF(tile, tiling, box)                             \
    NO_UNROLL                                                       \
    for (int box = (tile).first_box, left = (tile).boxes; left > 0; \
         --left, box += SPLITS_CONTIGUOUSLY ? 1 : (tiling)->tiles.splits.value)

// A chunk's tap and first channel. A column's taps are neighbours, so that one patch with a halo
// serves them all. Chunks past the last have a tap outside the filter, and their results are
// dropped.
FUNCTION Position chunk_at(const Correlation* shape, const HopperTiling* tiling, int index) {
    Position chunk = {0, 0, 0, {0, index % shape->axes[1].taps, 0}};
    index /= shape->axes[1].taps;
    chunk.inner = index % tiling->channel_tiles * CHUNK_COLUMNS;
    index /= tiling->channel_tiles;
    chunk.spatial[2] = index % shape->axes[2].taps;
    chunk.spatial[0] = index / shape->axes[2].taps;
    return chunk;
}

#if GRADIENT_COPY_WIDTH
#define GRADIENT_PARAMETERS BUFFER(const ushort, gradient), const CpAsyncTensor gradient_tensor
#define GRADIENT_SOURCE {START_OF(gradient), &gradient_tensor, GRADIENT_COPY_WIDTH}
#define GRADIENT_PRODUCER {COPYING_THREADS}

// A box of more than 64 positions takes a second block of lines after the first.
FUNCTION void load_gradient(Pipeline* pipeline, ulong map, CpAsyncSource source,
                            const Correlation* shape, const HopperTiling* tiling, Tile tile) {
    const LocalLayout* layout = &tiling->layout;
    await_earlier_kernels();
    FOR_BOXES_OF(tile, tiling, box) {
        const Position corner = box_corner(&tiling->boxes, box);
        await_empty_stage(pipeline);
        NO_UNROLL
        for (int line = 0; line * LINE_BYTES < STEP_MMAS * WGMMA_K_BYTES; ++line) {
            const OwnVector vector =
                own_vector(&source, shape, &tiling->boxes, corner, line * LINE_ELEMENTS);
            const uint lines = stage_address(pipeline) + line * BLOCK_FILTERS * LINE_BYTES;
            NO_UNROLL
            for (int block = 0; block < layout->a_blocks; ++block) {
                copy_lines(&source, lines + block * layout->a_block_bytes, vector,
                           tile.first_filter + block * BLOCK_FILTERS);
            }
        }
        producer_commit_copies(pipeline);
    }
}
#else
#define GRADIENT_PARAMETERS TENSOR_MAP(gradient)
#define GRADIENT_SOURCE {0}
#define GRADIENT_PRODUCER {1, TENSOR_MAP_OF(gradient)}

FUNCTION void load_gradient(Pipeline* pipeline, ulong map, CpAsyncSource source,
                            const Correlation* shape, const HopperTiling* tiling, Tile tile) {
    await_earlier_kernels();
    FOR_BOXES_OF(tile, tiling, box) {
        Position corner = box_corner(&tiling->boxes, box);
        const uint full = producer_acquire(pipeline);
        UNROLL
        for (int block = 0; block < CONSUMERS; ++block) {
            if (block == tiling->layout.a_blocks) break;
            corner.inner = tile.first_filter + block * BLOCK_FILTERS;
            load_into_stage(pipeline, block * tiling->layout.a_block_bytes, map,
                            A_TRANSPOSED ? along_inner(corner) : along_width(corner), full);
        }
        advance(pipeline);
    }
}
#endif

#if INPUT_COPY_WIDTH
#define INPUT_PARAMETERS BUFFER(const ushort, input), const CpAsyncTensor input_tensor
#define INPUT_SOURCE {START_OF(input), &input_tensor, INPUT_COPY_WIDTH}
#define INPUT_PRODUCER {COPYING_THREADS}

// The filter has one tap here, so x has the same positions as dy.
FUNCTION void load_input(Pipeline* pipeline, ulong map, CpAsyncSource source,
                         const Correlation* shape, const HopperTiling* tiling, Tile tile) {
    await_earlier_kernels();
    FOR_BOXES_OF(tile, tiling, box) {
        const OwnVector vector =
            own_vector(&source, shape, &tiling->boxes, box_corner(&tiling->boxes, box), 0);
        await_empty_stage(pipeline);
        NO_UNROLL
        for (int chunk = 0; chunk < b_parts(&tiling->layout) * CHUNKS; ++chunk) {
            copy_lines(&source, stage_address(pipeline) + chunk * CHUNK_COLUMNS * LINE_BYTES,
                       vector, (tile.first_chunk + chunk) * CHUNK_COLUMNS);
        }
        producer_commit_copies(pipeline);
    }
}
#else
#define INPUT_PARAMETERS TENSOR_MAP(input)
#define INPUT_SOURCE {0}
#define INPUT_PRODUCER {1, TENSOR_MAP_OF(input)}

// How far from the origin of a box's windows a chunk is read.
FUNCTION Position reach_of_chunk(const Correlation* shape, const HopperTiling* tiling, int index) {
    Position chunk = chunk_at(shape, tiling, index);
    FOR_EACH_SPATIAL_AXIS(axis) chunk.spatial[axis] *= shape->axes[axis].dilation;
    return chunk;
}

// Each chunk takes a TMA load, unless an earlier one's halo holds it.
FUNCTION void load_input(Pipeline* pipeline, ulong map, CpAsyncSource source,
                         const Correlation* shape, const HopperTiling* tiling, Tile tile) {
    const LocalLayout* layout = &tiling->layout;
    Position reaches[INPUT_LOADS];
    UNROLL
    for (int load = 0; load < INPUT_LOADS; ++load) {
        reaches[load] = reach_of_chunk(
            shape, tiling, tile.first_chunk + load * b_parts(layout) * CHUNKS / INPUT_LOADS);
    }
    await_earlier_kernels();
    FOR_BOXES_OF(tile, tiling, box) {
        const Position origin = window_origin(shape, box_corner(&tiling->boxes, box));
        const uint full = producer_acquire(pipeline);
        UNROLL
        for (int load = 0; load < INPUT_LOADS; ++load) {
            Position at = origin;
            at.inner = reaches[load].inner;
            FOR_EACH_SPATIAL_AXIS(axis) at.spatial[axis] += reaches[load].spatial[axis];
            load_into_stage(pipeline, load * (pipeline->layout.stage_bytes / INPUT_LOADS), map,
                            B_TRANSPOSED ? along_inner(at) : along_width(at), full);
        }
        advance(pipeline);
    }
}
#endif
