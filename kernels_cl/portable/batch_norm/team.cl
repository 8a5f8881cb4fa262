// How a group of threads shares a block of features and a part of their samples.
//
// The threads form rows of `columns`. A column has SLOTS neighbouring features, and the rows take
// turns over the samples, BATCH vectors at a time. With channels last a vector lies across features
// (SLOTS is LANES); with channels first it lies along the samples of one (SLOTS is 1).
//
// For the work that is done once a feature, the same threads form bands, with one thread for each
// feature of the block. The threads of the first band are the leaders.
#pragma once

#include "kernels_cl/common/batch_norm/features.cl"
#include "kernels_cl/common/vectors.cl"

#define FOR_EACH_SLOT(slot) \
    UNROLL                  \
    for (int slot = 0; slot < SLOTS; ++slot)

#define FOR_EACH_TURN(turn) \
    UNROLL                  \
    for (int turn = 0; turn < BATCH; ++turn)

typedef struct {
    int columns;
    int column;
    int rows;
    bool has_features;  // The last block may not fill its columns.
    Offsets origin;     // Of the column's first feature.
    index_t begin;      // The thread's first sample, and the end of the group's part.
    index_t end;

    int band_width;
    int place;  // In the band.
    int bands;
    int band;
    index_t feature;  // The one at that place.
    bool is_leader;   // Whether this thread gets that feature's totals.
    int part;
} Team;

FUNCTION Team join_team(const BatchNorm* shape) {
    const int column_bits = shape->column_bits;
    const index_t feature_count = (index_t)shape->features.count;
    Team team;
    team.columns = 1 << column_bits;
    team.column = local_id() & (team.columns - 1);
    team.rows = THREADS >> column_bits;
    team.band_width = team.columns * SLOTS;
    team.place = local_id() & (team.band_width - 1);
    team.bands = team.rows / SLOTS;
    team.band = (local_id() >> column_bits) / SLOTS;
#if HAS_GIVEN
    // The kernel that made x wrote its end last, and the caches still hold that.
    team.part = shape->parts - 1 - group_id(2);
#else
    team.part = group_id(2);
#endif

    const index_t first_feature = group_in_grid() * team.band_width + team.column * SLOTS;
    team.has_features = first_feature < feature_count;
    team.feature = first_feature + (team.place >> column_bits);
    team.is_leader = team.has_features && team.band == 0;
    team.origin = locate_feature(shape, first_feature);

    const index_t part_start = team.part * (index_t)shape->part_length;
    const index_t part_end =
        min(part_start + (index_t)shape->part_length, (index_t)shape->samples.count);
    team.begin = part_start + (local_id() >> column_bits);
    team.end = team.has_features ? part_end : 0;
    return team;
}

// The place in a band of one of the features in this thread's column.
FUNCTION int place_of(const Team* team, int slot) {
    return slot * team->columns + team->column;
}

FUNCTION int batch_stride(const Team* team) {
    return BATCH * team->rows;
}

// A second pass runs backwards from the last batch, and so starts with what the caches still hold.
// A thread without samples gets a batch before its first.
FUNCTION index_t last_batch(const Team* team) {
    const int stride = batch_stride(team);
    if (team->begin >= team->end) return team->begin - stride;
    return team->begin + ((team->end - 1 - team->begin) & -stride);
}

FUNCTION bool is_in_batch(const Team* team, index_t batch, int turn) {
    return batch + turn * team->rows < team->end;
}

// A tuned program fixes the rank of the samples, and its data tensors all lie as x does.
FUNCTION index_t offset_of(const Job* job, const Team* team, int tensor, index_t sample) {
    const SplitWalk* walk = &job->shape->walk;
#ifdef SAMPLE_RANK
    return team->origin.in[NORM_X] + locate_reduced(walk, SAMPLE_RANK, sample).in[NORM_X];
#else
    return team->origin.in[tensor] +
           locate_reduced(walk, job->shape->samples.rank, sample).in[tensor];
#endif
}

typedef struct {
    Vector vectors[BATCH];
} Batch;

// Turns past the end load the first vector again, so that no branch separates the loads.
FUNCTION index_t sample_in(const Team* team, index_t batch, int turn) {
    return is_in_batch(team, batch, turn) ? batch + turn * team->rows : batch;
}

FUNCTION Batch load_batch(const Job* job, const Team* team, int tensor, GLOBAL const void* buffer,
                          index_t batch) {
    Batch loaded;
    FOR_EACH_TURN(turn) {
        const index_t offset = offset_of(job, team, tensor, sample_in(team, batch, turn));
        loaded.vectors[turn] = load_vector(type_of(job, tensor), LANES, buffer, offset);
    }
    return loaded;
}

FUNCTION real value_of(const Job* job, int tensor, const Batch* batch, int turn, int lane) {
    return real_lane(type_of(job, tensor), &batch->vectors[turn], lane);
}

FUNCTION void store_turn(const Job* job, const Team* team, int tensor, GLOBAL void* buffer,
                         index_t batch, int turn, const real* values) {
    if (!is_in_batch(team, batch, turn)) return;
    const int type = type_of(job, tensor);
    const Vector vector = vector_of_reals(type, values);
    store_vector(type, LANES, buffer, offset_of(job, team, tensor, batch + turn * team->rows),
                 &vector);
}

// What the activation's input is computed from.
typedef struct {
    Batch x;
    Batch residual;
} Summands;

FUNCTION Summands load_summands(const Job* job, const Team* team, index_t batch) {
    Summands summands = {load_batch(job, team, NORM_X, job->x, batch)};
    if (RESIDUAL) summands.residual = load_batch(job, team, NORM_X, job->residual, batch);
    return summands;
}

