// The gradient of the queries (gradient.cl). They and their rows of dO are resident. A step's keys
// load while its values are multiplied, and the next values while its keys are.
//
// Defined by the solver: SAVES_PEAKS.
#define RESIDENT_TILES 2
#define STREAMED_TILES 2

#include "kernels_cl/portable/attention/gradient.cl"

FUNCTION void compute_deltas(float* deltas, const Head* head, TokenRange queries,
                             LOCAL float* exchange) {
    FOR_EACH_ROW(row) deltas[row] = 0;
#pragma unroll 2
    for (int first = 0; first < HEAD_SIZE; first += ROW_LANES * VECTOR) {
        const int column = first + lane_in_row() * VECTOR;
        FOR_EACH_ROW(row) {
            const Bits o = vector_in(window_on(head, &head->o, queries), row_in_tile(row), column);
            const Bits d_o =
                vector_in(window_on(head, &head->d_o, queries), row_in_tile(row), column);
            UNROLL
            for (int i = 0; i < VECTOR; ++i)
                deltas[row] += unpack(ELEMENT_TYPE, o, i) * unpack(ELEMENT_TYPE, d_o, i);
        }
    }
    reduce_rows(deltas, false, exchange);
    FOR_EACH_ROW(row) deltas[row] *= head->factors.delta_scale;
}

FUNCTION void save_peaks(float* peaks, const Head* head, TokenRange queries, int slice,
                         LOCAL float* exchange) {
    reduce_rows(peaks, true, exchange);
    FOR_EACH_ROW(row) {
        if (reports_row(row, queries, slice))
            save_peak(head, token_in(head, queries, row_in_tile(row)), peaks[row]);
    }
}

TILE_KERNEL(THREADS)
dq_tiles(ATTENTION_PARAMETERS, const AttentionGrid grid, BUFFER(float, all_deltas)) {
    TILE_MEMORY(TileMemory, memory);
    const Assignment own = assignment_of_group(&grid, true);
    DECLARE_HEAD(head, grid.first_head + own.head);
    const TokenRange queries = queries_from(&head, own.tile * ROWS);
    const TokenRange keys = keys_between(&head, 0, end_of_tile(&head, queries));
    LOCAL Element* k_tile = streamed_tile(memory, 0);
    LOCAL Element* v_tile = streamed_tile(memory, 1);

    Resident q_rows, do_rows;
    load_resident(&q_rows, resident_tile(memory, 0), window_on(&head, &head.q, queries));
    load_resident(&do_rows, resident_tile(memory, 1), window_on(&head, &head.d_o, queries));
    Feed feed;
    start_tile(&feed, v_tile, window_on(&head, &head.v, keys));
    float shifts[OWN_ROWS], deltas[OWN_ROWS];
    compute_deltas(deltas, &head, queries, memory->exchange);
    GLOBAL float* all_deltas = START_OF(all_deltas);
    FOR_EACH_ROW(row) {
        const Token query = nearest_token(&head, queries, row_in_tile(row));
        shifts[row] = saved_shift(&head, query);
        if (reports_row(row, queries, own.slice))
            all_deltas[index_of_delta(&head, own.head, query)] = deltas[row];
    }
    float peaks[OWN_ROWS] = {0};
    Sums sums;
    clear_sums(&sums);
    NO_UNROLL
    for (int done = 0; done < keys.count; done += STEP) {
        const Block block = {queries, after(keys, done), false};
        finish_tile(&feed, v_tile);
        start_tile(&feed, k_tile, window_on(&head, &head.k, block.keys));
        Scores gradients;
        dot_products(&gradients, &do_rows, v_tile);
        draw_mask(memory, &head, block);

        finish_tile(&feed, k_tile);
        if (block.keys.count > STEP)
            start_tile(&feed, v_tile, window_on(&head, &head.v, after(block.keys, STEP)));
        drop_out(&gradients, memory, block);
        Scores scores;
        dot_products(&scores, &q_rows, k_tile);
        finish_scores(&scores, &head, block);
        FOR_EACH_ROW(row) FOR_EACH_SCORE(column) {
            const float weight = weight_of(AT(scores, row, column), shifts[row], &head);
            AT(gradients, row, column) =
                score_gradient(weight, AT(gradients, row, column), deltas[row], &head);
            if (SAVES_PEAKS) peaks[row] = fmax(peaks[row], fabs((float)AT(gradients, row, column)));
        }
        add_weighted_rows(&sums, &gradients, slice_of(k_tile, own), memory->exchange);
    }
    if (SAVES_PEAKS) save_peaks(peaks, &head, queries, own.slice, memory->exchange);
    store_gradient(memory, &sums, head.factors.dq_scale, window_on(&head, &head.dq, queries),
                   own.slice);
}
