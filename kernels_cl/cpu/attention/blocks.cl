// What a CPU's attention kernels share. An item keeps a few panels of tokens resident, and streams
// the others past them a chunk at a time. A block is the scores of one panel and one chunk: a Line
// for each streamed token.
//
// Defined by the solver: PANEL_LINES, the lines that all of an item's panels of one tensor may
// have, and MAX_PANELS.
#pragma once

#include "kernels_cl/cpu/attention/panels.cl"
#include "kernels_cl/cpu/exponential.cl"

typedef Line Panels[PANEL_LINES];
typedef Line Scores[CHUNK];

// clang-format off
#define FOR_EACH_OWN_VECTOR(i, tokens) NO_UNROLL for (int i = 0; i < vectors_for((tokens).count); ++i)
// clang-format on

// An item's resident tokens.
typedef struct {
    TokenRange tokens;
    int panels;
    int lines;  // Of each panel.
} Resident;

// The tiles have equal numbers of vectors, as nearly as can be.
FUNCTION Resident resident_of(TokenRange all, const Head* head, const AttentionGrid* grid,
                              int tile) {
    const int tiles = (int)grid->tiles.value;
    const int first = share_start(tile, tiles, vectors_for(all.count)) * WIDTH;
    const int end = share_start(tile + 1, tiles, vectors_for(all.count)) * WIDTH;
    const TokenRange tokens = at_most(after(all, first), end - first);
    return (Resident){tokens, (tokens.count + PANEL - 1) / PANEL,
                      vectors_for(max(head->k.size, head->v.size)) * WIDTH};
}

FUNCTION TokenRange tokens_of_panel(const Resident* resident, int panel) {
    return at_most(after(resident->tokens, panel * PANEL), PANEL);
}

// The end of the keys that any of these queries sees.
FUNCTION int end_for_all(const Head* head, TokenRange queries) {
    return end_of_keys(head, token_in(head, queries, queries.count - 1).position);
}

// One of the atom's operands: floats that lie in rows, and for each k, where a row has it.
typedef struct {
    const float* first;
    int rows;
    int row_step;
    int k_count;
    const index_t* k_offsets;
} Broadcast;

FUNCTION void multiply_lines_of(Line* result, const Vector* corrections, const Broadcast* a,
                                const Line* panel, int vectors) {
    NO_UNROLL
    for (int first = 0; first < a->rows; first += TILE_ROWS) {
        const float* rows[TILE_ROWS];
        UNROLL
        for (int row = 0; row < TILE_ROWS; ++row)
            rows[row] = a->first + min(first + row, a->rows - 1) * a->row_step;
        Tile tile;
        multiply_tile(tile, vectors, rows, a->k_offsets, (const Vector*)panel, a->k_count, 0);
        if (corrections == 0) {
            spill_tile(tile, vectors, (Vector*)(result + first));
            continue;
        }
        FOR_EACH_ACCUMULATOR(row, i, vectors) {
            Vector* sum = &result[first + row][i];
            if (first + row < a->rows) *sum = *sum * corrections[i] + tile[row][i];
        }
    }
}

// result = a panel, plus the old result times `corrections` unless those are null.
STAGE void multiply_lines(Line* result, const Vector* corrections, const Broadcast* a,
                          const Line* panel, int vectors) {
    WITH_CONSTANT_VECTORS(fixed, vectors) multiply_lines_of(result, corrections, a, panel, fixed);
}

// The tokens of a panel, and those of a chunk that any of them meets.
typedef struct {
    TokenRange resident;
    TokenRange streamed;
    bool has_resident_keys;
} Block;

STAGE void dot_products(Scores scores, const Block* block, const Line* panel, const Chunk* chunk) {
    index_t offsets[MAX_HEAD_SIZE];
    for (int k = 0; k < chunk->size; ++k) offsets[k] = k;
    const Broadcast a = {(const float*)chunk->vectors, block->streamed.count, chunk->pitch * WIDTH,
                         chunk->size, offsets};
    multiply_lines(scores, 0, &a, panel, vectors_for(block->resident.count));
}

// Multiplies each token's sums by its correction, and adds the chunk's rows under its weights.
STAGE void add_weighted_rows(Line* sums, const Line corrections, const Block* block,
                             const Scores weights, const Chunk* chunk) {
    index_t offsets[CHUNK];
    for (int k = 0; k < block->streamed.count; ++k) offsets[k] = k * chunk->pitch * WIDTH;
    const Broadcast a = {(const float*)chunk->vectors, chunk->size, 1, block->streamed.count,
                         offsets};
    multiply_lines(sums, corrections, &a, weights, vectors_for(block->resident.count));
}

// One query's scores in a block.
typedef struct {
    Token query;
    TokenRange keys;
    float* first;
    int step;
} QueryScores;

FUNCTION int queries_in(const Block* block) {
    return block->has_resident_keys ? block->streamed.count : block->resident.count;
}

FUNCTION QueryScores scores_of_query(Scores scores, const Head* head, const Block* block,
                                     int index) {
    if (block->has_resident_keys) {
        return (QueryScores){token_in(head, block->streamed, index), block->resident,
                             (float*)scores[index], 1};
    }
    return (QueryScores){token_in(head, block->resident, index), block->streamed,
                         (float*)scores + index, PANEL};
}

STAGE void add_bias(Scores scores, const Head* head, const Block* block) {
    for (int index = 0; index < queries_in(block); ++index) {
        const QueryScores own = scores_of_query(scores, head, block, index);
        const index_t first = element_offset(head, &head->bias, own.query, own.keys.first);
        const index_t step = head->bias.strides.column;
        global const void* bias = head->bias.elements;
        const bool is_float = head->shape->bias_type == TYPE_F32;
        for (int key = 0; key < own.keys.count; ++key) {
            own.first[key * own.step] += is_float ? load_element(TYPE_F32, bias, first + key * step)
                                                  : load_element(TYPE, bias, first + key * step);
        }
    }
}

// Later queries see at least the keys that earlier ones do.
STAGE void mask_scores(Scores scores, const Head* head, const Block* block) {
    for (int index = 0; index < queries_in(block); ++index) {
        const QueryScores own = scores_of_query(scores, head, block, index);
        const int seen = max(end_of_keys(head, own.query.position) - own.keys.first, 0);
        if (seen >= own.keys.count) return;
        NO_UNROLL
        for (int key = seen; key < own.keys.count; ++key) own.first[key * own.step] = -INFINITY;
    }
}

// The panel holds the scale.
FUNCTION void compute_scores(Scores scores, const Head* head, const Block* block, const Line* panel,
                             const Chunk* chunk) {
    dot_products(scores, block, panel, chunk);
    if (head->shape->has_bias) add_bias(scores, head, block);
    mask_scores(scores, head, block);
}

// A block's keys start at a multiple of four.
STAGE void drop_out(Scores scores, const Head* head, const Block* block) {
    for (int index = 0; head->shape->drops && index < queries_in(block); ++index) {
        const QueryScores own = scores_of_query(scores, head, block, index);
        for (int key = 0; key < own.keys.count; key += 4) {
            const uint kept = kept_of_quad(head, own.query, (own.keys.first + key) / 4);
            UNROLL
            for (int i = 0; i < 4; ++i) {
                float* score = &own.first[(key + i) * own.step];
                *score = as_float(as_uint(*score) & (0 - (kept >> i & 1)));
            }
        }
    }
}
