// The gradients of batch norm, and of an activation after it. With RECOMPUTES the statistics are
// taken from x again.
#include "kernels_cl/portable/batch_norm/reduce.cl"

typedef struct {
    Batch x;
    Batch dy;
} Inputs;

FUNCTION Inputs load_inputs(const Job* job, const Team* team, index_t batch) {
    const Inputs inputs = {load_batch(job, team, NORM_X, batch),
                           load_batch(job, team, NORM_DY, batch)};
    return inputs;
}

typedef struct {
    real distance;  // Of x from the mean.
    real dy;        // Before the activation.
} Sample;

FUNCTION Sample sample_of(const Job* job, const Normalization* normalizations, const Inputs* inputs,
                          int turn, int lane) {
    const Normalization normalization = normalizations[lane % SLOTS];
    const Activation activation = activation_of(job);
    const real x = value_of(job, NORM_X, &inputs->x, turn, lane);
    const real z = normalized(normalization, x);
    const Sample sample = {x - normalization.mean,
                           activation_gradient(activation, z, activate(activation, z),
                                               value_of(job, NORM_DY, &inputs->dy, turn, lane))};
    return sample;
}

// The batches in a block of the long sums, which has 64 terms.
#define BLOCK_BATCHES max(64 * SLOTS / (BATCH * LANES), 1)

// A thread has two long sums for each slot. Their rounded parts wait on the board, since there are
// no registers for them. Without `volatile`, compilers keep copies in registers all the same.
FUNCTION LOCAL volatile real* rounded_part(LOCAL Board* board, int sum) {
    return &board->by_slot[sum % 2][sum / 2 * THREADS + local_id()];
}

FUNCTION void carry_sums(LOCAL Board* board, Partial* remainders) {
    UNROLL
    for (int i = 0; i < 2 * SLOTS; ++i) {
        LongSum sum = {*rounded_part(board, i), remainders[i / 2].numbers[i % 2]};
        long_sum_carry(&sum);
        *rounded_part(board, i) = sum.rounded;
        remainders[i / 2].numbers[i % 2] = sum.remainder;
    }
}

FUNCTION void take_sums(const Job* job, const Team* team, LOCAL Board* board,
                        const Normalization* normalizations, LOCAL const real* inverse_by_seat,
                        Partial* by_slot) {
    real inverses[SLOTS];
    UNROLL
    for (int slot = 0; slot < SLOTS; ++slot) {
        inverses[slot] = inverse_by_seat[seat_of(team, slot)];
        by_slot[slot] = empty_partial();
    }
    UNROLL
    for (int i = 0; i < 2 * SLOTS; ++i) *rounded_part(board, i) = 0;
    int batches = 0;
    for (index_t batch = team->begin; batch < team->end; batch += batch_stride(team)) {
        const Inputs inputs = load_inputs(job, team, batch);
        // Here the branch also keeps NVIDIA's assembler from putting half of the loads off.
        if (++batches % BLOCK_BATCHES == 0) carry_sums(board, by_slot);
        UNROLL
        for (int turn = 0; turn < BATCH; ++turn) {
            UNROLL
            for (int lane = 0; lane < LANES; ++lane) {
                const int slot = lane % SLOTS;
                const Sample sample = sample_of(job, normalizations, &inputs, turn, lane);
                const real dy = is_in_batch(team, batch, turn) ? sample.dy : 0;
                by_slot[slot].sums.bias += dy;
                by_slot[slot].sums.scale += dy * (sample.distance * inverses[slot]);
            }
        }
    }
    UNROLL
    for (int i = 0; i < 2 * SLOTS; ++i) by_slot[i / 2].numbers[i % 2] += *rounded_part(board, i);
}

FUNCTION void differentiate_batch(const Job* job, const Team* team,
                                  const Normalization* normalizations,
                                  const Correction* corrections, index_t batch,
                                  const Inputs* inputs) {
    UNROLL
    for (int turn = 0; turn < BATCH; ++turn) {
        real dx[LANES];
        UNROLL
        for (int lane = 0; lane < LANES; ++lane) {
            const Sample sample = sample_of(job, normalizations, inputs, turn, lane);
            const Correction correction = corrections[lane % SLOTS];
            dx[lane] = normalizations[lane % SLOTS].gain *
                       (sample.dy - (correction.level + correction.slope * sample.distance));
        }
        if (is_in_batch(team, batch, turn)) store_outputs(job, team, batch, turn, dx);
    }
}

// Only a keeper's is filled in.
FUNCTION Feature find_feature(const Job* job, const Team* team, LOCAL Board* board) {
    Feature feature = {{{0}}};
    if (team->is_keeper) feature = load_feature(job, team->feature, is_activated(job));
#if RECOMPUTES
    const bool is_stored = job->shape->stage != STAGE_WHOLE;
    Partial by_slot[SLOTS];
    if (!is_stored) take_moments(job, team, by_slot);
    take_statistics(job, &feature,
                    reduce(job, team, board, KIND_MOMENTS, by_slot, is_stored).moments);
#else
    if (team->is_keeper) load_statistics(job, &feature);
#endif
    return feature;
}

KERNEL(THREADS) differentiate(BATCH_NORM_PARAMETERS) {
    LOCAL_STORAGE Board board;
    LOCAL_STORAGE Normalization normalization_by_seat[MAX_SEATS];
    LOCAL_STORAGE real inverse_by_seat[MAX_SEATS];
    LOCAL_STORAGE Correction correction_by_seat[MAX_SEATS];
    const Job job = JOB;
    const Team team = join_team(&shape);
    const bool applies = shape.stage != STAGE_REDUCE;

    await_earlier_kernels();
    const Feature feature = find_feature(&job, &team, &board);
    if (team.is_keeper) {
        normalization_by_seat[team.seat] = normalization_of(&feature);
        inverse_by_seat[team.seat] = feature.inverse;
    }
    Normalization normalizations[SLOTS];
    hand_out(&team, normalization_by_seat, normalizations);

    Partial by_slot[SLOTS];
    if (shape.stage != STAGE_APPLY)
        take_sums(&job, &team, &board, normalizations, inverse_by_seat, by_slot);

    // This batch arrives while the group reduces.
    index_t batch = last_batch(&team);
    Inputs waiting;
    if (applies && batch >= team.begin) waiting = load_inputs(&job, &team, batch);

    group_barrier();  // Frees the board.
    const Partial total =
        reduce(&job, &team, &board, KIND_SUMS, by_slot, shape.stage == STAGE_APPLY);
    if (team.is_keeper) {
        correction_by_seat[team.seat] = correction_of(&job, &feature, total.sums);
        if (!applies) *stored_partial(&job, KIND_SUMS, team.part, team.feature) = total;
        if (applies && team.part == 0) store_gradients(&job, &feature, total.sums);
    }
    // Reading the normalizations again leaves their registers free until now.
    hand_out(&team, normalization_by_seat, normalizations);
    Correction corrections[SLOTS];
    UNROLL
    for (int slot = 0; slot < SLOTS; ++slot) {
        corrections[slot] = correction_by_seat[seat_of(&team, slot)];
    }

    while (applies && batch >= team.begin) {
        differentiate_batch(&job, &team, normalizations, corrections, batch, &waiting);
        batch -= batch_stride(&team);
        if (batch >= team.begin) waiting = load_inputs(&job, &team, batch);
    }
}
