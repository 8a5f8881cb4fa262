// Hopper's instructions for copying and synchronising, each behind a name. Addresses in local
// memory are 32-bit numbers (local_address in the prelude).
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/nvidia/hopper/tiling.h"

#define WARPGROUP_THREADS 128

FUNCTION int lane() {
    return local_id() % WAVE_WIDTH;
}

FUNCTION int value_of_lane(int value, int source) {
    int result;
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(value), "r"(source));
    return result;
}

// The shuffle shows the compiler that a wave agrees on it, so what follows from it can stay in the
// wave's shared registers, from which the tensor cores take their addresses.
FUNCTION int warpgroup() {
    return value_of_lane(local_id() / WARPGROUP_THREADS, 0);
}

FUNCTION int wave_in_warpgroup() {
    return local_id() % WARPGROUP_THREADS / WAVE_WIDTH;
}

FUNCTION void wave_barrier() {
    asm volatile("bar.warp.sync -1;" : : : "memory");
}

// Barrier 0 is the whole group's.
FUNCTION void warpgroup_barrier() {
    asm volatile("bar.sync %0, 128;" : : "r"(local_id() / WARPGROUP_THREADS + 1) : "memory");
}

FUNCTION void multipliers_barrier() {
    asm volatile("bar.sync 3, 256;" : : : "memory");
}

// A barrier in local memory completes a phase when all its arrivals, and all the bytes that were
// announced to it, have come. Phases are told apart by their parity.
FUNCTION void init_mbarrier(uint mbarrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
                 :
                 : "r"(mbarrier), "r"(arrivals)
                 : "memory");
}

// The fence for other writes would do too, but takes half a microsecond.
FUNCTION void publish_mbarriers() {
    asm volatile("fence.mbarrier_init.release.cluster;" : : : "memory");
}

FUNCTION void arrive(uint mbarrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" : : "r"(mbarrier) : "memory");
}

FUNCTION void arrive_expecting(uint mbarrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :
                 : "r"(mbarrier), "r"(bytes)
                 : "memory");
}

FUNCTION void await_phase(uint mbarrier, uint parity) {
    uint complete = 0;
    while (!complete) {
        asm volatile(
            "{ .reg .pred done; mbarrier.try_wait.parity.shared::cta.b64 done, [%1], %2;"
            " selp.u32 %0, 1, 0, done; }"
            : "=r"(complete)
            : "r"(mbarrier), "r"(parity)
            : "memory");
    }
}

// Lets the copy engine and the tensor cores see this thread's writes to local memory.
FUNCTION void publish_local_writes() {
    asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
}

FUNCTION ulong prefetched(ulong map) {
    asm volatile("prefetch.tensormap [%0];" : : "l"(map) : "memory");
    return map;
}

// Every map here has five axes, in the order of a box's lines (tiling.h).
#define BOX_CORNER(at) \
    "r"(at.inner), "r"(at.spatial[2]), "r"(at.outer), "r"(at.spatial[0]), "r"(at.spatial[1])

#define LOAD_BOX "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"

// What lies outside the tensor arrives as zeros, which gives a convolution its padding.
FUNCTION void load_box(uint destination, ulong map, Position corner, uint mbarrier) {
    asm volatile(LOAD_BOX " [%0], [%1, {%3, %4, %5, %6, %7}], [%2];"
                 :
                 : "r"(destination), "l"(map), "r"(mbarrier), BOX_CORNER(corner)
                 : "memory");
}

FUNCTION ulong policy_to_leave_first() {
    ulong policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    return policy;
}

// The same for a box that is not wanted again, whose lines the cache should drop first. Other boxes
// name no policy at all, because `evict_normal` is much slower.
FUNCTION void stream_box(uint destination, ulong map, Position corner, uint mbarrier) {
    asm volatile(LOAD_BOX ".L2::cache_hint [%0], [%1, {%3, %4, %5, %6, %7}], [%2], %8;"
                 :
                 : "r"(destination), "l"(map), "r"(mbarrier), BOX_CORNER(corner),
                   "l"(policy_to_leave_first())
                 : "memory");
}

#define STORE_BOX "cp.async.bulk.tensor.5d.global.shared::cta.bulk_group"

