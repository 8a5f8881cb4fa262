// Shared by host and kernels: what MIOpen's Mha problem adds to an attention.
#pragma once

#include "kernels_cl/common/attention.h"
#include "kernels_cl/common/philox.h"

// The scalars in device memory, in the order of gather_factors' parameters.
#define MHA_DESCALE_Q 0
#define MHA_DESCALE_K 1
#define MHA_DESCALE_V 2
#define MHA_DESCALE_S 3
#define MHA_SCALE_S 4
#define MHA_PROBABILITY 5
#define MHA_SEED 6
#define MHA_OFFSET 7
#define MHA_SCALE_OF_FIRST 8  // ScaleO forward, and ScaleDQ backward.
#define MHA_SCALE_DK 9
#define MHA_SCALE_DV 10
#define MHA_DESCALE_O 11
#define MHA_DESCALE_DO 12
#define MHA_DESCALE_DS 13
#define MHA_SCALE_DS 14
#define MHA_SCALARS 15

// The tensors whose largest magnitudes are reported.
#define MHA_FIRST 0  // O or DQ.
#define MHA_DK 1
#define MHA_DV 2
#define MHA_SCORES 3  // For each query, its largest weight or its largest gradient of a score.
#define MHA_MEASURED 4

typedef struct {
    Generator generator;
    AttentionFactors attention;
    float scales[MHA_MEASURED];  // By which the true values were multiplied.
} MhaFactors;

// A tensor as a list of rows.
typedef struct {
    HeadStrides strides;
    long count;
    int heads;
    int positions;
    int size;
    int type;
} MhaRows;
