// The layer norms and their gradients on a CPU.
//
// A group norm's rows are single channels, so one form serves both layouts, and each row has one
// weight. The moments are summed in fp64, where any sample will do as their pivot and no square
// overflows, so they take one pass.
//
// Defined by the solver, besides what tiles.cl needs: PARAMETER_TYPE, STATISTIC_TYPE, IS_GROUPED,
// CENTRES, IS_AFFINE and HAS_ADDEND.
#include "kernels_cl/common/saved_rstd.cl"
#include "kernels_cl/cpu/rows/layer_norm.h"
#include "kernels_cl/cpu/rows/tiles.cl"

typedef struct {
    global const void* x;
    global void* output;        // y, or backward dx.
    global const void* second;  // What is added to x, or backward dy.
    global const void* weight;
    global const void* bias;
    global void* means;
    global void* rstds;
} Tensors;

// A vector of the weight or of the bias, where each element of a row has its own.
FUNCTION Vector parameters_at(global const void* base, const Tile* tile, Strip strip, Place at) {
    at.offset = strip.column + (index_t)at.number * WIDTH;
    at.tensor_end = tile->shape.length;
    return load_of(PARAMETER_TYPE, base, at);
}

// Forward
// -----------------------------------------------------------------------------------------

typedef struct {
    RowDoubles pivot;
    RowDoubles distances;
    RowDoubles squares;
} MomentSums;

// y = weight * ((x - mean) * rstd - shift) + bias, where the shift has the mean's low bits.
typedef struct {
    RowFloats mean;
    RowFloats rstd;
    RowFloats shift;
    RowFloats weight;  // Of a group norm, as is the bias.
    RowFloats bias;
} Normalization;

FUNCTION Doubles input_at(const Tensors* given, Place at) {
    const Doubles x = WIDE(convert_double)(load_at(given->x, at, 0));
    return HAS_ADDEND ? x + WIDE(convert_double)(load_at(given->second, at, 0)) : x;
}

FUNCTION Tile with_rows_joined(Tile tile, int count) {
    tile.shape.rows /= count;
    tile.first_row /= count;
    tile.rows /= count;
    tile.columns.end = tile.shape.length *= count;
    return tile;
}

FUNCTION void sum_moments(const Tile* tile, int members, const Tensors* given, MomentSums* sums) {
    FOR_EACH_ROW_VECTOR(i, tile) {
        sums->pivot.vectors[i] = sums->distances.vectors[i] = sums->squares.vectors[i] = 0;
    }
    for (int first = 0; CENTRES && first < tile->rows; first += members) {
        const index_t offset = offset_of(tile, 0, first);
        const double addend = HAS_ADDEND ? load_element(TYPE, given->second, offset) : 0;
        const double pivot = load_element(TYPE, given->x, offset) + addend;
        for (int row = first; row < first + members; ++row)
            sums->pivot.of_row[row] = isfinite(pivot) ? pivot : 0;
    }
    FOR_EACH_STRIP(strip, tile) {
        const Doubles pivot = sums->pivot.of_strip[strip.slot];
        Doubles distances = 0;
        Doubles squares = 0;
        FOR_EACH_VECTOR(at, strip) {
            const Doubles is_inside = WIDE(convert_double)(masked(at, 1, 0));
            const Doubles distance = input_at(given, at) - pivot * is_inside;
            fetch_next_tile(given->output, tile, at);
            distances += distance;
            squares += distance * distance;
        }
        if (CENTRES) sums->distances.of_strip[strip.slot] += FOLD(PLUS, distances);
        sums->squares.of_strip[strip.slot] += FOLD(PLUS, squares);
    }
}

FUNCTION void take_statistics(const TiledNorm* job, const Tile* tile, int members, float epsilon,
                              const Tensors* given, const MomentSums* sums, Normalization* norm) {
    const double per_element = 1.0 / (members * tile->shape.layers * tile->shape.length);
    const int summed_rows = ACROSS ? members : 1;
    const index_t first_index = row_number(tile, 0) / members;
    for (int group = 0; group * members < tile->rows; ++group) {
        double distance = 0;
        double square = 0;
        for (int row = group * summed_rows; row < (group + 1) * summed_rows; ++row) {
            distance += sums->distances.of_row[row] * per_element;
            square += sums->squares.of_row[row] * per_element;
        }
        const double exact_mean = sums->pivot.of_row[group * summed_rows] + distance;
        const float mean = exact_mean;
        const float rstd = 1 / sqrt(fabs(square - distance * distance) + epsilon);
        const index_t index = first_index + group;
        if (job->keeps_mean) store_element(STATISTIC_TYPE, given->means, index, mean);
        if (job->keeps_rstd)
            store_element(STATISTIC_TYPE, given->rstds, index, rstd_to_save(STATISTIC_TYPE, rstd));
        for (int row = group * members; row < (group + 1) * members; ++row) {
            norm->mean.of_row[row] = mean;
            norm->rstd.of_row[row] = rstd;
            norm->shift.of_row[row] = CENTRES ? (exact_mean - mean) * rstd : 0;
        }
    }
    for (int row = 0; IS_GROUPED && IS_AFFINE && row < tile->rows; ++row) {
        const index_t channel = tile->first_row + row;
        norm->weight.of_row[row] = load_element(PARAMETER_TYPE, given->weight, channel);
        norm->bias.of_row[row] = load_element(PARAMETER_TYPE, given->bias, channel);
    }
}

