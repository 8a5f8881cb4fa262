// Two-level accumulation (common/promotion.cl) of vectors that lie in memory. A chain is short
// beside a CPU's other work on them, so one program serves sums of any length.
#pragma once

#include "kernels_cl/cpu/vectors.cl"

#define PROMOTES 1
typedef Vector Accumulator;
#include "kernels_cl/common/promotion.cl"
