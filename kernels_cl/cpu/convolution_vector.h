// Shared by host and kernel: a correlation seen as a matrix product, and how it is dealt out.
#pragma once

// Numbers the pairs of a plane and a place: images and positions for the product's rows, channels
// and taps for its depth. The last spatial axis runs fastest, unless the planes do.
typedef struct {
    Divisor planes;
    Divisor spatial[SPATIAL_AXES];
    int planes_run_fastest;
    int count;
} Numbering;

// Which outputs lie side by side in memory, and can be stored as a vector.
#define STORE_SINGLY 0
#define STORE_ALONG_FILTERS 1
#define STORE_ALONG_ROWS 2

typedef struct {
    Numbering rows;
    Numbering depth;
    int panels;
    int chunk;  // How much of the depth is multiplied at a time.
    int store;
    // In the temporary buffer, in bytes.
    long panels_offset;
    long terms_offset;
} VectorProduct;
