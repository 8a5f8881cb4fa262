// Batch norm's training and backward kernels for CPUs.
#include "kernels_cl/cpu/batch_norm/sweep.cl"

#define BLOCK_FEATURES (ACROSS ? MAX_CPU_SEATS : 1)

FUNCTION void tally_chunk(int kind, const Job* job, Block* block, index_t begin, Tally* tallies) {
    const index_t end = min(begin + CHUNK, block->end);
    const index_t start = offset_of(job, block, begin);
    for (int seat = 0; seat < block->features; ++seat) {
        set_seat(&block->first, seat, 0);
        set_seat(&block->second, seat, 0);
        if (kind == KIND_SUMS) continue;
        set_seat(&block->mean, seat, load_element(TYPE, job->x, start + seat));
    }
    sweep(kind == KIND_SUMS ? PASS_SUMS : PASS_MOMENTS, job, block, begin, end);
    for (int seat = 0; seat < block->features; ++seat) {
        const Tally chunk = {end - begin, block->mean.lanes[seat], seat_total(&block->first, seat),
                             seat_total(&block->second, seat)};
        absorb(kind, &tallies[seat], result_of(kind, chunk));
    }
}

// Reduces the block's samples, or else merges what an earlier launch stored for all the parts.
FUNCTION void reduce(int kind, const Job* job, Block* block, bool is_stored, Partial* results) {
    const BatchNorm* shape = job->shape;
    if (is_stored) {
        for (int seat = 0; seat < block->features; ++seat) {
            results[seat] =
                merge_stored(kind, stored_partial(job, kind, 0, block->first_feature + seat),
                             shape->parts, shape->features.count);
        }
        return;
    }
    const Tally nothing = {0, 0, 0, 0};
    Tally tallies[BLOCK_FEATURES];
    for (int seat = 0; seat < block->features; ++seat) tallies[seat] = nothing;
    for (index_t begin = block->begin; begin < block->end; begin += CHUNK) {
        tally_chunk(kind, job, block, begin, tallies);
    }
    for (int seat = 0; seat < block->features; ++seat) {
        results[seat] = result_of(kind, tallies[seat]);
    }
}

FUNCTION void store_partials(int kind, const Job* job, const Block* block, const Partial* results) {
    for (int seat = 0; seat < block->features; ++seat) {
        *stored_partial(job, kind, block->part, block->first_feature + seat) = results[seat];
    }
}

FUNCTION void seat_feature(Block* block, int seat, const Feature* feature) {
    const Normalization normalization = normalization_of(feature);
    set_seat(&block->mean, seat, normalization.mean);
    set_seat(&block->gain, seat, normalization.gain);
    set_seat(&block->shift, seat, normalization.shift);
}

CPU_KERNEL train(BATCH_NORM_PARAMETERS) {
    const Job job = JOB;
    Block block;
    open_block(&shape, &block);
    if (block.features <= 0) return;

    Partial moments[BLOCK_FEATURES];
    reduce(KIND_MOMENTS, &job, &block, shape.stage == STAGE_APPLY, moments);
    if (shape.stage == STAGE_REDUCE) {
        store_partials(KIND_MOMENTS, &job, &block, moments);
        return;
    }
    for (int seat = 0; seat < block.features; ++seat) {
        Feature feature = load_feature(&job, block.first_feature + seat, true);
        take_statistics(&job, &feature, moments[seat]);
        if (block.part == 0) store_statistics(&job, &feature, moments[seat]);
        seat_feature(&block, seat, &feature);
    }
    write_outputs(PASS_NORMALIZE, &job, &block);
}

FUNCTION void find_features(const Job* job, Block* block, Feature* features) {
    const bool recomputes = !job->shape->has_saved;
    Partial moments[BLOCK_FEATURES];
    if (recomputes) reduce(KIND_MOMENTS, job, block, job->shape->stage != STAGE_WHOLE, moments);
    for (int seat = 0; seat < block->features; ++seat) {
        features[seat] = load_feature(job, block->first_feature + seat, is_activated(job));
        if (recomputes) {
            take_statistics(job, &features[seat], moments[seat]);
        } else {
            load_statistics(job, &features[seat]);
        }
        seat_feature(block, seat, &features[seat]);
    }
}

CPU_KERNEL differentiate(BATCH_NORM_PARAMETERS) {
    const Job job = JOB;
    Block block;
    open_block(&shape, &block);
    if (block.features <= 0) return;

    Feature features[BLOCK_FEATURES];
    find_features(&job, &block, features);
    Partial sums[BLOCK_FEATURES];
    reduce(KIND_SUMS, &job, &block, shape.stage == STAGE_APPLY, sums);
    if (shape.stage == STAGE_REDUCE) {
        store_partials(KIND_SUMS, &job, &block, sums);
        return;
    }
    for (int seat = 0; seat < block.features; ++seat) {
        const Correction correction = correction_of(&job, &features[seat], sums[seat]);
        if (block.part == 0) store_gradients(&job, &features[seat], sums[seat]);
        set_seat(&block.first, seat, correction.level);
        set_seat(&block.second, seat, correction.slope);
    }
    write_outputs(PASS_DIFFERENTIATE, &job, &block);
}
