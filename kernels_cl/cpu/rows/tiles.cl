// Passes over rows on a CPU, for softmax, the layer norms and reductions.
//
// An item takes one tile of neighbouring rows after another, and makes all its passes over a tile
// while the cache holds it. A pass reads the tile in strips, which are short runs of vectors. If
// neighbours in memory belong to one row, a strip lies along that row. Otherwise (ACROSS) each lane
// has a row of its own, and a strip goes down the layers. An operator is written once for both:
//
//     FOR_EACH_STRIP(strip, tile) {
//         Vector sum = 0;
//         FOR_EACH_VECTOR(at, strip) sum += load_at(x, at, 0);
//         totals.of_strip[strip.slot] += sum_of(sum);
//     }
//
// Only a strip is summed in fp32, so no sum drifts. No strip waits for another's result either, so
// the processor overlaps them.
//
// Defined by the solver, besides what vectors.cl needs: ACROSS, and SHORT_ROWS if one strip
// holds a row's whole length.
#pragma once

#include "kernels_cl/common/elements.cl"
#include "kernels_cl/common/rows.h"
#include "kernels_cl/cpu/lanes.cl"
#include "kernels_cl/cpu/rows/tiles.h"

#define STRIP_ROWS (ACROSS ? WIDTH : 1)

typedef WIDE(double) Doubles;

// OF_STRIP(float) has a float for each of a strip's rows, and FOLD makes one of a vector.
#if ACROSS
#define OF_STRIP(name) WIDE(name)
#define FOLD(combine, vector) (vector)
#else
#define OF_STRIP(name) name
#define FOLD(combine, vector) FOLD_LANES(combine, vector)
#endif

typedef OF_STRIP(int) StripIntegers;
typedef OF_STRIP(float) StripFloats;
typedef OF_STRIP(double) StripDoubles;

// A number for each row of a tile.
#define FOR_ROWS(type)                                       \
    union {                                                  \
        type of_row[MAX_TILE_ROWS];                          \
        OF_STRIP(type) of_strip[MAX_TILE_ROWS / STRIP_ROWS]; \
        WIDE(type) vectors[MAX_TILE_ROWS / WIDTH];           \
    }
typedef FOR_ROWS(float) RowFloats;
typedef FOR_ROWS(double) RowDoubles;

typedef struct {
    index_t begin;
    index_t end;
} Interval;

typedef struct {
    Tiling shape;
    index_t image;
    index_t first_row;  // In its image.
    int rows;
    Interval layers;  // With the columns, the part of each row that a pass visits.
    Interval columns;
} Tile;

typedef struct {
    index_t offset;
    index_t step;
    index_t tensor_end;
    index_t whole_vectors;
    index_t vectors;  // Those that are not whole come last, and have `lanes` lanes.
    int lanes;
    index_t layer;
    index_t column;
    index_t lookahead;  // How far beyond each vector to prefetch, if ACROSS.
    int slot;           // Its place in `of_strip`.
} Strip;

// A vector of a strip.
typedef struct {
    index_t number;
    index_t offset;
    index_t tensor_end;
    index_t lookahead;
    bool is_whole;
    int lanes;
} Place;

// The item's share of `total` things, which are dealt out along an axis of the grid.
FUNCTION Interval own_interval(int axis, index_t total) {
    return (Interval){total * group_id(axis) / group_count(axis),
                      total * (group_id(axis) + 1) / group_count(axis)};
}

FUNCTION Interval own_tiles(const Tiling* shape) {
    return own_interval(0, shape->images * shape->image_tiles);
}

FUNCTION Tile tile_at(const Tiling* shape, index_t number) {
    const index_t first_row = number % shape->image_tiles * shape->tile_rows;
    return (Tile){*shape,
                  number / shape->image_tiles,
                  first_row,
                  (int)min(shape->tile_rows, shape->rows - first_row),
                  {0, shape->layers},
                  {0, ACROSS ? 1 : shape->length}};
}

// Counts through all the images.
FUNCTION index_t row_number(const Tile* tile, int row) {
    return tile->image * tile->shape.rows + tile->first_row + row;
}

