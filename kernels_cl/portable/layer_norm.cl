// The layer norms and their gradients, each in two passes over a row.
//
// Defined by the solver, besides what rows.cl needs, if TUNED: STATISTIC_TYPE, PARAMETER_TYPE,
// PARAMETER_STEP (1, or 0 if a pack's lanes share their parameters), CENTRES, IS_AFFINE, HAS_ADDEND
// and SUMS_GRADIENTS.
#include "kernels_cl/common/rows.cl"
#include "kernels_cl/portable/layer_norm.h"

#define IS_CENTRED FIXED_OR(CENTRES, job->centres)

#define STATISTICS FIXED_OR(STATISTIC_TYPE, job->statistic_type)

#define MOMENTS 0  // A tally holds the mean, and the sum of squared distances from it.
#define SUMS 1     // It holds two plain sums.

typedef struct {
    float count;
    float first;
    float second;
} Tally;

FUNCTION Tally merge(int kind, Tally held, Tally offered) {
    held.second += offered.second;
    if (kind == SUMS) {
        held.first += offered.first;
        return held;
    }
    const float share = offered.count / fmax(held.count + offered.count, 1.0f);
    const float distance = offered.first - held.first;
    held.first += share * distance;
    held.second += share * held.count * distance * distance;
    held.count += offered.count;
    return held;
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

FUNCTION void load_inputs(const Seat* seat, index_t chunk, GLOBAL const void* x, bool has_second,
                          GLOBAL const void* second, Inputs* inputs) {
    inputs->x = load_chunk(seat, chunk, LAYER_X, x);
    if (has_second) inputs->second = load_chunk(seat, chunk, LAYER_SECOND, second);
}

// Forward
// ------------------------------------------------------------------------------------------

#define ADDS FIXED_OR(HAS_ADDEND, job->has_addend)

FUNCTION float input_at(const LayerNorm* job, const Seat* seat, const Inputs* inputs, int held,
                        int lane) {
    const float value = value_in(seat, &inputs->x, held, lane);
    return ADDS ? value + value_in(seat, &inputs->second, held, lane) : value;
}

// A variance taken as the mean square less the squared mean loses every digit when the data lies
// far from zero, so a chunk's squares are summed about one of its own values.
FUNCTION Tally tally_chunk(const LayerNorm* job, const Seat* seat, index_t chunk,
                           const Inputs* inputs) {
    const float pivot = IS_CENTRED ? input_at(job, seat, inputs, 0, 0) : 0;
    Tally tally = {0, 0, 0};
    FOR_EACH_PACK(held, seat, chunk) {
        tally.count += LANES;
        FOR_EACH_LANE(lane) {
            const float distance = input_at(job, seat, inputs, held, lane) - pivot;
            tally.first += distance;
            tally.second += distance * distance;
        }
    }
    if (IS_CENTRED) {
        const float shift = tally.first / tally.count;
        tally.second -= shift * tally.first;
        tally.first = pivot + shift;
    }
    return tally;
}

KERNEL(THREADS)
normalize_rows(const LayerNorm given, const float epsilon, GLOBAL const void* x, GLOBAL void* y,
               GLOBAL const void* addend, GLOBAL const void* weight, GLOBAL const void* bias,
               GLOBAL void* means, GLOBAL void* rstds) {
    TEAM_STORAGE(shared);
    const LayerNorm* job = &given;
    const Seat seat = take_seat(&job->shape, team_in(&job->shape, group_in_grid()));
    const int kind = IS_CENTRED ? MOMENTS : SUMS;
    Tally tally = {0, 0, 0};
    Inputs inputs;
    FOR_EACH_CHUNK(chunk, &seat, 0) {
        load_inputs(&seat, chunk, x, ADDS, addend, &inputs);
        tally = merge(kind, tally, tally_chunk(job, &seat, chunk, &inputs));
    }
    merge_team(kind, &job->shape, shared, &tally);
    const float mean = IS_CENTRED ? tally.first : 0;
    const float rstd = rsqrt((tally.second < 0 ? 0 : tally.second) / job->row_length + epsilon);
    if (seat.end > 0 && seat.member == 0) {
        const index_t row = seat.row.in[LAYER_STATISTICS];
        if (job->keeps_mean) store_element(STATISTICS, means, row, mean);
        if (job->keeps_rstd) store_element(STATISTICS, rstds, row, rstd);
    }

    FOR_EACH_CHUNK(chunk, &seat, 0) {
        if (!one_chunk_covers(&job->shape)) load_inputs(&seat, chunk, x, ADDS, addend, &inputs);
        FOR_EACH_PACK(held, &seat, chunk) {
            const index_t parameter = offset_of(&seat, chunk, held, LAYER_PARAMETERS);
            float weights[LANES];
            float values[LANES];
            load_parameters(job, true, weight, parameter, 1, weights);
            load_parameters(job, IS_CENTRED, bias, parameter, 0, values);
            FOR_EACH_LANE(lane) {
                values[lane] +=
                    weights[lane] * rstd * (input_at(job, &seat, &inputs, held, lane) - mean);
            }
            store_lanes(type_of(&seat), true, y, offset_of(&seat, chunk, held, LAYER_OUTPUT), 1,
                        values);
        }
    }
}

// Backward
// -----------------------------------------------------------------------------------------
//
// With g = weight * dy and the normalised input n: dx = rstd * (g - mean(g) - n * mean(g * n)).

typedef struct {
    const LayerNorm* job;
    Seat seat;
    GLOBAL const void* weight;
    float mean;
    float rstd;
    Inputs inputs;
} Row;

typedef struct {
    Pack mean;
    Pack rstd;
    Inputs inputs;
} RowStart;

// A thread's part of its team's sums. It stays in registers from row to row if one chunk covers
// them, so x and dy are read once for all three gradients.
typedef struct {
    float weight[HELD][LANES];
    float bias[HELD][LANES];
} Sums;

FUNCTION float normalized_at(const Row* row, int held, int lane) {
    return (value_in(&row->seat, &row->inputs.x, held, lane) - row->mean) * row->rstd;
}

FUNCTION void load_scaled_gradients(const Row* row, index_t chunk, int held, float* gradients) {
    load_parameters(row->job, true, row->weight,
                    offset_of(&row->seat, chunk, held, LAYER_PARAMETERS), 1, gradients);
    FOR_EACH_LANE(lane) gradients[lane] *= value_in(&row->seat, &row->inputs.second, held, lane);
}

FUNCTION void tally_gradients(const Row* row, index_t chunk, Tally* tally) {
    FOR_EACH_PACK(held, &row->seat, chunk) {
        float gradients[LANES];
        load_scaled_gradients(row, chunk, held, gradients);
        FOR_EACH_LANE(lane) {
            tally->first += gradients[lane];
            tally->second += gradients[lane] * normalized_at(row, held, lane);
        }
    }
}

FUNCTION void store_gradients(const Row* row, index_t chunk, Tally tally, GLOBAL void* dx) {
    const LayerNorm* job = row->job;
    const float share = 1.0f / job->row_length;
    const float level = IS_CENTRED ? share * tally.first : 0;
    FOR_EACH_PACK(held, &row->seat, chunk) {
        float values[LANES];
        load_scaled_gradients(row, chunk, held, values);
        FOR_EACH_LANE(lane) {
            values[lane] = row->rstd * (values[lane] - level -
                                        share * tally.second * normalized_at(row, held, lane));
        }
        store_lanes(type_of(&row->seat), true, dx, offset_of(&row->seat, chunk, held, LAYER_OUTPUT),
                    1, values);
    }
}

FUNCTION void add_to_sums(const Row* row, index_t chunk, bool is_first, bool is_last,
                          GLOBAL float* stored, Sums* sums) {
    const LayerNorm* job = row->job;
    const bool stays = one_chunk_covers(&job->shape);
    FOR_EACH_PACK(held, &row->seat, chunk) {
        const index_t offset = offset_of(&row->seat, chunk, held, LAYER_PARAMETERS);
        if (is_first) {
            FOR_EACH_LANE(lane) sums->weight[held][lane] = sums->bias[held][lane] = 0;
        } else if (!stays) {
            load_lanes(TYPE_F32, true, stored, offset, 1, sums->weight[held]);
            if (IS_CENTRED)
                load_lanes(TYPE_F32, true, stored + job->bias_sums, offset, 1, sums->bias[held]);
        }
        FOR_EACH_LANE(lane) {
            const float gradient = value_in(&row->seat, &row->inputs.second, held, lane);
            sums->weight[held][lane] += gradient * normalized_at(row, held, lane);
            sums->bias[held][lane] += gradient;
        }
        if (is_last || !stays) {
            store_lanes(TYPE_F32, true, stored, offset, 1, sums->weight[held]);
            if (IS_CENTRED)
                store_lanes(TYPE_F32, true, stored + job->bias_sums, offset, 1, sums->bias[held]);
        }
    }
}

// The row's statistics, and the thread's first chunk of it.
FUNCTION RowStart start_row(const LayerNorm* job, index_t number, GLOBAL const void* x,
                            GLOBAL const void* dy, GLOBAL const void* means,
                            GLOBAL const void* rstds) {
    const Seat seat = take_seat(&job->shape, number);
    RowStart start = {0};
    if (seat.end == 0) return start;
    const index_t statistic = seat.row.in[LAYER_STATISTICS];
    load_inputs(&seat, seat.member, x, true, dy, &start.inputs);
    if (IS_CENTRED) start.mean = load_pack(STATISTICS, 1, means, statistic);
    start.rstd = load_pack(STATISTICS, 1, rstds, statistic);
    return start;
}

// The sums leave room for few threads, so each starts to load its next row before it works on this
// one.
KERNEL(THREADS)
differentiate_rows(const LayerNorm given, GLOBAL const void* x, GLOBAL void* dx,
                   GLOBAL const void* dy, GLOBAL const void* weight, GLOBAL const void* means,
                   GLOBAL const void* rstds, GLOBAL float* stored_sums) {
    TEAM_STORAGE(shared);
    const LayerNorm* job = &given;
    const index_t rows = (index_t)job->shape.rows.count;
    const index_t team = team_in(&job->shape, group_id(0));
    const index_t teams = group_count(0) * (THREADS / job->shape.team_size);
    Sums sums;
    RowStart next = start_row(job, team, x, dy, means, rstds);
    for (index_t done = 0; done < rows; done += teams) {
        Row row = {job,
                   take_seat(&job->shape, done + team),
                   weight,
                   real_lane(STATISTICS, &next.mean, 0),
                   real_lane(STATISTICS, &next.rstd, 0),
                   next.inputs};
        next = start_row(job, done + teams + team, x, dy, means, rstds);
        Tally tally = {0, 0, 0};
        FOR_EACH_CHUNK(chunk, &row.seat, 0) {
            if (chunk != row.seat.member) load_inputs(&row.seat, chunk, x, true, dy, &row.inputs);
            tally_gradients(&row, chunk, &tally);
        }
        merge_team(SUMS, &job->shape, shared, &tally);
        FOR_EACH_CHUNK(chunk, &row.seat, 0) {
            if (!one_chunk_covers(&job->shape))
                load_inputs(&row.seat, chunk, x, true, dy, &row.inputs);
            store_gradients(&row, chunk, tally, dx);
            if (FIXED_OR(SUMS_GRADIENTS, job->sums_gradients)) {
                add_to_sums(&row, chunk, done == 0, done + team + teams >= rows,
                            stored_sums + team * job->row_length, &sums);
            }
        }
    }
}
