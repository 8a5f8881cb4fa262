// Reduces rows, or parts of rows, to one value each, and for the extremes also to an index.
//
// Defined by the solver, besides what rows.cl needs: COMPUTE_IN_DOUBLE; and if TUNED, then TERM,
// COMBINATION, NAN_PROPAGATES and IS_INDEXED.
#include "kernels_cl/common/moments.cl"
#include "kernels_cl/common/rows.cl"
#include "kernels_cl/portable/reduction.h"

// What merge() is told, besides the combination in its low bits.
#define COMBINATION_BITS 7
#define PROPAGATES_NAN 8
#define BREAKS_TIES 16

typedef struct {
    real value;
    int index;
} Partial;

// Unlike hypot(), gives NaN for an infinity and a NaN.
FUNCTION real norm_of(real first, real second) {
    const real scale = scale_for(fmax(first, second));
    first *= scale;
    second *= scale;
    return sqrt(first * first + second * second) * inverse_scale(scale);
}

// Of equal extremes, and of NaNs that propagate, the one with the lowest index wins.
FUNCTION Partial merge(int kind, Partial own, Partial other) {
    const int combination = kind & COMBINATION_BITS;
    if (combination == COMBINE_SUM) own.value += other.value;
    if (combination == COMBINE_PRODUCT) own.value *= other.value;
    if (combination == COMBINE_NORM) own.value = norm_of(own.value, other.value);
    if (combination != COMBINE_LEAST && combination != COMBINE_LARGEST) return own;
    const bool is_earlier = (kind & BREAKS_TIES) && other.index < own.index;
    bool wins = combination == COMBINE_LEAST ? other.value < own.value : other.value > own.value;
    wins |= other.value == own.value && is_earlier;
    if (kind & PROPAGATES_NAN) {
        wins |= other.value != other.value && (own.value == own.value || is_earlier);
    }
    own.value = wins ? other.value : own.value;
    own.index = wins ? other.index : own.index;
    return own;
}

#include "kernels_cl/common/team.cl"

FUNCTION int combination_of(const Reduction* job) {
    return FIXED_OR(COMBINATION, job->combination);
}

FUNCTION int kind_of(const Reduction* job) {
    return combination_of(job) |
           (FIXED_OR(NAN_PROPAGATES, job->propagates_nan) ? PROPAGATES_NAN : 0) |
           (FIXED_OR(IS_INDEXED, job->is_indexed) ? BREAKS_TIES : 0);
}

FUNCTION Partial empty_partial(const Reduction* job) {
    const int combination = combination_of(job);
    Partial partial = {0, INT_MAX};
    if (combination == COMBINE_PRODUCT) partial.value = 1;
    if (combination == COMBINE_LEAST) partial.value = INFINITY;
    if (combination == COMBINE_LARGEST && job->term != TERM_MAGNITUDE) partial.value = -INFINITY;
    return partial;
}

FUNCTION real term_of(const Reduction* job, real value, bool has_index_0) {
    const int term = FIXED_OR(TERM, job->term);
    if (term == TERM_NUMBER && value != value && !has_index_0) return empty_partial(job).value;
    return term == TERM_MAGNITUDE ? fabs(value) : value;
}

// A norm sums the squares of its values times a scale. The scale starts at its largest, so that
// nothing underflows, and shrinks whenever a chunk's sum passes this bound.
#define LARGEST_BLOCK 0x1p64f

typedef struct {
    LongSum sum;
    real scale;
} Accumulator;

FUNCTION real sum_chunk(const Reduction* job, const Member* self, index_t chunk,
                        const Chunk* inputs, int row, real scale) {
    real sums[CHAINS] = {0};
    FOR_EACH_VECTOR(vector, self, chunk) {
        FOR_EACH_LANE(lane) {
            if (ROW_OF(lane) != row) continue;
            const real term = term_of(job, value_in(self, inputs, vector, lane), false);
            const real scaled = term * scale;
            sums[lane % CHAINS] += combination_of(job) == COMBINE_NORM ? scaled * scaled : term;
        }
    }
    return sum_of_chains(sums, row);
}

FUNCTION void shrink_to_fit(const Member* self, index_t chunk, const Chunk* inputs, int row,
                            Accumulator* accumulator) {
    real largest = inverse_scale(accumulator->scale);
    FOR_EACH_VECTOR(vector, self, chunk) {
        FOR_EACH_LANE(lane) {
            if (ROW_OF(lane) == row)
                largest = fmax(largest, fabs(value_in(self, inputs, vector, lane)));
        }
    }
    const real scale = scale_for(largest);
    const real ratio = scale * inverse_scale(accumulator->scale);
    long_sum_scale(&accumulator->sum, ratio * ratio);
    accumulator->scale = scale;
}