FUNCTION real before_activation(const Job* job, const Normalization* normalizations,
                                const Summands* summands, int turn, int lane) {
    const real z =
        normalized(normalizations[lane % SLOTS], value_of(job, NORM_X, &summands->x, turn, lane));
    return RESIDUAL ? z + value_of(job, NORM_X, &summands->residual, turn, lane) : z;
}

// The rest reduces the threads' results to one for each feature, which its leader gets. CPU drivers
// handle barriers under a condition badly, so those of the general solver, which has one slot, are
// reached in every stage.
#define RADIX 8
#define BANKS 32

typedef union {
    Partial by_thread[THREADS];
    // The padding avoids bank conflicts.
    real by_slot[2][SLOTS * (THREADS + BANKS)];
} Shared;

// Trades a thread's SLOTS results, of as many features, for one that covers as many rows. Local
// memory has room for two numbers of each result at a time.
FUNCTION Partial transpose_partials(int kind, const Job* job, LOCAL Shared* shared,
                                    const Team* team, const Partial* own) {
    if (SLOTS == 1) return own[0];
    const int pitch = THREADS + team->columns % BANKS;
    const int first =
        (int)(team->feature % SLOTS) * pitch + team->band * team->columns + team->column;
    Partial gathered[SLOTS];
    UNROLL
    for (int number = 0; number < numbers_in(kind); number += 2) {
        FOR_EACH_SLOT(slot) {
            shared->by_slot[0][slot * pitch + local_id()] = own[slot].numbers[number];
            shared->by_slot[1][slot * pitch + local_id()] = own[slot].numbers[number + 1];
        }
        group_barrier();
        UNROLL
        for (int i = 0; i < SLOTS; ++i) {
            gathered[i].numbers[number] = shared->by_slot[0][first + i * (THREADS / SLOTS)];
            gathered[i].numbers[number + 1] = shared->by_slot[1][first + i * (THREADS / SLOTS)];
        }
        group_barrier();
    }
    Merge merge = start_merge(kind);
    do {
        UNROLL
        for (int i = 0; i < SLOTS; ++i) absorb(&merge, gathered[i], i == 0);
    } while (!end_merge(&merge, job->scalars.epsilon));
    return merge.result;
}

FUNCTION Partial merge_bands(int kind, const Job* job, LOCAL Shared* shared, const Team* team,
                             Partial own) {
    int holders = THREADS;
    do {
        const int mergers = max(holders / RADIX, team->band_width);
        if (local_id() < holders) shared->by_thread[local_id()] = own;
        group_barrier();
        if (local_id() < mergers) {
            Merge merge = start_merge(kind);
            do {
                UNROLL
                for (int i = 0; i < RADIX; ++i) {
                    const int thread = local_id() + i * mergers;
                    Partial gathered = empty_partial();
                    if (thread < holders) gathered = shared->by_thread[thread];
                    absorb(&merge, gathered, i == 0);
                }
            } while (!end_merge(&merge, job->scalars.epsilon));
            own = merge.result;
        }
        group_barrier();
        holders = mergers;
    } while (holders > team->band_width);
    return own;
}

// Merges the threads' results, or else what an earlier launch stored for all the parts.
FUNCTION Partial reduce(const Job* job, const Team* team, LOCAL Shared* shared, int kind,
                        const Partial* by_slot, bool is_stored) {
    Partial own = empty_partial();
    if (!is_stored) {
        own = transpose_partials(kind, job, shared, team, by_slot);
    } else if (team->has_features) {
        const int count = (job->shape->parts - team->band + team->bands - 1) / team->bands;
        own = merge_stored(kind, stored_partial(job, kind, team->band, team->feature), count,
                           team->bands * (index_t)job->shape->features.count, job->scalars.epsilon);
    }
    return merge_bands(kind, job, shared, team, own);
}

// The pivots are the means of the first quarter of a thread's first batch.
#define PIVOT_SAMPLES ((BATCH + 3) / 4 * (LANES / SLOTS))

FUNCTION void choose_pivots(const Job* job, const Batch* x, MomentSums* sums) {
    FOR_EACH_SLOT(slot) {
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
        const Batch x = load_batch(job, team, NORM_X, job->x, batch);
        if (batch == team->begin) {
            choose_pivots(job, &x, sums);
        } else {
            FOR_EACH_SLOT(slot) recentre(&sums[slot], count);
        }
        FOR_EACH_TURN(turn) {
            const bool counts = is_in_batch(team, batch, turn);
            count += counts ? LANES / SLOTS : 0;
            FOR_EACH_LANE(lane) {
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
    FOR_EACH_SLOT(slot) scales[slot] = 1;
    bool repeats;
    do {
        MomentSums sums[SLOTS];
        FOR_EACH_SLOT(slot) sums[slot] = no_moment_sums(scales[slot]);
        const real count = sum_moments(job, team, sums);
        repeats = false;
        FOR_EACH_SLOT(slot) {
            by_slot[slot].moments = moments_of(&sums[slot], count);
            repeats |= may_need_rescaling(type_of(job, NORM_X)) &&
                       needs_rescaling(by_slot[slot].moments, job->scalars.epsilon, &scales[slot]);
        }
    } while (repeats);
}

FUNCTION void broadcast(const Team* team, LOCAL const Normalization* by_place,
                        Normalization* by_slot) {
    group_barrier();
    FOR_EACH_SLOT(slot) by_slot[slot] = by_place[place_of(team, slot)];
}