FUNCTION index_t offset_of(const Tile* tile, index_t layer, int row) {
    const Tiling* shape = &tile->shape;
    return ((tile->image * shape->layers + layer) * shape->rows + tile->first_row + row) *
           (ACROSS ? 1 : shape->length);
}

// Wide layers lie far apart, and a cache can follow few such streams at once.
FUNCTION int strip_layers(const Tile* tile) {
    return !ACROSS ? 1 : tile->shape.rows <= 64 ? STRIP_VECTORS : 8;
}

FUNCTION index_t size_of(const Tile* tile) {
    return tile->shape.images * tile->shape.layers * tile->shape.rows * tile->shape.length;
}

FUNCTION Strip strip_down(const Tile* tile, index_t offset, index_t layers, bool fills) {
    return (Strip){.offset = offset,
                   .step = tile->shape.rows,
                   .tensor_end = size_of(tile),
                   .whole_vectors = fills ? layers : 0,
                   .vectors = layers,
                   .lanes = tile->rows & (WIDTH - 1)};
}

FUNCTION Strip strip_along(const Tile* tile, index_t offset, ulong elements) {
    return (Strip){.offset = offset,
                   .step = WIDTH,
                   .tensor_end = size_of(tile),
                   .whole_vectors = elements / WIDTH,
                   .vectors = (elements + WIDTH - 1) / WIDTH,
                   .lanes = elements % WIDTH};
}

FUNCTION Strip strip_at(const Tile* tile, index_t layer, int row, index_t column, bool is_long,
                        bool fills) {
    const index_t offset = offset_of(tile, layer, row) + column;
    const index_t layers = min(tile->layers.end - layer, (index_t)strip_layers(tile));
    const index_t rest = tile->columns.end - column;
    const index_t columns = is_long ? rest : min(rest, (index_t)STRIP_VECTORS * WIDTH);
    Strip strip =
        ACROSS ? strip_down(tile, offset, layers, fills) : strip_along(tile, offset, columns);
    strip.layer = layer;
    strip.column = column;
    // Strips that go down short layers jump about too much for the processor's own prefetching.
    strip.lookahead = tile->shape.rows <= 512 ? strip_layers(tile) * tile->shape.rows : 0;
    strip.slot = (uint)row / STRIP_ROWS;
    return strip;
}

FUNCTION Place place_in(const Strip* strip, index_t number, bool is_whole) {
    return (Place){.number = number,
                   .offset = strip->offset + number * strip->step,
                   .tensor_end = strip->tensor_end,
                   .lookahead = strip->lookahead,
                   .is_whole = is_whole,
                   .lanes = is_whole ? WIDTH : strip->lanes};
}

FUNCTION Strip after_vectors(Strip strip, int count) {
    strip.offset += count * strip.step;
    strip.whole_vectors -= count;
    strip.vectors -= count;
    return strip;
}

// Strips whose rows fill their lanes have a loop of their own, in which their bounds do not change.
#define FOR_EACH_STRIP_OF(strip, tile, is_long)                                               \
    for (index_t layer = (tile)->layers.begin; layer < (tile)->layers.end;                    \
         layer += strip_layers(tile))                                                         \
        UNROLL                                                                                \
    for (int fills = 1; fills >= !ACROSS; --fills) NO_UNROLL                                  \
    for (int row = fills ? 0 : (tile)->rows & -STRIP_ROWS;                                    \
         row <= (tile)->rows - (fills ? STRIP_ROWS : 1); row += STRIP_ROWS)                   \
        for (Strip strip = strip_at(tile, layer, row, (tile)->columns.begin, is_long, fills); \
             ACROSS || is_long ? strip.column == (tile)->columns.begin                        \
                               : strip.column < (tile)->columns.end;                          \
             strip =                                                                          \
                 strip_at(tile, layer, row, strip.column + STRIP_VECTORS * WIDTH, is_long, fills))

#define FOR_EACH_STRIP(strip, tile) FOR_EACH_STRIP_OF(strip, tile, SHORT_ROWS)

// For a pass that sums nothing in fp32. A long strip has a row's whole length, so all are alike,
// and their bounds are found once for the tile.
#define FOR_EACH_LONG_STRIP(strip, tile) FOR_EACH_STRIP_OF(strip, tile, true)

