// The input of a block of one plane's outputs, copied with its padding into tiles: one for each
// position within the strides. The block's accumulators have the same pitch as the tiles. So each
// tap lies at a fixed distance from its accumulator, and vectors go on across the ends of rows,
// however short. The accumulators between the rows mean nothing.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/cpu/gemm/vector_list.cl"
#include "kernels_cl/portable/convolution/depthwise.h"

// A rectangle of a plane, which moves between its tensor and an item's own floats. A row's last
// vector overlaps the one before it, so nothing beyond the row is touched.
typedef struct {
    index_t first;
    index_t row_step;
    index_t column_step;
    int rows;
    int columns;
} Patch;

FUNCTION Vector read_floats(const float* from) {
    return ((const LooseVector*)from)->lanes;
}

FUNCTION void write_floats(float* to, Vector values) {
    ((LooseVector*)to)->lanes = values;
}

// A whole vector, four elements or one. Given constants, the compiler moves the four as one too.
FUNCTION void gather_vector(float* to, global const void* base, index_t first, index_t step,
                            int size) {
    if (size == WIDTH && step == 1) {
        write_floats(to, load_vector(base, first));
    } else if (size == WIDTH && step == 2) {
        write_floats(to, load_every_other(base, first));
    } else {
        float values[WIDTH];
        UNROLL
        for (int i = 0; i < size; ++i) values[i] = load_element(TYPE, base, first + i * step);
        UNROLL
        for (int i = 0; i < size; ++i) to[i] = values[i];
    }
}

FUNCTION void scatter_vector(const float* from, global void* base, index_t first, index_t step,
                             int size) {
    if (size == WIDTH && step == 1) {
        store_vector(base, first, read_floats(from));
        return;
    }
    float values[WIDTH];
    UNROLL
    for (int i = 0; i < size; ++i) values[i] = from[i];
    UNROLL
    for (int i = 0; i < size; ++i) store_element(TYPE, base, first + i * step, values[i]);
}

FUNCTION void gather_rows(float* to, int pitch, global const void* base, Patch patch, index_t step,
                          int size) {
    NO_UNROLL
    for (int row = 0; row < patch.rows; ++row, to += pitch, patch.first += patch.row_step) {
        const int last = patch.columns - size;
        NO_UNROLL
        for (int i = 0; i < last; i += size)
            gather_vector(to + i, base, patch.first + i * step, step, size);
        gather_vector(to + last, base, patch.first + last * step, step, size);
    }
}

FUNCTION void scatter_rows(const float* from, int pitch, global void* base, Patch patch,
                           index_t step, int size) {
    NO_UNROLL
    for (int row = 0; row < patch.rows; ++row, from += pitch, patch.first += patch.row_step) {
        const int last = patch.columns - size;
        NO_UNROLL
        for (int i = 0; i < last; i += size)
            scatter_vector(from + i, base, patch.first + i * step, step, size);
        scatter_vector(from + last, base, patch.first + last * step, step, size);
    }
}

// The item's rows are `pitch` apart.
STAGE void gather_patch(float* to, int pitch, global const void* base, const Patch* patch) {
    const index_t step = patch->column_step;
    if (patch->columns >= WIDTH && step == 1) {
        gather_rows(to, pitch, base, *patch, 1, WIDTH);
    } else if (patch->columns >= WIDTH && step == 2) {
        gather_rows(to, pitch, base, *patch, 2, WIDTH);
    } else if (patch->columns >= 4 && step == 1) {
        gather_rows(to, pitch, base, *patch, 1, 4);
    } else {
        gather_rows(to, pitch, base, *patch, step, 1);
    }
}

STAGE void scatter_patch(const float* from, int pitch, global void* base, const Patch* patch) {
    const index_t step = patch->column_step;
    if (patch->columns >= WIDTH && step == 1) {
        scatter_rows(from, pitch, base, *patch, 1, WIDTH);
    } else if (patch->columns >= 4 && step == 1) {
        scatter_rows(from, pitch, base, *patch, 1, 4);
    } else {
        scatter_rows(from, pitch, base, *patch, step, 1);
    }
}

