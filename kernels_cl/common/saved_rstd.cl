// The form in which a layer norm keeps a row's rstd for its gradient.
#pragma once

#include "kernels_cl/common/elements.cl"

// A row that is nearly constant has an rstd past fp16's range. Such an rstd is saved times this
// factor, whose minus sign marks it.
#define LARGE_RSTD_FACTOR (-0x1p-16f)
#define LARGEST_HALF 65504

FUNCTION float rstd_to_save(int type, float rstd) {
    const bool is_large = rstd > LARGEST_HALF && rstd * LARGE_RSTD_FACTOR >= -LARGEST_HALF;
    return type == TYPE_F16 && is_large ? rstd * LARGE_RSTD_FACTOR : rstd;
}

FUNCTION float saved_rstd(int type, float saved) {
    return type == TYPE_F16 && saved < 0 ? saved * (1 / LARGE_RSTD_FACTOR) : saved;
}
