// The weight gradient's tiles, and the loaders of its two operands. A loader either sets the copy
// engine going, or is a whole warpgroup that copies.
//
// Defined by the solver: GRADIENT_RUN and INPUT_RUN, which are those of copier.cl, or 0 for the
// copy engine.
#pragma once

#include "kernels_cl/nvidia/hopper/multiply.cl"
#include "kernels_cl/nvidia/hopper/weights/copier.cl"

#define CHUNKS (TILE_COLUMNS / CHUNK_COLUMNS)

// The splits take the boxes in turn, so that those in flight together are neighbours in memory. But
// lines that start inside a piece share sectors with the next box's, and pass through the nearest
// cache. A split that takes a stretch of such boxes fetches those sectors once.
#define TAKES_A_STRETCH (INPUT_RUN != 0 && INPUT_RUN < PIECE_ELEMENTS)

typedef struct {
    int first_filter;
    int first_chunk;
    int split;
    int first_box;
    int boxes;
} Tile;

FUNCTION Tile tile_at(const HopperTiling* tiling, int index) {
    const LocalLayout* layout = &tiling->layout;
    const Divisor splits = tiling->tiles.splits;
    Tile tile;
    tile.first_filter =
        take_digit(&index, tiling->tiles.filters) * layout->filter_blocks * BLOCK_FILTERS;
    tile.first_chunk = take_digit(&index, tiling->tiles.columns) * input_parts(layout) * CHUNKS;
    tile.split = index;
    int fewest = tiling->boxes.grid.count;
    const int longer_splits = take_digit(&fewest, splits);
    tile.boxes = fewest + (tile.split < longer_splits);
    tile.first_box =
        TAKES_A_STRETCH ? tile.split * fewest + min(tile.split, longer_splits) : tile.split;
    return tile;
}

#define FOR_BOXES_OF(tile, tiling, box)                             \
    NO_UNROLL                                                       \
    for (int box = (tile).first_box, left = (tile).boxes; left > 0; \
         --left, box += TAKES_A_STRETCH ? 1 : (tiling)->tiles.splits.value)

// A chunk's tap and first channel. The taps of a column are neighbours, so that they can share a
// patch. Chunks past the last have a tap outside the filter, and their sums are dropped.
FUNCTION Position chunk_at(const Correlation* shape, const HopperTiling* tiling, int index) {
    Position chunk = {0, 0, 0, {0, index % shape->axes[1].taps, 0}};
    index /= shape->axes[1].taps;
    chunk.inner = index % tiling->slices * CHUNK_COLUMNS;
    index /= tiling->slices;
    chunk.spatial[2] = index % shape->axes[2].taps;
    chunk.spatial[0] = index / shape->axes[2].taps;
    return chunk;
}

#if GRADIENT_RUN
typedef Copier GradientSource;
#define GRADIENT_PARAMETERS BUFFER(const ushort, gradient), const CopiedTensor gradient_tensor
#define OPEN_GRADIENT {START_OF(gradient), &gradient_tensor, GRADIENT_RUN}
#define GRADIENT_LOADERS COPIERS

// A box of more than one line's points takes a second block of lines after the first.
FUNCTION void load_gradient(Ring* ring, Copier copier, const Correlation* shape,
                            const HopperTiling* tiling, Tile tile) {
    const LocalLayout* layout = &tiling->layout;
    await_earlier_kernels();
    FOR_BOXES_OF(tile, tiling, box) {
        const Position corner = box_corner(&tiling->boxes, box);
        await_free_slot(ring);
        NO_UNROLL
        for (int line = 0; line * LINE_BYTES < PRODUCTS * PRODUCT_BYTES; ++line) {
            const OwnRun run =
                own_run(&copier, shape, &tiling->boxes, corner, line * LINE_ELEMENTS);
            const uint lines = slot_address(ring) + line * BLOCK_FILTERS * LINE_BYTES;
            NO_UNROLL
            for (int block = 0; block < layout->filter_blocks; ++block) {
                copy_lines(&copier, lines + block * layout->block_bytes, run,
                           tile.first_filter + block * BLOCK_FILTERS);
            }
        }
        arrive_after_copies(full_mbarrier(ring, ring->slot));
        advance(ring);
    }
}
#else
typedef ulong GradientSource;
#define GRADIENT_PARAMETERS TENSOR_MAP(gradient)
#define OPEN_GRADIENT prefetched(open_tensor_map(gradient))
#define GRADIENT_LOADERS 1

