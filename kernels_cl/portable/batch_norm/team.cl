// How a group of threads shares a block of features and a part of their samples.
//
// The threads form rows of `columns`. A column has SLOTS neighbouring features, and the rows take
// turns over the samples, BATCH packs at a time. With channels last a pack lies across features
// (SLOTS is LANES); with channels first it lies along the samples of one (SLOTS is 1).
//
// For the work that is done once a feature, the same threads sit in bands, with one seat for each
// feature of the block.
#pragma once

#include "kernels_cl/common/batch_norm/features.cl"
#include "kernels_cl/common/packs.cl"

typedef struct {
    int columns;
    int column;
    int rows;
    bool has_features;  // The last block may not fill its columns.
    Offsets origin;     // Of the column's first feature.
    index_t begin;      // The thread's first sample, and the end of the group's part.
    index_t end;

    int seats;
    int seat;
    int bands;
    int band;
    index_t feature;  // Of the seat.
    bool is_keeper;   // Whether this thread finishes that feature.
    int part;
} Team;

FUNCTION Team join_team(const BatchNorm* shape) {
    const int column_bits = shape->column_bits;
    const index_t feature_count = (index_t)shape->features.count;
    Team team;
    team.columns = 1 << column_bits;
    team.column = local_id() & (team.columns - 1);
    team.rows = THREADS >> column_bits;
    team.seats = team.columns * SLOTS;
    team.seat = local_id() & (team.seats - 1);
    team.bands = team.rows / SLOTS;
    team.band = (local_id() >> column_bits) / SLOTS;
    team.part = group_id(2);

    const index_t first_feature = group_in_grid() * team.seats + team.column * SLOTS;
    team.has_features = first_feature < feature_count;
    team.feature = first_feature + (team.seat >> column_bits);
    team.is_keeper = team.has_features && team.band == 0;
    team.origin = locate_feature(shape, first_feature);

    const index_t part_start = team.part * (index_t)shape->part_length;
    const index_t part_end =
        min(part_start + (index_t)shape->part_length, (index_t)shape->samples.count);
    team.begin = part_start + (local_id() >> column_bits);
    team.end = team.has_features ? part_end : 0;
    return team;
}

// The seat of one of the features in this thread's column.
FUNCTION int seat_of(const Team* team, int slot) {
    return slot * team->columns + team->column;
}

FUNCTION int batch_stride(const Team* team) {
    return BATCH * team->rows;
}

// A second pass runs backwards from here, and so starts with what the caches still hold. A thread
// without samples gets a batch before its first.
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
    Pack packs[BATCH];
} Batch;

// Turns past the end load the first pack again, so that no branch parts the loads.
FUNCTION Batch load_batch(const Job* job, const Team* team, int tensor, index_t batch) {
    Batch loaded;
    UNROLL
    for (int turn = 0; turn < BATCH; ++turn) {
        const index_t sample = is_in_batch(team, batch, turn) ? batch + turn * team->rows : batch;
        loaded.packs[turn] =
            load_pack(type_of(job, tensor), LANES, tensor == NORM_X ? job->x : job->dy,
                      offset_of(job, team, tensor, sample));
    }
    return loaded;
}

FUNCTION real value_of(const Job* job, int tensor, const Batch* batch, int turn, int lane) {
    return real_lane(type_of(job, tensor), &batch->packs[turn], lane);
}

FUNCTION void store_outputs(const Job* job, const Team* team, index_t batch, int turn,
                            const real* values) {
    const int type = type_of(job, NORM_OUTPUT);
    const Pack pack = pack_reals(type, values);
    store_pack(type, LANES, job->output,
               offset_of(job, team, NORM_OUTPUT, batch + turn * team->rows), &pack);
}
