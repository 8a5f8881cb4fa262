// A group's tile of a GEMM: how its threads share the loading of its two operands, and the slabs in
// which its accumulators leave.
//
// Defined by the solver: THREADS, TILE_M, TILE_N, TILE_K and SLAB_HEIGHT. For A and for B:
// _ALONG_K, which says that neighbours in memory run along K, and _WIDTH, the elements of one
// access. That is 1, or as many as make 8 or 16 bytes.
#pragma once

#include "kernels_cl/portable/gemm/element.cl"
#include "kernels_cl/portable/gemm/store.cl"

// On AMD, no access to memory moves across this, and from ROCm 5.3 on no instruction does.
FUNCTION void compiler_fence() {
#ifdef __AMDGCN__
    __asm__ volatile("" : : : "memory");
#if __has_builtin(__builtin_amdgcn_sched_barrier)
    __builtin_amdgcn_sched_barrier(0);
#endif
#endif
}

// The same code loads and stages both operands. These constants, which fold away, tell them apart.
// An operand's "mn" is its axis other than K: the rows of A, or the columns of B.
typedef struct {
    bool is_a;
    int mn_length;
    bool along_k;
    int width;
    int padded_pitch;  // Of its rows in local memory, or 0 in a stage, which is swizzled.
} Operand;

FUNCTION Operand operand_a() {
    const Operand operand = {true, TILE_M, A_ALONG_K, A_WIDTH, 0};
    return operand;
}

FUNCTION Operand operand_b() {
    const Operand operand = {false, TILE_N, B_ALONG_K, B_WIDTH, 0};
    return operand;
}

typedef struct {
    GemmCoord corner;
    int split;
    int first_k;
    int k_length;
} Tile;

// Shares a tile's rows among the threads, each of which has a `first` of its own.
#define FOR_EACH_OWN_ROW(row, first) \
    UNROLL                           \
    for (int row = (first); row < (first) + TILE_M && row < TILE_M; row += THREADS)

#define ACCESSES_PER_THREAD(mn_length, width) \
    (((mn_length) * TILE_K / (width) + THREADS - 1) / THREADS)

// Where in the tile an access starts. A thread makes the same accesses in every step, and they
// differ only in the coordinate that does not run along memory.
typedef struct {
    bool exists;  // A small tile has fewer accesses than there are threads.
    int mn;
    int k;
} Access;

FUNCTION Access access_of(Operand operand, int turn) {
    const uint index = (uint)local_id() % THREADS * operand.width;
    const uint extent = operand.along_k ? TILE_K : operand.mn_length;
    const int along = (int)(index % extent);
    const int across = (int)(index / extent + turn * (THREADS * operand.width / extent));
    const int tile_size = operand.mn_length * TILE_K;
    const Access access = {tile_size >= THREADS * operand.width || (int)index < tile_size,
                           operand.along_k ? across : along, operand.along_k ? along : across};
    return access;
}

// Where an access finds its elements. Those that do not exist are zeros.
typedef struct {
    index_t offset;
    bool exists;
} Source;

// The accumulators leave through local memory, a slab at a time. So neighbouring threads write
// neighbouring outputs however the atom spreads them over registers, and the epilogue's code exists
// once, and not once for each register.
//
// A slab is as wide as the tile along the output's contiguous axis, and is padded against bank
// conflicts. Across that axis, each thread has an equal share of every slab.
#define SLAB_WIDTH (OUTPUT_ALONG_N ? TILE_N : TILE_M)
#define SLAB_COUNT (TILE_M * TILE_N / SLAB_WIDTH / SLAB_HEIGHT)

// An atom may pad by 8, and exchange aligned runs of four within a row.
#ifndef SLAB_PADDING
#define SLAB_PADDING 4
#define slab_place(along) (along)
#endif

typedef struct __attribute__((aligned(16))) {
    Accumulator values[SLAB_HEIGHT][SLAB_WIDTH + SLAB_PADDING];
} Slab;

typedef struct {
    int height;
    int along;
} SlabCoord;

// The group stores so much of a slab in one turn, which in a tall tile may be less than one row.
#define TURN_SIZE (THREADS * OUTPUT_WIDTH)
#define TURN_HEIGHT ((TURN_SIZE + SLAB_WIDTH - 1) / SLAB_WIDTH)

// Where the thread's vector starts in the first turn.
FUNCTION SlabCoord first_vector() {
    const uint index = (uint)local_id() % THREADS * OUTPUT_WIDTH;
    const SlabCoord coord = {(int)(index / SLAB_WIDTH), (int)(index % SLAB_WIDTH)};
    return coord;
}
