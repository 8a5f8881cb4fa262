// Softmax and its gradient, each in two passes over a row. Forward is an online softmax: it finds a
// base for the exponents and the sum together, by rescaling the sum whenever a chunk holds a value
// well above the base.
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
} Partial;

// GPUs have an instruction for the powers of two alone.
FUNCTION float power_of_e(float exponent) {
    return exp2(exponent * 1.44269504f);
}

FUNCTION Partial rescaled(Partial partial, float base) {
    const Partial result = {base, partial.sum * power_of_e(partial.base - base)};
    return result;
}

FUNCTION Partial merge(int kind, Partial first, Partial second) {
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

// Bases start at the least finite float, because a masked input less minus infinity would be NaN.
FUNCTION void clear(Accumulator* accumulators) {
    const Accumulator nothing = {-FLT_MAX, {0, 0}};
    FOR_EACH_TEAM_ROW(row) accumulators[row] = nothing;
}

FUNCTION void raise_bases(const Member* self, index_t chunk, const Chunk* x,
                          Accumulator* accumulators) {
    float largest[TEAM_ROWS];
    FOR_EACH_TEAM_ROW(row) largest[row] = -FLT_MAX;
    FOR_EACH_VECTOR(vector, self, chunk) {
        FOR_EACH_LANE(lane) {
            largest[ROW_OF(lane)] = fmax(largest[ROW_OF(lane)], value_in(self, x, vector, lane));
        }
    }
    FOR_EACH_TEAM_ROW(row) {
        Accumulator* own = &accumulators[row];
        const float base = largest[row] - own->base > HEADROOM ? largest[row] : own->base;
        long_sum_scale(&own->sum, power_of_e(own->base - base));
        own->base = base;
    }
}

FUNCTION void add_powers(const Member* self, index_t chunk, const Chunk* x,
                         Accumulator* accumulators) {
    raise_bases(self, chunk, x, accumulators);
    float sums[TEAM_ROWS] = {0};
    FOR_EACH_VECTOR(vector, self, chunk) {
        FOR_EACH_LANE(lane) {
            const int row = ROW_OF(lane);
            sums[row] += power_of_e(value_in(self, x, vector, lane) - accumulators[row].base);
        }
    }
    FOR_EACH_TEAM_ROW(row) long_sum_add(&accumulators[row].sum, sums[row]);
}

FUNCTION void merge_accumulators(int kind, const Softmax* job, LOCAL Partial* shared,
                                 const Accumulator* accumulators, Partial* partials) {
    FOR_EACH_TEAM_ROW(row) {
        partials[row].base = accumulators[row].base;
        partials[row].sum = long_sum_total(accumulators[row].sum);
    }
    merge_team(kind, &job->shape, shared, partials);
}

FUNCTION void store_blended(const Softmax* job, Blend scalars, GLOBAL void* output, index_t offset,
                            float* values) {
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
softmax_forward(const Softmax job, const Blend scalars, BUFFER(const void, x), BUFFER(void, y)) {
    TEAM_STORAGE(shared);
    const Member self = join_team(&job.shape, team_in(&job.shape, group_in_grid()));
    const bool takes_logarithm = FIXED_OR(TAKES_LOGARITHM, job.takes_logarithm);
    Accumulator accumulators[TEAM_ROWS];
    clear(accumulators);
    Chunk inputs;
    FOR_EACH_CHUNK(chunk, &self, 0) {
        inputs = load_chunk(&self, chunk, SOFTMAX_INPUT, START_OF(x));
        add_powers(&self, chunk, &inputs, accumulators);
    }
    Partial partials[TEAM_ROWS];
    merge_accumulators(SUM_OF_POWERS, &job, shared, accumulators, partials);

    float norms[TEAM_ROWS];
    FOR_EACH_TEAM_ROW(row) {
        norms[row] = takes_logarithm ? log(partials[row].sum) : 1 / partials[row].sum;
    }
    FOR_EACH_CHUNK(chunk, &self, 0) {
        if (!one_chunk_covers(&job.shape))
            inputs = load_chunk(&self, chunk, SOFTMAX_INPUT, START_OF(x));
        FOR_EACH_VECTOR(vector, &self, chunk) {
            float values[LANES];
            FOR_EACH_LANE(lane) {
                const int row = ROW_OF(lane);
                const float shifted = value_in(&self, &inputs, vector, lane) - partials[row].base;
                values[lane] =
                    takes_logarithm ? shifted - norms[row] : power_of_e(shifted) * norms[row];
            }
            store_blended(&job, scalars, START_OF(y),
                          offset_of(&self, chunk, vector, SOFTMAX_OUTPUT), values);
        }
    }
}

KERNEL(THREADS)
softmax_backward(const Softmax job, const Blend scalars, BUFFER(const void, y), BUFFER(void, dx),
                 BUFFER(const void, dy)) {
    TEAM_STORAGE(shared);
    const Member self = join_team(&job.shape, team_in(&job.shape, group_in_grid()));
    const bool takes_logarithm = FIXED_OR(TAKES_LOGARITHM, job.takes_logarithm);
    Accumulator accumulators[TEAM_ROWS];
    clear(accumulators);
    Chunk results;
    Chunk gradients;
    FOR_EACH_CHUNK(chunk, &self, 0) {
        results = load_chunk(&self, chunk, SOFTMAX_INPUT, START_OF(y));
        gradients = load_chunk(&self, chunk, SOFTMAX_DY, START_OF(dy));
        float sums[TEAM_ROWS] = {0};
        FOR_EACH_VECTOR(vector, &self, chunk) {
            FOR_EACH_LANE(lane) {
                const float weight = takes_logarithm ? 1 : value_in(&self, &results, vector, lane);
                sums[ROW_OF(lane)] += weight * value_in(&self, &gradients, vector, lane);
            }
        }
        FOR_EACH_TEAM_ROW(row) long_sum_add(&accumulators[row].sum, sums[row]);
    }
    Partial partials[TEAM_ROWS];
    merge_accumulators(PLAIN_SUM, &job, shared, accumulators, partials);

    FOR_EACH_CHUNK(chunk, &self, 0) {
        if (!one_chunk_covers(&job.shape)) {
            results = load_chunk(&self, chunk, SOFTMAX_INPUT, START_OF(y));
            gradients = load_chunk(&self, chunk, SOFTMAX_DY, START_OF(dy));
        }
        FOR_EACH_VECTOR(vector, &self, chunk) {
            float values[LANES];
            FOR_EACH_LANE(lane) {
                const float result = value_in(&self, &results, vector, lane);
                const float gradient = value_in(&self, &gradients, vector, lane);
                const float sum = partials[ROW_OF(lane)].sum;
                values[lane] = takes_logarithm ? gradient - power_of_e(result) * sum
                                               : result * (gradient - sum);
            }
            store_blended(&job, scalars, START_OF(dx),
                          offset_of(&self, chunk, vector, SOFTMAX_OUTPUT), values);
        }
    }
}
