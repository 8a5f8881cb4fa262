// Shared by host and kernels: a tensor with its channels first, whose boxes threads copy.
#pragma once

#include "kernels_cl/common/correlation.h"
#include "kernels_cl/common/fast_divmod.h"

typedef struct {
    View view;  // Its planes are `inner`.
    int planes;
    // The boxes may see the rows of all the images as one, so this is the length of a real row.
    FastDivmod row;
} CopiedTensor;
