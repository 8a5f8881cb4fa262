// Shared by host and kernels: tensors of any types that a kernel streams through side by side.
#pragma once

#include "kernels_cl/common/walk.h"

#define STREAM_TYPE_BITS 4

typedef struct {
    Walk walk;       // The innermost axis steps by whole vectors.
    int types;       // STREAM_TYPE_BITS for each tensor.
    int broadcasts;  // A bit for each tensor of which one element serves a whole vector.
} Streams;