STAGE void normalize_tile(const TiledNorm* job, index_t number, float epsilon, Tensors given) {
    const Tile tile = tile_at(&job->shape, number);
    const int members = IS_GROUPED ? job->members : 1;
    // Where a group's rows lie end to end, they are summed as one.
    const Tile summed = ACROSS ? tile : with_rows_joined(tile, members);
    MomentSums sums;
    sum_moments(&summed, ACROSS ? members : 1, &given, &sums);
    Normalization norm;
    take_statistics(job, &tile, members, epsilon, &given, &sums, &norm);
    FOR_EACH_STRIP(strip, &tile) {
        const Vector mean = norm.mean.of_strip[strip.slot];
        const Vector rstd = norm.rstd.of_strip[strip.slot];
        const Vector shift = norm.shift.of_strip[strip.slot];
        FOR_EACH_VECTOR(at, strip) {
            // Far from zero, a sum's rounding error would matter beside its distance.
            const Vector distance =
                HAS_ADDEND ? WIDE(convert_float)(input_at(&given, at) - WIDE(convert_double)(mean))
                           : load_of(TYPE, given.x, at) - mean;
            Vector y = distance * rstd - shift;
            if (IS_AFFINE && IS_GROUPED) {
                y = y * norm.weight.of_strip[strip.slot] + norm.bias.of_strip[strip.slot];
            } else if (IS_AFFINE) {
                const Vector bias = CENTRES ? parameters_at(given.bias, &tile, strip, at) : 0;
                y = y * parameters_at(given.weight, &tile, strip, at) + bias;
            }
            fetch_next_tile(given.x, &tile, at);
            store_at(given.output, at, y);
        }
    }
}

CPU_KERNEL normalize_tiles(const TiledNorm job, const float epsilon, BUFFER(const void, x),
                           BUFFER(void, y), BUFFER(const void, addend), BUFFER(const void, weight),
                           BUFFER(const void, bias), BUFFER(void, means), BUFFER(void, rstds)) {
    const Tensors given = {START_OF(x),    START_OF(y),     START_OF(addend), START_OF(weight),
                           START_OF(bias), START_OF(means), START_OF(rstds)};
    const Interval tiles = own_tiles(&job.shape);
    for (index_t number = tiles.begin; number < tiles.end; ++number)
        normalize_tile(&job, number, epsilon, given);
}

// Backward
// -----------------------------------------------------------------------------------------
//
// With g = weight * dy and the normalised input n: dx = rstd * (g - mean(g) - n * mean(g * n)).

#if !ACROSS

// The scratch memory need not be aligned for whole vectors.
typedef struct __attribute__((packed)) {
    Doubles lanes;
} LooseDoubles;

FUNCTION Vector scaled_gradient_at(const Tensors* given, const Tile* tile, Strip strip, Place at) {
    const Vector dy = load_of(TYPE, given->second, at);
    return IS_AFFINE ? dy * parameters_at(given->weight, tile, strip, at) : dy;
}

// These strips go down the rows, so that a sum in memory is touched once for many terms.
FUNCTION void sum_parameter_gradients(const Tile* tile, const Tensors* given, const RowFloats* mean,
                                      const RowFloats* rstd, global LooseDoubles* weight_sums,
                                      global LooseDoubles* bias_sums) {
    const index_t length = tile->shape.length;
    for (int first = 0; first < tile->rows; first += STRIP_VECTORS) {
        for (index_t i = 0; i * WIDTH < length; ++i) {
            const Strip strip =
                strip_down(tile, offset_of(tile, 0, first) + i * WIDTH, length,
                           min(tile->rows - first, STRIP_VECTORS), length - i * WIDTH);
            Vector weight_sum = 0;
            Vector bias_sum = 0;
            FOR_EACH_VECTOR(at, strip) {
                const int row = first + at.number;
                const Vector dy = load_of(TYPE, given->second, at);
                const Vector x = load_of(TYPE, given->x, at);
                weight_sum += dy * ((x - mean->of_row[row]) * rstd->of_row[row]);
                bias_sum += dy;
            }
            weight_sums[i].lanes += WIDE(convert_double)(weight_sum);
            if (CENTRES) bias_sums[i].lanes += WIDE(convert_double)(bias_sum);
        }
    }
}

