// The pipeline that Hopper's convolutions share. A group stays on its multiprocessor and takes tile
// after tile. Two loaders, a thread each, keep the copy engine filling a ring of filters and a ring
// of input, and two warpgroups multiply them. The loaders run ahead into the next tile while this
// one is stored.
//
// Each role works out its first tile before it awaits the earlier kernels, which hides that work.
//
// Defined by the solver: LOCAL_BYTES.
#pragma once

#include "kernels_cl/nvidia/hopper/ring.cl"
#include "kernels_cl/nvidia/hopper/wgmma.cl"

#define FILTER_LOADER (WARPGROUPS * WARPGROUP_THREADS)
#define INPUT_LOADER (FILTER_LOADER + WAVE_WIDTH)
#define THREADS (FILTER_LOADER + WARPGROUP_THREADS)

typedef struct {
    Ring filters;
    Ring input;
    uint staging;
    uint staging_mbarriers;  // One for each warpgroup.
} Pipeline;

// The barriers come first, then padding: the swizzle repeats every 1024 bytes of address. The whole
// group must call this.
FUNCTION Pipeline open_pipeline(const LocalLayout* layout, uint memory) {
    const uint staging_mbarriers = memory + 2 * RING_MBARRIER_BYTES;
    const uint storage = (staging_mbarriers + WARPGROUPS * MBARRIER_BYTES + 1023) & ~1023u;
    if (local_id() < WARPGROUPS) init_mbarrier(staging_mbarriers + local_id() * MBARRIER_BYTES, 1);
    const Pipeline pipeline = {open_ring(layout->filters, storage, memory),
                               open_ring(layout->input, storage, memory + RING_MBARRIER_BYTES),
                               storage + layout->staging_offset, staging_mbarriers};
    group_barrier();
    return pipeline;
}

// The number of the group's tile in each round. The longest tiles come first, so every other round
// is dealt backwards, to even out the groups' totals.
FUNCTION int tile_in_round(int round) {
    return round * group_count(0) +
           (round % 2 == 0 ? group_id(0) : group_count(0) - 1 - group_id(0));
}

#define FOR_OWN_TILES(index, count) \
    NO_UNROLL                       \
    for (int round = 0, index = group_id(0); index < (count); index = tile_in_round(++round))

FUNCTION int input_parts(const LocalLayout* layout) {
    return layout->filter_blocks == 1 ? WARPGROUPS : 1;
}

// A warpgroup's block of a tile's filters, and its part of the input.
typedef struct {
    int block;
    int part;
} Share;

FUNCTION Share own_share(const LocalLayout* layout) {
    const int own = warpgroup();
    const Share share = {layout->filter_blocks == 1 ? 0 : own,
                         layout->filter_blocks == 1 ? own : 0};
    return share;
}

FUNCTION void multiply_step(Sums* sums, const LocalLayout* layout, uint filters, uint input) {
    begin_products();
    UNROLL
    for (int product = 0; product < PRODUCTS; ++product) {
        start_product(
            sums, matrix_descriptor(filters, FILTERS_TRANSPOSED, product, layout->block_bytes),
            matrix_descriptor(input, INPUT_TRANSPOSED, product, layout->bytes_between_chunks));
    }
    end_products();
}

// Starts to sum the next `patches` slots of input, each with the filters of `taps` taps. A slot is
// released a step late, so that the tensor cores always have the next products queued.
FUNCTION void start_tile(Sums* sums, Pipeline* pipeline, const HopperTiling* tiling, Share share,
                         int patches, int taps) {
    const LocalLayout* layout = &tiling->layout;
    const int block_offset = share.block * layout->block_bytes;
    const int part_offset = share.part * layout->part_bytes + tiling->patch.first_tap_bytes;
    UNROLL
    for (int i = 0; i < SUMS_PER_THREAD; ++i) sums->values[i] = 0;
    pin_sums(sums);

    // Unrolled, a long loop that holds inline PTX takes the driver minutes to build.
    NO_UNROLL
    for (int step = 0, tap = 0; step < patches * taps; ++step) {
        if (tap == 0) await_slot(&pipeline->input);
        await_slot(&pipeline->filters);
        multiply_step(
            sums, layout, slot_address(&pipeline->filters) + block_offset,
            slot_address(&pipeline->input) + part_offset + tap * tiling->patch.bytes_between_taps);
        await_all_but_latest_products();
        if (step > 0) release_previous_slot(&pipeline->filters);
        if (step > 0 && tap == 0) release_previous_slot(&pipeline->input);
        advance(&pipeline->filters);
        if (++tap == taps) {
            tap = 0;
            advance(&pipeline->input);
        }
    }
}

// What a kernel does between the two halves is hidden by the last step's products.
FUNCTION void complete_tile(Sums* sums, const Pipeline* pipeline, int patches) {
    await_all_products();
    if (patches > 0) {
        release_previous_slot(&pipeline->filters);
        release_previous_slot(&pipeline->input);
    }
    pin_sums(sums);
}
