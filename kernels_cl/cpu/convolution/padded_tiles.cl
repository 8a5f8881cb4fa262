// The input of a block of one plane's outputs, copied with its padding into sheets: one for each
// position within the strides. The block's sums have the same pitch as those. So each tap lies at a
// fixed distance from its sum, and vectors run on across the ends of rows, however short they are.
// The sums between the rows mean nothing.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/cpu/convolution/depthwise_nchw.h"
#include "kernels_cl/cpu/convolution/patches.cl"

// The vectors that share a weight. The last strip may overhang its block.
#define STRIP 4

typedef struct {
    const Correlation* shape;
    const PlaneBlocks* cut;
    int taps;  // In one layer of the filter.
    int distances[PLANE_MAX_TAPS];
    Vector floats[PLANE_SHEET_FLOATS / WIDTH + STRIP + 1];
} Sheets;

// Where an input lies that is so many rows and columns from a block's first.
FUNCTION int place_in(const Sheets* sheets, int row, int column) {
    const Axis* axes = sheets->shape->axes;
    const int sheet = row % axes[1].stride * axes[2].stride + column % axes[2].stride;
    return (sheet * sheets->cut->sheet_rows + row / axes[1].stride) * sheets->cut->pitch +
           column / axes[2].stride;
}

FUNCTION void open_sheets(Sheets* sheets, const Correlation* shape, const PlaneBlocks* cut) {
    const Axis* axes = shape->axes;
    sheets->shape = shape;
    sheets->cut = cut;
    sheets->taps = axes[1].taps * axes[2].taps;
    NO_UNROLL
    for (int tap = 0; tap < sheets->taps; ++tap) {
        sheets->distances[tap] = place_in(sheets, tap / axes[2].taps * axes[1].dilation,
                                          tap % axes[2].taps * axes[2].dilation);
    }
}

FUNCTION void clear_vectors(Vector* vectors, int count) {
    for (int i = 0; i < count; ++i) vectors[i] = 0;
}

// Those of a sheet's rows, or columns, that meet the input.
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
STAGE void fill_sheets(Sheets* sheets, global const void* input, const Position* at, int layer) {
    const Axis* axes = sheets->shape->axes;
    const View* view = &sheets->shape->input;
    const int pitch = sheets->cut->pitch;
    const int sheet_size = sheets->cut->sheet_rows * pitch;
    clear_vectors(sheets->floats, axes[1].stride * axes[2].stride * sheet_size / WIDTH + STRIP + 1);

    float* sheet = (float*)sheets->floats;
    for (int row = 0; row < axes[1].stride; ++row) {
        const Overlap rows = overlap_of(axes[1], at->spatial[1], row, sheets->cut->sheet_rows);
        for (int column = 0; column < axes[2].stride; ++column, sheet += sheet_size) {
            const Overlap columns = overlap_of(axes[2], at->spatial[2], column, pitch);
            if (rows.count <= 0 || columns.count <= 0) continue;
            const Position first = {
                at->group, at->outer, 0, {layer, rows.coordinate, columns.coordinate}};
            const Patch patch = {offset_in(view, first), view->spatial[1] * axes[1].stride,
                                 view->spatial[2] * axes[2].stride, rows.count, columns.count};
            gather_patch(sheet + rows.skipped * pitch + columns.skipped, pitch, input, &patch);
        }
    }
}

// What one of the taps meets for a vector of the sums.
FUNCTION Vector read_tap(const Sheets* sheets, int tap, int vector) {
    return read_floats((const float*)(sheets->floats + vector) + sheets->distances[tap]);
}