// What lies outside the tensor is dropped.
FUNCTION void store_box(ulong map, Position corner, uint source, bool is_streamed) {
    if (is_streamed) {
        asm volatile(STORE_BOX ".L2::cache_hint [%0, {%2, %3, %4, %5, %6}], [%1], %7;"
                     :
                     : "l"(map), "r"(source), BOX_CORNER(corner), "l"(policy_to_leave_first())
                     : "memory");
    } else {
        asm volatile(STORE_BOX " [%0, {%2, %3, %4, %5, %6}], [%1];"
                     :
                     : "l"(map), "r"(source), BOX_CORNER(corner)
                     : "memory");
    }
    asm volatile("cp.async.bulk.commit_group;" : : : "memory");
}

// The bytes and both addresses must be multiples of 16.
FUNCTION void store_bytes(GLOBAL void* destination, uint source, int bytes) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                 :
                 : "l"((ulong)destination), "r"(source), "r"(bytes)
                 : "memory");
    asm volatile("cp.async.bulk.commit_group;" : : : "memory");
}

// Waits until the boxes that this thread stored have been read out of local memory.
FUNCTION void await_stored_boxes() {
    asm volatile("cp.async.bulk.wait_group.read 0;" : : : "memory");
}

#define START_COPY(caches, bytes)                                                   \
    asm volatile("{ .reg .pred absent; setp.eq.u32 absent, %2, 0; cp.async." caches \
                 ".shared.global.L2::128B [%0], [%1], " #bytes ", absent; }"        \
                 :                                                                  \
                 : "r"(destination), "l"((ulong)source), "r"((uint)exists)          \
                 : "memory")

// Copies a piece or half of one without the copy engine, or else fills it with zeros. Only a whole
// piece can pass the nearest cache by. It takes no cache policy: with one, some of the assemblers
// of CUDA 13 emit an illegal instruction.
FUNCTION void start_copy(uint destination, GLOBAL const void* source, int bytes, bool exists) {
    if (bytes == PIECE_BYTES) {
        START_COPY("cg", 16);
    } else {
        START_COPY("ca", 8);
    }
}

FUNCTION void arrive_after_copies(uint mbarrier) {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];"
                 :
                 : "r"(mbarrier)
                 : "memory");
}

FUNCTION void await_copies() {
    asm volatile("cp.async.wait_all;" : : : "memory");
}

// These two move four 8 x 8 matrices of 16-bit elements, held as a matrix product leaves them, and
// transpose them on the way. Lanes 8m to 8m + 7 give the addresses of matrix m's columns.
FUNCTION void store_transposed(uint address, const uint* words) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};"
                 :
                 : "r"(address), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
}

FUNCTION void load_transposed(uint* words, uint address) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address)
                 : "memory");
}

FUNCTION uint load_local_half(uint address) {
    uint bits;
    asm volatile("ld.shared.u16 %0, [%1];" : "=r"(bits) : "r"(address) : "memory");
    return bits;
}

FUNCTION uint load_local_word(uint address) {
    uint bits;
    asm volatile("ld.shared.b32 %0, [%1];" : "=r"(bits) : "r"(address) : "memory");
    return bits;
}

FUNCTION void store_local_word(uint address, uint bits) {
    asm volatile("st.shared.b32 [%0], %1;" : : "r"(address), "r"(bits) : "memory");
}

FUNCTION void store_local_words(uint address, uint first, uint second) {
    asm volatile("st.shared.v2.b32 [%0], {%1, %2};"
                 :
                 : "r"(address), "r"(first), "r"(second)
                 : "memory");
}

// One 16-bit element, or two.
FUNCTION void store_local_elements(uint address, uint bits, int count) {
    if (count == 2) {
        store_local_word(address, bits);
    } else {
        asm volatile("st.shared.b16 [%0], %1;" : : "r"(address), "h"((ushort)bits) : "memory");
    }
}

FUNCTION void store_piece(uint address, const uint* words) {
    asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};"
                 :
                 : "r"(address), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
}

FUNCTION void load_piece(uint* words, uint address) {
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address)
                 : "memory");
}

// The tensor cores would cut the extra bits off, and the copy engine rounds.
FUNCTION uint round_to_tf32(uint bits) {
    uint rounded;
    asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(as_float(bits)));
    return rounded;
}

// Each of the selector's four digits picks a byte of the two words.
FUNCTION uint pick_bytes(uint low, uint high, uint selector) {
    uint picked;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(selector));
    return picked;
}
