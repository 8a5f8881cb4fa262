// The layer norms and their gradients on a CPU.
//
// A group norm's rows are single channels, so one form serves both layouts, and each row has one
// weight. The moments are summed in fp64, where any sample will do as their pivot and no square
// overflows, so they take one pass.
//
// Defined by the solver, besides what tiles.cl needs: PARAMETER_TYPE, STATISTIC_TYPE, IS_GROUPED,
// CENTRES, IS_AFFINE, HAS_ADDEND, and HAS_SUMS if the parameters' gradients are wanted.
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
    FOR_EACH_LONG_STRIP(strip, tile) {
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

FUNCTION Tile own_part(const TiledNorm* job, index_t number) {
    Tile tile = tile_at(&job->shape, number);
    if (ACROSS) tile.layers = own_interval(1, tile.layers.end);
    return tile;
}

// Every part has the same pivots. They are passed on, because y may overwrite x.
FUNCTION void merge_moments(const Tile* tile, int count, global const PartMoments* parts,
                            MomentSums* sums) {
    for (int row = 0; row < tile->rows; ++row) {
        global const PartMoments* of_row = parts + row_number(tile, row) * count;
        sums->pivot.of_row[row] = of_row->pivot;
        sums->distances.of_row[row] = sums->squares.of_row[row] = 0;
        for (int part = 0; part < count; ++part) {
            sums->distances.of_row[row] += of_row[part].distances;
            sums->squares.of_row[row] += of_row[part].squares;
        }
    }
}

FUNCTION void take_statistics(const TiledNorm* job, const Tile* tile, int members, float epsilon,
                              const Tensors* given, const MomentSums* sums, Normalization* norm) {
    const double per_element = 1.0 / (members * tile->shape.layers * tile->shape.length);
    const int summed_rows = ACROSS ? members : 1;
    const index_t first_index = row_number(tile, 0) / members;
    const bool is_first_part = tile->layers.begin == 0;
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
        if (job->keeps_mean && is_first_part)
            store_element(STATISTIC_TYPE, given->means, index, mean);
        if (job->keeps_rstd && is_first_part)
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

STAGE void normalize_tile(const TiledNorm* job, index_t number, float epsilon, Tensors given,
                          global const PartMoments* parts) {
    const Tile tile = own_part(job, number);
    const int members = IS_GROUPED ? job->members : 1;
    // Where a group's rows lie end to end, they are summed as one.
    const Tile summed = ACROSS ? tile : with_rows_joined(tile, members);
    MomentSums sums;
    if (ACROSS && job->parts > 1) {
        merge_moments(&tile, job->parts, parts, &sums);
    } else {
        sum_moments(&summed, ACROSS ? members : 1, &given, &sums);
    }
    Normalization norm;
    take_statistics(job, &tile, members, epsilon, &given, &sums, &norm);
    FOR_EACH_LONG_STRIP(strip, &tile) {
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
            if (HAS_ADDEND) fetch_next_tile(given.second, &tile, at);
            store_at(given.output, at, y);
        }
    }
}

CPU_KERNEL normalize_tiles(const TiledNorm job, const float epsilon, BUFFER(const void, x),
                           BUFFER(void, y), BUFFER(const void, addend), BUFFER(const void, weight),
                           BUFFER(const void, bias), BUFFER(void, means), BUFFER(void, rstds),
                           BUFFER(const PartMoments, parts)) {
    const Tensors given = {START_OF(x),    START_OF(y),     START_OF(addend), START_OF(weight),
                           START_OF(bias), START_OF(means), START_OF(rstds)};
    const Interval tiles = own_tiles(&job.shape);
    for (index_t number = tiles.begin; number < tiles.end; ++number)
        normalize_tile(&job, number, epsilon, given, START_OF(parts));
}

#if ACROSS

STAGE void sum_part(const TiledNorm* job, Tensors given, global PartMoments* parts) {
    const Tile tile = own_part(job, group_id(0));
    MomentSums sums;
    sum_moments(&tile, job->members, &given, &sums);
    for (int row = 0; row < tile.rows; ++row) {
        parts[row_number(&tile, row) * job->parts + group_id(1)] = (PartMoments){
            sums.pivot.of_row[row], sums.distances.of_row[row], sums.squares.of_row[row]};
    }
}

// An item takes one part of one tile.
CPU_KERNEL sum_part_moments(const TiledNorm job, BUFFER(const void, x),
                            BUFFER(PartMoments, parts)) {
    sum_part(&job, (Tensors){.x = START_OF(x)}, START_OF(parts));
}

#endif

// Backward
// -----------------------------------------------------------------------------------------
//
// With g = weight * dy and the normalised input n: dx = rstd * (g - mean(g) - n * mean(g * n)).

#if !ACROSS

// The gradients of a vector of weights and of its biases. Scratch memory need not be aligned.
typedef struct __attribute__((packed)) {
    Vector weight;
    Vector bias;
} PartialSums;

typedef struct __attribute__((packed)) {
    Doubles weight;
    Doubles bias;
} Totals;

// An item's sums over its rows.
typedef struct {
    global PartialSums* partial;
    global Totals* totals;
    int partial_rows;
} ParameterSums;

FUNCTION ParameterSums sums_of_item(const TiledNorm* job, global void* scratch, int item) {
    global PartialSums* partial = scratch;
    global Totals* totals = (global Totals*)(partial + job->items * job->sum_vectors);
    return (ParameterSums){partial + item * job->sum_vectors, totals + item * job->sum_vectors};
}

// Moves the partial sums to the totals if they already have a strip's worth of terms.
FUNCTION void begin_row(const TiledNorm* job, ParameterSums* sums) {
    if (++sums->partial_rows <= STRIP_VECTORS) return;
    for (index_t i = 0; i < job->sum_vectors; ++i) {
        sums->totals[i].weight += WIDE(convert_double)(sums->partial[i].weight);
        if (CENTRES) sums->totals[i].bias += WIDE(convert_double)(sums->partial[i].bias);
        sums->partial[i] = (PartialSums){0};
    }
    sums->partial_rows = 1;
}

FUNCTION Vector scaled_gradient(const Tensors* given, const Tile* tile, Strip strip, Place at,
                                Vector dy) {
    return IS_AFFINE ? dy * parameters_at(given->weight, tile, strip, at) : dy;
}

STAGE void differentiate_tile(const TiledNorm* job, index_t number, Tensors given,
                              ParameterSums* sums) {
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
        if (HAS_SUMS && strip.column == 0) begin_row(job, sums);
        global PartialSums* partial = sums->partial + (ulong)strip.column / WIDTH;
        Vector level = 0;
        Vector slope = 0;
        FOR_EACH_VECTOR(at, strip) {
            const Vector dy = load_of(TYPE, given.second, at);
            const Vector g = masked(at, scaled_gradient(&given, &tile, strip, at, dy), 0);
            const Vector n = masked(at, (load_of(TYPE, given.x, at) - mean) * rstd, 0);
            fetch_next_tile(given.output, &tile, at);
            level += g;
            slope += g * n;
            if (HAS_SUMS) partial[at.number].weight += dy * n;
            if (HAS_SUMS && CENTRES) partial[at.number].bias += dy;
        }
        if (CENTRES) levels.of_strip[strip.slot] += sum_of(level);
        slopes.of_strip[strip.slot] += sum_of(slope);
    }
    const double per_element = 1.0 / tile.shape.length;
    FOR_EACH_LONG_STRIP(strip, &tile) {
        const float mean = means.of_strip[strip.slot];
        const float rstd = rstds.of_strip[strip.slot];
        const float level = levels.of_strip[strip.slot] * per_element;
        const float slope = slopes.of_strip[strip.slot] * per_element;
        FOR_EACH_VECTOR(at, strip) {
            const Vector g =
                scaled_gradient(&given, &tile, strip, at, load_of(TYPE, given.second, at));
            const Vector n = (load_of(TYPE, given.x, at) - mean) * rstd;
            fetch_next_tile(given.x, &tile, at);
            fetch_next_tile(given.second, &tile, at);
            store_at(given.output, at, rstd * (g - level - n * slope));
        }
    }
}

