// The layer norms and their gradients, each in two passes over a row.
//
// Defined by the solver, besides what rows.cl needs, if TUNED: STATISTIC_TYPE, PARAMETER_TYPE,
// PARAMETER_STEP (1, or 0 if a vector's lanes share their parameters), CENTRES, IS_AFFINE,
// HAS_ADDEND, SUMS_GRADIENTS and CARRIES_SUMS.
#include "kernels_cl/common/moments.cl"
#include "kernels_cl/common/rows.cl"
#include "kernels_cl/common/saved_rstd.cl"
#include "kernels_cl/portable/layer_norm.h"

#define IS_CENTRED FIXED_OR(CENTRES, job->centres)

#define STATISTICS FIXED_OR(STATISTIC_TYPE, job->statistic_type)

#define TWO_SUMS 0
#define SUM_AND_LARGEST 1

typedef struct {
    float first;
    float second;
} Partial;

FUNCTION Partial merge(int kind, Partial own, Partial other) {
    own.first += other.first;
    own.second = kind == TWO_SUMS ? own.second + other.second : fmax(own.second, other.second);
    return own;
}

#include "kernels_cl/common/team.cl"

FUNCTION void load_parameters(const LayerNorm* job, bool exist, GLOBAL const void* buffer,
                              index_t offset, float otherwise, float* values) {
    if (exist && FIXED_OR(IS_AFFINE, job->is_affine)) {
        load_lanes(FIXED_OR(PARAMETER_TYPE, job->parameter_type), FIXED_OR(PARAMETER_STEP, 0) == 1,
                   buffer, offset, 0, values);
    } else {
        FOR_EACH_LANE(lane) values[lane] = otherwise;
    }
}

typedef struct {
    Chunk x;
    Chunk second;
} Inputs;

FUNCTION void load_inputs(const Member* self, index_t chunk, GLOBAL const void* x, bool has_second,
                          GLOBAL const void* second, Inputs* inputs) {
    inputs->x = load_chunk(self, chunk, LAYER_X, x);
    if (has_second) inputs->second = load_chunk(self, chunk, LAYER_SECOND, second);
}

// Forward
// ------------------------------------------------------------------------------------------

#define ADDS FIXED_OR(HAS_ADDEND, job->has_addend)

FUNCTION float input_at(const LayerNorm* job, const Member* self, const Inputs* inputs, int vector,
                        int lane) {
    const float value = value_in(self, &inputs->x, vector, lane);
    return ADDS ? value + value_in(self, &inputs->second, vector, lane) : value;
}

// The input times `scale`, less `pivot`. Far from zero, the rounding error of the sum of two fp32
// inputs matters beside that distance, so Knuth's two-sum recovers it.
FUNCTION float distance_at(const LayerNorm* job, const Member* self, const Inputs* inputs,
                           int vector, int lane, float scale, float pivot) {
    const float sum = input_at(job, self, inputs, vector, lane);
    const float distance = sum * scale - pivot;
    if (!ADDS || type_of(self) != TYPE_F32) return distance;
    const float x = value_in(self, &inputs->x, vector, lane);
    const float added = sum - x;
    const float lost =
        (x - (sum - added)) + (value_in(self, &inputs->second, vector, lane) - added);
    return distance + finite_or_zero(lost) * scale;
}

// Returns the number of elements. A norm that does not centre keeps the pivot and the mean at zero.
FUNCTION int add_chunk(const LayerNorm* job, const Member* self, index_t chunk,
                       const Inputs* inputs, MomentSums* sums) {
    if (IS_CENTRED && chunk == self->index) {
        float samples[LANES];
        FOR_EACH_LANE(lane) samples[lane] = input_at(job, self, inputs, 0, lane);
        choose_pivot(sums, samples, LANES);
    }
    int count = 0;
    float distances[CHAINS] = {0};
    float squares[CHAINS] = {0};
    FOR_EACH_VECTOR(vector, self, chunk) {
        count += LANES;
        FOR_EACH_LANE(lane) {
            const float distance =
                distance_at(job, self, inputs, vector, lane, sums->scale, sums->pivot);
            distances[lane % CHAINS] += distance;
            squares[lane % CHAINS] += distance * distance;
        }
    }
    add_distances(sums, IS_CENTRED ? sum_of_chains(distances, 0) : 0, sum_of_chains(squares, 0));
    return count;
}

// A CPU overlaps the chunks of a block, but must wait for each new pivot.
#define BLOCK_ELEMENTS (16 * CHUNK_VECTORS * LANES)

