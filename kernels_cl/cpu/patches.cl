// Moves a rectangle of a plane between a tensor and an item's own floats. A row's last vector
// overlaps the one before it, so nothing beyond the row is touched.
#pragma once

#include "kernels_cl/cpu/vectors.cl"

// Where the rectangle lies in its tensor.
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

FUNCTION Vector load_every_other(global const void* base, index_t first) {
    return (Vector)(load_vector(base, first).even, load_vector(base, first + WIDTH - 1).odd);
}

FUNCTION void gather_row(float* to, global const void* base, index_t first, index_t step,
                         int count) {
    if (count < WIDTH || (step != 1 && step != 2)) {
        NO_UNROLL
        for (int i = 0; i < count; ++i) to[i] = load_element(TYPE, base, first + i * step);
        return;
    }
    NO_UNROLL
    for (int next = 0; next < count; next += WIDTH) {
        const int i = min(next, count - WIDTH);
        write_floats(to + i, step == 1 ? load_vector(base, first + i)
                                       : load_every_other(base, first + 2 * i));
    }
}

FUNCTION void scatter_row(const float* from, global void* base, index_t first, index_t step,
                          int count) {
    if (count < WIDTH || step != 1) {
        NO_UNROLL
        for (int i = 0; i < count; ++i) store_element(TYPE, base, first + i * step, from[i]);
        return;
    }
    NO_UNROLL
    for (int next = 0; next < count; next += WIDTH) {
        const int i = min(next, count - WIDTH);
        store_vector(base, first + i, read_floats(from + i));
    }
}

// The item's rows are `pitch` apart.
STAGE void gather_patch(float* to, int pitch, global const void* base, const Patch* where) {
    const Patch patch = *where;
    for (int row = 0; row < patch.rows; ++row) {
        gather_row(to + row * pitch, base, patch.first + row * patch.row_step, patch.column_step,
                   patch.columns);
    }
}

STAGE void scatter_patch(const float* from, int pitch, global void* base, const Patch* where) {
    const Patch patch = *where;
    for (int row = 0; row < patch.rows; ++row) {
        scatter_row(from + row * pitch, base, patch.first + row * patch.row_step, patch.column_step,
                    patch.columns);
    }
}
