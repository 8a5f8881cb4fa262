// The weight gradient on Hopper, for 16-bit data with its channels last. Here the sum is long and
// the output small, so the roles turn round: a block of rows is 64 of x's channels at one tap of
// dw, and each step takes a box of dy's positions. The depth is split, and gemm_finish.cl adds up
// the parts.
#include "kernels_cl/nvidia/hopper_pipeline.cl"

typedef struct {
    int first_block;
    int first_filter;
    int split;
    int first_step;
    int steps;
} Tile;

// Splits vary slowest, so groups that run together share x and dy in the cache.
FUNCTION Tile tile_at(const Gemm* gemm, const HopperTiling* tiling, int index) {
    const int filter_tile = take_digit(&index, gemm->filter_tiles);
    const int row_tiles = (tiling->slices.count + TILE_BLOCKS - 1) / TILE_BLOCKS;
    const int split = index / row_tiles;
    const int first_step = split * gemm->depth_per_split;
    const Tile tile = {index % row_tiles * TILE_BLOCKS, filter_tile * TILE_FILTERS, split,
                       first_step,
                       min(gemm->depth_per_split, tiling->boxes.grid.count - first_step)};
    return tile;
}

FUNCTION void load_tile(Ring* ring, const Correlation* shape, const HopperTiling* tiling, Tile tile,
                        ulong input_map, ulong weights_map) {
    // The last tile may have fewer blocks. Whatever the others' boxes hold, their sums are dropped.
    const int block_count = min(TILE_BLOCKS, tiling->slices.count - tile.first_block);
    Position blocks[TILE_BLOCKS];
    UNROLL
    for (int block = 0; block < TILE_BLOCKS; ++block)
        blocks[block] = slice_corner(&tiling->slices, tile.first_block + block);
    NO_UNROLL
    for (int step = 0; step < tile.steps; ++step) {
        Position taps = box_corner(&tiling->boxes, tile.first_step + step);
        const uint full = claim_stage(ring, (block_count + FILTER_BOXES) * BOX_BYTES);
        UNROLL
        for (int block = 0; block < TILE_BLOCKS; ++block) {
            if (block < block_count)
                load_box(input_box(ring, block), input_map,
                         input_corner(shape, blocks[block], taps), full);
        }
        UNROLL
        for (int index = 0; index < FILTER_BOXES; ++index) {
            taps.inner = tile.first_filter + index * BOX_SIDE;
            load_box(weights_box(ring, index), weights_map, taps, full);
        }
        advance(ring);
    }
}

FUNCTION void store_partials(GLOBAL float* partials, const Correlation* shape, const Gemm* gemm,
                             const HopperTiling* tiling, Tile tile, int block,
                             const BlockSums* sums) {
    if (block >= tiling->slices.count) return;
    const int first_image = take_digit(&block, tiling->slices.fast_planes) * BOX_SIDE;
    UNROLL
    for (int index = 0; index < SUMS_PER_THREAD; ++index) {
        const int image = first_image + sum_row(index);
        const Cell cell = {0, block * shape->images + image, tile.first_filter + sum_filter(index)};
        if (image < shape->images && cell.filter < shape->filters) {
            partials[partial_index(shape, gemm, tile.split, cell)] = sums->values[index];
        }
    }
}

SOLE_KERNEL(THREADS)
convolve_hopper_weights(TENSOR_MAP(input), TENSOR_MAP(weights), const Correlation shape,
                        const Gemm gemm, const HopperTiling tiling, GLOBAL float* partials) {
    LARGE_LOCAL_STORAGE(memory, LOCAL_BYTES);
    Ring ring = open_ring(local_address(memory));

    if (local_id() >= LOADER_THREAD) {
        give_up_registers();
        if (local_id() > LOADER_THREAD) return;
        const ulong input_map = open_tensor_map(input);
        const ulong weights_map = open_tensor_map(weights);
        NO_UNROLL
        for (int index = group_id(0); index < tiling.tiles; index += group_count(0)) {
            load_tile(&ring, &shape, &tiling, tile_at(&gemm, &tiling, index), input_map,
                      weights_map);
        }
    } else {
        take_up_registers();
        NO_UNROLL
        for (int index = group_id(0); index < tiling.tiles; index += group_count(0)) {
            const Tile tile = tile_at(&gemm, &tiling, index);
            BlockSums sums[WARPGROUP_BLOCKS];
            multiply_tile(sums, &ring, tile.steps);
            UNROLL
            for (int block = 0; block < WARPGROUP_BLOCKS; ++block) {
                store_partials(partials, &shape, &gemm, &tiling, tile,
                               tile.first_block + warpgroup() * WARPGROUP_BLOCKS + block,
                               &sums[block]);
            }
        }
    }
}
