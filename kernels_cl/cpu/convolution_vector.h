// Shared by host and kernel: a correlation seen as a matrix product, and how it is dealt out.
#pragma once

#include "kernels_cl/common/gemm.h"

// Which outputs lie side by side in memory, and can be stored as a vector.
#define STORE_SINGLY 0
#define STORE_ALONG_FILTERS 1
#define STORE_ALONG_ROWS 2

// What a chunk counts for in a chain of additions. Its own sum may drift by half of what is
// allowed, which leaves the other half for the chain of chunks.
#define CHUNK_ADDITIONS 2

typedef struct {
    Digits rows;
    Digits depth;
    int blocks;
    int panels;
    int chunk;  // How much of the depth is multiplied at a time.
    int store;
    int reads_in_place;  // Whether the input's rows are multiplied where they lie, with no gather.
    int keeps_panels;  // Whether an item has room for its panels' whole depth, and packs them once.
} VectorProduct;
