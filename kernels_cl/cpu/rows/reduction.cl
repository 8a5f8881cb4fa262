// Reductions on a CPU. A row's result is kept in fp64, in which products and squares are also
// taken, so that nothing needs scaling. A least value is the largest of the negated ones.
//
// Defined by the solver, besides what tiles.cl needs: OPERATION, NAN_PROPAGATES and IS_INDEXED.
#include "kernels_cl/cpu/rows/reduction.h"
#include "kernels_cl/cpu/rows/tiles.cl"

// The values of miopenReduceTensorOp_t.
enum { SUM, PRODUCT, MINIMUM, MAXIMUM, LARGEST_MAGNITUDE, MEAN, NORM1, NORM2 };

#define IS_EXTREME (OPERATION >= MINIMUM && OPERATION <= LARGEST_MAGNITUDE)
#define TAKES_MAGNITUDES (OPERATION == LARGEST_MAGNITUDE || OPERATION == NORM1)
#define IDENTITY (OPERATION == PRODUCT ? 1 : IS_EXTREME && !TAKES_MAGNITUDES ? -INFINITY : 0)

// A mean's terms are shrunk by a power of two, so that a strip's sum cannot overflow.
#define SHRINKAGE (OPERATION == MEAN ? 1.0f / (STRIP_VECTORS * WIDTH) : 1)

// The first of equal extremes wins, and so does the first NaN where they propagate.
#define BEATS(later, earlier) \
    (NAN_PROPAGATES ? !((later) <= (earlier)) && (earlier) == (earlier) : (later) > (earlier))
#define NO_INDEX INT_MAX

// The processor's own prefetching does not keep up with so little work.
#define ELEMENTS_AHEAD 2048

typedef struct {
    RowDoubles values;
    FOR_ROWS(int) indices;
} Results;

FUNCTION Vector term_at(global const void* a, Place at) {
    if (!ACROSS && at.number % 2 == 0) fetch_ahead(a, at.offset + ELEMENTS_AHEAD);
    const Vector value = load_of(TYPE, a, at);
    if (TAKES_MAGNITUDES) return masked(at, fabs(value), IDENTITY);
    return masked(at, OPERATION == MINIMUM ? -value : value, IDENTITY);
}

FUNCTION Vector noting_nans(Vector terms, Integers* nans) {
    if (NAN_PROPAGATES) *nans |= terms != terms;
    return terms;
}

FUNCTION Doubles square_of(Vector terms) {
    return WIDE(convert_double)(terms) * WIDE(convert_double)(terms);
}

FUNCTION StripFloats extreme_of(global const void* a, Strip strip) {
    Vector most = IDENTITY;
    Integers nans = 0;
    ACCUMULATE(LARGER, most, at, strip, noting_nans(term_at(a, at), &nans));
    const StripFloats extreme = FOLD(LARGER, most);
    return FOLD(PLUS, nans) != 0 ? NAN : extreme;
}

FUNCTION StripIntegers index_of(global const void* a, int start, Strip strip, Vector extreme) {
    Integers first = NO_INDEX;
    FOR_EACH_VECTOR(at, strip) {
        const Vector term = term_at(a, at);
        const Integers is_extreme =
            NAN_PROPAGATES ? term == extreme || term != term : term == extreme;
        const Integers index =
            start + (ACROSS ? (int)at.number : (int)at.number * WIDTH + lane_numbers());
        first = is_extreme && lane_numbers() < at.lanes ? min(first, index) : first;
    }
    return FOLD(SMALLER, first);
}

// Few strips improve on their row's extreme, so only those are searched for an index.
FUNCTION void take_extreme(global const void* a, int start, Strip strip, Results* results) {
    const StripFloats extreme = extreme_of(a, strip);
    const StripFloats best = OF_STRIP(convert_float)(results->values.of_strip[strip.slot]);
    StripIntegers* index = &results->indices.of_strip[strip.slot];
    const StripIntegers wins = BEATS(extreme, best) || (IS_INDEXED ? *index : 0) == NO_INDEX;
    results->values.of_strip[strip.slot] = OF_STRIP(convert_double)(wins ? extreme : best);
    if (IS_INDEXED && any(wins ? (StripIntegers)-1 : 0))
        *index = wins ? index_of(a, start, strip, extreme) : *index;
}

// `start` is the index of the strip's first element in its row.
FUNCTION void reduce_strip(global const void* a, int start, Strip strip, Results* results) {
    StripDoubles* value = &results->values.of_strip[strip.slot];
    if (IS_EXTREME) {
        take_extreme(a, start, strip, results);
    } else if (OPERATION == PRODUCT) {
        Doubles product = 1;
        ACCUMULATE(TIMES, product, at, strip, WIDE(convert_double)(term_at(a, at)));
        *value *= FOLD(TIMES, product);
    } else if (OPERATION == NORM2) {
        Doubles squares = 0;
        ACCUMULATE(PLUS, squares, at, strip, square_of(term_at(a, at)));
        *value += FOLD(PLUS, squares);
    } else {
        Vector sum = 0;
        ACCUMULATE(PLUS, sum, at, strip, term_at(a, at) * SHRINKAGE);
        *value += sum_of(sum);
    }
}

