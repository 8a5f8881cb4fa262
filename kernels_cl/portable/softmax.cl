// Softmax and its gradient, each in two passes over a row. Forward finds a base for the exponents
// and the sum together, by rescaling the sum whenever a chunk holds a value well above the base.
#include "kernels_cl/common/long_sum.cl"
#include "kernels_cl/common/rows.cl"
#include "kernels_cl/portable/softmax.h"

#define PLAIN_SUM 0
#define SUM_OF_POWERS 1

// Each rescaling rounds, and a rising row would need one for every chunk. With steps of at least
// this size, the errors of the earlier ones shrink as fast as new ones come.
#define HEADROOM 1

typedef struct {
    float base;  // One of the values, at most HEADROOM below the largest.
    float sum;   // Forward, of e^(x - base).
} Tally;

// GPUs have an instruction for the powers of two alone.
FUNCTION float power_of_e(float exponent) {
    return exp2(exponent * 1.44269504f);
}

FUNCTION Tally rescaled(Tally tally, float base) {
    const Tally result = {base, tally.sum * power_of_e(tally.base - base)};
    return result;
}

FUNCTION Tally merge(int kind, Tally first, Tally second) {
    if (kind == SUM_OF_POWERS) {
        const float base = fmax(first.base, second.base);
        first = rescaled(first, base);
        second = rescaled(second, base);
    }
    first.sum += second.sum;
    return first;
}

#include "kernels_cl/common/team.cl"

// What one thread has summed of a row.
typedef struct {
    float base;
    LongSum sum;
} Accumulator;

// The least finite base, because a masked input less minus infinity would be NaN.
FUNCTION void clear(Accumulator* accumulators) {
    const Accumulator nothing = {-FLT_MAX, {0, 0}};
    FOR_EACH_TEAM_ROW(row) accumulators[row] = nothing;
}

FUNCTION void raise_bases(const Seat* seat, index_t chunk, const Chunk* x,
                          Accumulator* accumulators) {
    float largest[TEAM_ROWS];
    FOR_EACH_TEAM_ROW(row) largest[row] = -FLT_MAX;
    FOR_EACH_PACK(held, seat, chunk) {
        FOR_EACH_LANE(lane) {
            largest[ROW_OF(lane)] = fmax(largest[ROW_OF(lane)], value_in(seat, x, held, lane));
        }
    }
    FOR_EACH_TEAM_ROW(row) {
        Accumulator* own = &accumulators[row];
        const float base = largest[row] - own->base > HEADROOM ? largest[row] : own->base;
        long_sum_scale(&own->sum, power_of_e(own->base - base));
        own->base = base;
    }
}

FUNCTION void add_powers(const Seat* seat, index_t chunk, const Chunk* x,
                         Accumulator* accumulators) {
    raise_bases(seat, chunk, x, accumulators);
    float sums[TEAM_ROWS] = {0};
    FOR_EACH_PACK(held, seat, chunk) {
        FOR_EACH_LANE(lane) {
            const int row = ROW_OF(lane);
            sums[row] += power_of_e(value_in(seat, x, held, lane) - accumulators[row].base);
        }
    }
    FOR_EACH_TEAM_ROW(row) long_sum_add(&accumulators[row].sum, sums[row]);
}

FUNCTION void merge_accumulators(int kind, const Softmax* job, LOCAL Tally* shared,
                                 const Accumulator* accumulators, Tally* tallies) {
    FOR_EACH_TEAM_ROW(row) {
        tallies[row].base = accumulators[row].base;
        tallies[row].sum = long_sum_total(accumulators[row].sum);
    }
    merge_team(kind, &job->shape, shared, tallies);
}

FUNCTION void store_blended(const Softmax* job, SoftmaxScalars scalars, GLOBAL void* output,
                            index_t offset, float* values) {
    const int type = FIXED_OR(TYPE, job->shape.type);
    FOR_EACH_LANE(lane) values[lane] *= scalars.alpha;
    if (FIXED_OR(BLENDS, job->blends)) {
        float old[LANES];
        load_lanes(type, true, output, offset, 1, old);
        FOR_EACH_LANE(lane) values[lane] += scalars.beta * old[lane];
    }
    store_lanes(type, true, output, offset, 1, values);
}

