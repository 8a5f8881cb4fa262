// Batch norm's training and backward kernels for CPUs.
#include "kernels_cl/cpu/batch_norm/sweep.cl"

#define BLOCK_FEATURES (ACROSS ? MAX_CPU_FEATURES : 1)

FUNCTION void clear_sums(Block* block) {
    for (int i = 0; i * WIDTH < block->features; ++i) {
        block->first.vectors[i] = 0;
        block->second.vectors[i] = 0;
        block->first_block.vectors[i] = 0;
        block->second_block.vectors[i] = 0;
    }
}

FUNCTION MomentSums moment_sums_of(const Block* block, int slot) {
    const MomentSums sums = {1,
                             block->mean.lanes[slot],
                             slot_total(&block->first, slot),
                             {slot_total(&block->second, slot), 0}};
    return sums;
}

// Moves the pivots to the floats that are nearest to the means so far.
FUNCTION void move_pivots(Block* block, index_t count) {
    for (int slot = 0; slot < block->features; ++slot) {
        MomentSums sums = moment_sums_of(block, slot);
        move_pivot(&sums, count, (float)(sums.pivot + sums.distances / count));
        set_slot(&block->mean, slot, sums.pivot);
        set_total(&block->first, slot, sums.distances);
        set_total(&block->second, slot, long_sum_total(sums.squares));
    }
}

// In fp64 any sample will do as a pivot. So the first samples are summed exactly. No later chunk is
// longer than all before it, whose mean is then near enough to its own for squares in fp32.
FUNCTION void sweep_moments(int pass, const Job* job, Block* block) {
    const index_t start = offset_of(job, block, block->begin);
    for (int slot = 0; slot < block->features; ++slot) {
        set_slot(&block->mean, slot, finite_or_zero(load_element(TYPE, job->x, start + slot)));
    }
    clear_sums(block);
    index_t end = min(block->begin + (ACROSS ? CHUNK / 2 : CHUNK), block->end);
    sweep(PASS_EXACT_MOMENTS, job, block, block->begin, end);
    for (index_t begin = end; begin < block->end; begin = end) {
        const index_t count = begin - block->begin;
        end = min(begin + min(count, (index_t)CHUNK), block->end);
        move_pivots(block, count);
        sweep(pass, job, block, begin, end);
    }
}

// Whether no square overflowed fp32, or underflowed by enough to show beside epsilon.
FUNCTION bool are_squares_in_range(const Job* job, const Block* block) {
    const real per_sample = 1 / (real)(block->end - block->begin);
    bool are_in_range = true;
    for (int slot = 0; slot < block->features; ++slot) {
        const real variance = slot_total(&block->second, slot) * per_sample + job->scalars.epsilon;
        are_in_range &= variance >= 0x1p-100 && variance < INFINITY;
    }
    return are_in_range;
}

// With channels first, the exact pass keeps up with memory.
FUNCTION void sum_moments(const Job* job, Block* block) {
    if (ACROSS) {
        sweep_moments(PASS_MOMENTS, job, block);
        if (are_squares_in_range(job, block)) return;
    }
    sweep_moments(PASS_EXACT_MOMENTS, job, block);
}

FUNCTION void sum_gradients(const Job* job, Block* block) {
    clear_sums(block);
    for (index_t begin = block->begin; begin < block->end; begin += CHUNK) {
        sweep(PASS_SUMS, job, block, begin, min(begin + CHUNK, block->end));
    }
}

FUNCTION Partial merge_parts(int kind, const Job* job, const Block* block, int slot) {
    return merge_stored(kind, stored_partial(job, kind, 0, block->first_feature + slot),
                        job->shape->parts, job->shape->features.count, job->scalars.epsilon);
}

// The next two give the block's own result, or else what an earlier launch stored for all the
// parts.
FUNCTION Moments moments_at(const Job* job, const Block* block, int slot, bool is_stored) {
    if (HAS_GIVEN) return given_moments(job, block->first_feature + slot);
    if (is_stored) return merge_parts(KIND_MOMENTS, job, block, slot).moments;
    const MomentSums sums = moment_sums_of(block, slot);
    return moments_of(&sums, block->end - block->begin);
}

