// Softmax and its gradient, each in two passes over a row. Forward finds the largest value and the
// sum together, by rescaling the sum whenever a chunk holds a larger value.
#include "kernels_cl/common/rows.cl"
#include "kernels_cl/portable/softmax.h"

#define PLAIN_SUM 0
#define SUM_OF_POWERS 1

typedef struct {
    float largest;
    float sum;  // Forward, of e^(x - largest).
} Tally;

// GPUs have an instruction for the powers of two alone.
FUNCTION float power_of_e(float exponent) {
    return exp2(exponent * 1.44269504f);
}

FUNCTION Tally rescaled(Tally tally, float largest) {
    const Tally result = {largest, tally.sum * power_of_e(tally.largest - largest)};
    return result;
}

FUNCTION Tally merge(int kind, Tally first, Tally second) {
    if (kind == SUM_OF_POWERS) {
        const float largest = fmax(first.largest, second.largest);
        first = rescaled(first, largest);
        second = rescaled(second, largest);
    }
    first.sum += second.sum;
    return first;
}

#include "kernels_cl/common/team.cl"

// The least finite value, because a masked input less minus infinity would be NaN.
FUNCTION void clear(Tally* tallies) {
    const Tally nothing = {-FLT_MAX, 0};
    UNROLL
    for (int row = 0; row < TEAM_ROWS; ++row) tallies[row] = nothing;
}

FUNCTION void add_powers(const Seat* seat, index_t chunk, const Chunk* x, Tally* tallies) {
    float largest[TEAM_ROWS];
    UNROLL
    for (int row = 0; row < TEAM_ROWS; ++row) largest[row] = tallies[row].largest;
    FOR_EACH_PACK(held, seat, chunk) {
        FOR_EACH_LANE(lane) {
            largest[ROW_OF(lane)] = fmax(largest[ROW_OF(lane)], value_in(seat, x, held, lane));
        }
    }
    UNROLL
    for (int row = 0; row < TEAM_ROWS; ++row) tallies[row] = rescaled(tallies[row], largest[row]);
    FOR_EACH_PACK(held, seat, chunk) {
        FOR_EACH_LANE(lane) {
            Tally* tally = &tallies[ROW_OF(lane)];
            tally->sum += power_of_e(value_in(seat, x, held, lane) - tally->largest);
        }
    }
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
softmax_forward(const Softmax job, const SoftmaxScalars scalars, GLOBAL const void* x,
                GLOBAL void* y) {
    TEAM_STORAGE(shared);
    const Seat seat = take_seat(&job.shape, team_in(&job.shape, group_in_grid()));
    const bool takes_logarithm = FIXED_OR(TAKES_LOGARITHM, job.takes_logarithm);
    Tally tallies[TEAM_ROWS];
    clear(tallies);
    Chunk inputs;
    FOR_EACH_CHUNK(chunk, &seat, 0) {
        inputs = load_chunk(&seat, chunk, SOFTMAX_INPUT, x);
        add_powers(&seat, chunk, &inputs, tallies);
    }
    merge_team(SUM_OF_POWERS, &job.shape, shared, tallies);

    float norms[TEAM_ROWS];
    UNROLL
    for (int row = 0; row < TEAM_ROWS; ++row) {
        norms[row] = takes_logarithm ? log(tallies[row].sum) : 1 / tallies[row].sum;
    }
    FOR_EACH_CHUNK(chunk, &seat, 0) {
        if (!one_chunk_covers(&job.shape)) inputs = load_chunk(&seat, chunk, SOFTMAX_INPUT, x);
        FOR_EACH_PACK(held, &seat, chunk) {
            float values[LANES];
            FOR_EACH_LANE(lane) {
                const int row = ROW_OF(lane);
                const float shifted = value_in(&seat, &inputs, held, lane) - tallies[row].largest;
                values[lane] =
                    takes_logarithm ? shifted - norms[row] : power_of_e(shifted) * norms[row];
            }
            store_blended(&job, scalars, y, offset_of(&seat, chunk, held, SOFTMAX_OUTPUT), values);
        }
    }
}

KERNEL(THREADS)
softmax_backward(const Softmax job, const SoftmaxScalars scalars, GLOBAL const void* y,
                 GLOBAL void* dx, GLOBAL const void* dy) {
    TEAM_STORAGE(shared);
    const Seat seat = take_seat(&job.shape, team_in(&job.shape, group_in_grid()));
    const bool takes_logarithm = FIXED_OR(TAKES_LOGARITHM, job.takes_logarithm);
    Tally tallies[TEAM_ROWS];
    clear(tallies);
    Chunk results;
    Chunk gradients;
    FOR_EACH_CHUNK(chunk, &seat, 0) {
        results = load_chunk(&seat, chunk, SOFTMAX_INPUT, y);
        gradients = load_chunk(&seat, chunk, SOFTMAX_DY, dy);
        FOR_EACH_PACK(held, &seat, chunk) {
            FOR_EACH_LANE(lane) {
                const float weight = takes_logarithm ? 1 : value_in(&seat, &results, held, lane);
                tallies[ROW_OF(lane)].sum += weight * value_in(&seat, &gradients, held, lane);
            }
        }
    }
    merge_team(PLAIN_SUM, &job.shape, shared, tallies);

    FOR_EACH_CHUNK(chunk, &seat, 0) {
        if (!one_chunk_covers(&job.shape)) {
            results = load_chunk(&seat, chunk, SOFTMAX_INPUT, y);
            gradients = load_chunk(&seat, chunk, SOFTMAX_DY, dy);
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
            store_blended(&job, scalars, dx, offset_of(&seat, chunk, held, SOFTMAX_OUTPUT), values);
        }
    }
}
