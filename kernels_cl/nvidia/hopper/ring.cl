// A ring of slots in local memory, which loaders fill and the multiplying warpgroups empty. Each
// slot has a barrier that says it is full, and one that says it is free.
#pragma once

#include "kernels_cl/nvidia/hopper/instructions.cl"
#include "kernels_cl/nvidia/hopper/tiling.h"

#define MBARRIER_BYTES 8
#define RING_MBARRIER_BYTES (2 * MBARRIER_BYTES * MAX_SLOTS)

// One thread's place in a ring.
typedef struct {
    RingShape shape;
    uint slots;
    uint mbarriers;
    int slot;
    uint parity;
} Ring;

FUNCTION uint full_mbarrier(const Ring* ring, int slot) {
    return ring->mbarriers + 2 * MBARRIER_BYTES * slot;
}

FUNCTION uint free_mbarrier(const Ring* ring, int slot) {
    return full_mbarrier(ring, slot) + MBARRIER_BYTES;
}

// The whole group must call this, and pass a barrier before it uses the ring.
FUNCTION Ring open_ring(RingShape shape, uint storage, uint mbarriers, int loaders) {
    const Ring ring = {shape, storage + shape.offset, mbarriers, 0, 0};
    if (local_id() < MAX_SLOTS) {
        init_mbarrier(full_mbarrier(&ring, local_id()), loaders);
        init_mbarrier(free_mbarrier(&ring, local_id()),
                      WARPGROUPS * WARPGROUP_THREADS / WAVE_WIDTH);
        publish_mbarriers();
    }
    return ring;
}

FUNCTION uint slot_address(const Ring* ring) {
    return ring->slots + ring->slot * ring->shape.slot_bytes;
}

// A ring that is kept stays in its first lap, whose slots are full for good.
FUNCTION void advance(Ring* ring) {
    if (++ring->slot == ring->shape.slots) {
        ring->slot = 0;
        ring->parity ^= !ring->shape.is_kept;
    }
}

// On the first lap it waits for the phase before the first, which counts as complete.
FUNCTION void await_free_slot(const Ring* ring) {
    await_phase(free_mbarrier(ring, ring->slot), ring->parity ^ 1);
}

// For a loader of boxes: waits for the current slot, and returns the barrier that they report to.
FUNCTION uint claim_slot(const Ring* ring) {
    await_free_slot(ring);
    arrive_expecting(full_mbarrier(ring, ring->slot), ring->shape.loaded_bytes);
    return full_mbarrier(ring, ring->slot);
}

FUNCTION void fetch_box(const Ring* ring, int offset, ulong map, Position corner, uint full) {
    if (ring->shape.is_streamed) {
        stream_box(slot_address(ring) + offset, map, corner, full);
    } else {
        load_box(slot_address(ring) + offset, map, corner, full);
    }
}

FUNCTION void await_slot(const Ring* ring) {
    await_phase(full_mbarrier(ring, ring->slot), ring->parity);
}

// No loader waits for a kept ring, and PTX forbids arriving after a phase that nothing awaited.
FUNCTION void release_previous_slot(const Ring* ring) {
    const int previous = (ring->slot == 0 ? ring->shape.slots : ring->slot) - 1;
    if (lane() == 0 && !ring->shape.is_kept) arrive(free_mbarrier(ring, previous));
}

// For a slot that the threads have read themselves. One lane speaks for its wave, and PTX orders
// the other lanes' reads before that only through a barrier.
FUNCTION void release_gathered_slot(const Ring* ring) {
    wave_barrier();
    release_previous_slot(ring);
}
