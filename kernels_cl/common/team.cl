// An all-reduce of the partial results of a team's members, by shuffles and local memory. The
// order is fixed and there are no atomics, so results repeat bit for bit.
//
// The including file first defines a struct Partial and `Partial merge(kind, Partial, Partial)`.
#pragma once

#include "kernels_cl/common/rows.cl"

// Declares the local memory that merge_team() needs.
#define TEAM_STORAGE(name) LOCAL_STORAGE Partial name[TEAM_ROWS * THREADS]

#if PTX_ARCHITECTURE
#define SHUFFLE_REACH 32

FUNCTION Partial shuffle_partial(Partial partial, int distance) {
    union {
        Partial partial;
        uint words[sizeof(Partial) / 4];
    } moved = {partial};
    UNROLL
    for (int word = 0; word < (int)sizeof(Partial) / 4; ++word) {
        asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;"
                     : "+r"(moved.words[word])
                     : "r"(distance));
    }
    return moved.partial;
}
#endif

// Every thread of the group must take part. `partials` has TEAM_ROWS entries.
FUNCTION void merge_team(int kind, const Rows* shape, LOCAL Partial* shared, Partial* partials) {
#if THREADS > 1
    const int span = shape->member_step * shape->team_size;
    int distance = shape->member_step;
#if PTX_ARCHITECTURE
    for (; distance < min(span, SHUFFLE_REACH); distance *= 2) {
        FOR_EACH_TEAM_ROW(row) {
            partials[row] = merge(kind, partials[row], shuffle_partial(partials[row], distance));
        }
    }
#endif
    // Four members merge between two barriers.
    for (; distance < span; distance *= 4) {
        FOR_EACH_TEAM_ROW(row) shared[row * THREADS + local_id()] = partials[row];
        group_barrier();
        FOR_EACH_TEAM_ROW(row) {
            LOCAL const Partial* posted = shared + row * THREADS;
            partials[row] = merge(kind, partials[row], posted[local_id() ^ distance]);
            if (2 * distance == span) continue;
            const Partial other_pair =
                merge(kind, posted[local_id() ^ 2 * distance], posted[local_id() ^ 3 * distance]);
            partials[row] = merge(kind, partials[row], other_pair);
        }
        group_barrier();
    }
#endif
}
