// What every attention kernel shares: where a head's rows lie, which keys a query sees, and which
// weights dropout keeps.
//
// A kernel works on one key head of one sequence at a time. The queries of all the heads that share
// it form one list of rows, position by position, so that they share its keys' loads too.
//
// A solver may define LACKS_FACTORS if no buffer has them, which keeps them out of the registers.
#pragma once

#include "kernels_cl/common/attention.h"
#include "kernels_cl/common/elements.cl"
#include "kernels_cl/common/fast_divmod.cl"
#include "kernels_cl/common/philox.cl"

// Every kernel's first parameters. The buffers that a call lacks are null.
#define ATTENTION_PARAMETERS                                                                      \
    const AttentionShape shape, const float scale, BUFFER(void, q), BUFFER(void, k),              \
        BUFFER(void, v), BUFFER(void, o), BUFFER(void, lse), BUFFER(void, d_o), BUFFER(void, dq), \
        BUFFER(void, dk), BUFFER(void, dv), BUFFER(void, bias), BUFFER(const int, key_lengths),   \
        BUFFER(const Generator, generator), BUFFER(void, peaks),                                  \
        BUFFER(const AttentionFactors, factors)

typedef struct {
    GLOBAL void* elements;
    HeadStrides strides;
    int size;  // Of a row.
} HeadTensor;

typedef struct {
    const AttentionShape* shape;
    HeadTensor q, k, v, o, lse, peaks, d_o, dq, dk, dv, bias;
    int sequence;
    int key_head;
    int key_length;
    int diagonal;  // A query sees the keys up to its own position plus this.
    Generator generator;
    AttentionFactors factors;
} Head;

#define HEAD_TENSOR(name, size) {START_OF(name), shape.name, size}

// Declares the Head with this number among the key heads of the whole batch.
#define DECLARE_HEAD(name, number)                     \
    Head name = {&shape,                               \
                 HEAD_TENSOR(q, shape.key_size),       \
                 HEAD_TENSOR(k, shape.key_size),       \
                 HEAD_TENSOR(v, shape.value_size),     \
                 HEAD_TENSOR(o, shape.value_size),     \
                 HEAD_TENSOR(lse, 1),                  \
                 HEAD_TENSOR(peaks, 1),                \
                 HEAD_TENSOR(d_o, shape.value_size),   \
                 HEAD_TENSOR(dq, shape.key_size),      \
                 HEAD_TENSOR(dk, shape.key_size),      \
                 HEAD_TENSOR(dv, shape.value_size),    \
                 HEAD_TENSOR(bias, shape.keys)};       \
    locate_head(&name, number, START_OF(key_lengths)); \
    load_scalars(&name, scale, START_OF(factors), START_OF(generator))

FUNCTION void locate_head(Head* head, int number, GLOBAL const int* key_lengths) {
    const AttentionShape* shape = head->shape;
    head->key_head = divmod(&number, shape->key_heads);
    head->sequence = number;
    head->key_length = shape->has_key_lengths
                           ? clamp(key_lengths[number * shape->key_length_stride], 0, shape->keys)
                           : shape->keys;
    head->diagonal = shape->causal == CAUSAL_NONE       ? shape->keys
                     : shape->causal == CAUSAL_TOP_LEFT ? 0
                                                        : head->key_length - shape->queries;
}

FUNCTION void load_scalars(Head* head, float scale, GLOBAL const AttentionFactors* factors,
                           GLOBAL const Generator* generator) {
    const float keep = head->shape->keep_scale;
    const AttentionFactors plain = {scale, keep,  1,    keep,
                                    scale, scale, keep, head->shape->least_kept};
    head->factors = plain;
#if !LACKS_FACTORS
    if (head->shape->has_factors) head->factors = *factors;
#endif
    if (head->shape->drops) head->generator = *generator;
}

// A query or a key.
typedef struct {
    int head;
    int position;
} Token;

FUNCTION int sharers_of(const Head* head) {
    return (int)head->shape->sharers.value;
}

FUNCTION int query_rows_of(const Head* head) {
    return head->shape->queries * sharers_of(head);
}

FUNCTION Token query_at(const Head* head, int row) {
    const int sharer = divmod(&row, head->shape->sharers);
    const Token query = {head->key_head * sharers_of(head) + sharer, row};
    return query;
}

FUNCTION Token key_at(const Head* head, int position) {
    const Token key = {head->key_head, position};
    return key;
}

// Neighbouring tokens of one head, or neighbours in the list of query rows.
typedef struct {
    bool mixes_heads;
    int head;
    int first;
    int count;  // From `first` to the last that exists, which a tile may not reach.
} TokenRange;