// The moments of the calling thread's chunks, the last of which it leaves in `inputs`.
FUNCTION Moments member_moments(const LayerNorm* job, const Member* self, float epsilon,
                                GLOBAL const void* x, GLOBAL const void* addend, Inputs* inputs) {
    float scale = 1;
    Moments moments;
    do {
        MomentSums sums = no_moment_sums(scale);
        index_t count = 0;
        index_t block_end = 1;
        FOR_EACH_CHUNK(chunk, self, 0) {
            load_inputs(self, chunk, x, ADDS, addend, inputs);
            if (count >= block_end) {
                recentre(&sums, (float)count);
                block_end = count + min(count, (index_t)BLOCK_ELEMENTS);
            }
            count += add_chunk(job, self, chunk, inputs, &sums);
        }
        moments = moments_of(&sums, (float)count);
    } while (may_need_rescaling(type_of(self)) && needs_rescaling(moments, epsilon, &scale));
    return moments;
}

FUNCTION float first_input(const LayerNorm* job, const Member* self, GLOBAL const void* x,
                           GLOBAL const void* addend) {
    const float value = load_element(type_of(self), x, self->row.in[LAYER_X]);
    return ADDS ? value + load_element(type_of(self), addend, self->row.in[LAYER_SECOND]) : value;
}

// The team first agrees on a pivot and a scale, and then adds up its members' distances. The pivot
// is the mean, taken about `origin`: one of the row's values, so that a constant row gives its own.
// All members must find the same bits, so no product may be fused into the first merge.
FUNCTION Moments team_moments(const LayerNorm* job, LOCAL Partial* shared, Moments own,
                              float origin) {
    if (THREADS == 1) return own;
    const float length = (float)job->row_length;
    Partial estimate = {finite_or_zero(own.count * (1 / length) * (own.mean - origin)),
                        fmax(fabs(own.mean), own.deviation)};
    merge_team(SUM_AND_LARGEST, &job->shape, shared, &estimate);
    MomentSums sums = no_moment_sums(scale_for(estimate.second));
    sums.pivot = finite_or_zero(origin + estimate.first) * sums.scale;

    MomentSums member = sums;
    add_moments(&member, own);
    Partial total = {member.distances, long_sum_total(member.squares)};
    merge_team(TWO_SUMS, &job->shape, shared, &total);
    add_distances(&sums, total.first, total.second);
    return moments_of(&sums, length);
}

KERNEL(THREADS)
normalize_rows(const LayerNorm given, const float epsilon, BUFFER(const void, x), BUFFER(void, y),
               BUFFER(const void, addend), BUFFER(const void, weight), BUFFER(const void, bias),
               BUFFER(void, means), BUFFER(void, rstds)) {
    GLOBAL const void* x = START_OF(x);
    GLOBAL const void* addend = START_OF(addend);
    TEAM_STORAGE(shared);
    const LayerNorm* job = &given;
    const Member self = join_team(&job->shape, team_in(&job->shape, group_in_grid()));
    Inputs inputs;
    const Moments own = member_moments(job, &self, epsilon, x, addend, &inputs);
    const float origin = IS_CENTRED ? first_input(job, &self, x, addend) : 0;
    const Moments moments = team_moments(job, shared, own, origin);
    const float mean = IS_CENTRED ? moments.mean : 0;
    const float rstd = inverse_deviation(moments, epsilon);
    const float shift = IS_CENTRED ? moments.mean_remainder * rstd : 0;
    if (self.end > 0 && self.index == 0) {
        const index_t row = self.row.in[LAYER_STATISTICS];
        if (job->keeps_mean) store_element(STATISTICS, START_OF(means), row, mean);
        if (job->keeps_rstd)
            store_element(STATISTICS, START_OF(rstds), row, rstd_to_save(STATISTICS, rstd));
    }

    FOR_EACH_CHUNK(chunk, &self, 0) {
        if (!one_chunk_covers(&job->shape)) load_inputs(&self, chunk, x, ADDS, addend, &inputs);
        FOR_EACH_VECTOR(vector, &self, chunk) {
            const index_t parameter = offset_of(&self, chunk, vector, LAYER_PARAMETERS);
            float weights[LANES];
            float values[LANES];
            load_parameters(job, true, START_OF(weight), parameter, 1, weights);
            load_parameters(job, IS_CENTRED, START_OF(bias), parameter, 0, values);
            FOR_EACH_LANE(lane) {
                const float distance = distance_at(job, &self, &inputs, vector, lane, 1, mean);
                values[lane] += weights[lane] * (distance * rstd - shift);
            }
            store_lanes(type_of(&self), true, START_OF(y),
                        offset_of(&self, chunk, vector, LAYER_OUTPUT), 1, values);
        }
    }
}

