// The gradients of batch norm, and of a residual and an activation after it. With RECOMPUTES the
// statistics are taken from x again. With READS_MASK a bit for each element says whether the
// activation lets dy pass.
#include "kernels_cl/portable/batch_norm/team.cl"

typedef struct {
    Summands summands;
    Batch dy;
    uint masks[BATCH];  // A bit for each lane.
} Inputs;

FUNCTION Inputs load_inputs(const Job* job, const Team* team, index_t batch) {
    Inputs inputs;
    if (READS_MASK) {
        inputs.summands.x = load_batch(job, team, NORM_X, job->x, batch);
    } else {
        inputs.summands = load_summands(job, team, batch);
    }
    inputs.dy = load_batch(job, team, NORM_DY, job->dy, batch);
    FOR_EACH_TURN(turn) {
        const index_t offset = offset_of(job, team, NORM_X, sample_in(team, batch, turn));
        if (READS_MASK)
            inputs.masks[turn] =
                ((GLOBAL const uchar*)job->residual)[offset >> 3] >> (LANES < 8 ? offset & 7 : 0);
    }
    return inputs;
}

FUNCTION Inputs load_second_inputs(const Job* job, const Team* team, index_t batch) {
    if (!RESIDUAL) return load_inputs(job, team, batch);
    Inputs inputs = {{load_batch(job, team, NORM_X, job->x, batch)}};
    inputs.dy = load_batch(job, team, NORM_DY, job->residual_gradient, batch);
    return inputs;
}

typedef struct {
    real distance;  // Of x from the mean.
    real dy;        // Before the activation.
} Sample;

FUNCTION Sample sample_of(const Job* job, const Normalization* normalizations, const Inputs* inputs,
                          int turn, int lane, bool is_second_sweep) {
    Sample sample = {
        value_of(job, NORM_X, &inputs->summands.x, turn, lane) - normalizations[lane % SLOTS].mean,
        value_of(job, NORM_DY, &inputs->dy, turn, lane)};
    if (RESIDUAL && is_second_sweep) return sample;
    if (READS_MASK) {
        sample.dy = inputs->masks[turn] >> lane & 1 ? sample.dy : 0;
        return sample;
    }
    const Activation activation = activation_of(job);
    const real z = before_activation(job, normalizations, &inputs->summands, turn, lane);
    sample.dy = activation_gradient(activation, z, activate(activation, z), sample.dy);
    return sample;
}

// The batches in a block of the long sums, which has 64 terms.
#define BLOCK_BATCHES max(64 * SLOTS / (BATCH * LANES), 1)

// A thread has two long sums for each slot. Their rounded parts wait in local memory, since there
// are no registers for them. Without `volatile`, compilers keep copies in registers all the same.
FUNCTION LOCAL volatile real* rounded_part(LOCAL Shared* shared, int sum) {
    return &shared->by_slot[sum % 2][sum / 2 * THREADS + local_id()];
}

FUNCTION void carry_sums(LOCAL Shared* shared, Partial* remainders) {
    UNROLL
    for (int i = 0; i < 2 * SLOTS; ++i) {
        LongSum sum = {*rounded_part(shared, i), remainders[i / 2].numbers[i % 2]};
        long_sum_carry(&sum);
        *rounded_part(shared, i) = sum.rounded;
        remainders[i / 2].numbers[i % 2] = sum.remainder;
    }
}

FUNCTION void take_sums(const Job* job, const Team* team, LOCAL Shared* shared,
                        const Normalization* normalizations, LOCAL const real* inverse_by_place,
                        Partial* by_slot) {
    real inverses[SLOTS];
    FOR_EACH_SLOT(slot) {
        inverses[slot] = inverse_by_place[place_of(team, slot)];
        by_slot[slot] = empty_partial();
    }
    UNROLL
    for (int i = 0; i < 2 * SLOTS; ++i) *rounded_part(shared, i) = 0;
    int batches = 0;
    for (index_t batch = team->begin; batch < team->end; batch += batch_stride(team)) {
        const Inputs inputs = load_inputs(job, team, batch);
        // Here the branch also keeps NVIDIA's assembler from putting half of the loads off.
        if (++batches % BLOCK_BATCHES == 0) carry_sums(shared, by_slot);
        FOR_EACH_TURN(turn) {
            real dy[LANES];
            FOR_EACH_LANE(lane) {
                const int slot = lane % SLOTS;
                const Sample sample = sample_of(job, normalizations, &inputs, turn, lane, false);
                dy[lane] = is_in_batch(team, batch, turn) ? sample.dy : 0;
                by_slot[slot].sums.bias += dy[lane];
                by_slot[slot].sums.scale += dy[lane] * (sample.distance * inverses[slot]);
            }
            if (RESIDUAL) store_turn(job, team, NORM_DY, job->residual_gradient, batch, turn, dy);
        }
    }
    UNROLL
    for (int i = 0; i < 2 * SLOTS; ++i) by_slot[i / 2].numbers[i % 2] += *rounded_part(shared, i);
}

