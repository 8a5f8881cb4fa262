// The mean and the standard deviation of some samples, for every norm.
//
// A variance is the mean squared distance from a pivot, less the square of the mean's own distance
// from it. The subtraction cancels unless the pivot is within a few deviations of the mean, which
// neither zero nor any one sample need be. So the pivot is the mean of the first samples, and
// follows the running mean from block to block, as in Welford's algorithm.
#pragma once

#include "kernels_cl/common/long_sum.cl"
#include "kernels_cl/common/quick_math.cl"

// Squares overflow or underflow long before their roots do, so a norm or a deviation of very large
// or small values is taken after scaling them by a power of two, which is exact.
#if COMPUTE_IN_DOUBLE
#define as_real as_double
#define bits_of_real as_ulong
#define LEAST_NORMAL 0x1p-1022
#define SHRINKING_SCALE 0x1p-600
#else
#define as_real as_float
#define bits_of_real as_uint
#define LEAST_NORMAL 0x1p-126f
// Either this scale or its inverse brings the squares of 2^40 samples back into range.
#define SHRINKING_SCALE 0x1p-86f
#endif

#define EXPONENT_BITS bits_of_real((real)INFINITY)

FUNCTION real inverse_scale(real scale) {
    return as_real(EXPONENT_BITS - bits_of_real(LEAST_NORMAL) - bits_of_real(scale));
}

// The scale that brings a magnitude to between 1 and 2, or as near as a normal number can.
FUNCTION real scale_for(real magnitude) {
    const real power = as_real(bits_of_real(magnitude) & EXPONENT_BITS);
    return inverse_scale(fmin(fmax(power, LEAST_NORMAL), inverse_scale(LEAST_NORMAL)));
}

typedef struct {
    real count;
    real mean;
    real mean_remainder;  // Far from zero, the mean's rounding error can exceed the deviation.
    real deviation;       // In range whenever the samples are, unlike the variance.
} Moments;

// Running sums of samples that have been multiplied by `scale`. The caller keeps the count.
typedef struct {
    real scale;
    real pivot;
    real distances;
    LongSum squares;
} MomentSums;

FUNCTION MomentSums no_moment_sums(real scale) {
    const MomentSums sums = {scale, 0, 0, {0, 0}};
    return sums;
}

FUNCTION real distance_from_pivot(const MomentSums* sums, real sample) {
    return sample * sums->scale - sums->pivot;
}

// The pivot is the mean of a few samples, which must be a fair part of the first block.
FUNCTION void choose_pivot(MomentSums* sums, const real* samples, int count) {
    sums->pivot = samples[0] * sums->scale;
    real distances = 0;
    UNROLL
    for (int i = 1; i < count; ++i) distances += distance_from_pivot(sums, samples[i]);
    sums->pivot = finite_or_zero(sums->pivot + distances * ((real)1 / count));
}

FUNCTION void add_distances(MomentSums* sums, real distances, real squares) {
    sums->distances += distances;
    long_sum_defer(&sums->squares, squares);
}

FUNCTION void add_moments(MomentSums* sums, Moments part) {
    const real distance = distance_from_pivot(sums, part.mean) + part.mean_remainder * sums->scale;
    const real deviation = part.deviation * sums->scale;
    // The count is multiplied first, so that an empty part adds nothing however far it lies.
    const real distances = part.count * distance;
    add_distances(sums, distances, distances * distance + part.count * deviation * deviation);
}

FUNCTION void move_pivot(MomentSums* sums, real count, real wanted) {
    const real pivot = finite_or_zero(wanted);
    const real step = pivot - sums->pivot;
    const real distances = sums->distances - count * step;
    long_sum_add(&sums->squares, -step * (sums->distances + distances));
    sums->pivot = pivot;
    sums->distances = distances;
}

// Ends a block, which must be short and have no more samples than all those before it. That leaves
// `distances` near zero, so its error does not grow with the count either.
FUNCTION void recentre(MomentSums* sums, real count) {
    move_pivot(sums, count, sums->pivot + sums->distances * quick_reciprocal(count));
}

FUNCTION Moments moments_of(const MomentSums* sums, real count) {
    const real per_sample = quick_reciprocal(fmax(count, (real)1));
    const real shift = sums->distances * per_sample;
    const real mean = sums->pivot + shift;
    const real variance = fabs(long_sum_total(sums->squares) * per_sample - shift * shift);
    const real unit = inverse_scale(sums->scale);
    const Moments moments = {count, mean * unit,
                             finite_or_zero(shift - (mean - sums->pivot)) * unit,
                             quick_sqrt(variance) * unit};
    return moments;
}

// In a smaller variance, squares that underflow would show.
#define LEAST_VARIANCE (LEAST_NORMAL * 0x1p26f)

// Sums start with the scale 1, so that ordinary data pays for no search of its largest value. If
// the squares overflowed, or underflowed by enough to show beside epsilon, this changes the scale,
// and the samples must be summed again.
FUNCTION bool needs_rescaling(Moments moments, real epsilon, real* scale) {
    if (*scale != 1) return false;
    const real variance = moments.deviation * moments.deviation;
    if (variance + epsilon < LEAST_VARIANCE && fabs(moments.mean) < 0x1p20f) {
        *scale = 1 / SHRINKING_SCALE;
    }
    if (!(moments.deviation < INFINITY)) *scale = SHRINKING_SCALE;
    return *scale != 1;
}

// fp16 has so short a range that its squares always fit.
FUNCTION bool may_need_rescaling(int type) {
    return type != TYPE_F16;
}

// 1 / sqrt(variance + epsilon).
FUNCTION real inverse_deviation(Moments moments, real epsilon) {
    const real total = moments.deviation * moments.deviation + epsilon;
    if (total >= LEAST_VARIANCE && total < INFINITY) return rsqrt(total);
    const real scale = scale_for(fmax(moments.deviation, epsilon));
    const real deviation = moments.deviation * scale;
    return scale * rsqrt(deviation * deviation + epsilon * scale * scale);
}
