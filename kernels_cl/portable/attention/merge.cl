// Combines split-KV's partial results in a fixed order. A group has one query.
//
// Defined by the solver: THREADS, and WIDE_INDEX as 1.
#include "kernels_cl/portable/attention/partials.cl"

KERNEL(THREADS)
merge_splits(ATTENTION_PARAMETERS, const AttentionGrid grid, BUFFER(float, partials)) {
    const int row = group_id(0);
    const int rows = shape.queries * (int)shape.sharers.value;
    DECLARE_HEAD(head, grid.first_head + row / rows);
    const Token query = query_at(&head, row % rows);
    const int splits = (int)grid.splits.value;

    float largest = -INFINITY;
#pragma unroll 4
    for (int split = 0; split < splits; ++split)
        largest = fmax(largest,
                       partial_of(START_OF(partials), &head, &grid, row, split)[PARTIAL_LARGEST]);
    for (int column = local_id(); column < shape.value_size; column += THREADS) {
        float total = 0;
        float sum = 0;
#pragma unroll 4
        for (int split = 0; split < splits; ++split) {
            GLOBAL const float* partial = partial_of(START_OF(partials), &head, &grid, row, split);
            const float weight = exp(partial[PARTIAL_LARGEST] - shift_for(largest));
            total += weight * partial[PARTIAL_TOTAL];
            sum += weight * partial[PARTIAL_SUMS + column];
        }
        set_element(shape.type, &head, &head.o, query, column, sum * normalizer(&head, total));
        if (column == 0) save_statistics(&head, query, largest, total);
    }
}