// Backward
// -----------------------------------------------------------------------------------------
//
// With g = weight * dy and the normalised input n: dx = rstd * (g - mean(g) - n * mean(g * n)).

typedef struct {
    const LayerNorm* job;
    Member self;
    GLOBAL const void* weight;
    float mean;
    float rstd;
    Inputs inputs;
} Row;

typedef struct {
    Vector mean;
    Vector rstd;
    Inputs inputs;
} RowStart;

// A thread's accumulators for dw and db. They stay in registers from row to row if one chunk covers
// a row, so x and dy are read once for all three gradients.
typedef struct {
    float weight[CHUNK_VECTORS][LANES];
    float bias[CHUNK_VECTORS][LANES];
} ParameterSums;

FUNCTION float normalized_at(const Row* row, int vector, int lane) {
    return (value_in(&row->self, &row->inputs.x, vector, lane) - row->mean) * row->rstd;
}

FUNCTION void load_scaled_gradients(const Row* row, index_t chunk, int vector, float* gradients) {
    load_parameters(row->job, true, row->weight,
                    offset_of(&row->self, chunk, vector, LAYER_PARAMETERS), 1, gradients);
    FOR_EACH_LANE(lane) gradients[lane] *= value_in(&row->self, &row->inputs.second, vector, lane);
}

FUNCTION Partial sum_gradients(const Row* row, index_t chunk) {
    float levels[CHAINS] = {0};
    float slopes[CHAINS] = {0};
    FOR_EACH_VECTOR(vector, &row->self, chunk) {
        float gradients[LANES];
        load_scaled_gradients(row, chunk, vector, gradients);
        FOR_EACH_LANE(lane) {
            levels[lane % CHAINS] += gradients[lane];
            slopes[lane % CHAINS] += gradients[lane] * normalized_at(row, vector, lane);
        }
    }
    const Partial partial = {sum_of_chains(levels, 0), sum_of_chains(slopes, 0)};
    return partial;
}

FUNCTION void store_gradients(const Row* row, index_t chunk, Partial partial, GLOBAL void* dx) {
    const LayerNorm* job = row->job;
    const float per_element = 1.0f / job->row_length;
    const float level = IS_CENTRED ? per_element * partial.first : 0;
    FOR_EACH_VECTOR(vector, &row->self, chunk) {
        float values[LANES];
        load_scaled_gradients(row, chunk, vector, values);
        FOR_EACH_LANE(lane) {
            values[lane] =
                row->rstd * (values[lane] - level -
                             per_element * partial.second * normalized_at(row, vector, lane));
        }
        store_lanes(type_of(&row->self), true, dx,
                    offset_of(&row->self, chunk, vector, LAYER_OUTPUT), 1, values);
    }
}

// Ends a block of rows. `sums` are the remainders of long sums whose rounded parts are in memory,
// and become their totals after the team's last row.
FUNCTION void carry_sums(index_t turn, bool is_last, GLOBAL float* carried, index_t offset,
                         float* sums) {
    float rounded[LANES] = {0};
    if (turn >= LAYER_BLOCK_ROWS) load_lanes(TYPE_F32, true, carried, offset, 1, rounded);
    FOR_EACH_LANE(lane) {
        LongSum sum = {rounded[lane], sums[lane]};
        long_sum_carry(&sum);
        rounded[lane] = sum.rounded;
        sums[lane] = is_last ? sum.rounded : sum.remainder;
    }
    store_lanes(TYPE_F32, true, carried, offset, 1, rounded);
}

