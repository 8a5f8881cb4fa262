// Batch norm with the batch's own statistics, then perhaps a residual, and an activation. With
// HAS_GIVEN the caller supplies those statistics. With WRITES_MASK a vector has eight lanes, and
// gives a byte of the mask.
#if SLOTS == 1
#define IN_FLIGHT 4
#endif

#include "kernels_cl/portable/batch_norm/team.cl"

#if WRITES_MASK
#define MASK_PARAMETER , BUFFER(uchar, mask)
#define MASK START_OF(mask)
#else
#define MASK_PARAMETER
#define MASK 0
#endif

FUNCTION void store_mask(const Job* job, const Team* team, GLOBAL uchar* mask, index_t sample,
                         const real* y) {
    const Vector stored = vector_of_reals(type_of(job, NORM_OUTPUT), y);
    uint bits = 0;
    FOR_EACH_LANE(lane)
    bits |= (uint)(real_lane(type_of(job, NORM_OUTPUT), &stored, lane) != 0) << lane;
    mask[offset_of(job, team, NORM_X, sample) >> 3] = (uchar)bits;
}

FUNCTION void normalize_batch(const Job* job, const Team* team, const Normalization* normalizations,
                              index_t batch, const Summands* summands, GLOBAL uchar* mask) {
    FOR_EACH_TURN(turn) {
        real y[LANES];
        FOR_EACH_LANE(lane) {
            y[lane] = activate(activation_of(job),
                               before_activation(job, normalizations, summands, turn, lane));
        }
        store_turn(job, team, NORM_OUTPUT, job->output, batch, turn, y);
        if (WRITES_MASK && is_in_batch(team, batch, turn))
            store_mask(job, team, mask, batch + turn * team->rows, y);
    }
}

// NVIDIA's assembler saves registers for a second group unless it is told not to. With a batch this
// long it then spills, or else puts each load off until its use.
#if BATCH * (1 + RESIDUAL) > 8
#define TRAINING_KERNEL SOLE_KERNEL
#else
#define TRAINING_KERNEL KERNEL
#endif

TRAINING_KERNEL(THREADS) train(TRAINING_PARAMETERS MASK_PARAMETER) {
    LOCAL_STORAGE Shared shared;
    LOCAL_STORAGE Normalization by_place[MAX_FEATURES];
    const Job job = {TRAINING_FIELDS};
    const Team team = join_team(&shape);
    const bool applies = shape.stage != STAGE_REDUCE;

    await_earlier_kernels();
    Feature feature;
    if (applies && team.is_leader) feature = load_feature(&job, team.feature, true);
    Partial by_slot[SLOTS];
    if (!HAS_GIVEN && shape.stage != STAGE_APPLY) take_moments(&job, &team, by_slot);

    // This batch arrives while the group reduces.
    index_t batch = last_batch(&team);
    Summands prefetched;
    if (applies && batch >= team.begin) prefetched = load_summands(&job, &team, batch);

#if HAS_GIVEN
    Partial total;
    if (team.is_leader) total.moments = given_moments(&job, team.feature);
#else
    const Partial total =
        reduce(&job, &team, &shared, KIND_MOMENTS, by_slot, shape.stage == STAGE_APPLY);
#endif
    if (team.is_leader && applies) {
        take_statistics(&job, &feature, total.moments);
        by_place[team.place] = normalization_of(&feature);
    }
    Normalization normalizations[SLOTS];
    broadcast(&team, by_place, normalizations);

    while (applies && batch >= team.begin) {
        normalize_batch(&job, &team, normalizations, batch, &prefetched, (GLOBAL uchar*)MASK);
        batch -= batch_stride(&team);
        if (batch >= team.begin) prefetched = load_summands(&job, &team, batch);
    }
    if (!team.is_leader) return;
    if (!applies) *stored_partial(&job, KIND_MOMENTS, team.part, team.feature) = total;
    if (applies && team.part == 0) store_statistics(&job, &feature, total.moments);
}