FUNCTION TokenRange queries_from(const Head* head, int row) {
    const TokenRange range = {true, 0, row, query_rows_of(head) - row};
    return range;
}

FUNCTION TokenRange queries_of_head(const Head* head, int query_head, int first) {
    const TokenRange range = {false, query_head, first, head->shape->queries - first};
    return range;
}

FUNCTION TokenRange keys_between(const Head* head, int first, int end) {
    const TokenRange range = {false, head->key_head, first, end - first};
    return range;
}

FUNCTION TokenRange after(TokenRange range, int count) {
    const TokenRange rest = {range.mixes_heads, range.head, range.first + count,
                             range.count - count};
    return rest;
}

FUNCTION Token token_in(const Head* head, TokenRange range, int index) {
    const Token token = {range.head, range.first + index};
    return range.mixes_heads ? query_at(head, token.position) : token;
}

FUNCTION index_t element_offset(const Head* head, const HeadTensor* tensor, Token token,
                                int column) {
    const HeadStrides* strides = &tensor->strides;
    return head->sequence * (index_t)strides->batch + token.head * (index_t)strides->head +
           token.position * (index_t)strides->position + column * (index_t)strides->column;
}

FUNCTION float element_of(int type, const Head* head, const HeadTensor* tensor, Token token,
                          int column) {
    return load_element(type, tensor->elements, element_offset(head, tensor, token, column));
}

FUNCTION void set_element(int type, const Head* head, const HeadTensor* tensor, Token token,
                          int column, float value) {
    store_element(type, tensor->elements, element_offset(head, tensor, token, column), value);
}

// A query sees the keys before this one.
FUNCTION int end_of_keys(const Head* head, int position) {
    return clamp(position + head->diagonal + 1, 0, head->key_length);
}

// A key is seen by the queries from this position on.
FUNCTION int first_query_of(const Head* head, int key) {
    const int queries = head->shape->queries;
    return key < head->key_length ? clamp(key - head->diagonal, 0, queries) : queries;
}

// What a row's scores are shifted by. Scores of minus infinity then have the weight 0, even if
// there are no others.
FUNCTION float shift_for(float largest) {
    return largest == -INFINITY ? 0 : largest;
}

// The same for the gradient, whose shift is the saved log-sum-exp.
FUNCTION float saved_shift(const Head* head, Token query) {
    return shift_for(element_of(TYPE_F32, head, &head->lse, query, 0));
}

// The factor that turns a row's weighted sum into its output, given the total of its weights.
FUNCTION float normalizer(const Head* head, float total) {
    return total == 0 ? 0 : head->factors.o_scale / total;
}

// A query's peak is its largest score, or backward the largest magnitude of a score's gradient.
FUNCTION void save_peak(const Head* head, Token query, float peak) {
    if (head->shape->has_peaks) set_element(TYPE_F32, head, &head->peaks, query, 0, peak);
}

// Beside a peak, the total takes the log-sum-exp's place, since a large peak would swallow it.
FUNCTION void save_statistics(const Head* head, Token query, float largest, float total) {
    save_peak(head, query, largest);
    const float saved = head->shape->has_peaks ? total : largest + log(total);
    if (head->shape->has_lse) set_element(TYPE_F32, head, &head->lse, query, 0, saved);
}

// A bit for each of the keys 4 * quad to 4 * quad + 3, which is set if dropout keeps its weight.
// Each query starts a new block of draws.
FUNCTION uint kept_of_quad(const Head* head, Token query, int quad) {
    const uint least = head->factors.least_kept;
    if (least == 0) return 15;
    const AttentionShape* shape = head->shape;
    const ulong heads = (ulong)shape->key_heads.value * shape->sharers.value;
    const ulong row = (head->sequence * heads + query.head) * shape->queries + query.position;
    const uint4 draws = draw_four(head->generator, row * ((shape->keys + 3) / 4) + quad);
    return (draws.x >> 1 >= least ? 1 : 0) | (draws.y >> 1 >= least ? 2 : 0) |
           (draws.z >> 1 >= least ? 4 : 0) | (draws.w >> 1 >= least ? 8 : 0);
}

// A group's part of an AttentionGrid.
typedef struct {
    int slice;
    int tile;
    int split;
    int head;  // Counted from the launch's first.
} Assignment;

// Under a causal mask the last queries and the first keys take longest, and so should start first.
FUNCTION Assignment assignment_of_group(const AttentionGrid* grid, bool starts_at_end) {
    int number = group_id(0);
    const int slice = divmod(&number, grid->slices);
    const int turn = divmod(&number, grid->tiles);
    const int split = divmod(&number, grid->splits);
    const Assignment assignment = {slice, starts_at_end ? (int)grid->tiles.value - 1 - turn : turn,
                                   split, number};
    return assignment;
}