// `turn` counts the team's rows before this one.
FUNCTION void add_to_sums(const Row* row, index_t chunk, index_t turn, bool is_last,
                          GLOBAL float* stored, ParameterSums* sums) {
    const LayerNorm* job = row->job;
    const bool stays = one_chunk_covers(&job->shape);
    const bool carries = FIXED_OR(CARRIES_SUMS, true) &&
                         (is_last ? turn >= LAYER_BLOCK_ROWS : (turn + 1) % LAYER_BLOCK_ROWS == 0);
    FOR_EACH_VECTOR(vector, &row->self, chunk) {
        const index_t offset = offset_of(&row->self, chunk, vector, LAYER_PARAMETERS);
        if (turn == 0) {
            FOR_EACH_LANE(lane) sums->weight[vector][lane] = sums->bias[vector][lane] = 0;
        } else if (!stays) {
            load_lanes(TYPE_F32, true, stored, offset, 1, sums->weight[vector]);
            if (IS_CENTRED)
                load_lanes(TYPE_F32, true, stored + job->bias_sums, offset, 1, sums->bias[vector]);
        }
        FOR_EACH_LANE(lane) {
            const float gradient = value_in(&row->self, &row->inputs.second, vector, lane);
            sums->weight[vector][lane] += gradient * normalized_at(row, vector, lane);
            sums->bias[vector][lane] += gradient;
        }
        if (carries) {
            GLOBAL float* carried = stored + job->carried_sums;
            carry_sums(turn, is_last, carried, offset, sums->weight[vector]);
            if (IS_CENTRED)
                carry_sums(turn, is_last, carried + job->bias_sums, offset, sums->bias[vector]);
        }
        if (is_last || !stays) {
            store_lanes(TYPE_F32, true, stored, offset, 1, sums->weight[vector]);
            if (IS_CENTRED)
                store_lanes(TYPE_F32, true, stored + job->bias_sums, offset, 1, sums->bias[vector]);
        }
    }
}

// The row's statistics, and the thread's first chunk of it.
FUNCTION RowStart start_row(const LayerNorm* job, index_t number, GLOBAL const void* x,
                            GLOBAL const void* dy, GLOBAL const void* means,
                            GLOBAL const void* rstds) {
    const Member self = join_team(&job->shape, number);
    RowStart start = {0};
    if (self.end == 0) return start;
    const index_t statistic = self.row.in[LAYER_STATISTICS];
    load_inputs(&self, self.index, x, true, dy, &start.inputs);
    if (IS_CENTRED) start.mean = load_vector(STATISTICS, 1, means, statistic);
    start.rstd = load_vector(STATISTICS, 1, rstds, statistic);
    return start;
}

// The accumulators leave room for few threads, so each prefetches its next row.
KERNEL(THREADS)
differentiate_rows(const LayerNorm given, BUFFER(const void, x), BUFFER(void, dx),
                   BUFFER(const void, dy), BUFFER(const void, weight), BUFFER(const void, means),
                   BUFFER(const void, rstds), BUFFER(float, stored_sums)) {
    GLOBAL const void* x = START_OF(x);
    GLOBAL const void* dy = START_OF(dy);
    GLOBAL float* stored_sums = START_OF(stored_sums);
    TEAM_STORAGE(shared);
    const LayerNorm* job = &given;
    const index_t rows = (index_t)job->shape.rows.count;
    const index_t team = team_in(&job->shape, group_id(0));
    const index_t teams = group_count(0) * (THREADS / job->shape.team_size);
    ParameterSums sums;
    RowStart next = start_row(job, team, x, dy, START_OF(means), START_OF(rstds));
    for (index_t done = 0, turn = 0; done < rows; done += teams, ++turn) {
        Row row = {job,
                   join_team(&job->shape, done + team),
                   START_OF(weight),
                   real_lane(STATISTICS, &next.mean, 0),
                   saved_rstd(STATISTICS, real_lane(STATISTICS, &next.rstd, 0)),
                   next.inputs};
        next = start_row(job, done + teams + team, x, dy, START_OF(means), START_OF(rstds));
        LongSum level = {0, 0};
        LongSum slope = {0, 0};
        FOR_EACH_CHUNK(chunk, &row.self, 0) {
            if (chunk != row.self.index) load_inputs(&row.self, chunk, x, true, dy, &row.inputs);
            const Partial block = sum_gradients(&row, chunk);
            long_sum_add(&level, block.first);
            long_sum_add(&slope, block.second);
        }
        Partial partial = {long_sum_total(level), long_sum_total(slope)};
        merge_team(TWO_SUMS, &job->shape, shared, &partial);
        FOR_EACH_CHUNK(chunk, &row.self, 0) {
            if (!one_chunk_covers(&job->shape))
                load_inputs(&row.self, chunk, x, true, dy, &row.inputs);
            store_gradients(&row, chunk, partial, START_OF(dx));
            if (FIXED_OR(SUMS_GRADIENTS, job->sums_gradients)) {
                add_to_sums(&row, chunk, turn, done + team + teams >= rows,
                            stored_sums + team * job->row_length, &sums);
            }
        }
    }
}
