// The general attention, for any type, strides and sizes. A thread computes COLUMNS columns of one
// row of a result, and each score that it needs, so it shares nothing and needs no memory.
//
// Defined by the solver: THREADS, COLUMNS, and WIDE_INDEX as 1.
#include "kernels_cl/common/attention.cl"
#include "kernels_cl/portable/gemm/rolled_on_cpu.cl"

// Runs the body for each of the thread's shares of a result, which has so many rows for each head.
#define FOR_EACH_SHARE(share, rows, size)                                              \
    for (Share share = share_at((long)group_id(0) * THREADS + local_id(), rows, size); \
         share.head < (long)shape.batch * shape.key_heads.value;                       \
         share = share_at(share.number + (long)group_count(0) * THREADS, rows, size))

#define FOR_EACH_COLUMN(i) \
    UNROLL                 \
    for (int i = 0; i < COLUMNS; ++i)

typedef struct {
    long number;
    long head;
    int row;
    int column;
} Share;

FUNCTION Share share_at(long number, int rows, int size) {
    const int parts = (size + COLUMNS - 1) / COLUMNS;
    const Share share = {number, number / parts / rows, (int)(number / parts % rows),
                         (int)(number % parts) * COLUMNS};
    return share;
}

LARGE_FUNCTION float dot_rows(const Head* head, const HeadTensor* first, Token of_first,
                              const HeadTensor* second, Token of_second) {
    const int type = head->shape->type;
    float sum = 0;
    for (int column = 0; column < first->size; ++column) {
        sum += element_of(type, head, first, of_first, column) *
               element_of(type, head, second, of_second, column);
    }
    return sum;
}

LARGE_FUNCTION float score_of(const Head* head, Token query, Token key) {
    const AttentionShape* shape = head->shape;
    const float bias =
        shape->has_bias ? element_of(shape->bias_type, head, &head->bias, query, key.position) : 0;
    return fma(dot_rows(head, &head->q, query, &head->k, key), head->factors.scale, bias);
}

LARGE_FUNCTION bool is_kept(const Head* head, Token query, Token key) {
    return !head->shape->drops ||
           (kept_of_quad(head, query, key.position / 4) >> key.position % 4 & 1) != 0;
}

LARGE_FUNCTION float weight_of(const Head* head, Token query, Token key) {
    return exp(score_of(head, query, key) - saved_shift(head, query));
}

LARGE_FUNCTION float score_gradient(const Head* head, Token query, Token key) {
    const float of_weight =
        is_kept(head, query, key) ? dot_rows(head, &head->d_o, query, &head->v, key) : 0;
    const float delta =
        head->factors.delta_scale * dot_rows(head, &head->d_o, query, &head->o, query);
    return weight_of(head, query, key) * (of_weight * head->factors.dp_scale - delta);
}

FUNCTION void add_row_of(int type, float* sums, float weight, const HeadTensor* tensor,
                         index_t offset, int count) {
    FOR_EACH_COLUMN(i) {
        if (i < count) sums[i] += weight * load_element(type, tensor->elements, offset);
        offset += tensor->strides.column;
    }
}

// Each branch has the type as a constant. A choice for each column would take several times as long
// to compile.
LARGE_FUNCTION void add_row(float* sums, float weight, const Head* head, const HeadTensor* tensor,
                            Token token, int first) {
    const index_t offset = element_offset(head, tensor, token, first);
    const int count = tensor->size - first;
    if (head->shape->type == TYPE_F32) {
        add_row_of(TYPE_F32, sums, weight, tensor, offset, count);
    } else if (head->shape->type == TYPE_F16) {
        add_row_of(TYPE_F16, sums, weight, tensor, offset, count);
    } else {
        add_row_of(TYPE_BF16, sums, weight, tensor, offset, count);
    }
}

// The sums move down a place for each column, so that one store serves them all.
LARGE_FUNCTION void store_row(float* sums, float factor, const Head* head, const HeadTensor* tensor,
                              Token token, int first) {
    NO_UNROLL
    for (int column = first; column < min(first + COLUMNS, tensor->size); ++column) {
        set_element(head->shape->type, head, tensor, token, column, factor * sums[0]);
        FOR_EACH_COLUMN(i) sums[i] = sums[min(i + 1, COLUMNS - 1)];
    }
}

KERNEL(THREADS) attend_general(ATTENTION_PARAMETERS) {
    FOR_EACH_SHARE(share, shape.queries * (int)shape.sharers.value, shape.value_size) {
        DECLARE_HEAD(head, (int)share.head);
        const Token query = query_at(&head, share.row);
        float sums[COLUMNS] = {0};
        float largest = -INFINITY;
        float total = 0;
        for (int position = 0; position < end_of_keys(&head, query.position); ++position) {
            const Token key = key_at(&head, position);
            const float score = score_of(&head, query, key);
            if (score > largest) {
                const float correction = exp(largest - score);
                FOR_EACH_COLUMN(i) sums[i] *= correction;
                total *= correction;
                largest = score;
            }
            const float weight = exp(score - shift_for(largest));
            total += weight;
            add_row(sums, is_kept(&head, query, key) ? weight : 0, &head, &head.v, key,
                    share.column);
        }
        store_row(sums, normalizer(&head, total), &head, &head.o, query, share.column);
        if (share.column == 0) save_statistics(&head, query, largest, total);
    }
}

KERNEL(THREADS) dq_general(ATTENTION_PARAMETERS) {
    FOR_EACH_SHARE(share, shape.queries * (int)shape.sharers.value, shape.key_size) {
        DECLARE_HEAD(head, (int)share.head);
        const Token query = query_at(&head, share.row);
        float sums[COLUMNS] = {0};
        float peak = 0;
        for (int position = 0; position < end_of_keys(&head, query.position); ++position) {
            const Token key = key_at(&head, position);
            const float gradient = score_gradient(&head, query, key);
            add_row(sums, gradient, &head, &head.k, key, share.column);
            peak = fmax(peak, fabs(gradient));
        }
        if (share.column == 0) save_peak(&head, query, peak);
        store_row(sums, head.factors.dq_scale, &head, &head.dq, query, share.column);
    }
}

KERNEL(THREADS) dkv_general(ATTENTION_PARAMETERS) {
    FOR_EACH_SHARE(share, shape.keys, max(shape.key_size, shape.value_size)) {
        DECLARE_HEAD(head, (int)share.head);
        const Token key = key_at(&head, share.row);
        float of_key[COLUMNS] = {0};
        float of_value[COLUMNS] = {0};
        for (int row = first_query_of(&head, key.position) * sharers_of(&head);
             row < query_rows_of(&head); ++row) {
            const Token query = query_at(&head, row);
            add_row(of_key, score_gradient(&head, query, key), &head, &head.q, query, share.column);
            add_row(of_value, is_kept(&head, query, key) ? weight_of(&head, query, key) : 0, &head,
                    &head.d_o, query, share.column);
        }
        store_row(of_key, head.factors.dk_scale, &head, &head.dk, key, share.column);
        store_row(of_value, head.factors.dv_scale, &head, &head.dv, key, share.column);
    }
}