FUNCTION void differentiate_batch(const Job* job, const Team* team,
                                  const Normalization* normalizations,
                                  const Correction* corrections, index_t batch,
                                  const Inputs* inputs) {
    FOR_EACH_TURN(turn) {
        real dx[LANES];
        FOR_EACH_LANE(lane) {
            const Sample sample = sample_of(job, normalizations, inputs, turn, lane, true);
            const Correction correction = corrections[lane % SLOTS];
            dx[lane] = normalizations[lane % SLOTS].gain *
                       (sample.dy - (correction.level + correction.slope * sample.distance));
        }
        store_turn(job, team, NORM_OUTPUT, job->output, batch, turn, dx);
    }
}

// Only a leader's Feature is filled in.
FUNCTION Feature find_feature(const Job* job, const Team* team, LOCAL Shared* shared) {
    Feature feature = {{{0}}};
    if (team->is_leader) feature = load_feature(job, team->feature, is_activated(job));
#if RECOMPUTES
    const bool is_stored = job->shape->stage != STAGE_WHOLE;
    Partial by_slot[SLOTS];
    if (!is_stored) take_moments(job, team, by_slot);
    take_statistics(job, &feature,
                    reduce(job, team, shared, KIND_MOMENTS, by_slot, is_stored).moments);
#else
    if (team->is_leader) load_statistics(job, &feature);
#endif
    return feature;
}

KERNEL(THREADS) differentiate(BACKWARD_PARAMETERS) {
    LOCAL_STORAGE Shared shared;
    LOCAL_STORAGE Normalization normalization_by_place[MAX_FEATURES];
    LOCAL_STORAGE real inverse_by_place[MAX_FEATURES];
    LOCAL_STORAGE Correction correction_by_place[MAX_FEATURES];
    const Job job = {BACKWARD_FIELDS};
    const Team team = join_team(&shape);
    const bool applies = shape.stage != STAGE_REDUCE;

    await_earlier_kernels();
    const Feature feature = find_feature(&job, &team, &shared);
    if (team.is_leader) {
        normalization_by_place[team.place] = normalization_of(&feature);
        inverse_by_place[team.place] = feature.inverse;
    }
    Normalization normalizations[SLOTS];
    broadcast(&team, normalization_by_place, normalizations);

    Partial by_slot[SLOTS];
    if (shape.stage != STAGE_APPLY)
        take_sums(&job, &team, &shared, normalizations, inverse_by_place, by_slot);

    // This batch arrives while the group reduces.
    index_t batch = last_batch(&team);
    Inputs prefetched;
    if (applies && batch >= team.begin) prefetched = load_second_inputs(&job, &team, batch);

    group_barrier();  // Frees `shared`.
    const Partial total =
        reduce(&job, &team, &shared, KIND_SUMS, by_slot, shape.stage == STAGE_APPLY);
    if (team.is_leader) {
        correction_by_place[team.place] = correction_of(&job, &feature, total.sums);
        if (!applies) *stored_partial(&job, KIND_SUMS, team.part, team.feature) = total;
        if (applies && team.part == 0) store_gradients(&job, &feature, total.sums);
    }
    // Reading the normalizations again leaves their registers free until now.
    broadcast(&team, normalization_by_place, normalizations);
    Correction corrections[SLOTS];
    FOR_EACH_SLOT(slot) corrections[slot] = correction_by_place[place_of(&team, slot)];

    while (applies && batch >= team.begin) {
        differentiate_batch(&job, &team, normalizations, corrections, batch, &prefetched);
        batch -= batch_stride(&team);
        if (batch >= team.begin) prefetched = load_second_inputs(&job, &team, batch);
    }
}
