// What the tiled attention kernels share, which follow FlashAttention-2. A group keeps ROWS tokens
// resident, and streams the others past them, STEP at a time. Each step is made of two products:
//
//   add_dot_products(scores, resident, streamed)            of each resident row with each token
//   add_weighted_rows(sums, weights, streamed, exchange)    the step's rows, weighted by scores
//
// matrix_products.cl or fma_products.cl comes first in the program, and supplies those with:
//
//   Scores, Sums, AT(block, row, column)    a thread's OWN_ROWS by OWN_SCORES, or by OWN_SUMS
//   row_in_tile(row), token_in_step(column), column_in_slice(column)    which ones they are
//   ROW_LANES, lane_in_row()                the threads that share a row
//   reduce_rows(values, takes_largest, exchange)    gives each of them the row's sum or maximum
//   Resident, take_resident(resident, tile), index_in_tile(row, column), EXCHANGE_FLOATS
//   ACCUMULATOR_SCALE                       the factor that a product's results still lack
//
// A large head's results do not fit the registers, so a group computes only SLICE of their columns.
//
// Defined by the solver: THREADS, ROWS, STEP, HEAD_SIZE, SLICE and PITCH; HAS_BIAS and BIAS_TYPE;
// DROPS; what feed.cl needs; and SCALES_FIRST, which is 0 if there is no bias and the scale is
// positive. The scale then joins the exponential's own factor.
// The kernel defines RESIDENT_TILES and STREAMED_TILES.
#pragma once

#include "kernels_cl/common/quick_math.cl"
#include "kernels_cl/portable/attention/feed.cl"
#include "kernels_cl/portable/gemm/declarations.cl"

STATIC_ASSERT(SLICE % (PITCH == HEAD_SIZE ? 64 : 32) == 0, "a slice starts where a swizzle does");

// clang-format off
#define FOR_EACH_ROW(row) UNROLL for (int row = 0; row < OWN_ROWS; ++row)
#define FOR_EACH_SCORE(column) UNROLL for (int column = 0; column < OWN_SCORES; ++column)
#define FOR_EACH_SUM(column) UNROLL for (int column = 0; column < OWN_SUMS; ++column)
// clang-format on

// Rows that registers hold only pass through local memory, before the first step.
#define FIRST_STREAMED_ROW (HOLDS_ROWS ? 0 : RESIDENT_TILES * ROWS)
#define END_OF_STREAMED_ROWS (FIRST_STREAMED_ROW + STREAMED_TILES * STEP)

// Dropout's mask for a step has a bit for each score, in words of neighbouring keys.
#define MASK_KEYS 16

typedef struct __attribute__((aligned(COPIES_ASYNC ? 128 : 16))) {
    Element rows[(END_OF_STREAMED_ROWS > ROWS ? END_OF_STREAMED_ROWS : ROWS) * PITCH];
    float exchange[EXCHANGE_FLOATS + 4];
    float2 statistics[STEP];  // Of streamed queries: the log-sum-exp, and delta.
    ushort kept[DROPS ? ROWS * STEP / MASK_KEYS : 1];
} TileMemory;

FUNCTION LOCAL Element* resident_tile(LOCAL TileMemory* memory, int number) {
    return memory->rows + (HOLDS_ROWS ? 0 : number * ROWS * PITCH);
}

FUNCTION LOCAL Element* streamed_tile(LOCAL TileMemory* memory, int number) {
    return memory->rows + (FIRST_STREAMED_ROW + number * STEP) * PITCH;
}

FUNCTION LOCAL const Element* slice_of(LOCAL const Element* tile, Assignment own) {
    return SLICE == HEAD_SIZE ? tile : tile + own.slice * SLICE;
}

FUNCTION void clear_sums(Sums* sums) {
    FOR_EACH_ROW(row) FOR_EACH_SUM(column) AT(*sums, row, column) = 0;
}

FUNCTION void dot_products(Scores* scores, const Resident* resident, LOCAL const Element* tile) {
    FOR_EACH_ROW(row) FOR_EACH_SCORE(column) AT(*scores, row, column) = 0;
    add_dot_products(scores, resident, tile);
    FOR_EACH_ROW(row) FOR_EACH_SCORE(column) AT(*scores, row, column) *= ACCUMULATOR_SCALE;
}

// The tokens that meet in a step.
typedef struct {
    TokenRange queries;
    TokenRange keys;
    bool has_resident_keys;
} Block;

FUNCTION int query_of_score(Block block, int row, int column) {
    return block.has_resident_keys ? token_in_step(column) : row_in_tile(row);
}

FUNCTION int key_of_score(Block block, int row, int column) {
    return block.has_resident_keys ? row_in_tile(row) : token_in_step(column);
}

// A tile's rows past the last token take that token's place.
FUNCTION Token nearest_token(const Head* head, TokenRange tokens, int index) {
    return token_in(head, tokens, min(index, tokens.count - 1));
}

