// Hopper's instructions for copying and synchronising, each behind a name. Addresses in local
// memory are 32-bit numbers (local_address in the prelude).
#pragma once

#include "kernels_cl/common/elements.cl"
#include "kernels_cl/nvidia/cp_async.cl"
#include "kernels_cl/nvidia/hopper/layout.h"
#include "kernels_cl/nvidia/wave.cl"

// The shuffle shows the compiler that a wave agrees on it, so what follows from it can stay in the
// wave's uniform registers, from which the tensor cores take their addresses.
FUNCTION int warpgroup() {
    return value_of_lane(local_id() / WARPGROUP_THREADS, 0);
}

FUNCTION int wave_in_group() {
    return value_of_lane(local_id() / WAVE_WIDTH, 0);
}

// Picks one lane of the wave. The compiler then knows that the lane is alone, and keeps its TMA
// operands in uniform registers. Otherwise it wraps each TMA instruction in a loop over the lanes.
FUNCTION bool elect_one() {
    uint is_elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, -1; selp.u32 %0, 1, 0, p; }" : "=r"(is_elected));
    return is_elected != 0;
}

FUNCTION int wave_in_warpgroup() {
    return local_id() % WARPGROUP_THREADS / WAVE_WIDTH;
}

FUNCTION void wave_barrier() {
    asm volatile("bar.warp.sync -1;" : : : "memory");
}

// Named barrier 0 is the whole group's. Each consumer has one after that, and then all share one.
FUNCTION void warpgroup_barrier() {
    asm volatile("bar.sync %0, 128;" : : "r"(local_id() / WARPGROUP_THREADS + 1) : "memory");
}

FUNCTION void consumers_barrier() {
    asm volatile("bar.sync %0, %1;"
                 :
                 : "n"(CONSUMERS + 1), "n"(CONSUMERS * WARPGROUP_THREADS)
                 : "memory");
}

// An mbarrier completes a phase when all its arrivals, and all the bytes that were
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

// Gives up after a while.
FUNCTION bool try_to_await_phase(uint mbarrier, uint parity) {
    uint complete;
    asm volatile(
        "{ .reg .pred done; mbarrier.try_wait.parity.shared::cta.b64 done, [%1], %2;"
        " selp.u32 %0, 1, 0, done; }"
        : "=r"(complete)
        : "r"(mbarrier), "r"(parity)
        : "memory");
    return complete != 0;
}

FUNCTION void await_phase(uint mbarrier, uint parity) {
    while (!try_to_await_phase(mbarrier, parity)) {
    }
}

// Lets TMA and the tensor cores see this thread's writes to local memory.
FUNCTION void fence_async_proxy() {
    asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
}

// Comes before the calling thread's first TMA instruction with this map.
FUNCTION void prefetch_tensor_map(TensorMapHandle handle) {
    open_tensor_map(handle);
    asm volatile("prefetch.tensormap [%0];" : : "l"(address_of_tensor_map(handle)) : "memory");
}

// Where a box starts. Every tensor map here has five axes, of which the first is contiguous.
typedef struct {
    int of[5];
} TmaCoord;

#define BOX_CORNER(at) "r"(at.of[0]), "r"(at.of[1]), "r"(at.of[2]), "r"(at.of[3]), "r"(at.of[4])

FUNCTION ulong evict_first_policy() {
    ulong policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    return policy;
}

#define TMA_LOAD "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"

// What lies outside the tensor arrives as zeros. L2 should evict first a box that is not wanted
// again. Other boxes name no policy at all, because `evict_normal` is much slower.
FUNCTION void tma_load(uint destination, ulong map, TmaCoord corner, uint mbarrier,
                       bool evicts_first) {
    if (evicts_first) {
        asm volatile(TMA_LOAD ".L2::cache_hint [%0], [%1, {%3, %4, %5, %6, %7}], [%2], %8;"
                     :
                     : "r"(destination), "l"(map), "r"(mbarrier), BOX_CORNER(corner),
                       "l"(evict_first_policy())
                     : "memory");
    } else {
        asm volatile(TMA_LOAD " [%0], [%1, {%3, %4, %5, %6, %7}], [%2];"
                     :
                     : "r"(destination), "l"(map), "r"(mbarrier), BOX_CORNER(corner)
                     : "memory");
    }
}

#define TMA_STORE "cp.async.bulk.tensor.5d.global.shared::cta.bulk_group"

// What lies outside the tensor is dropped.
FUNCTION void tma_store(ulong map, TmaCoord corner, uint source, bool evicts_first) {
    if (evicts_first) {
        asm volatile(TMA_STORE ".L2::cache_hint [%0, {%2, %3, %4, %5, %6}], [%1], %7;"
                     :
                     : "l"(map), "r"(source), BOX_CORNER(corner), "l"(evict_first_policy())
                     : "memory");
    } else {
        asm volatile(TMA_STORE " [%0, {%2, %3, %4, %5, %6}], [%1];"
                     :
                     : "l"(map), "r"(source), BOX_CORNER(corner)
                     : "memory");
    }
    asm volatile("cp.async.bulk.commit_group;" : : : "memory");
}

// The bytes and both addresses must be multiples of 16.
FUNCTION void tma_store_bytes(GLOBAL void* destination, uint source, int bytes) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                 :
                 : "l"((ulong)destination), "r"(source), "r"(bytes)
                 : "memory");
    asm volatile("cp.async.bulk.commit_group;" : : : "memory");
}

// Waits until the boxes that this thread stored have been read out of local memory.
FUNCTION void await_tma_stores() {
    asm volatile("cp.async.bulk.wait_group.read 0;" : : : "memory");
}

FUNCTION void arrive_after_copies(uint mbarrier) {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];"
                 :
                 : "r"(mbarrier)
                 : "memory");
}

#define STMATRIX(form)                                                                      \
    asm volatile("stmatrix.sync.aligned.m8n8.x4" form ".shared.b16 [%0], {%1, %2, %3, %4};" \
                 :                                                                          \
                 : "r"(address), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]) \
                 : "memory")

#define LDMATRIX(form)                                                                      \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])           \
                 : "r"(address)                                                             \
                 : "memory")

// These two move four 8 x 8 matrices of 16-bit elements, held as an MMA leaves them. Lanes 8m to
// 8m + 7 give the addresses of matrix m's rows, or of its columns if it is transposed on the way.
FUNCTION void stmatrix(uint address, const uint* words, bool transposes) {
    if (transposes) {
        STMATRIX(".trans");
    } else {
        STMATRIX("");
    }
}

FUNCTION void ldmatrix(uint* words, uint address, bool transposes) {
    if (transposes) {
        LDMATRIX(".trans");
    } else {
        LDMATRIX("");
    }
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

FUNCTION void store_local_vector(uint address, const uint* words) {
    asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};"
                 :
                 : "r"(address), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
}

FUNCTION void load_local_vector(uint* words, uint address) {
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address)
                 : "memory");
}

// The tensor cores would cut the extra bits off, and TMA rounds.
FUNCTION uint round_to_tf32(uint bits) {
    uint rounded;
    asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(as_float(bits)));
    return rounded;
}

// Each of the selector's four nibbles picks a byte of the two words.
FUNCTION uint pick_bytes(uint low, uint high, uint selector) {
    uint picked;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(selector));
    return picked;
}
