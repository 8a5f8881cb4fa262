// The pipeline that Hopper's convolutions share. A group stays on its multiprocessor and takes tile
// after tile. Loaders keep a ring of filters and a ring of input filled, and the warpgroups
// multiply them. The loaders run ahead into the next tile while this one is stored.
//
// Each role works out its first tile before it awaits the earlier kernels, which hides that work.
//
// Defined by the solver: LOCAL_BYTES, WARPGROUPS, and LOADING_WARPGROUPS, which is 2 if each ring
// has its own.
#pragma once

#include "kernels_cl/nvidia/hopper/boxes.cl"
#include "kernels_cl/nvidia/hopper/ring.cl"
#include "kernels_cl/nvidia/hopper/wgmma.cl"

typedef float Accumulator;
#include "kernels_cl/common/promotion.cl"

// A ring has a warpgroup to itself only so that its threads can copy.
#define LOADERS_COPY (LOADING_WARPGROUPS > 1)

#define FILTER_LOADER (WARPGROUPS * WARPGROUP_THREADS)
#define INPUT_LOADER (FILTER_LOADER + (LOADERS_COPY ? WARPGROUP_THREADS : WAVE_WIDTH))
#define THREADS (FILTER_LOADER + LOADING_WARPGROUPS * WARPGROUP_THREADS)

// The warpgroups start with equal shares of the registers. The loaders need few, and hand the rest
// over.
#define LOADER_REGISTERS (LOADERS_COPY ? 48 : 56)
#define MULTIPLIER_REGISTERS (WARPGROUPS > 2 ? 152 : LOADERS_COPY ? 208 : 224)

FUNCTION void give_up_registers() {
    asm volatile(SM_90A "setmaxnreg.dec.sync.aligned.u32 %0;" : : "n"(LOADER_REGISTERS));
}

FUNCTION void take_up_registers() {
    asm volatile(SM_90A "setmaxnreg.inc.sync.aligned.u32 %0;" : : "n"(MULTIPLIER_REGISTERS));
}

typedef struct {
    Ring filters;
    Ring input;
    uint staging;
    uint staging_mbarriers;  // One for each warpgroup.
} Pipeline;

// The barriers come first, then padding: the swizzle repeats every 1024 bytes of address. The whole
// group must call this.
FUNCTION Pipeline open_pipeline(const LocalLayout* layout, uint memory, int filter_loaders,
                                int input_loaders) {
    const uint staging_mbarriers = memory + 2 * RING_MBARRIER_BYTES;
    const uint storage = (staging_mbarriers + WARPGROUPS * MBARRIER_BYTES + 1023) & ~1023u;
    if (local_id() < WARPGROUPS) init_mbarrier(staging_mbarriers + local_id() * MBARRIER_BYTES, 1);
    const Pipeline pipeline = {
        open_ring(layout->filters, storage, memory, filter_loaders),
        open_ring(layout->input, storage, memory + RING_MBARRIER_BYTES, input_loaders),
        storage + layout->staging_offset, staging_mbarriers};
    group_barrier();
    return pipeline;
}

// The number of the group's tile in each round. The longest tiles come first, so every other round
// is dealt backwards, to even out the groups' totals. A group that keeps its filters must keep its
// place too.
FUNCTION int tile_in_round(const LocalLayout* layout, int round) {
    const bool is_backwards = round % 2 != 0 && !layout->filters.is_kept;
    return round * group_count(0) + (is_backwards ? group_count(0) - 1 - group_id(0) : group_id(0));
}

#define FOR_OWN_TILES(index, tiling)                                       \
    NO_UNROLL                                                              \
    for (int round = 0, index = group_id(0); index < (tiling).tiles.count; \
         index = tile_in_round(&(tiling).layout, ++round))

// Fills a slot with one tap of the filters.
FUNCTION void load_tap(Ring* ring, ulong map, const LocalLayout* layout, Position corner) {
    const uint full = claim_slot(ring);
    UNROLL
    for (int block = 0; block < MAX_FILTER_BLOCKS; ++block) {
        if (block == layout->filter_blocks) break;
        load_box(slot_address(ring) + block * layout->block_bytes, map,
                 FILTERS_TRANSPOSED ? along_outer(corner) : corner, full);
        corner.outer += BLOCK_FILTERS;
    }
    advance(ring);
}
