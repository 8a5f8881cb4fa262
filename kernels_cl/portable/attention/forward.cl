// Attention's forward pass. The queries are resident, and an online softmax rescales their sums
// whenever a step raises a row's largest score. A step's values load while its keys are multiplied,
// and the next keys while its values are.
//
// With few queries, groups split the keys (split-KV), and merge.cl combines their partial results.
//
// Defined by the solver: STORES_PARTIALS.
#define RESIDENT_TILES 1
#define STREAMED_TILES 2

#include "kernels_cl/portable/attention/partials.cl"
#include "kernels_cl/portable/attention/tiles.cl"

// Of each row so far. A thread's totals are those of its own columns.
typedef struct {
    float largest[OWN_ROWS];
    float total[OWN_ROWS];
    Sums sums;
} Softmax;

FUNCTION float unit_of_scores(const Head* head) {
    return SCALES_FIRST ? 1 : head->factors.scale;
}

// Turns the scores into weights. The shift comes before the factor, so that a row's largest weight
// is exactly 1, however far its score is from zero.
FUNCTION void update_softmax(Softmax* softmax, Scores* scores, const Head* head,
                             LOCAL float* exchange) {
    float largest[OWN_ROWS];
    FOR_EACH_ROW(row) {
        largest[row] = softmax->largest[row];
        FOR_EACH_SCORE(column) largest[row] = fmax(largest[row], (float)AT(*scores, row, column));
    }
    reduce_rows(largest, true, exchange);
    const float factor = unit_of_scores(head) * LOG2_E;
    FOR_EACH_ROW(row) {
        const float shift = shift_for(largest[row]);
        const float correction = quick_exp2((softmax->largest[row] - shift) * factor);
        softmax->largest[row] = largest[row];
        softmax->total[row] *= correction;
        FOR_EACH_SUM(column) AT(softmax->sums, row, column) *= correction;
        FOR_EACH_SCORE(column) {
            const float weight = quick_exp2((AT(*scores, row, column) - shift) * factor);
            AT(*scores, row, column) = weight;
            softmax->total[row] += weight;
        }
    }
}

// Each split has an equal share of the steps that the tile needs.
FUNCTION TokenRange keys_of_split(const Head* head, TokenRange queries, const AttentionGrid* grid,
                                  int split) {
    const int end = end_of_tile(head, queries);
    const int steps = (end + STEP - 1) / STEP;
    const int length = divide(steps + (int)grid->splits.value - 1, grid->splits) * STEP;
    return keys_between(head, split * length, min((split + 1) * length, end));
}

FUNCTION void store_results(LOCAL TileMemory* memory, const Softmax* softmax, const Head* head,
                            TokenRange queries, int slice) {
    float factors[OWN_ROWS];
    FOR_EACH_ROW(row) {
        factors[row] = normalizer(head, softmax->total[row]);
        if (reports_row(row, queries, slice)) {
            save_statistics(head, token_in(head, queries, row_in_tile(row)),
                            softmax->largest[row] * unit_of_scores(head), softmax->total[row]);
        }
    }
    store_sums(memory, &softmax->sums, factors, window_on(head, &head->o, queries), slice);
}

FUNCTION void store_partial_results(GLOBAL float* partials, const Softmax* softmax,
                                    const Head* head, TokenRange queries, const AttentionGrid* grid,
                                    Assignment own) {
    FOR_EACH_ROW(row) {
        if (row_in_tile(row) >= queries.count) continue;
        const int number = own.head * query_rows_of(head) + queries.first + row_in_tile(row);
        GLOBAL float* partial = partial_of(partials, head, grid, number, own.split);
        if (reports_row(row, queries, own.slice)) {
            partial[PARTIAL_LARGEST] = softmax->largest[row] * unit_of_scores(head);
            partial[PARTIAL_TOTAL] = softmax->total[row];
        }
        FOR_EACH_SUM(column) {
            const int place = own.slice * SLICE + column_in_slice(column);
            if (place < head->o.size)
                partial[PARTIAL_SUMS + place] = AT(softmax->sums, row, column) * ACCUMULATOR_SCALE;
        }
    }
}

TILE_KERNEL(THREADS)
attend_tiles(ATTENTION_PARAMETERS, const AttentionGrid grid, BUFFER(float, partials)) {
    TILE_MEMORY(TileMemory, memory);
    const Assignment own = assignment_of_group(&grid, true);
    DECLARE_HEAD(head, grid.first_head + own.head);
    const TokenRange queries = queries_from(&head, own.tile * ROWS);
    const TokenRange keys = keys_of_split(&head, queries, &grid, own.split);
    LOCAL Element* k_tile = streamed_tile(memory, 0);
    LOCAL Element* v_tile = streamed_tile(memory, 1);

    Resident q_rows;
    load_resident(&q_rows, resident_tile(memory, 0), window_on(&head, &head.q, queries));
    Feed feed;
    start_tile(&feed, k_tile, window_on(&head, &head.k, keys));
    Softmax softmax;
    clear_sums(&softmax.sums);
    FOR_EACH_ROW(row) {
        softmax.largest[row] = -INFINITY;
        softmax.total[row] = 0;
    }
    NO_UNROLL
    for (int done = 0; done < keys.count; done += STEP) {
        const Block block = {queries, after(keys, done), false};
        finish_tile(&feed, k_tile);
        start_tile(&feed, v_tile, window_on(&head, &head.v, block.keys));
        Scores scores;
        dot_products(&scores, &q_rows, k_tile);
        draw_mask(memory, &head, block);

        finish_tile(&feed, v_tile);
        if (block.keys.count > STEP)
            start_tile(&feed, k_tile, window_on(&head, &head.k, after(block.keys, STEP)));
        finish_scores(&scores, &head, block);
        update_softmax(&softmax, &scores, &head, memory->exchange);
        drop_out(&scores, memory, block);
        add_weighted_rows(&softmax.sums, &scores, slice_of(v_tile, own), memory->exchange);
    }
    reduce_rows(softmax.total, false, memory->exchange);
#if STORES_PARTIALS
    await_tiles();
    store_partial_results(START_OF(partials), &softmax, &head, queries, &grid, own);
#else
    store_results(memory, &softmax, &head, queries, own.slice);
#endif
}