// Of all the threads and slices that have a row, one stores its statistics.
FUNCTION bool reports_row(int row, TokenRange resident, int slice) {
    return slice == 0 && lane_in_row() == 0 && row_in_tile(row) < resident.count;
}

FUNCTION float bias_of(const Head* head, Block block, int row, int column) {
    if (!HAS_BIAS) return 0;
    const Token query = nearest_token(head, block.queries, query_of_score(block, row, column));
    const Token key = nearest_token(head, block.keys, key_of_score(block, row, column));
    return element_of(BIAS_TYPE, head, &head->bias, query, key.position);
}

FUNCTION void scale_and_add_bias(Scores* scores, const Head* head, Block block) {
    FOR_EACH_ROW(row) FOR_EACH_SCORE(column) {
        AT(*scores, row, column) = fma((float)AT(*scores, row, column), head->factors.scale,
                                       bias_of(head, block, row, column));
    }
}

// Hides the keys that their queries do not see. Most steps have none.
FUNCTION void mask_scores(Scores* scores, const Head* head, Block block) {
    const int keys = block.has_resident_keys ? ROWS : STEP;
    const bool is_seen_by_all =
        block.keys.first + keys <= end_of_keys(head, token_in(head, block.queries, 0).position);
    if (is_seen_by_all && (!block.has_resident_keys || block.queries.count >= STEP)) return;
    FOR_EACH_ROW(row) {
        // Each row has one range of the step's tokens.
        int begin = 0, end;
        if (block.has_resident_keys) {
            begin = first_query_of(head, block.keys.first + row_in_tile(row)) - block.queries.first;
            end = block.queries.count;
        } else {
            const Token query = token_in(head, block.queries, row_in_tile(row));
            end = end_of_keys(head, query.position) - block.keys.first;
        }
        FOR_EACH_SCORE(column) {
            const int token = token_in_step(column);
            if (token < begin || token >= end) AT(*scores, row, column) = -INFINITY;
        }
    }
}

// Turns dot products into scores, which without SCALES_FIRST still lack the scale.
FUNCTION void finish_scores(Scores* scores, const Head* head, Block block) {
    if (SCALES_FIRST) scale_and_add_bias(scores, head, block);
    mask_scores(scores, head, block);
}

FUNCTION int mask_words_of(Block block) {
    return (block.has_resident_keys ? ROWS : STEP) / MASK_KEYS;
}

// A block of draws spans scores that different lanes hold, so the group draws the mask together.
// It may be read after the next barrier.
FUNCTION void draw_mask(LOCAL TileMemory* memory, const Head* head, Block block) {
    NO_UNROLL
    for (uint index = local_id(); DROPS && index < ROWS * STEP / MASK_KEYS; index += THREADS) {
        const Token query = token_in(head, block.queries, (int)(index / mask_words_of(block)));
        const int first = block.keys.first + (int)(index % mask_words_of(block)) * MASK_KEYS;
        uint word = 0;
        NO_UNROLL
        for (int key = 0; key < MASK_KEYS; key += 4)
            word |= kept_of_quad(head, query, (first + key) >> 2) << key;
        memory->kept[index] = (ushort)word;
    }
}

FUNCTION void drop_out(Scores* scores, LOCAL const TileMemory* memory, Block block) {
#if DROPS
    FOR_EACH_ROW(row) FOR_EACH_SCORE(column) {
        const uint key = key_of_score(block, row, column);
        const int word =
            query_of_score(block, row, column) * mask_words_of(block) + key / MASK_KEYS;
        if ((memory->kept[word] >> key % MASK_KEYS & 1) == 0) AT(*scores, row, column) = 0;
    }
#endif
}

// Stores the sums, each row's times its factor. They pass through local memory, so that
// neighbouring threads write whole vectors.
FUNCTION void store_sums(LOCAL TileMemory* memory, const Sums* sums, const float* factors,
                         Window window, int slice) {
    await_tiles();
    FOR_EACH_ROW(row) FOR_EACH_SUM(column) {
        LOCAL Element* place =
            memory->rows + index_in_tile(row_in_tile(row), column_in_slice(column));
        const float factor = factors[row] * ACCUMULATOR_SCALE;
        const float value = AT(*sums, row, column) * factor;
#if ELEMENT_TYPE == TYPE_F32
        *place = as_uint(value);
#elif HAS_COLUMN_PAIRS
        if (column % 2 == 0)
            *(LOCAL uint*)place =
                narrow_pair(ELEMENT_TYPE, value, AT(*sums, row, column | 1) * factor);
#else
        *place = narrow(ELEMENT_TYPE, value);
#endif
    }
    group_barrier();
    write_tile(memory->rows, window, slice * SLICE);
}

// The end of the keys that any of a tile's queries sees.
FUNCTION int end_of_tile(const Head* head, TokenRange queries) {
    return end_of_keys(head, nearest_token(head, queries, ROWS - 1).position);
}