// Along a row only one vector can be partial, so no loop is compiled for it.
FUNCTION bool holds(const Strip* strip, Place at) {
    if (at.is_whole) return at.number < strip->whole_vectors;
    return ACROSS ? at.number < strip->vectors : at.number == strip->whole_vectors && at.lanes > 0;
}

// The body is compiled twice, so that whole vectors pay nothing for the others.
#define FOR_EACH_VECTOR(at, strip)                                                      \
    UNROLL                                                                              \
    for (int is_whole = 1; is_whole >= 0; --is_whole)                                   \
        for (Place at = place_in(&strip, is_whole ? 0 : strip.whole_vectors, is_whole); \
             holds(&strip, at); at = place_in(&strip, at.number + 1, is_whole))

// Combines a `term` for each vector into `total`, which must start as the identity. A loop of so
// little work would wait for its own results, so it has four accumulators while vectors last.
#define ACCUMULATE(combine, total, at, strip, term)                                        \
    do {                                                                                   \
        Strip rest = strip;                                                                \
        if (rest.whole_vectors >= 4) {                                                     \
            __typeof__(total) chains[4] = {total, total, total, total};                    \
            for (; rest.whole_vectors >= 4; rest = after_vectors(rest, 4)) {               \
                UNROLL                                                                     \
                for (int i = 0; i < 4; ++i) {                                              \
                    const Place at = place_in(&rest, i, true);                             \
                    chains[i] = combine(chains[i], term);                                  \
                }                                                                          \
            }                                                                              \
            total = combine(combine(chains[0], chains[1]), combine(chains[2], chains[3])); \
        }                                                                                  \
        FOR_EACH_VECTOR(at, rest) total = combine(total, term);                            \
    } while (false)

// Goes through the `vectors` of a tile's RowFloats or RowDoubles.
#define FOR_EACH_ROW_VECTOR(index, tile) for (int index = 0; index * WIDTH < (tile)->rows; ++index)

// Gives `filler` to the lanes that lie outside the strip.
FUNCTION Vector masked(Place at, Vector values, Vector filler) {
    return at.is_whole ? values : lane_numbers() < at.lanes ? values : filler;
}

// Lanes outside the strip hold anything. A whole load is much the fastest, where there is room.
FUNCTION Vector load_of(int type, global const void* base, Place at) {
    if (ACROSS) fetch_ahead(base, at.offset + at.lookahead);
    if (at.is_whole || at.offset + WIDTH <= at.tensor_end)
        return load_vector_of(type, base, at.offset);
    return load_some(type, base, at.offset, at.lanes, 0);
}

FUNCTION Vector load_at(global const void* base, Place at, Vector filler) {
    return masked(at, load_of(TYPE, base, at), filler);
}

// A pass over a tile that the cache holds leaves memory idle, so it can start on the next tile, if
// a second-level cache has room for that too. A larger tile fetches its own next page.
FUNCTION void fetch_next_tile(global const void* base, const Tile* tile, Place at) {
    const index_t elements = tile->rows * tile->shape.length;
    if (!ACROSS) fetch_ahead(base, at.offset + (elements <= 32768 ? elements : 1024));
}

// Writes fewer than WIDTH lanes as one store for each bit of their count, straight from registers.
FUNCTION void store_partial(global void* base, index_t offset, int count, Vector values) {
    float lanes[WIDTH];
    WIDE(vstore)(values, 0, lanes);
    UNROLL
    for (int size = WIDTH / 2; size > 0; size /= 2) {
        if ((count & size) == 0) continue;
        UNROLL
        for (int lane = 0; lane < size; ++lane) {
            store_element(OUTPUT_TYPE, base, offset + lane, lanes[lane]);
            lanes[lane] = lanes[lane + size];
        }
        offset += size;
    }
}

FUNCTION void store_at(global void* base, Place at, Vector values) {
    if (ACROSS) fetch_ahead(base, at.offset + at.lookahead);
    if (at.is_whole) {
        store_vector(base, at.offset, values);
    } else if (OUTPUT_TYPE == TYPE_F32) {
        store_partial(base, at.offset, at.lanes, values);
    } else {
        store_some(base, at.offset, at.lanes, values);
    }
}

FUNCTION StripDoubles sum_of(Vector terms) {
    return OF_STRIP(convert_double)(FOLD(PLUS, terms));
}
