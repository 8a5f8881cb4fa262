// Shared by host and kernels: how a CPU's GEMM is blocked for its caches.
#pragma once

// Which outputs lie side by side in memory, and can be stored as a vector.
#define STORE_SINGLY 0
#define STORE_ALONG_N 1
#define STORE_ALONG_M 2

// What a chunk counts for in a chain of additions. Its own sum may drift by half of what is
// allowed, which leaves the other half for the chain of chunks.
#define CHUNK_ADDITIONS 2

typedef struct {
    int blocks;  // Of rows.
    int panels;  // Of columns.
    int chunks;  // Of K.
    int store;
    int keeps_panels;     // Whether an item has room for its panels' whole K, and packs them once.
    int is_set_up;        // Whether a set-up launch has packed B.
    int matrix_steps[3];  // Between its matrices, along each axis of the batch.
} CpuBlocking;
