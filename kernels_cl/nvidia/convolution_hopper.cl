// Forward convolution and its data gradient on Hopper, for 16-bit data with its channels last.
// A block of rows is a box of output positions, and each step takes 64 channels of one tap.
#include "kernels_cl/nvidia/hopper_store.cl"

typedef struct {
    int first_block;
    int first_filter;
} Tile;

// Filters vary fastest, so groups that run together share their input in the cache.
FUNCTION Tile tile_at(const Gemm* gemm, int index) {
    const int filter_tile = take_digit(&index, gemm->filter_tiles);
    const Tile tile = {index * TILE_BLOCKS, filter_tile * TILE_FILTERS};
    return tile;
}

// The data gradient finds its filters contiguous in the weights, and not its channels.
FUNCTION void load_weights(const Ring* ring, ulong map, Position slice, int first_filter,
                           uint full) {
    if (WEIGHTS_TRANSPOSED) {
        slice.outer = slice.inner;
        UNROLL
        for (int index = 0; index < FILTER_BOXES; ++index) {
            slice.inner = first_filter + index * BOX_SIDE;
            load_box(weights_box(ring, index), map, slice, full);
        }
    } else {
        slice.outer = first_filter;
        load_box(weights_box(ring, 0), map, slice, full);
    }
}

FUNCTION void load_tile(Ring* ring, const Correlation* shape, const HopperTiling* tiling, Tile tile,
                        ulong input_map, ulong weights_map) {
    const int stage_bytes = (TILE_BLOCKS * tiling->boxes.points.count + TILE_FILTERS) * LINE_BYTES;
    Position blocks[TILE_BLOCKS];
    UNROLL
    for (int block = 0; block < TILE_BLOCKS; ++block)
        blocks[block] = box_corner(&tiling->boxes, tile.first_block + block);
    NO_UNROLL
    for (int step = 0; step < tiling->slices.count; ++step) {
        const Position slice = slice_corner(&tiling->slices, step);
        const uint full = claim_stage(ring, stage_bytes);
        UNROLL
        for (int block = 0; block < TILE_BLOCKS; ++block) {
            load_box(input_box(ring, block), input_map, input_corner(shape, blocks[block], slice),
                     full);
        }
        load_weights(ring, weights_map, slice, tile.first_filter, full);
        advance(ring);
    }
}

FUNCTION void compute_tile(Ring* ring, Outlet* outlet, const Epilogue* epilogue,
                           const HopperTiling* tiling, Tile tile) {
    const PairTerms terms = load_pair_terms(epilogue, tile.first_filter);
    BlockSums sums[WARPGROUP_BLOCKS];
    multiply_tile(sums, ring, tiling->slices.count);
    store_tile(outlet, epilogue, &tiling->boxes, tile.first_block + warpgroup() * WARPGROUP_BLOCKS,
               tile.first_filter, sums, terms);
}

SOLE_KERNEL(THREADS)
convolve_hopper(TENSOR_MAP(input), TENSOR_MAP(weights), TENSOR_MAP(results),
                const Correlation shape, const Gemm gemm, const HopperTiling tiling,
                EPILOGUE_PARAMETERS) {
    LARGE_LOCAL_STORAGE(memory, LOCAL_BYTES);
    Ring ring = open_ring(local_address(memory));

    if (local_id() >= LOADER_THREAD) {
        give_up_registers();
        if (local_id() > LOADER_THREAD) return;
        const ulong input_map = open_tensor_map(input);
        const ulong weights_map = open_tensor_map(weights);
        prefetch_tensor_map(weights_map);
        NO_UNROLL
        for (int index = group_id(0); index < tiling.tiles; index += group_count(0)) {
            load_tile(&ring, &shape, &tiling, tile_at(&gemm, index), input_map, weights_map);
        }
    } else {
        take_up_registers();
        const Epilogue epilogue = EPILOGUE_OF(&shape);
        Outlet outlet = {0, end_of_stages(&ring) + warpgroup() * 2 * BOX_BYTES, 0};
        if (leads_warpgroup()) {
            outlet.map = open_tensor_map(results);
            prefetch_tensor_map(outlet.map);
        }
        NO_UNROLL
        for (int index = group_id(0); index < tiling.tiles; index += group_count(0)) {
            compute_tile(&ring, &outlet, &epilogue, &tiling, tile_at(&gemm, index));
        }
        if (leads_warpgroup()) await_stored_boxes();
    }
}
