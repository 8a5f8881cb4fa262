// Packs B into the panels that the atom reads, a chunk of K at a time. `offsets` says where the
// first column has each k of the chunk.
#pragma once

#include "kernels_cl/cpu/gemm/atom.cl"

typedef struct {
    global const void* elements;
    index_t column_stride;
    int n;
} MatrixB;

// Whether WIDTH of the offsets, from `first` on and before `end`, are neighbours.
FUNCTION bool starts_vector(const index_t* offsets, int first, int end) {
    bool is_whole = first + WIDTH <= end;
    NO_UNROLL
    for (int lane = 1; is_whole && lane < WIDTH; ++lane) {
        is_whole = offsets[first + lane] == offsets[first] + lane;
    }
    return is_whole;
}

// For a whole panel of columns that are neighbours.
FUNCTION void copy_rows(const MatrixB* b, const index_t* offsets, int k_count, int column,
                        Vector* packed) {
    NO_UNROLL
    for (int k = 0; k < k_count; ++k) {
        const index_t later = offsets[min(k + LINES_AHEAD, k_count - 1)];
        UNROLL
        for (int i = 0; i < TILE_VECTORS; ++i) {
            fetch_ahead(b->elements, later + column + i * WIDTH);
            packed[k * TILE_VECTORS + i] =
                load_vector(b->elements, offsets[k] + column + i * WIDTH);
        }
    }
}

STAGE void pack_chunk(const MatrixB* b, const index_t* offsets, int k_count, int panel,
                      Vector* packed) {
    const index_t stride = b->column_stride;
    if (stride == 1 && (panel + 1) * PANEL <= b->n) {
        copy_rows(b, offsets, k_count, panel * PANEL, packed);
        return;
    }
    for (int k = 0; k < k_count;) {
        const bool is_whole = (panel + 1) * PANEL <= b->n || b->n % WIDTH == 0;
        const bool is_square = stride != 1 && is_whole && starts_vector(offsets, k, k_count);
        NO_UNROLL
        for (int i = 0; i < TILE_VECTORS; ++i) {
            const int column = panel * PANEL + i * WIDTH;
            if (column >= b->n) break;
            Vector* to = packed + k * TILE_VECTORS + i;
            if (is_square) {
                Vector square[WIDTH];
                load_square(square, b->elements, offsets[k] + column * stride, stride, 1);
                UNROLL
                for (int row = 0; row < WIDTH; ++row) to[row * TILE_VECTORS] = square[row];
            } else if (stride == 1 && column + WIDTH <= b->n) {
                *to = load_vector(b->elements, offsets[k] + column);
            } else {
                // Columns past the last repeat it, and their results are never stored.
                *to = load_spaced(b->elements, offsets[k] + column * stride, stride, b->n - column);
            }
        }
        k += is_square ? WIDTH : 1;
    }
}
