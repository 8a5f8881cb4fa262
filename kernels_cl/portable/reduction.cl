// Reduces rows, or parts of rows, to one value each, and for the extremes also to an index.
//
// Defined by the solver, besides what rows.cl needs: COMPUTE_IN_DOUBLE; and if TUNED, then TERM,
// COMBINATION, NAN_PROPAGATES and IS_INDEXED.
#include "kernels_cl/common/long_sum.cl"
#include "kernels_cl/common/rows.cl"
#include "kernels_cl/common/scaling.cl"
#include "kernels_cl/portable/reduction.h"

// What merge() is told, besides the combination in its low bits.
#define COMBINATION_BITS 7
#define PROPAGATES_NAN 8
#define BREAKS_TIES 16

typedef struct {
    real value;
    int index;
} Tally;

// Unlike hypot(), it gives NaN for an infinity and a NaN.
FUNCTION real norm_of(real first, real second) {
    const real scale = scale_for(fmax(first, second));
    first *= scale;
    second *= scale;
    return sqrt(first * first + second * second) * inverse_scale(scale);
}

// Of equal extremes, and of NaNs that propagate, the one with the lowest index wins.
FUNCTION Tally merge(int kind, Tally held, Tally offered) {
    const int combination = kind & COMBINATION_BITS;
    if (combination == COMBINE_SUM) held.value += offered.value;
    if (combination == COMBINE_PRODUCT) held.value *= offered.value;
    if (combination == COMBINE_NORM) held.value = norm_of(held.value, offered.value);
    if (combination != COMBINE_LEAST && combination != COMBINE_LARGEST) return held;
    const bool is_earlier = (kind & BREAKS_TIES) && offered.index < held.index;
    bool wins =
        combination == COMBINE_LEAST ? offered.value < held.value : offered.value > held.value;
    wins |= offered.value == held.value && is_earlier;
    if (kind & PROPAGATES_NAN) {
        wins |= offered.value != offered.value && (held.value == held.value || is_earlier);
    }
    held.value = wins ? offered.value : held.value;
    held.index = wins ? offered.index : held.index;
    return held;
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

FUNCTION Tally empty_tally(const Reduction* job) {
    const int combination = combination_of(job);
    Tally tally = {0, INT_MAX};
    if (combination == COMBINE_PRODUCT) tally.value = 1;
    if (combination == COMBINE_LEAST) tally.value = INFINITY;
    if (combination == COMBINE_LARGEST && job->term == TERM_VALUE) tally.value = -INFINITY;
    return tally;
}

FUNCTION real term_of(const Reduction* job, real value) {
    return FIXED_OR(TERM, job->term) == TERM_MAGNITUDE ? fabs(value) : value;
}

// A norm sums the squares of its values times a scale. That starts at its largest, so that nothing
// underflows, and shrinks whenever a chunk's sum passes this.
#define LARGEST_BLOCK 0x1p64f

typedef struct {
    LongSum sum;
    real scale;
} Accumulator;

FUNCTION real sum_chunk(const Reduction* job, const Seat* seat, index_t chunk, const Chunk* inputs,
                        int row, real scale) {
    real sums[CHAINS] = {0};
    FOR_EACH_PACK(held, seat, chunk) {
        FOR_EACH_LANE(lane) {
            if (ROW_OF(lane) != row) continue;
            const real term = term_of(job, value_in(seat, inputs, held, lane));
            const real scaled = term * scale;
            sums[lane % CHAINS] += combination_of(job) == COMBINE_NORM ? scaled * scaled : term;
        }
    }
    return sum_of_chains(sums, row);
}

FUNCTION void shrink_to_fit(const Seat* seat, index_t chunk, const Chunk* inputs, int row,
                            Accumulator* accumulator) {
    real largest = inverse_scale(accumulator->scale);
    FOR_EACH_PACK(held, seat, chunk) {
        FOR_EACH_LANE(lane) {
            if (ROW_OF(lane) == row)
                largest = fmax(largest, fabs(value_in(seat, inputs, held, lane)));
        }
    }
    const real scale = scale_for(largest);
    const real ratio = scale * inverse_scale(accumulator->scale);
    long_sum_scale(&accumulator->sum, ratio * ratio);
    accumulator->scale = scale;
}

// Each chunk is a block of the long sums.
FUNCTION void sum_part(const Reduction* job, const Seat* seat, index_t begin,
                       GLOBAL const void* input, Tally* tallies) {
    const bool is_norm = combination_of(job) == COMBINE_NORM;
    const Accumulator nothing = {{0, 0}, scale_for(0)};
    Accumulator accumulators[TEAM_ROWS];
    FOR_EACH_TEAM_ROW(row) accumulators[row] = nothing;
    FOR_EACH_CHUNK(chunk, seat, begin) {
        const Chunk inputs = load_chunk(seat, chunk, REDUCTION_INPUT, input);
        FOR_EACH_TEAM_ROW(row) {
            Accumulator* own = &accumulators[row];
            real sum = sum_chunk(job, seat, chunk, &inputs, row, own->scale);
            if (is_norm && sum > LARGEST_BLOCK) {
                shrink_to_fit(seat, chunk, &inputs, row, own);
                sum = sum_chunk(job, seat, chunk, &inputs, row, own->scale);
            }
            long_sum_add(&own->sum, sum);
        }
    }
    FOR_EACH_TEAM_ROW(row) {
        const real total = long_sum_total(accumulators[row].sum);
        tallies[row].value = is_norm ? sqrt(total) * inverse_scale(accumulators[row].scale) : total;
    }
}

FUNCTION void merge_chunk(const Reduction* job, const Seat* seat, index_t chunk,
                          GLOBAL const void* input, GLOBAL const int* input_indices,
                          Tally* tallies) {
    const Chunk inputs = load_chunk(seat, chunk, REDUCTION_INPUT, input);
    const index_t step = PACKS_ACROSS ? 0 : (index_t)job->shape.lane_steps[REDUCTION_POSITION];
    FOR_EACH_PACK(held, seat, chunk) {
        const index_t position = offset_of(seat, chunk, held, REDUCTION_POSITION);
        FOR_EACH_LANE(lane) {
            Tally offered = {term_of(job, value_in(seat, &inputs, held, lane)),
                             (int)(position + lane * step)};
            if (!TUNED && job->reads_indices) offered.index = input_indices[position];
            tallies[ROW_OF(lane)] = merge(kind_of(job), tallies[ROW_OF(lane)], offered);
        }
    }
}

FUNCTION void finish(const Reduction* job, ReductionScalars scalars, Tally tally,
                     GLOBAL void* output, index_t offset, GLOBAL int* index) {
    if (job->is_last) {
        if (job->divisor > 1) tally.value /= (real)job->divisor;
        if (job->scales) tally.value *= scalars.alpha;
        if (job->blends)
            tally.value += scalars.beta * load_element(job->output_type, output, offset);
        // A row of nothing but NaNs that were passed over.
        if (tally.index == INT_MAX) tally.index = 0;
    }
    store_element(job->output_type, output, offset, tally.value);
    if (FIXED_OR(IS_INDEXED, job->is_indexed)) *index = tally.index;
}

KERNEL(THREADS)
reduce(const Reduction job, const ReductionScalars scalars, BUFFER(const void, input),
       BUFFER(const int, input_indices), BUFFER(void, output), BUFFER(int, indices)) {
    GLOBAL int* indices = START_OF(indices);
    TEAM_STORAGE(shared);
    // Groups that run together take the same part of neighbouring rows.
    const index_t part = group_id(2);
    Seat seat = take_seat(&job.shape, team_in(&job.shape, group_in_grid()));
    const bool has_row = seat.end > 0;
    const index_t begin = part * (index_t)job.part_packs;
    seat.end = min(seat.end, begin + (index_t)job.part_packs);

    Tally tallies[TEAM_ROWS];
    FOR_EACH_TEAM_ROW(row) tallies[row] = empty_tally(&job);
    if (combination_of(&job) == COMBINE_SUM || combination_of(&job) == COMBINE_NORM) {
        sum_part(&job, &seat, begin, START_OF(input), tallies);
    } else {
        FOR_EACH_CHUNK(chunk, &seat, begin) {
            merge_chunk(&job, &seat, chunk, START_OF(input), START_OF(input_indices), tallies);
        }
    }
    merge_team(kind_of(&job), &job.shape, shared, tallies);
    if (!has_row || seat.member > 0) return;

    FOR_EACH_TEAM_ROW(row) {
        const index_t shift = part * (index_t)job.part_stride;
        const index_t offset =
            seat.row.in[REDUCTION_OUTPUT] + row * (index_t)job.shape.lane_steps[REDUCTION_OUTPUT];
        const index_t place =
            seat.row.in[REDUCTION_INDEX] + row * (index_t)job.shape.lane_steps[REDUCTION_INDEX];
        finish(&job, scalars, tallies[row], START_OF(output), offset + shift,
               indices + place + shift);
    }
}
