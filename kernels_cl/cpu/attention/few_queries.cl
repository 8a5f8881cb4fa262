// Attention's forward pass on a CPU for a few queries, which would leave most of a panel empty. The
// lanes run along a row instead, and keys and values are read in place, WIDTH of them at a time.
// Their rows are contiguous, and made of whole vectors.
//
// Defined by the solver: MAX_QUERIES, for each key head.
#include "kernels_cl/common/attention.cl"
#include "kernels_cl/cpu/exponential.cl"

// One query, and its online softmax.
typedef struct {
    Vector scaled[MAX_HEAD_SIZE / WIDTH];
    Vector sums[MAX_HEAD_SIZE / WIDTH];
    Vector totals;
    float largest;
} Query;

// Lane i of the result is the sum of vector i's lanes. Each round adds neighbouring lanes.
FUNCTION Vector sum_each(Vector* vectors) {
    UNROLL
    for (int count = WIDTH / 2; count > 0; count /= 2) {
        UNROLL
        for (int i = 0; i < WIDTH / 2; ++i) {
            if (i >= count) continue;
            const Vector first = vectors[2 * i], second = vectors[2 * i + 1];
            vectors[i] = EVERY_OTHER_LANE(first, second, 0) + EVERY_OTHER_LANE(first, second, 1);
        }
    }
    return vectors[0];
}

FUNCTION Vector biases_of(Token query, const Head* head, TokenRange keys) {
    float biases[WIDTH];
    NO_UNROLL
    for (int lane = 0; lane < WIDTH; ++lane) {
        const int key = keys.first + min(lane, keys.count - 1);
        biases[lane] = element_of(head->shape->bias_type, head, &head->bias, query, key);
    }
    return WIDE(vload)(0, biases);
}

// The lanes past the last of the keys get minus infinity.
STAGE Vector scores_of(const Query* query, Token token, const Head* head, TokenRange keys) {
    const HeadTensor* k = &head->k;
    const index_t first = element_offset(head, k, token_in(head, keys, 0), 0);
    Vector products[WIDTH];
    for (int key = 0; key < WIDTH; ++key) {
        const index_t row = first + min(key, keys.count - 1) * k->strides.position;
        Vector sum = 0;
        for (int column = 0; column < k->size; column += WIDTH) {
            fetch_ahead(k->elements, row + LINES_AHEAD * k->strides.position + column);
            sum += query->scaled[column / WIDTH] * load_vector(k->elements, row + column);
        }
        products[key] = sum;
    }
    Vector scores = sum_each(products);
    if (head->shape->has_bias) scores += biases_of(token, head, keys);
    return lane_numbers() < keys.count ? scores : -INFINITY;
}

STAGE void add_values(Query* query, Vector scores, const Head* head, TokenRange keys) {
    const HeadTensor* v = &head->v;
    const float largest = fmax(query->largest, FOLD_LANES(LARGER, scores));
    if (largest > query->largest) {
        const Vector correction = power_of_e(query->largest - largest);
        for (int i = 0; i < v->size / WIDTH; ++i) query->sums[i] *= correction;
        query->totals *= correction;
        query->largest = largest;
    }
    const Vector weights = power_of_e(scores - shift_for(largest));
    query->totals += weights;
    for (int key = 0; key < keys.count; ++key) {
        const index_t row = element_offset(head, v, token_in(head, keys, key), 0);
        const float weight = ((const float*)&weights)[key];
        for (int column = 0; column < v->size; column += WIDTH) {
            fetch_ahead(v->elements, row + LINES_AHEAD * v->strides.position + column);
            query->sums[column / WIDTH] += weight * load_vector(v->elements, row + column);
        }
    }
}

STAGE void attend(const Head* head) {
    Query queries[MAX_QUERIES];
    const int rows = query_rows_of(head);
    for (int row = 0; row < rows; ++row) {
        Query* query = &queries[row];
        const index_t start = element_offset(head, &head->q, query_at(head, row), 0);
        for (int i = 0; i < head->q.size / WIDTH; ++i)
            query->scaled[i] =
                head->factors.scale * load_vector(head->q.elements, start + i * WIDTH);
        for (int i = 0; i < head->v.size / WIDTH; ++i) query->sums[i] = 0;
        query->totals = 0;
        query->largest = -INFINITY;
    }
    for (int first = 0; first < end_of_keys(head, head->shape->queries - 1); first += WIDTH) {
        for (int row = 0; row < rows; ++row) {
            const Token token = query_at(head, row);
            const int end = min(end_of_keys(head, token.position), first + WIDTH);
            const TokenRange keys = keys_between(head, first, end);
            if (keys.count > 0)
                add_values(&queries[row], scores_of(&queries[row], token, head, keys), head, keys);
        }
    }
    for (int row = 0; row < rows; ++row) {
        const Query* query = &queries[row];
        const float total = FOLD_LANES(PLUS, query->totals);
        const index_t start = element_offset(head, &head->o, query_at(head, row), 0);
        for (int i = 0; i < head->o.size / WIDTH; ++i)
            store_vector(head->o.elements, start + i * WIDTH,
                         query->sums[i] * normalizer(head, total));
        save_statistics(head, query_at(head, row), query->largest, total);
    }
}

CPU_KERNEL attend_few_queries(ATTENTION_PARAMETERS) {
    DECLARE_HEAD(head, group_id(0));
    attend(&head);
}
