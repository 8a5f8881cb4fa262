// Shared by host and kernels: a local response normalisation in either direction.
#pragma once

#include "kernels_cl/common/walk.h"

// The tensors of its walk. The last two have no buffer: an element's offsets in them are its
// coordinates along the window's two axes.
#define LRN_OUTPUT 0  // y, or backward dx.
#define LRN_X 1
#define LRN_Y 2  // And s, which is laid out alike.
#define LRN_DY 3
#define LRN_COORDINATES 4

// Across channels, one of the window's axes has the length 1.
typedef struct {
    Walk elements;
    WalkAxis window[2];
    long before;  // How far the window reaches from its element.
    long after;
    int type;
    int keeps_scales;
} Lrn;

typedef struct {
    real alpha;  // Divided by the window's area.
    real beta;
    real offset;
    real least_saved;  // The range in which s is saved as it is.
    real most_saved;
    real unit;       // Outside it, the root of s / unit stands in. That is about as large as x.
    real unit_gain;  // unit^-beta
} LrnScalars;
