// From each thread's results to one result a feature, which its keeper gets.
//
// CPU drivers handle barriers under a condition badly, so those of the general solver, which has
// one slot, are reached in every stage.
#pragma once

#include "kernels_cl/portable/batch_norm/team.cl"

#define RADIX 8
#define BANKS 32

// The spare places let the threads of a wave read from different banks.
typedef struct {
    real count[THREADS];
    real first[SLOTS * (THREADS + BANKS)];
    real second[SLOTS * (THREADS + BANKS)];
} Board;

FUNCTION void post(LOCAL Board* board, int place, Partial partial) {
    board->count[local_id()] = partial.count;
    board->first[place] = partial.first;
    board->second[place] = partial.second;
}

FUNCTION Partial posted(LOCAL const Board* board, int thread, int place) {
    const Partial partial = {board->count[thread], board->first[place], board->second[place]};
    return partial;
}

// Trades a thread's SLOTS results, of as many features, for one that covers as many rows.
FUNCTION Partial take_seat(int kind, LOCAL Board* board, const Team* team, const Tally* tallies) {
    if (SLOTS == 1) return result_of(kind, tallies[0]);
    const int pitch = THREADS + team->columns % BANKS;
    UNROLL
    for (int slot = 0; slot < SLOTS; ++slot) {
        post(board, slot * pitch + local_id(), result_of(kind, tallies[slot]));
    }
    group_barrier();
    const int slot = (int)(team->feature % SLOTS);
    Tally tally = {0, 0, 0, 0};
    UNROLL
    for (int i = 0; i < SLOTS; ++i) {
        const int thread = (i * team->bands + team->band) * team->columns + team->column;
        absorb(kind, &tally, posted(board, thread, slot * pitch + thread));
    }
    group_barrier();
    return result_of(kind, tally);
}

FUNCTION Partial merge_bands(int kind, LOCAL Board* board, const Team* team, Partial own) {
    int holders = THREADS;
    do {
        const int mergers = max(holders / RADIX, team->seats);
        if (local_id() < holders) post(board, local_id(), own);
        group_barrier();
        if (local_id() < mergers) {
            Tally tally = {0, 0, 0, 0};
            UNROLL
            for (int i = 0; i < RADIX; ++i) {
                const int thread = local_id() + i * mergers;
                const Partial nothing = {0, 0, 0};
                absorb(kind, &tally, thread < holders ? posted(board, thread, thread) : nothing);
            }
            own = result_of(kind, tally);
        }
        group_barrier();
        holders = mergers;
    } while (holders > team->seats);
    return own;
}

// Merges the threads' tallies, or else what an earlier launch stored for all the parts.
FUNCTION Partial reduce(const Job* job, const Team* team, LOCAL Board* board, int kind,
                        const Tally* tallies, bool is_stored) {
    Partial own = {0, 0, 0};
    if (!is_stored) {
        own = take_seat(kind, board, team, tallies);
    } else if (team->has_features) {
        const int count = (job->shape->parts - team->band + team->bands - 1) / team->bands;
        own = merge_stored(kind, stored_partial(job, kind, team->band, team->feature), count,
                           team->bands * (index_t)job->shape->features.count);
    }
    return merge_bands(kind, board, team, own);
}

FUNCTION void tally_moments(const Job* job, const Team* team, Tally* tallies) {
    real count = 0;
    for (index_t batch = team->begin; batch < team->end; batch += batch_stride(team)) {
        const Batch x = load_batch(job, team, NORM_X, batch);
        UNROLL
        for (int slot = 0; slot < SLOTS; ++slot) {
            if (batch == team->begin) tallies[slot].pivot = value_of(job, NORM_X, &x, 0, slot);
        }
        UNROLL
        for (int turn = 0; turn < BATCH; ++turn) {
            const bool counts = is_in_batch(team, batch, turn);
            count += counts ? LANES / SLOTS : 0;
            UNROLL
            for (int lane = 0; lane < LANES; ++lane) {
                Tally* tally = &tallies[lane % SLOTS];
                const real distance =
                    counts ? value_of(job, NORM_X, &x, turn, lane) - tally->pivot : 0;
                tally->first += distance;
                tally->second += distance * distance;
            }
        }
    }
    UNROLL
    for (int slot = 0; slot < SLOTS; ++slot) tallies[slot].count = count;
}

FUNCTION void hand_out(const Team* team, LOCAL const Normalization* by_seat,
                       Normalization* by_slot) {
    group_barrier();
    UNROLL
    for (int slot = 0; slot < SLOTS; ++slot) by_slot[slot] = by_seat[seat_of(team, slot)];
}