FUNCTION void load_gradient(Ring* ring, ulong map, const Correlation* shape,
                            const HopperTiling* tiling, Tile tile) {
    await_earlier_kernels();
    FOR_BOXES_OF(tile, tiling, box) {
        Position corner = box_corner(&tiling->boxes, box);
        const uint full = claim_slot(ring);
        UNROLL
        for (int block = 0; block < WARPGROUPS; ++block) {
            if (block == tiling->layout.filter_blocks) break;
            corner.inner = tile.first_filter + block * BLOCK_FILTERS;
            fetch_box(ring, block * tiling->layout.block_bytes, map,
                      FILTERS_TRANSPOSED ? corner : along_width(corner), full);
        }
        advance(ring);
    }
}
#endif

#if INPUT_RUN
typedef Copier InputSource;
#define INPUT_PARAMETERS BUFFER(const ushort, input), const CopiedTensor input_tensor
#define OPEN_INPUT {START_OF(input), &input_tensor, INPUT_RUN}
#define INPUT_LOADERS COPIERS

// The filter has one tap here, so the input's points are those of the gradient.
FUNCTION void load_input(Ring* ring, Copier copier, const Correlation* shape,
                         const HopperTiling* tiling, Tile tile) {
    await_earlier_kernels();
    FOR_BOXES_OF(tile, tiling, box) {
        const OwnRun run =
            own_run(&copier, shape, &tiling->boxes, box_corner(&tiling->boxes, box), 0);
        await_free_slot(ring);
        NO_UNROLL
        for (int chunk = 0; chunk < input_parts(&tiling->layout) * CHUNKS; ++chunk) {
            copy_lines(&copier, slot_address(ring) + chunk * CHUNK_COLUMNS * LINE_BYTES, run,
                       (tile.first_chunk + chunk) * CHUNK_COLUMNS);
        }
        arrive_after_copies(full_mbarrier(ring, ring->slot));
        advance(ring);
    }
}
#else
typedef ulong InputSource;
#define INPUT_PARAMETERS TENSOR_MAP(input)
#define OPEN_INPUT prefetched(open_tensor_map(input))
#define INPUT_LOADERS WAVE_WIDTH

FUNCTION Position input_corner(const Correlation* shape, Position point, Position chunk) {
    point.inner = chunk.inner;
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        const Axis along = shape->axes[axis];
        point.spatial[axis] = point.spatial[axis] * along.stride - along.padding +
                              chunk.spatial[axis] * along.dilation;
    }
    return INPUT_TRANSPOSED ? point : along_width(point);
}

// Each lane of the loading wave has one chunk of the tile to fetch, or none if another's patch
// holds it.
FUNCTION void load_input(Ring* ring, ulong map, const Correlation* shape,
                         const HopperTiling* tiling, Tile tile) {
    const LocalLayout* layout = &tiling->layout;
    const int part = lane() / CHUNKS;
    const int chunks_of_patch = tiling->patch.serves_column ? shape->axes[1].taps : 1;
    const bool fetches = part < input_parts(layout) && lane() % chunks_of_patch == 0;
    const int offset = part * layout->part_bytes + lane() % CHUNKS * layout->bytes_between_chunks;
    const Position chunk = chunk_at(shape, tiling, tile.first_chunk + lane());
    await_earlier_kernels();
    FOR_BOXES_OF(tile, tiling, box) {
        const Position corner = input_corner(shape, box_corner(&tiling->boxes, box), chunk);
        const uint full = value_of_lane(lane() == 0 ? claim_slot(ring) : 0, 0);
        if (fetches) fetch_box(ring, offset, map, corner, full);
        advance(ring);
    }
}
#endif
