// Moves an attention's tokens between its tensors and a CPU item's own memory.
//
// Resident tokens lie transposed, in panels: a Line has one element of PANEL tokens. Their scores
// and their sums lie the same way, so a softmax never looks across a vector's lanes. Streamed
// tokens are copied as plain rows of floats, whose elements the atom broadcasts.
//
// Defined by the solver: CHUNK, the most tokens that are streamed at a time.
#pragma once

#include "kernels_cl/common/attention.cl"
#include "kernels_cl/cpu/gemm/atom.cl"
#include "kernels_cl/cpu/lanes.cl"

typedef Vector Line[TILE_VECTORS];

STATIC_ASSERT(CHUNK >= PANEL && CHUNK % TILE_ROWS == 0 && CHUNK % 4 == 0,
              "a chunk can hold a panel, and is made of the atom's tiles and of blocks of draws");

typedef struct {
    Vector vectors[CHUNK * MAX_HEAD_SIZE / WIDTH];
    int pitch;  // In vectors.
    int count;
    int size;
} Chunk;

FUNCTION int vectors_for(int floats) {
    return (floats + WIDTH - 1) / WIDTH;
}

FUNCTION TokenRange at_most(TokenRange range, int count) {
    range.count = min(range.count, count);
    return range;
}

// The last vector of each row is padded with zeros.
STAGE void load_chunk(Chunk* chunk, const Head* head, const HeadTensor* tensor, TokenRange tokens) {
    const int size = chunk->size = tensor->size;
    const int pitch = chunk->pitch = vectors_for(size);
    const index_t step = tensor->strides.column;
    const int whole = step == 1 ? size / WIDTH : 0;
    chunk->count = tokens.count;
    for (int row = 0; row < tokens.count; ++row) {
        const index_t start = element_offset(head, tensor, token_in(head, tokens, row), 0);
        Vector* to = chunk->vectors + row * pitch;
        NO_UNROLL
        for (int i = 0; i < whole; ++i) {
            fetch_ahead(tensor->elements,
                        start + LINES_AHEAD * tensor->strides.position + i * WIDTH);
            to[i] = load_vector(tensor->elements, start + i * WIDTH);
        }
        NO_UNROLL
        for (int column = whole * WIDTH; column < pitch * WIDTH; ++column) {
            ((float*)to)[column] =
                column < size ? load_element(TYPE, tensor->elements, start + column * step) : 0;
        }
    }
}

STAGE void store_chunk(const Chunk* chunk, const Head* head, const HeadTensor* tensor,
                       TokenRange tokens) {
    const index_t step = tensor->strides.column;
    const int whole = step == 1 ? tensor->size / WIDTH : 0;
    for (int row = 0; row < tokens.count; ++row) {
        const index_t start = element_offset(head, tensor, token_in(head, tokens, row), 0);
        const Vector* from = chunk->vectors + row * chunk->pitch;
        NO_UNROLL
        for (int i = 0; i < whole; ++i) store_vector(tensor->elements, start + i * WIDTH, from[i]);
        NO_UNROLL
        for (int column = whole * WIDTH; column < tensor->size; ++column)
            store_element(TYPE, tensor->elements, start + column * step,
                          ((const float*)from)[column]);
    }
}

// Transposes WIDTH vectors, after multiplying each by `factors`. The steps count vectors. Each
// round parts the even elements from the odd ones, which moves one bit of a column to its row.
STAGE void transpose_square(Vector* to, int to_step, const Vector* from, int from_step,
                            Vector factors) {
    Vector square[WIDTH];
    UNROLL
    for (int i = 0; i < WIDTH; ++i) square[i] = from[i * from_step] * factors;
    UNROLL
    for (int bit = 1; bit < WIDTH; bit *= 2) {
        Vector parted[WIDTH];
        UNROLL
        for (int i = 0; i < WIDTH / 2; ++i) {
            const Vector first = square[2 * i], second = square[2 * i + 1];
            parted[i] = EVERY_OTHER_LANE(first, second, 0);
            parted[WIDTH / 2 + i] = EVERY_OTHER_LANE(first, second, 1);
        }
        UNROLL
        for (int i = 0; i < WIDTH; ++i) square[i] = parted[i];
    }
    UNROLL
    for (int i = 0; i < WIDTH; ++i) to[i * to_step] = square[i];
}

// The lanes past the last token get zeros. The tokens pass through `chunk`.
STAGE void load_panel(Line* panel, Chunk* chunk, const Head* head, const HeadTensor* tensor,
                      TokenRange tokens, float factor) {
    for (int i = 0; i < vectors_for(tokens.count); ++i) {
        load_chunk(chunk, head, tensor, at_most(after(tokens, i * WIDTH), WIDTH));
        const int pitch = chunk->pitch;
        for (int rest = chunk->count * pitch; rest < WIDTH * pitch; ++rest)
            chunk->vectors[rest] = 0;
        for (int part = 0; part < pitch; ++part)
            transpose_square(&panel[part * WIDTH][i], TILE_VECTORS, chunk->vectors + part, pitch,
                             factor);
    }
}

// Each token is multiplied by its lane of `factors`.
STAGE void store_panel(const Line* panel, Chunk* chunk, const Head* head, const HeadTensor* tensor,
                       TokenRange tokens, const Line factors) {
    const int pitch = chunk->pitch = vectors_for(tensor->size);
    for (int i = 0; i < vectors_for(tokens.count); ++i) {
        for (int part = 0; part < pitch; ++part) {
            transpose_square(chunk->vectors + part, pitch, &panel[part * WIDTH][i], TILE_VECTORS,
                             factors[i]);
        }
        store_chunk(chunk, head, tensor, at_most(after(tokens, i * WIDTH), WIDTH));
    }
}

FUNCTION void fill_lines(Line* lines, int count, float value) {
    NO_UNROLL
    for (int i = 0; i < count * TILE_VECTORS; ++i) ((Vector*)lines)[i] = value;
}
