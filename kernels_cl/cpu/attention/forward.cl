// Attention's forward pass on a CPU. The queries are resident, and an online softmax rescales their
// sums as each chunk of values is added.
#include "kernels_cl/cpu/attention/blocks.cl"

// Of a panel's queries so far.
typedef struct {
    Line largest;
    Line total;
    Line correction;  // By which the latest block has scaled all that came before.
} Softmax;

// Turns the scores into weights.
STAGE void update_softmax(Softmax* softmax, Scores scores, const Block* block) {
    const int keys = block->streamed.count;
    FOR_EACH_OWN_VECTOR(i, block->resident) {
        // Two chains of comparisons hide each other's latency.
        Vector largest = softmax->largest[i], other = scores[keys - 1][i];
        for (int key = 0; key + 1 < keys; key += 2) {
            largest = LARGER(largest, scores[key][i]);
            other = LARGER(other, scores[key + 1][i]);
        }
        largest = LARGER(largest, other);
        const Vector shift = largest == -INFINITY ? 0 : largest;
        Vector total = 0;
        for (int key = 0; key < keys; ++key)
            total += scores[key][i] = power_of_e(scores[key][i] - shift);
        softmax->correction[i] = power_of_e(softmax->largest[i] - shift);
        softmax->total[i] = softmax->total[i] * softmax->correction[i] + total;
        softmax->largest[i] = largest;
    }
}

STAGE void store_results(const Line* sums, const Softmax* softmax, Chunk* chunk, const Head* head,
                         TokenRange queries) {
    Line factors = {0};
    for (int lane = 0; lane < queries.count; ++lane) {
        const float total = ((const float*)softmax->total)[lane];
        ((float*)factors)[lane] = normalizer(head, total);
        save_statistics(head, token_in(head, queries, lane), ((const float*)softmax->largest)[lane],
                        total);
    }
    store_panel(sums, chunk, head, &head->o, queries, factors);
}

STAGE void attend(const Head* head, const Resident* resident) {
    Panels queries, sums;
    Softmax softmaxes[MAX_PANELS];
    Chunk keys, values;
    Scores scores;
    const int lines = resident->lines;
    fill_lines(sums, resident->panels * lines, 0);
    for (int panel = 0; panel < resident->panels; ++panel) {
        load_panel(queries + panel * lines, &keys, head, &head->q, tokens_of_panel(resident, panel),
                   head->factors.scale);
        fill_lines(&softmaxes[panel].largest, 1, -INFINITY);
        fill_lines(&softmaxes[panel].total, 1, 0);
    }
    const int end = end_for_all(head, resident->tokens);
    for (int first = 0; first < end; first += CHUNK) {
        const TokenRange streamed = at_most(keys_between(head, first, end), CHUNK);
        load_chunk(&keys, head, &head->k, streamed);
        load_chunk(&values, head, &head->v, streamed);
        for (int panel = 0; panel < resident->panels; ++panel) {
            const TokenRange own = tokens_of_panel(resident, panel);
            const Block block = {own, at_most(streamed, end_for_all(head, own) - first), false};
            if (block.streamed.count <= 0) continue;
            compute_scores(scores, head, &block, queries + panel * lines, &keys);
            update_softmax(&softmaxes[panel], scores, &block);
            drop_out(scores, head, &block);
            add_weighted_rows(sums + panel * lines, softmaxes[panel].correction, &block, scores,
                              &values);
        }
    }
    for (int panel = 0; panel < resident->panels; ++panel) {
        store_results(sums + panel * lines, &softmaxes[panel], &keys, head,
                      tokens_of_panel(resident, panel));
    }
}

CPU_KERNEL attend_panels(ATTENTION_PARAMETERS, const AttentionGrid grid) {
    const Assignment own = assignment_of_group(&grid, true);
    DECLARE_HEAD(head, own.head);
    const Resident resident = resident_of(queries_from(&head, 0), &head, &grid, own.tile);
    attend(&head, &resident);
}
