// The pipeline that Hopper's convolutions share. A group stays on its multiprocessor and takes tile
// after tile. One thread, the loader, keeps the copy engine filling a ring of stages, and two
// warpgroups multiply them. The loader runs ahead into the next tile while they store this one.
//
// Defined by the solver: WARPGROUP_BLOCKS (blocks of 64 rows that each warpgroup owns), STAGES and
// LOCAL_BYTES.
#pragma once

#include "kernels_cl/common/gemm.cl"
#include "kernels_cl/nvidia/hopper.h"
#include "kernels_cl/nvidia/hopper_instructions.cl"
#include "kernels_cl/nvidia/wgmma.cl"

#define WARPGROUPS 2
#define LOADER_THREAD (WARPGROUPS * WARPGROUP_THREADS)
#define THREADS (LOADER_THREAD + WARPGROUP_THREADS)

// A stage is a box for each block of rows, then one for each 64 filters.
#define TILE_BLOCKS (WARPGROUPS * WARPGROUP_BLOCKS)
#define FILTER_BOXES (TILE_FILTERS / BOX_SIDE)
#define STAGE_BYTES ((TILE_BLOCKS + FILTER_BOXES) * BOX_BYTES)

// One thread's place in the ring. Each stage has a barrier that says it is full, and one that says
// it is free again.
typedef struct {
    uint stages;
    uint mbarriers;
    int stage;
    uint parity;
} Ring;

FUNCTION uint full_mbarrier(const Ring* ring, int stage) {
    return ring->mbarriers + 16 * stage;
}
FUNCTION uint free_mbarrier(const Ring* ring, int stage) {
    return ring->mbarriers + 16 * stage + 8;
}

FUNCTION uint input_box(const Ring* ring, int block) {
    return ring->stages + ring->stage * STAGE_BYTES + block * BOX_BYTES;
}

FUNCTION uint weights_box(const Ring* ring, int index) {
    return input_box(ring, TILE_BLOCKS + index);
}

// What follows the stages is the kernel's own.
FUNCTION uint end_of_stages(const Ring* ring) {
    return ring->stages + STAGES * STAGE_BYTES;
}

FUNCTION void advance(Ring* ring) {
    if (++ring->stage == STAGES) {
        ring->stage = 0;
        ring->parity ^= 1;
    }
}

// The barriers come first, then padding: the swizzle repeats every 1024 bytes of address. The whole
// group must call this.
FUNCTION Ring open_ring(uint memory) {
    const Ring ring = {(memory + 16 * STAGES + 1023) & ~1023u, memory, 0, 0};
    if (local_id() < STAGES) {
        init_mbarrier(full_mbarrier(&ring, local_id()), 1);
        init_mbarrier(free_mbarrier(&ring, local_id()), LOADER_THREAD / WAVE_WIDTH);
        publish_local_writes();
    }
    group_barrier();
    return ring;
}

// For the loader: waits for the current stage, and returns the barrier that its boxes must report
// to. On the first lap it waits for the phase before the first, which counts as complete.
FUNCTION uint claim_stage(const Ring* ring, int bytes) {
    await_phase(free_mbarrier(ring, ring->stage), ring->parity ^ 1);
    arrive_expecting(full_mbarrier(ring, ring->stage), bytes);
    return full_mbarrier(ring, ring->stage);
}

FUNCTION void release_previous_stage(const Ring* ring) {
    if (lane() == 0) arrive(free_mbarrier(ring, (ring->stage == 0 ? STAGES : ring->stage) - 1));
}

FUNCTION int warpgroup() {
    return local_id() / WARPGROUP_THREADS;
}

FUNCTION void multiply_stage(BlockSums* sums, const Ring* ring) {
    begin_products();
    UNROLL
    for (int depth = 0; depth < BOX_SIDE; depth += 16) {
        UNROLL
        for (int block = 0; block < WARPGROUP_BLOCKS; ++block) {
            start_product(&sums[block], input_box(ring, warpgroup() * WARPGROUP_BLOCKS + block),
                          weights_box(ring, 0), depth);
        }
    }
    end_products();
}

// Sums the next `steps` stages. A stage is released a step late, so that the tensor cores always
// have the next products queued.
FUNCTION void multiply_tile(BlockSums* sums, Ring* ring, int steps) {
    UNROLL
    for (int block = 0; block < WARPGROUP_BLOCKS; ++block) {
        UNROLL
        for (int i = 0; i < SUMS_PER_THREAD; ++i) sums[block].values[i] = 0;
        pin_sums(&sums[block]);
    }
    // Unrolled, a long loop that holds inline PTX takes the driver minutes to build.
    NO_UNROLL
    for (int step = 0; step < steps; ++step) {
        await_phase(full_mbarrier(ring, ring->stage), ring->parity);
        multiply_stage(sums, ring);
        await_all_but_latest_products();
        if (step > 0) release_previous_stage(ring);
        advance(ring);
    }
    await_all_products();
    if (steps > 0) release_previous_stage(ring);
    UNROLL
    for (int block = 0; block < WARPGROUP_BLOCKS; ++block) pin_sums(&sums[block]);
}

// The first point of a box. Past the last box it is outside the tensor, where nothing is moved.
FUNCTION Position box_corner(const Boxes* boxes, int index) {
    Position corner = split_digits(index, &boxes->grid);
    corner.outer *= boxes->planes;
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis)
        corner.spatial[axis] *= (int)boxes->points.spatial[axis].value;
    return corner;
}

// A slice's first plane comes back as `inner`.
FUNCTION Position slice_corner(const Digits* slices, int index) {
    Position corner = split_digits(index, slices);
    corner.inner = corner.outer * BOX_SIDE;
    corner.outer = 0;
    return corner;
}

// Where the input is read for an output position and a tap. One of the two holds each plane.
FUNCTION Position input_corner(const Correlation* shape, Position position, Position tap) {
    Position corner = {0, position.outer + tap.outer, position.inner + tap.inner, {0, 0, 0}};
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        const Axis along = shape->axes[axis];
        corner.spatial[axis] = position.spatial[axis] * along.stride - along.padding +
                               tap.spatial[axis] * along.dilation;
    }
    return corner;
}