STAGE void differentiate_tile(const TiledNorm* job, index_t number, Tensors given,
                              global LooseDoubles* sums) {
    const Tile tile = tile_at(&job->shape, number);
    RowFloats means;
    RowFloats rstds;
    RowDoubles levels;
    RowDoubles slopes;
    for (int row = 0; row < tile.rows; ++row) {
        const index_t index = row_number(&tile, row);
        means.of_row[row] = CENTRES ? load_element(STATISTIC_TYPE, given.means, index) : 0;
        rstds.of_row[row] =
            saved_rstd(STATISTIC_TYPE, load_element(STATISTIC_TYPE, given.rstds, index));
        levels.of_row[row] = slopes.of_row[row] = 0;
    }
    FOR_EACH_STRIP(strip, &tile) {
        const float mean = means.of_strip[strip.slot];
        const float rstd = rstds.of_strip[strip.slot];
        Vector level = 0;
        Vector slope = 0;
        FOR_EACH_VECTOR(at, strip) {
            const Vector g = masked(at, scaled_gradient_at(&given, &tile, strip, at), 0);
            fetch_next_tile(given.output, &tile, at);
            level += g;
            slope += g * masked(at, (load_of(TYPE, given.x, at) - mean) * rstd, 0);
        }
        if (CENTRES) levels.of_strip[strip.slot] += sum_of(level);
        slopes.of_strip[strip.slot] += sum_of(slope);
    }
    // This comes before the last pass, since dx may overwrite x or dy.
    if (job->sum_vectors > 0)
        sum_parameter_gradients(&tile, &given, &means, &rstds, sums, sums + job->sum_vectors);
    const double per_element = 1.0 / tile.shape.length;
    FOR_EACH_STRIP(strip, &tile) {
        const float mean = means.of_strip[strip.slot];
        const float rstd = rstds.of_strip[strip.slot];
        const float level = levels.of_strip[strip.slot] * per_element;
        const float slope = slopes.of_strip[strip.slot] * per_element;
        FOR_EACH_VECTOR(at, strip) {
            const Vector g = scaled_gradient_at(&given, &tile, strip, at);
            const Vector n = (load_of(TYPE, given.x, at) - mean) * rstd;
            fetch_next_tile(given.x, &tile, at);
            fetch_next_tile(given.second, &tile, at);
            store_at(given.output, at, rstd * (g - level - n * slope));
        }
    }
}

CPU_KERNEL differentiate_norm_tiles(const TiledNorm job, BUFFER(const void, x), BUFFER(void, dx),
                                    BUFFER(const void, dy), BUFFER(const void, weight),
                                    BUFFER(void, means), BUFFER(void, rstds),
                                    BUFFER(LooseDoubles, sums)) {
    const Tensors given = {START_OF(x), START_OF(dx),    START_OF(dy),   START_OF(weight),
                           0,           START_OF(means), START_OF(rstds)};
    const index_t vectors = 2 * job.sum_vectors;
    global LooseDoubles* sums = (global LooseDoubles*)START_OF(sums) + group_id(0) * vectors;
    for (index_t i = 0; i < vectors; ++i) sums[i].lanes = 0;
    const Interval tiles = own_tiles(&job.shape);
    for (index_t number = tiles.begin; number < tiles.end; ++number)
        differentiate_tile(&job, number, given, sums);
}

FUNCTION void store_totals(const TiledNorm* job, global const LooseDoubles* sums, int type,
                           global void* gradient) {
    if (type == ABSENT) return;
    const Interval own = own_interval(0, job->sum_vectors);
    for (index_t i = own.begin; i < own.end; ++i) {
        Doubles total = 0;
        for (int item = 0; item < job->items; ++item)
            total += sums[2 * item * job->sum_vectors + i].lanes;
        float lanes[WIDTH];
        WIDE(vstore)(WIDE(convert_float)(total), 0, lanes);
        for (int lane = 0; lane < min(job->shape.length - i * WIDTH, (index_t)WIDTH); ++lane)
            store_element(type, gradient, i * WIDTH + lane, lanes[lane]);
    }
}

CPU_KERNEL add_parameter_sums(const TiledNorm job, BUFFER(const LooseDoubles, sums),
                              BUFFER(void, dw), BUFFER(void, db)) {
    global const LooseDoubles* sums = START_OF(sums);
    store_totals(&job, sums, job.weight_gradient_type, START_OF(dw));
    store_totals(&job, sums + job.sum_vectors, job.bias_gradient_type, START_OF(db));
}

#endif
