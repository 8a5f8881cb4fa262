// Merges what the members of a team know of their rows, so that each of them knows all of it. The
// order is fixed and there are no atomics, so results repeat bit for bit.
//
// The including file first defines the struct Tally, and `Tally merge(int kind, Tally, Tally)`.
#pragma once

#include "kernels_cl/common/rows.cl"

// Declares the local memory that merge_team() needs.
#define TEAM_STORAGE(name) LOCAL_STORAGE Tally name[TEAM_ROWS * THREADS]

#if PTX_ARCHITECTURE
#define SHUFFLE_REACH 32

FUNCTION Tally shuffle_tally(Tally tally, int distance) {
    union {
        Tally tally;
        uint words[sizeof(Tally) / 4];
    } moved = {tally};
    UNROLL
    for (int word = 0; word < (int)sizeof(Tally) / 4; ++word) {
        asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;"
                     : "+r"(moved.words[word])
                     : "r"(distance));
    }
    return moved.tally;
}
#endif

// Every thread of the group must call it. `tallies` has TEAM_ROWS entries.
FUNCTION void merge_team(int kind, const Rows* shape, LOCAL Tally* shared, Tally* tallies) {
#if THREADS > 1
    const int span = shape->member_step * shape->team_size;
    int distance = shape->member_step;
#if PTX_ARCHITECTURE
    for (; distance < min(span, SHUFFLE_REACH); distance *= 2) {
        UNROLL
        for (int row = 0; row < TEAM_ROWS; ++row) {
            tallies[row] = merge(kind, tallies[row], shuffle_tally(tallies[row], distance));
        }
    }
#endif
    for (; distance < span; distance *= 2) {
        UNROLL
        for (int row = 0; row < TEAM_ROWS; ++row) shared[row * THREADS + local_id()] = tallies[row];
        group_barrier();
        UNROLL
        for (int row = 0; row < TEAM_ROWS; ++row) {
            tallies[row] =
                merge(kind, tallies[row], shared[row * THREADS + (local_id() ^ distance)]);
        }
        group_barrier();
    }
#endif
}
