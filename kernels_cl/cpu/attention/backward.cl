// Attention's backward pass on a CPU, by the formulas of portable/attention/gradient.cl. One kernel
// keeps queries resident for dq, and the other keeps keys for dk and dv.
#include "kernels_cl/cpu/attention/blocks.cl"

// Of each query of a panel or of a chunk.
typedef union {
    float of_query[CHUNK];
    Line line;
} QueryValues;

typedef struct {
    QueryValues shifts;
    QueryValues deltas;
} Statistics;

// `gradients` holds the queries' rows of dO, and those of O pass through `outputs`.
STAGE void load_statistics(Statistics* statistics, const Head* head, TokenRange queries,
                           const Chunk* gradients, Chunk* outputs) {
    load_chunk(outputs, head, &head->o, queries);
    fill_lines(&statistics->shifts.line, 1, 0);
    fill_lines(&statistics->deltas.line, 1, 0);
    for (int row = 0; row < queries.count; ++row) {
        Vector products = 0;
        for (int i = row * outputs->pitch; i < (row + 1) * outputs->pitch; ++i)
            products += outputs->vectors[i] * gradients->vectors[i];
        statistics->deltas.of_query[row] = head->factors.delta_scale * FOLD_LANES(PLUS, products);
        statistics->shifts.of_query[row] = saved_shift(head, token_in(head, queries, row));
    }
}

// Turns the scores into weights, and the weights' gradients into those of the scores.
STAGE void differentiate_softmax(Scores scores, Scores gradients, const Statistics* statistics,
                                 const Head* head, const Block* block) {
    const bool has_queries_in_lanes = !block->has_resident_keys;
    const float dp_scale = head->factors.dp_scale;
    FOR_EACH_OWN_VECTOR(i, block->resident) {
        for (int line = 0; line < block->streamed.count; ++line) {
            const Vector shift = has_queries_in_lanes ? statistics->shifts.line[i]
                                                      : (Vector)statistics->shifts.of_query[line];
            const Vector delta = has_queries_in_lanes ? statistics->deltas.line[i]
                                                      : (Vector)statistics->deltas.of_query[line];
            scores[line][i] = power_of_e(scores[line][i] - shift);
            gradients[line][i] = scores[line][i] * (gradients[line][i] * dp_scale - delta);
        }
    }
}

// Of the two tensors of a pair, the first is multiplied into the scores: q or k. The second, dO or
// v, is multiplied into the weights' gradients.
typedef struct {
    Panels resident[2];
    Chunk streamed[2];
    Scores weights;
    Scores gradients;
    Line ones;
} Operands;

STAGE void differentiate_block(Operands* operands, int first_line, const Statistics* statistics,
                               const Head* head, const Block* block) {
    compute_scores(operands->weights, head, block, operands->resident[0] + first_line,
                   &operands->streamed[0]);
    dot_products(operands->gradients, block, operands->resident[1] + first_line,
                 &operands->streamed[1]);
    drop_out(operands->gradients, head, block);
    differentiate_softmax(operands->weights, operands->gradients, statistics, head, block);
}

STAGE void store_gradient(const Panels sums, float factor, Chunk* chunk, const Head* head,
                          const HeadTensor* tensor, const Resident* resident) {
    Line factors;
    fill_lines(&factors, 1, factor);
    for (int panel = 0; panel < resident->panels; ++panel) {
        store_panel(sums + panel * resident->lines, chunk, head, tensor,
                    tokens_of_panel(resident, panel), factors);
    }
}

STAGE void raise_peaks(Line peaks, const Scores gradients, const Block* block) {
    FOR_EACH_OWN_VECTOR(i, block->resident) {
        for (int line = 0; line < block->streamed.count; ++line)
            peaks[i] = LARGER(peaks[i], fabs(gradients[line][i]));
    }
}

