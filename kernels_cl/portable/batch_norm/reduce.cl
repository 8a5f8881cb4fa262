// From each thread's results to one result a feature, which its keeper gets.
//
// CPU drivers handle barriers under a condition badly, so those of the general solver, which has
// one slot, are reached in every stage.
#pragma once

#include "kernels_cl/portable/batch_norm/team.cl"

#define RADIX 8
#define BANKS 32

typedef union {
    Partial by_thread[THREADS];
    // The spare places let the threads of a wave read from different banks.
    real by_slot[2][SLOTS * (THREADS + BANKS)];
} Board;

// Trades a thread's SLOTS results, of as many features, for one that covers as many rows. Local
// memory has room for two numbers of each result at a time.
FUNCTION Partial take_seat(int kind, const Job* job, LOCAL Board* board, const Team* team,
                           const Partial* own) {
    if (SLOTS == 1) return own[0];
    const int pitch = THREADS + team->columns % BANKS;
    const int first =
        (int)(team->feature % SLOTS) * pitch + team->band * team->columns + team->column;
    Partial offered[SLOTS];
    UNROLL
    for (int number = 0; number < numbers_in(kind); number += 2) {
        UNROLL
        for (int slot = 0; slot < SLOTS; ++slot) {
            board->by_slot[0][slot * pitch + local_id()] = own[slot].numbers[number];
            board->by_slot[1][slot * pitch + local_id()] = own[slot].numbers[number + 1];
        }
        group_barrier();
        UNROLL
        for (int i = 0; i < SLOTS; ++i) {
            offered[i].numbers[number] = board->by_slot[0][first + i * (THREADS / SLOTS)];
            offered[i].numbers[number + 1] = board->by_slot[1][first + i * (THREADS / SLOTS)];
        }
        group_barrier();
    }
    Merge merge = start_merge(kind);
    do {
        UNROLL
        for (int i = 0; i < SLOTS; ++i) absorb(&merge, offered[i], i == 0);
    } while (!finish_merge(&merge, job->scalars.epsilon));
    return merge.result;
}

FUNCTION Partial merge_bands(int kind, const Job* job, LOCAL Board* board, const Team* team,
                             Partial own) {
    int holders = THREADS;
    do {
        const int mergers = max(holders / RADIX, team->seats);
        if (local_id() < holders) board->by_thread[local_id()] = own;
        group_barrier();
        if (local_id() < mergers) {
            Merge merge = start_merge(kind);
            do {
                UNROLL
                for (int i = 0; i < RADIX; ++i) {
                    const int thread = local_id() + i * mergers;
                    Partial offered = empty_partial();
                    if (thread < holders) offered = board->by_thread[thread];
                    absorb(&merge, offered, i == 0);
                }
            } while (!finish_merge(&merge, job->scalars.epsilon));
            own = merge.result;
        }
        group_barrier();
        holders = mergers;
    } while (holders > team->seats);
    return own;
}

// Merges the threads' results, or else what an earlier launch stored for all the parts.
FUNCTION Partial reduce(const Job* job, const Team* team, LOCAL Board* board, int kind,
                        const Partial* by_slot, bool is_stored) {
    Partial own = empty_partial();
    if (!is_stored) {
        own = take_seat(kind, job, board, team, by_slot);
    } else if (team->has_features) {
        const int count = (job->shape->parts - team->band + team->bands - 1) / team->bands;
        own = merge_stored(kind, stored_partial(job, kind, team->band, team->feature), count,
                           team->bands * (index_t)job->shape->features.count, job->scalars.epsilon);
    }
    return merge_bands(kind, job, board, team, own);
}

// The pivots are the means of the first quarter of a thread's first batch.
#define PIVOT_SAMPLES ((BATCH + 3) / 4 * (LANES / SLOTS))

FUNCTION void choose_pivots(const Job* job, const Batch* x, MomentSums* sums) {
    UNROLL
    for (int slot = 0; slot < SLOTS; ++slot) {
        real samples[PIVOT_SAMPLES];
        UNROLL
        for (int i = 0; i < PIVOT_SAMPLES; ++i) {
            const int place = i * SLOTS + slot;
            samples[i] = value_of(job, NORM_X, x, place / LANES, place % LANES);
        }
        choose_pivot(&sums[slot], samples, PIVOT_SAMPLES);
    }
}

// Each batch is a block, which ends while the next is on its way. Returns each slot's count.
FUNCTION real sum_moments(const Job* job, const Team* team, MomentSums* sums) {
    real count = 0;
    for (index_t batch = team->begin; batch < team->end; batch += batch_stride(team)) {
        const Batch x = load_batch(job, team, NORM_X, batch);
        if (batch == team->begin) {
            choose_pivots(job, &x, sums);
        } else {
            UNROLL
            for (int slot = 0; slot < SLOTS; ++slot) recentre(&sums[slot], count);
        }
        UNROLL
        for (int turn = 0; turn < BATCH; ++turn) {
            const bool counts = is_in_batch(team, batch, turn);
            count += counts ? LANES / SLOTS : 0;
            UNROLL
            for (int lane = 0; lane < LANES; ++lane) {
                MomentSums* own = &sums[lane % SLOTS];
                const real distance =
                    counts ? distance_from_pivot(own, value_of(job, NORM_X, &x, turn, lane)) : 0;
                add_distances(own, distance, distance * distance);
            }
        }
    }
    return count;
}

FUNCTION void take_moments(const Job* job, const Team* team, Partial* by_slot) {
    real scales[SLOTS];
    UNROLL
    for (int slot = 0; slot < SLOTS; ++slot) scales[slot] = 1;
    bool repeats;
    do {
        MomentSums sums[SLOTS];
        UNROLL
        for (int slot = 0; slot < SLOTS; ++slot) sums[slot] = no_moment_sums(scales[slot]);
        const real count = sum_moments(job, team, sums);
        repeats = false;
        UNROLL
        for (int slot = 0; slot < SLOTS; ++slot) {
            by_slot[slot].moments = moments_of(&sums[slot], count);
            repeats |= may_need_rescaling(type_of(job, NORM_X)) &&
                       needs_rescaling(by_slot[slot].moments, job->scalars.epsilon, &scales[slot]);
        }
    } while (repeats);
}

FUNCTION void hand_out(const Team* team, LOCAL const Normalization* by_seat,
                       Normalization* by_slot) {
    group_barrier();
    UNROLL
    for (int slot = 0; slot < SLOTS; ++slot) by_slot[slot] = by_seat[seat_of(team, slot)];
}