KERNEL(THREADS)
softmax_forward(const Softmax job, const SoftmaxScalars scalars, BUFFER(const void, x),
                BUFFER(void, y)) {
    TEAM_STORAGE(shared);
    const Seat seat = take_seat(&job.shape, team_in(&job.shape, group_in_grid()));
    const bool takes_logarithm = FIXED_OR(TAKES_LOGARITHM, job.takes_logarithm);
    Accumulator accumulators[TEAM_ROWS];
    clear(accumulators);
    Chunk inputs;
    FOR_EACH_CHUNK(chunk, &seat, 0) {
        inputs = load_chunk(&seat, chunk, SOFTMAX_INPUT, START_OF(x));
        add_powers(&seat, chunk, &inputs, accumulators);
    }
    Tally tallies[TEAM_ROWS];
    merge_accumulators(SUM_OF_POWERS, &job, shared, accumulators, tallies);

    float norms[TEAM_ROWS];
    FOR_EACH_TEAM_ROW(row) {
        norms[row] = takes_logarithm ? log(tallies[row].sum) : 1 / tallies[row].sum;
    }
    FOR_EACH_CHUNK(chunk, &seat, 0) {
        if (!one_chunk_covers(&job.shape))
            inputs = load_chunk(&seat, chunk, SOFTMAX_INPUT, START_OF(x));
        FOR_EACH_PACK(held, &seat, chunk) {
            float values[LANES];
            FOR_EACH_LANE(lane) {
                const int row = ROW_OF(lane);
                const float shifted = value_in(&seat, &inputs, held, lane) - tallies[row].base;
                values[lane] =
                    takes_logarithm ? shifted - norms[row] : power_of_e(shifted) * norms[row];
            }
            store_blended(&job, scalars, START_OF(y), offset_of(&seat, chunk, held, SOFTMAX_OUTPUT),
                          values);
        }
    }
}

KERNEL(THREADS)
softmax_backward(const Softmax job, const SoftmaxScalars scalars, BUFFER(const void, y),
                 BUFFER(void, dx), BUFFER(const void, dy)) {
    TEAM_STORAGE(shared);
    const Seat seat = take_seat(&job.shape, team_in(&job.shape, group_in_grid()));
    const bool takes_logarithm = FIXED_OR(TAKES_LOGARITHM, job.takes_logarithm);
    Accumulator accumulators[TEAM_ROWS];
    clear(accumulators);
    Chunk results;
    Chunk gradients;
    FOR_EACH_CHUNK(chunk, &seat, 0) {
        results = load_chunk(&seat, chunk, SOFTMAX_INPUT, START_OF(y));
        gradients = load_chunk(&seat, chunk, SOFTMAX_DY, START_OF(dy));
        float sums[TEAM_ROWS] = {0};
        FOR_EACH_PACK(held, &seat, chunk) {
            FOR_EACH_LANE(lane) {
                const float weight = takes_logarithm ? 1 : value_in(&seat, &results, held, lane);
                sums[ROW_OF(lane)] += weight * value_in(&seat, &gradients, held, lane);
            }
        }
        FOR_EACH_TEAM_ROW(row) long_sum_add(&accumulators[row].sum, sums[row]);
    }
    Tally tallies[TEAM_ROWS];
    merge_accumulators(PLAIN_SUM, &job, shared, accumulators, tallies);

    FOR_EACH_CHUNK(chunk, &seat, 0) {
        if (!one_chunk_covers(&job.shape)) {
            results = load_chunk(&seat, chunk, SOFTMAX_INPUT, START_OF(y));
            gradients = load_chunk(&seat, chunk, SOFTMAX_DY, START_OF(dy));
        }
        FOR_EACH_PACK(held, &seat, chunk) {
            float values[LANES];
            FOR_EACH_LANE(lane) {
                const float result = value_in(&seat, &results, held, lane);
                const float gradient = value_in(&seat, &gradients, held, lane);
                const float sum = tallies[ROW_OF(lane)].sum;
                values[lane] = takes_logarithm ? gradient - power_of_e(result) * sum
                                               : result * (gradient - sum);
            }
            store_blended(&job, scalars, START_OF(dx),
                          offset_of(&seat, chunk, held, SOFTMAX_OUTPUT), values);
        }
    }
}
