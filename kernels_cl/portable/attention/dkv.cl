// The gradients of the keys and the values (gradient.cl), which are resident. The queries of each
// sharing head stream past in turn, and the scores are computed transposed. A step needs its
// queries both first and last, so they alternate between two tiles.
#define RESIDENT_TILES 2
#define STREAMED_TILES 3

#include "kernels_cl/portable/attention/gradient.cl"

STATIC_ASSERT(STEP <= THREADS, "each streamed query's statistics have a thread");

// The queries of the step after `queries`. Each head's run from the position `first`.
FUNCTION TokenRange next_queries(const Head* head, TokenRange queries, int first) {
    const bool goes_on = queries.count > STEP;
    return queries_of_head(head, queries.head + (goes_on ? 0 : 1),
                           goes_on ? queries.first + STEP : first);
}

FUNCTION float2 load_statistics(const Head* head, int number, TokenRange queries,
                                GLOBAL const float* deltas) {
    const Token query = nearest_token(head, queries, local_id() % STEP);
    return make_float2(saved_shift(head, query), deltas[index_of_delta(head, number, query)]);
}

TILE_KERNEL(THREADS)
dkv_tiles(ATTENTION_PARAMETERS, const AttentionGrid grid, BUFFER(const float, deltas)) {
    TILE_MEMORY(TileMemory, memory);
    const Assignment own = assignment_of_group(&grid, false);
    DECLARE_HEAD(head, grid.first_head + own.head);
    const TokenRange keys = keys_between(&head, own.tile * ROWS, head.key_length);
    const int first = first_query_of(&head, keys.first);
    const int steps = (shape.queries - first + STEP - 1) / STEP * sharers_of(&head);
    LOCAL Element* do_tile = streamed_tile(memory, 2);

    Resident k_rows, v_rows;
    load_resident(&k_rows, resident_tile(memory, 0), window_on(&head, &head.k, keys));
    load_resident(&v_rows, resident_tile(memory, 1), window_on(&head, &head.v, keys));
    Block block = {queries_of_head(&head, query_at(&head, 0).head, first), keys, true};
    Feed feed;
    start_tile(&feed, streamed_tile(memory, 0), window_on(&head, &head.q, block.queries));
    Sums of_keys, of_values;
    clear_sums(&of_keys);
    clear_sums(&of_values);
    NO_UNROLL
    for (int step = 0; step < steps; ++step) {
        LOCAL Element* q_tile = streamed_tile(memory, step & 1);
        finish_tile(&feed, q_tile);
        start_tile(&feed, do_tile, window_on(&head, &head.d_o, block.queries));
        const float2 statistics = load_statistics(&head, own.head, block.queries, START_OF(deltas));
        Scores weights;
        dot_products(&weights, &k_rows, q_tile);
        draw_mask(memory, &head, block);
        if (local_id() < STEP) memory->statistics[local_id()] = statistics;

        finish_tile(&feed, do_tile);
        const TokenRange next = next_queries(&head, block.queries, first);
        if (step + 1 < steps)
            start_tile(&feed, streamed_tile(memory, ~step & 1), window_on(&head, &head.q, next));
        finish_scores(&weights, &head, block);
        FOR_EACH_SCORE(column) FOR_EACH_ROW(row) {
            const float shift = memory->statistics[token_in_step(column)].x;
            AT(weights, row, column) = weight_of(AT(weights, row, column), shift, &head);
        }
        Scores gradients;
        dot_products(&gradients, &v_rows, do_tile);
        drop_out(&gradients, memory, block);
        FOR_EACH_SCORE(column) FOR_EACH_ROW(row) {
            const float delta = memory->statistics[token_in_step(column)].y;
            AT(gradients, row, column) =
                score_gradient(AT(weights, row, column), AT(gradients, row, column), delta, &head);
        }
        drop_out(&weights, memory, block);
        add_weighted_rows(&of_values, &weights, slice_of(do_tile, own), memory->exchange);
        add_weighted_rows(&of_keys, &gradients, slice_of(q_tile, own), memory->exchange);
        block.queries = next;
    }
    const TokenRange results = keys_between(&head, keys.first, shape.keys);
    store_gradient(memory, &of_keys, head.factors.dk_scale, window_on(&head, &head.dk, results),
                   own.slice);
    store_gradient(memory, &of_values, head.factors.dv_scale, window_on(&head, &head.dv, results),
                   own.slice);
}
