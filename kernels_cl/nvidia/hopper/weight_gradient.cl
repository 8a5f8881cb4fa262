// The weight gradient on Hopper. Here the sum is long and the result small, so each step takes a
// box of dy's positions, and a tile's columns are chunks of 64 channels, each at one tap. The shape
// is that of the forward convolution: x is its input, and dy its output.
#include "kernels_cl/nvidia/hopper/packing.cl"

#include "kernels_cl/nvidia/hopper/direct_store.cl"

#define CHUNKS (TILE_COLUMNS / CHUNK_COLUMNS)

typedef struct {
    int first_filter;
    int first_chunk;
    int split;
    int first_box;
    int boxes;
} Tile;

FUNCTION Tile tile_at(const HopperTiling* tiling, int index) {
    const LocalLayout* layout = &tiling->layout;
    const int boxes = tiling->boxes.grid.count;
    const int per_split = divide(boxes + tiling->tiles.splits.value - 1, tiling->tiles.splits);
    Tile tile;
    tile.first_filter =
        take_digit(&index, tiling->tiles.filters) * layout->filter_blocks * BLOCK_FILTERS;
    tile.first_chunk = take_digit(&index, tiling->tiles.columns) * input_parts(layout) * CHUNKS;
    tile.split = index;
    tile.first_box = tile.split * per_split;
    tile.boxes = clamp(boxes - tile.first_box, 0, per_split);
    return tile;
}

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

FUNCTION void load_gradient(Ring* ring, ulong map, const HopperTiling* tiling, Tile tile) {
    await_earlier_kernels();
    NO_UNROLL
    for (int box = tile.first_box; box < tile.first_box + tile.boxes; ++box) {
        Position corner = box_corner(&tiling->boxes, box);
        const uint full = claim_slot(ring);
        UNROLL
        for (int block = 0; block < WARPGROUPS; ++block) {
            if (block == tiling->layout.filter_blocks) break;
            corner.inner = tile.first_filter + block * BLOCK_FILTERS;
            load_box(slot_address(ring) + block * tiling->layout.block_bytes, map,
                     FILTERS_TRANSPOSED ? corner : along_width(corner), full);
        }
        advance(ring);
    }
}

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
    NO_UNROLL
    for (int box = tile.first_box; box < tile.first_box + tile.boxes; ++box) {
        const Position corner = input_corner(shape, box_corner(&tiling->boxes, box), chunk);
        const uint full = value_of_lane(lane() == 0 ? claim_slot(ring) : 0, 0);
        if (fetches) load_box(slot_address(ring) + offset, map, corner, full);
        advance(ring);
    }
}

// The offset of a column's sum in the result, or -1. The result is laid out as the weights were
// before any packing, and where taps were merged into the channels they are told apart again.
FUNCTION int column_offset(const Correlation* shape, const Packing* result, Position chunk,
                           int column) {
    int element = chunk.inner + column;
    if (element >= shape->channels) return -1;
    chunk.inner = take_digit(&element, result->line);
    chunk.spatial[2] += element;
    return source_offset(result, chunk);
}

FUNCTION void compute_tile(Pipeline* pipeline, const Epilogue* epilogue, const HopperTiling* tiling,
                           const Packing* result, Tile tile) {
    const Share share = own_share(&tiling->layout);
    const int first_filter = tile.first_filter + share.block * BLOCK_FILTERS;
    const Destination destination = {&tiling->boxes,
                                     {0, 0, first_filter, {0, 0, 0}},
                                     tile.split * tiling->sums_per_split,
                                     load_own_terms(epilogue, first_filter)};
    // These are worked out first, while the first boxes are on their way.
    int offsets[OFFSETS_PER_LANE];
    UNROLL
    for (int i = 0; i < OFFSETS_PER_LANE; ++i) {
        const int index = tile.first_chunk + share.part * CHUNKS + i * WAVE_WIDTH / CHUNK_COLUMNS;
        Position chunk = chunk_at(epilogue->shape, tiling, index);
        chunk.outer = first_filter;
        offsets[i] =
            column_offset(epilogue->shape, result, chunk, i * WAVE_WIDTH % CHUNK_COLUMNS + lane());
    }
    await_earlier_kernels();
    Sums sums;
    start_tile(&sums, pipeline, tiling, share, tile.boxes, 1);
    complete_tile(&sums, pipeline, tile.boxes);
    store_directly(epilogue, &destination, offsets, (int)result->source.outer, &sums);
}

SOLE_KERNEL(THREADS)
convolve_hopper_weights(TENSOR_MAP(input), TENSOR_MAP(gradient), const Correlation shape,
                        const HopperTiling tiling, const Packing result, EPILOGUE_PARAMETERS) {
    LARGE_LOCAL_STORAGE(memory, LOCAL_BYTES);
    Pipeline pipeline = open_pipeline(&tiling.layout, local_address(memory), 1);

    if (local_id() >= FILTER_LOADER) {
        give_up_registers();
        if (local_id() == FILTER_LOADER) {
            const ulong map = prefetched(open_tensor_map(gradient));
            FOR_OWN_TILES(index, tiling.tiles.count) {
                load_gradient(&pipeline.filters, map, &tiling, tile_at(&tiling, index));
            }
        } else if (local_id() / WAVE_WIDTH == INPUT_LOADER / WAVE_WIDTH) {
            const ulong map = prefetched(open_tensor_map(input));
            FOR_OWN_TILES(index, tiling.tiles.count) {
                load_input(&pipeline.input, map, &shape, &tiling, tile_at(&tiling, index));
            }
        }
    } else {
        take_up_registers();
        const Epilogue epilogue = EPILOGUE_OF(&shape);
        FOR_OWN_TILES(index, tiling.tiles.count) {
            compute_tile(&pipeline, &epilogue, &tiling, &result, tile_at(&tiling, index));
        }
    }
}