FUNCTION void store_results(const TiledReduction* job, const Tile* tile, const Results* results,
                            Blend scalars, global void* c, global int* indices) {
    const double terms = job->batches * job->shape.layers * job->shape.length;
    const double factor = OPERATION == MEAN      ? 1 / (terms * SHRINKAGE)
                          : OPERATION == MINIMUM ? -1
                                                 : 1;
    FOR_EACH_ROW_VECTOR(i, tile) {
        const index_t offset = row_number(tile, i * WIDTH);
        const int lanes = min(tile->rows - i * WIDTH, WIDTH);
        const Doubles total = results->values.vectors[i];
        Vector values = WIDE(convert_float)(OPERATION == NORM2 ? sqrt(total) : total * factor);
        if (job->scales) values *= scalars.alpha;
        if (job->blends) values += scalars.beta * load_some(OUTPUT_TYPE, c, offset, lanes, 0);
        store_some(c, offset, lanes, values);
    }
    for (int row = 0; IS_INDEXED && row < tile->rows; ++row) {
        // A row of nothing but NaNs that were passed over has none.
        const int index = results->indices.of_row[row];
        indices[row_number(tile, row)] = index == NO_INDEX ? 0 : index;
    }
}

FUNCTION void clear(const Tile* tile, Results* results) {
    FOR_EACH_ROW_VECTOR(i, tile) {
        results->values.vectors[i] = IDENTITY;
        results->indices.vectors[i] = NO_INDEX;
    }
}

STAGE void reduce_tile(const TiledReduction* job, index_t number, Blend scalars,
                       global const void* a, global void* c, global int* indices,
                       global PartResult* parts) {
    Tile tile = tile_at(&job->shape, number);
    Interval batches = {0, job->batches};
    if (job->parts > 1) {
        if (job->cut_axis == CUT_BATCHES) batches = own_interval(1, batches.end);
        if (job->cut_axis == CUT_LAYERS) tile.layers = own_interval(1, tile.layers.end);
        if (job->cut_axis == CUT_LENGTH && !ACROSS)
            tile.columns = own_interval(1, tile.columns.end);
    }
    Results results;
    clear(&tile, &results);
    for (index_t batch = batches.begin; batch < batches.end; ++batch) {
        global const char* array = (global const char*)a + batch * size_of(&tile) * BYTES_OF(TYPE);
        FOR_EACH_STRIP(strip, &tile) {
            const index_t layers_before = batch * tile.shape.layers + strip.layer;
            reduce_strip(array, layers_before * tile.shape.length + strip.column, strip, &results);
        }
    }
    if (job->parts == 1) {
        store_results(job, &tile, &results, scalars, c, indices);
        return;
    }
    for (int row = 0; row < tile.rows; ++row) {
        parts[row_number(&tile, row) * job->parts + group_id(1)] =
            (PartResult){results.values.of_row[row], results.indices.of_row[row]};
    }
}

CPU_KERNEL reduce_tiles(const TiledReduction job, const Blend scalars, BUFFER(const void, a),
                        BUFFER(void, c), BUFFER(int, indices), BUFFER(PartResult, parts)) {
    const Interval tiles = own_tiles(&job.shape);
    for (index_t number = tiles.begin; number < tiles.end; ++number) {
        reduce_tile(&job, number, scalars, START_OF(a), START_OF(c), START_OF(indices),
                    START_OF(parts));
    }
}

FUNCTION PartResult merge(PartResult earlier, PartResult later) {
    if (!IS_EXTREME) {
        return (PartResult){OPERATION == PRODUCT ? earlier.value * later.value
                                                 : earlier.value + later.value};
    }
    const bool wins = BEATS(later.value, earlier.value);
    return wins || (IS_INDEXED && earlier.index == NO_INDEX) ? later : earlier;
}

// An item takes one tile.
CPU_KERNEL merge_parts(const TiledReduction job, const Blend scalars, BUFFER(const void, a),
                       BUFFER(void, c), BUFFER(int, indices), BUFFER(const PartResult, parts)) {
    const Tile tile = tile_at(&job.shape, group_id(0));
    Results results;
    clear(&tile, &results);
    for (int row = 0; row < tile.rows; ++row) {
        global const PartResult* parts = START_OF(parts);
        parts += row_number(&tile, row) * job.parts;
        PartResult merged = parts[0];
        for (int part = 1; part < job.parts; ++part) merged = merge(merged, parts[part]);
        results.values.of_row[row] = merged.value;
        results.indices.of_row[row] = (int)merged.index;
    }
    store_results(&job, &tile, &results, scalars, START_OF(c), START_OF(indices));
}