FUNCTION void store_gradient(const TiledNorm* job, int type, global void* gradient, index_t first,
                             Doubles sum) {
    if (type == ABSENT) return;
    const Vector values = WIDE(convert_float)(sum);
    if (type == TYPE && first + WIDTH <= job->shape.length) {
        store_vector(gradient, first, values);
        return;
    }
    float lanes[WIDTH];
    WIDE(vstore)(values, 0, lanes);
    NO_UNROLL
    for (int lane = 0; lane < min(job->shape.length - first, (index_t)WIDTH); ++lane)
        store_element(type, gradient, first + lane, lanes[lane]);
}

STAGE void add_items_sums(const TiledNorm* job, Interval vectors, global void* scratch,
                          global void* dw, global void* db) {
    for (index_t i = vectors.begin; i < vectors.end; ++i) {
        Doubles weight = 0;
        Doubles bias = 0;
        for (int item = 0; item < job->items; ++item) {
            const ParameterSums sums = sums_of_item(job, scratch, item);
            weight += WIDE(convert_double)(sums.partial[i].weight);
            bias += WIDE(convert_double)(sums.partial[i].bias);
            if (!job->has_totals) continue;
            weight += sums.totals[i].weight;
            bias += sums.totals[i].bias;
        }
        store_gradient(job, job->weight_gradient_type, dw, i * WIDTH, weight);
        store_gradient(job, job->bias_gradient_type, db, i * WIDTH, bias);
    }
}

// A sole item also stores the parameters' gradients, which saves a launch.
CPU_KERNEL differentiate_norm_tiles(const TiledNorm job, BUFFER(void, scratch), BUFFER(void, dw),
                                    BUFFER(void, db), BUFFER(const void, x), BUFFER(void, dx),
                                    BUFFER(const void, dy), BUFFER(const void, weight),
                                    BUFFER(void, means), BUFFER(void, rstds)) {
    const Tensors given = {START_OF(x), START_OF(dx),    START_OF(dy),   START_OF(weight),
                           0,           START_OF(means), START_OF(rstds)};
    ParameterSums sums = sums_of_item(&job, START_OF(scratch), group_id(0));
    for (index_t i = 0; i < job.sum_vectors; ++i) sums.partial[i] = (PartialSums){0};
    for (index_t i = 0; job.has_totals && i < job.sum_vectors; ++i) sums.totals[i] = (Totals){0};
    const Interval tiles = own_tiles(&job.shape);
    for (index_t number = tiles.begin; number < tiles.end; ++number)
        differentiate_tile(&job, number, given, &sums);
    if (HAS_SUMS && job.items == 1)
        add_items_sums(&job, (Interval){0, job.sum_vectors}, START_OF(scratch), START_OF(dw),
                       START_OF(db));
}

CPU_KERNEL add_parameter_sums(const TiledNorm job, BUFFER(void, scratch), BUFFER(void, dw),
                              BUFFER(void, db)) {
    add_items_sums(&job, own_interval(0, job.sum_vectors), START_OF(scratch), START_OF(dw),
                   START_OF(db));
}

#endif