FUNCTION GradientSums gradient_sums_at(const Job* job, const Block* block, int slot,
                                       bool is_stored) {
    if (is_stored) return merge_parts(KIND_SUMS, job, block, slot).sums;
    const GradientSums sums = {slot_total(&block->first, slot), slot_total(&block->second, slot)};
    return sums;
}

// The sweeps subtract a float, so the mean's low bits go to its remainder.
FUNCTION void set_feature(Block* block, int slot, Feature* feature) {
    const float mean = feature->mean;
    feature->mean_remainder += finite_or_zero(feature->mean - mean);
    feature->mean = mean;
    const Normalization normalization = normalization_of(feature);
    set_slot(&block->mean, slot, normalization.mean);
    set_slot(&block->gain, slot, normalization.gain);
    set_slot(&block->shift, slot, normalization.shift);
}

CPU_KERNEL train(TRAINING_PARAMETERS) {
    const Job job = {TRAINING_FIELDS};
    Block block;
    open_block(&shape, &block);
    if (block.features <= 0) return;
    await_earlier_kernels();

    if (shape.stage != STAGE_APPLY) sum_moments(&job, &block);
    for (int slot = 0; slot < block.features; ++slot) {
        const index_t index = block.first_feature + slot;
        const Moments moments = moments_at(&job, &block, slot, shape.stage == STAGE_APPLY);
        if (shape.stage == STAGE_REDUCE) {
            stored_partial(&job, KIND_MOMENTS, block.part, index)->moments = moments;
            continue;
        }
        Feature feature = load_feature(&job, index, true);
        take_statistics(&job, &feature, moments);
        if (block.part == 0) store_statistics(&job, &feature, moments);
        set_feature(&block, slot, &feature);
    }
    if (shape.stage != STAGE_REDUCE) write_outputs(PASS_NORMALIZE, &job, &block);
}

FUNCTION void find_features(const Job* job, Block* block, Feature* features) {
    const bool recomputes = !(job->shape->statistics & HAS_SAVED);
    const bool is_stored = job->shape->stage != STAGE_WHOLE;
    if (recomputes && !is_stored) sum_moments(job, block);
    for (int slot = 0; slot < block->features; ++slot) {
        features[slot] = load_feature(job, block->first_feature + slot, is_activated(job));
        if (recomputes) {
            take_statistics(job, &features[slot], moments_at(job, block, slot, is_stored));
        } else {
            load_statistics(job, &features[slot]);
        }
        set_feature(block, slot, &features[slot]);
        set_slot(&block->inverse, slot, features[slot].inverse);
    }
}

CPU_KERNEL differentiate(BACKWARD_PARAMETERS) {
    const Job job = {BACKWARD_FIELDS};
    Block block;
    open_block(&shape, &block);
    if (block.features <= 0) return;
    await_earlier_kernels();

    Feature features[BLOCK_FEATURES];
    find_features(&job, &block, features);
    if (shape.stage != STAGE_APPLY) sum_gradients(&job, &block);
    for (int slot = 0; slot < block.features; ++slot) {
        const GradientSums sums = gradient_sums_at(&job, &block, slot, shape.stage == STAGE_APPLY);
        if (shape.stage == STAGE_REDUCE) {
            stored_partial(&job, KIND_SUMS, block.part, block.first_feature + slot)->sums = sums;
            continue;
        }
        const Correction correction = correction_of(&job, &features[slot], sums);
        if (block.part == 0) store_gradients(&job, &features[slot], sums);
        set_slot(&block.level, slot, correction.level);
        set_slot(&block.slope, slot, correction.slope);
    }
    if (shape.stage != STAGE_REDUCE) write_outputs(PASS_DIFFERENTIATE, &job, &block);
}