STAGE void differentiate_queries(const Head* head, const Resident* resident) {
    Operands operands;
    Panels sums;
    Statistics statistics[MAX_PANELS];
    Line peaks[MAX_PANELS];
    Chunk* chunks = operands.streamed;
    const int lines = resident->lines;
    fill_lines(&operands.ones, 1, 1);
    fill_lines(sums, resident->panels * lines, 0);
    fill_lines(peaks, resident->panels, 0);
    for (int panel = 0; panel < resident->panels; ++panel) {
        const TokenRange own = tokens_of_panel(resident, panel);
        load_panel(operands.resident[0] + panel * lines, chunks, head, &head->q, own,
                   head->factors.scale);
        load_panel(operands.resident[1] + panel * lines, chunks, head, &head->d_o, own, 1);
        load_chunk(&chunks[0], head, &head->d_o, own);
        load_statistics(&statistics[panel], head, own, &chunks[0], &chunks[1]);
    }
    const int end = end_for_all(head, resident->tokens);
    for (int first = 0; first < end; first += CHUNK) {
        const TokenRange streamed = at_most(keys_between(head, first, end), CHUNK);
        load_chunk(&chunks[0], head, &head->k, streamed);
        load_chunk(&chunks[1], head, &head->v, streamed);
        for (int panel = 0; panel < resident->panels; ++panel) {
            const TokenRange own = tokens_of_panel(resident, panel);
            const Block block = {own, at_most(streamed, end_for_all(head, own) - first), false};
            if (block.streamed.count <= 0) continue;
            differentiate_block(&operands, panel * lines, &statistics[panel], head, &block);
            add_weighted_rows(sums + panel * lines, operands.ones, &block, operands.gradients,
                              &chunks[0]);
            if (head->shape->has_peaks) raise_peaks(peaks[panel], operands.gradients, &block);
        }
    }
    for (int row = 0; row < resident->tokens.count; ++row)
        save_peak(head, token_in(head, resident->tokens, row), ((const float*)peaks)[row]);
    store_gradient(sums, head->factors.dq_scale, chunks, head, &head->dq, resident);
}

// The lanes that follow the last token in its vector have summed weights too.
STAGE void clear_absent_lanes(Panels sums, const Resident* resident) {
    const int count = resident->tokens.count;
    for (int line = 0; count > 0 && count % WIDTH != 0 && line < resident->lines; ++line) {
        Vector* last = &sums[count / PANEL * resident->lines + line][count % PANEL / WIDTH];
        *last = lane_numbers() < count % WIDTH ? *last : 0;
    }
}

// The keys past the sequence's length are not loaded, and their sums stay zero.
STAGE void differentiate_keys(const Head* head, const Resident* resident) {
    Operands operands;
    Panels of_keys, of_values;
    Statistics statistics;
    Chunk* chunks = operands.streamed;
    const int lines = resident->lines;
    Resident present = *resident;
    present.tokens = at_most(present.tokens, head->key_length - present.tokens.first);
    present.panels = (max(present.tokens.count, 0) + PANEL - 1) / PANEL;
    fill_lines(&operands.ones, 1, 1);
    fill_lines(of_keys, resident->panels * lines, 0);
    fill_lines(of_values, resident->panels * lines, 0);
    for (int panel = 0; panel < present.panels; ++panel) {
        const TokenRange own = tokens_of_panel(&present, panel);
        load_panel(operands.resident[0] + panel * lines, chunks, head, &head->k, own,
                   head->factors.scale);
        load_panel(operands.resident[1] + panel * lines, chunks, head, &head->v, own, 1);
    }
    const int start = first_query_of(head, present.tokens.first) * sharers_of(head);
    for (int first = start; first < query_rows_of(head); first += CHUNK) {
        const TokenRange streamed = at_most(queries_from(head, first), CHUNK);
        load_chunk(&chunks[1], head, &head->d_o, streamed);
        load_statistics(&statistics, head, streamed, &chunks[1], &chunks[0]);
        load_chunk(&chunks[0], head, &head->q, streamed);
        for (int panel = 0; panel < present.panels; ++panel) {
            const Block block = {tokens_of_panel(&present, panel), streamed, true};
            if (block.resident.first >= end_for_all(head, streamed)) break;
            differentiate_block(&operands, panel * lines, &statistics, head, &block);
            add_weighted_rows(of_keys + panel * lines, operands.ones, &block, operands.gradients,
                              &chunks[0]);
            drop_out(operands.weights, head, &block);
            add_weighted_rows(of_values + panel * lines, operands.ones, &block, operands.weights,
                              &chunks[1]);
        }
    }
    clear_absent_lanes(of_keys, &present);
    clear_absent_lanes(of_values, &present);
    store_gradient(of_keys, head->factors.dk_scale, chunks, head, &head->dk, resident);
    store_gradient(of_values, head->factors.dv_scale, chunks, head, &head->dv, resident);
}

CPU_KERNEL dq_panels(ATTENTION_PARAMETERS, const AttentionGrid grid) {
    const Assignment own = assignment_of_group(&grid, true);
    DECLARE_HEAD(head, own.head);
    const Resident resident = resident_of(queries_from(&head, 0), &head, &grid, own.tile);
    differentiate_queries(&head, &resident);
}

CPU_KERNEL dkv_panels(ATTENTION_PARAMETERS, const AttentionGrid grid) {
    const Assignment own = assignment_of_group(&grid, false);
    DECLARE_HEAD(head, own.head);
    const Resident resident =
        resident_of(keys_between(&head, 0, shape.keys), &head, &grid, own.tile);
    differentiate_keys(&head, &resident);
}
