// Packs B into the panels that the atom reads, a chunk of K at a time. The chunk's offsets say
// where the first column has each k.
#pragma once

#include "kernels_cl/cpu/gemm/atom.cl"
#include "kernels_cl/cpu/gemm/vector_list.cl"

typedef struct {
    global const void* elements;
    index_t column_stride;
    int n;
} MatrixB;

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

STAGE void pack_chunk(const MatrixB* b, Offsets chunk, int panel, Vector* packed) {
    const index_t stride = b->column_stride;
    if (stride == 1 && (panel + 1) * PANEL <= b->n) {
        copy_rows(b, chunk.offsets, chunk.count, panel * PANEL, packed);
        return;
    }
    NO_UNROLL
    for (int i = 0, column = panel * PANEL; i < TILE_VECTORS && column < b->n;
         ++i, column += WIDTH) {
        const VectorList list = {.in_tensor = chunk,
                                 .slot_step = TILE_VECTORS,
                                 .origin = column * stride,
                                 .lane_stride = stride,
                                 .lanes = min(WIDTH, b->n - column)};
        gather_vectors(packed + i, b->elements, &list);
    }
}