// Each chunk is a block of the long sums.
FUNCTION void sum_part(const Reduction* job, const Member* self, index_t begin,
                       GLOBAL const void* input, Partial* partials) {
    const bool is_norm = combination_of(job) == COMBINE_NORM;
    const Accumulator nothing = {{0, 0}, scale_for(0)};
    Accumulator accumulators[TEAM_ROWS];
    FOR_EACH_TEAM_ROW(row) accumulators[row] = nothing;
    FOR_EACH_CHUNK(chunk, self, begin) {
        const Chunk inputs = load_chunk(self, chunk, REDUCTION_INPUT, input);
        FOR_EACH_TEAM_ROW(row) {
            Accumulator* own = &accumulators[row];
            real sum = sum_chunk(job, self, chunk, &inputs, row, own->scale);
            if (is_norm && sum > LARGEST_BLOCK) {
                shrink_to_fit(self, chunk, &inputs, row, own);
                sum = sum_chunk(job, self, chunk, &inputs, row, own->scale);
            }
            long_sum_add(&own->sum, sum);
        }
    }
    FOR_EACH_TEAM_ROW(row) {
        const real total = long_sum_total(accumulators[row].sum);
        partials[row].value =
            is_norm ? sqrt(total) * inverse_scale(accumulators[row].scale) : total;
    }
}

FUNCTION void merge_chunk(const Reduction* job, const Member* self, index_t chunk,
                          GLOBAL const void* input, GLOBAL const int* input_indices,
                          Partial* partials) {
    const Chunk inputs = load_chunk(self, chunk, REDUCTION_INPUT, input);
    const index_t step = VECTORS_ACROSS ? 0 : (index_t)job->shape.lane_steps[REDUCTION_POSITION];
    FOR_EACH_VECTOR(vector, self, chunk) {
        const index_t position = offset_of(self, chunk, vector, REDUCTION_POSITION);
        FOR_EACH_LANE(lane) {
            const int index = (int)(position + lane * step);
            const bool has_index_0 = FIXED_OR(IS_INDEXED, job->is_indexed) && index == 0;
            Partial offered = {term_of(job, value_in(self, &inputs, vector, lane), has_index_0),
                               index};
            if (!TUNED && job->reads_indices) offered.index = input_indices[position];
            partials[ROW_OF(lane)] = merge(kind_of(job), partials[ROW_OF(lane)], offered);
        }
    }
}

FUNCTION void store_result(const Reduction* job, Blend scalars, Partial partial,
                           GLOBAL void* output, index_t offset, GLOBAL int* index) {
    if (job->is_last) {
        if (job->divisor > 1) partial.value /= (real)job->divisor;
        if (job->scales) partial.value *= scalars.alpha;
        if (job->blends)
            partial.value += scalars.beta * load_element(job->output_type, output, offset);
        // A row of nothing but NaNs that were passed over.
        if (partial.index == INT_MAX) partial.index = 0;
    }
    if (job->stores_values) store_element(job->output_type, output, offset, partial.value);
    if (FIXED_OR(IS_INDEXED, job->is_indexed)) *index = partial.index;
}

KERNEL(THREADS)
reduce(const Reduction job, const Blend scalars, BUFFER(const void, input),
       BUFFER(const int, input_indices), BUFFER(void, output), BUFFER(int, indices)) {
    GLOBAL int* indices = START_OF(indices);
    TEAM_STORAGE(shared);
    // Groups that run together take the same part of neighbouring rows.
    const index_t part = group_id(2);
    Member self = join_team(&job.shape, team_in(&job.shape, group_in_grid()));
    const bool has_row = self.end > 0;
    const index_t begin = part * (index_t)job.part_vectors;
    self.end = min(self.end, begin + (index_t)job.part_vectors);

    Partial partials[TEAM_ROWS];
    FOR_EACH_TEAM_ROW(row) partials[row] = empty_partial(&job);
    if (combination_of(&job) == COMBINE_SUM || combination_of(&job) == COMBINE_NORM) {
        sum_part(&job, &self, begin, START_OF(input), partials);
    } else {
        FOR_EACH_CHUNK(chunk, &self, begin) {
            merge_chunk(&job, &self, chunk, START_OF(input), START_OF(input_indices), partials);
        }
    }
    merge_team(kind_of(&job), &job.shape, shared, partials);
    if (!has_row || self.index > 0) return;

    FOR_EACH_TEAM_ROW(row) {
        const index_t part_offset = part * (index_t)job.part_stride;
        const index_t offset =
            self.row.in[REDUCTION_OUTPUT] + row * (index_t)job.shape.lane_steps[REDUCTION_OUTPUT];
        const index_t place =
            self.row.in[REDUCTION_INDEX] + row * (index_t)job.shape.lane_steps[REDUCTION_INDEX];
        store_result(&job, scalars, partials[row], START_OF(output), offset + part_offset,
                     indices + place + part_offset);
    }
}
