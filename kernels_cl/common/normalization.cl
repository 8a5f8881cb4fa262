// Batch norm once its statistics are known. The mean is subtracted first, and not folded into the
// shift, so that data far from zero keeps its precision.
#pragma once

#include "kernels_cl/common/elements.cl"

typedef struct {
    real mean;
    real gain;
    real shift;
} Normalization;

FUNCTION real normalized(Normalization normalization, real x) {
    return (x - normalization.mean) * normalization.gain + normalization.shift;
}
