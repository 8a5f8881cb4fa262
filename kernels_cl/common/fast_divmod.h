// Shared by host and kernels: a divisor prepared so that dividing costs one multiplication. GPUs
// have no instruction for integer division, and index arithmetic is full of it.
#pragma once

typedef struct {
    unsigned value;
    unsigned multiplier;
    unsigned shift;
} FastDivmod;