// The vectors that share a weight. The last strip may overhang its block.
#define STRIP 4

typedef struct {
    const Correlation* shape;
    const DepthwiseTiling* tiling;
    int taps;  // In one layer of the filter.
    int distances[MAX_NCHW_TAPS];
    Vector floats[MAX_PADDED_FLOATS / WIDTH + STRIP + 1];
} PaddedTiles;

// Where an input lies that is so many rows and columns from a block's first.
FUNCTION int place_in(const PaddedTiles* tiles, int row, int column) {
    const Axis* axes = tiles->shape->axes;
    const int tile = row % axes[1].stride * axes[2].stride + column % axes[2].stride;
    return (tile * tiles->tiling->padded_rows + row / axes[1].stride) * tiles->tiling->pitch +
           column / axes[2].stride;
}

FUNCTION void open_tiles(PaddedTiles* tiles, const Correlation* shape,
                         const DepthwiseTiling* tiling) {
    const Axis* axes = shape->axes;
    tiles->shape = shape;
    tiles->tiling = tiling;
    tiles->taps = axes[1].taps * axes[2].taps;
    NO_UNROLL
    for (int tap = 0; tap < tiles->taps; ++tap) {
        tiles->distances[tap] = place_in(tiles, tap / axes[2].taps * axes[1].dilation,
                                         tap % axes[2].taps * axes[2].dilation);
    }
}

// Those of a tile's rows, or columns, that meet the input.
typedef struct {
    int skipped;
    int count;
    int coordinate;  // Of the first, in the input.
} Overlap;

FUNCTION Overlap overlap_of(Axis axis, int first_output, int within_stride, int length) {
    const long start = (long)first_output * axis.stride - axis.padding + within_stride;
    const int skipped = start < 0 ? (uint)(-start - 1) / axis.stride + 1 : 0;
    const long coordinate = start + (long)skipped * axis.stride;
    const int left =
        coordinate < axis.input ? (uint)(axis.input - coordinate - 1) / axis.stride + 1 : 0;
    const Overlap overlap = {skipped, min(left, length - skipped), (int)coordinate};
    return overlap;
}

// For the block at `at`, from this layer of the input.
STAGE void fill_tiles(PaddedTiles* tiles, global const void* input, const Position* at, int layer) {
    const Axis* axes = tiles->shape->axes;
    const View* view = &tiles->shape->input;
    const int pitch = tiles->tiling->pitch;
    const int tile_size = tiles->tiling->padded_rows * pitch;
    clear_vectors(tiles->floats, axes[1].stride * axes[2].stride * tile_size / WIDTH + STRIP + 1);

    float* tile = (float*)tiles->floats;
    for (int row = 0; row < axes[1].stride; ++row) {
        const Overlap rows = overlap_of(axes[1], at->spatial[1], row, tiles->tiling->padded_rows);
        for (int column = 0; column < axes[2].stride; ++column, tile += tile_size) {
            const Overlap columns = overlap_of(axes[2], at->spatial[2], column, pitch);
            if (rows.count <= 0 || columns.count <= 0) continue;
            const Position first = {
                at->group, at->outer, 0, {layer, rows.coordinate, columns.coordinate}};
            const Patch patch = {offset_in(view, first), view->spatial[1] * axes[1].stride,
                                 view->spatial[2] * axes[2].stride, rows.count, columns.count};
            gather_patch(tile + rows.skipped * pitch + columns.skipped, pitch, input, &patch);
        }
    }
}

// What one of the taps meets for a vector of the accumulators.
FUNCTION Vector read_tap(const PaddedTiles* tiles, int tap, int vector) {
    return read_floats((const float*)(tiles->floats + vector) + tiles->distances[tap]);
}
