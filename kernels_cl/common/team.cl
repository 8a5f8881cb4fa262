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
        FOR_EACH_TEAM_ROW(row) {
            tallies[row] = merge(kind, tallies[row], shuffle_tally(tallies[row], distance));
        }
    }
#endif
    // Four members merge between two barriers.
    for (; distance < span; distance *= 4) {
        FOR_EACH_TEAM_ROW(row) shared[row * THREADS + local_id()] = tallies[row];
        group_barrier();
        FOR_EACH_TEAM_ROW(row) {
            LOCAL const Tally* posted = shared + row * THREADS;
            tallies[row] = merge(kind, tallies[row], posted[local_id() ^ distance]);
            if (2 * distance == span) continue;
            const Tally other_pair =
                merge(kind, posted[local_id() ^ 2 * distance], posted[local_id() ^ 3 * distance]);
            tallies[row] = merge(kind, tallies[row], other_pair);
        }
        group_barrier();
    }
#endif
}
