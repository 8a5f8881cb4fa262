// Shared by host and kernels: an attention, in either pass.
#pragma once

#include "kernels_cl/common/fast_divmod.h"

#define MAX_HEAD_SIZE 512

// The floats that split-KV stores beside the sums of a query.
#define PARTIAL_STATISTICS 2

// The values of tandemCausal_t.
#define CAUSAL_NONE 0
#define CAUSAL_TOP_LEFT 1
#define CAUSAL_BOTTOM_RIGHT 2

// In elements. A bias's columns are the keys.
typedef struct {
    long batch;
    long head;
    long position;
    long column;
} HeadStrides;

typedef struct {
    float scale;
    // A score's gradient is its weight times (dO . v * dp_scale - rowsum(dO * O) * delta_scale).
    float dp_scale;
    float delta_scale;
    float o_scale, dq_scale, dk_scale, dv_scale;  // Of the sums, before they are rounded.
    unsigned least_kept;                          // Of draws of 31 bits.
} AttentionFactors;

typedef struct {
    HeadStrides q, k, v, o, lse, peaks, bias, d_o, dq, dk, dv;
    long key_length_stride;
    FastDivmod key_heads;
    FastDivmod sharers;  // The query heads for each key head.
    int batch;
    int queries;
    int keys;
    int key_size;
    int value_size;
    int type;
    int bias_type;
    int causal;
    int has_bias;
    int has_key_lengths;
    int has_lse;
    int drops;
    int has_peaks;
    int has_factors;   // Whether a buffer replaces the scale and the next two fields.
    float keep_scale;  // Of the weights that dropout keeps.
    unsigned least_kept;
} AttentionShape;

// How a grid's groups share out the work, the fastest first. Past the splits come the key heads.
typedef struct {
    FastDivmod slices;  // Of the results' columns.
    FastDivmod tiles;   // Of the resident rows.
    FastDivmod splits;  // Of the keys.
    int first_head;     // The launch's first, among the key heads of the whole batch.
} AttentionGrid;
