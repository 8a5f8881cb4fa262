// Moves a rectangle of a plane between a tensor and an item's own floats. A row's last piece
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

// A whole vector, four elements or one. Given constants, the compiler moves the four as one too.
FUNCTION void gather_piece(float* to, global const void* base, index_t first, index_t step,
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

FUNCTION void scatter_piece(const float* from, global void* base, index_t first, index_t step,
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

FUNCTION void gather_pieces(float* to, int pitch, global const void* base, Patch patch,
                            index_t step, int size) {
    NO_UNROLL
    for (int row = 0; row < patch.rows; ++row, to += pitch, patch.first += patch.row_step) {
        const int last = patch.columns - size;
        NO_UNROLL
        for (int i = 0; i < last; i += size)
            gather_piece(to + i, base, patch.first + i * step, step, size);
        gather_piece(to + last, base, patch.first + last * step, step, size);
    }
}

FUNCTION void scatter_pieces(const float* from, int pitch, global void* base, Patch patch,
                             index_t step, int size) {
    NO_UNROLL
    for (int row = 0; row < patch.rows; ++row, from += pitch, patch.first += patch.row_step) {
        const int last = patch.columns - size;
        NO_UNROLL
        for (int i = 0; i < last; i += size)
            scatter_piece(from + i, base, patch.first + i * step, step, size);
        scatter_piece(from + last, base, patch.first + last * step, step, size);
    }
}

// The item's rows are `pitch` apart.
STAGE void gather_patch(float* to, int pitch, global const void* base, const Patch* patch) {
    const index_t step = patch->column_step;
    if (patch->columns >= WIDTH && step == 1) {
        gather_pieces(to, pitch, base, *patch, 1, WIDTH);
    } else if (patch->columns >= WIDTH && step == 2) {
        gather_pieces(to, pitch, base, *patch, 2, WIDTH);
    } else if (patch->columns >= 4 && step == 1) {
        gather_pieces(to, pitch, base, *patch, 1, 4);
    } else {
        gather_pieces(to, pitch, base, *patch, step, 1);
    }
}

STAGE void scatter_patch(const float* from, int pitch, global void* base, const Patch* patch) {
    const index_t step = patch->column_step;
    if (patch->columns >= WIDTH && step == 1) {
        scatter_pieces(from, pitch, base, *patch, 1, WIDTH);
    } else if (patch->columns >= 4 && step == 1) {
        scatter_pieces(from, pitch, base, *patch, 1, 4);
    } else {
        scatter_pieces(from, pitch, base, *patch, step, 1);
    }
}
