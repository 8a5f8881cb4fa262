// Batch norm with the batch's own statistics, and then an activation.
#if SLOTS == 1
#define IN_FLIGHT 4
#endif

#include "kernels_cl/portable/batch_norm/team.cl"

FUNCTION void normalize_batch(const Job* job, const Team* team, const Normalization* normalizations,
                              index_t batch, const Batch* x) {
    FOR_EACH_TURN(turn) {
        real y[LANES];
        FOR_EACH_LANE(lane) {
            y[lane] = activate(
                activation_of(job),
                normalized(normalizations[lane % SLOTS], value_of(job, NORM_X, x, turn, lane)));
        }
        if (is_in_batch(team, batch, turn)) store_outputs(job, team, batch, turn, y);
    }
}

// NVIDIA's assembler saves registers for a second group unless it is told not to. With a batch this
// long it then spills, or else puts each load off until its use.
#if BATCH > 8
#define TRAINING_KERNEL SOLE_KERNEL
#else
#define TRAINING_KERNEL KERNEL
#endif

TRAINING_KERNEL(THREADS) train(TRAINING_PARAMETERS) {
    LOCAL_STORAGE Shared shared;
    LOCAL_STORAGE Normalization by_place[MAX_FEATURES];
    const Job job = TRAINING_JOB;
    const Team team = join_team(&shape);
    const bool applies = shape.stage != STAGE_REDUCE;

    await_earlier_kernels();
    Feature feature;
    if (applies && team.is_leader) feature = load_feature(&job, team.feature, true);
    Partial by_slot[SLOTS];
    if (shape.stage != STAGE_APPLY) take_moments(&job, &team, by_slot);

    // This batch arrives while the group reduces.
    index_t batch = last_batch(&team);
    Batch prefetched;
    if (applies && batch >= team.begin) prefetched = load_batch(&job, &team, NORM_X, batch);

    const Partial total =
        reduce(&job, &team, &shared, KIND_MOMENTS, by_slot, shape.stage == STAGE_APPLY);
    if (team.is_leader && applies) {
        take_statistics(&job, &feature, total.moments);
        by_place[team.place] = normalization_of(&feature);
    }
    Normalization normalizations[SLOTS];
    broadcast(&team, by_place, normalizations);

    while (applies && batch >= team.begin) {
        normalize_batch(&job, &team, normalizations, batch, &prefetched);
        batch -= batch_stride(&team);
        if (batch >= team.begin) prefetched = load_batch(&job, &team, NORM_X, batch);
    }
    if (!team.is_leader) return;
    if (!applies) *stored_partial(&job, KIND_MOMENTS, team.part, team.feature) = total;
    if (applies && team.part == 0) store_statistics(&job, &feature, total.moments);
}
