// Shared by host and kernels: the selection of each row's k-th smallest element.
#pragma once

#include "kernels_cl/common/rows.h"

// The tensors of the walks.
#define KTH_INPUT 0
#define KTH_OUTPUT 1
#define KTH_INDEX 2

typedef struct {
    Rows shape;
    long k;             // From 1.
    int position_bits;  // Enough for any position in a row.
    int unused;
} Selection;
