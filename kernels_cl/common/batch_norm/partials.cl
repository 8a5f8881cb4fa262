// What is known of some of a feature's samples, and how two such results become one.
//
// A variance taken as the mean square less the squared mean loses every digit when the data lies
// far from zero. So squares are summed about a pivot among the data, and each merge takes a new
// one. Results merge in a fixed order and without atomics, so they repeat bit for bit.
#pragma once

#include "kernels_cl/common/elements.cl"

#define KIND_MOMENTS 0  // A result holds the mean, and the sum of squared distances from it.
#define KIND_SUMS 1     // It holds two plain sums.

typedef struct {
    real count;
    real first;
    real second;
} Partial;

typedef struct {
    real count;
    real pivot;
    real first;
    real second;
} Tally;

FUNCTION void absorb(int kind, Tally* tally, Partial partial) {
    if (kind == KIND_SUMS) {
        tally->first += partial.first;
        tally->second += partial.second;
        return;
    }
    if (tally->count == 0) tally->pivot = partial.first;
    const real distance = partial.first - tally->pivot;
    tally->count += partial.count;
    tally->first += partial.count * distance;
    tally->second += partial.count * distance * distance + partial.second;
}

FUNCTION Partial result_of(int kind, Tally tally) {
    Partial partial = {tally.count, tally.first, tally.second};
    if (kind == KIND_MOMENTS) {
        const real distance = tally.first * (1 / fmax(tally.count, (real)1));
        const real squares = tally.second - tally.first * distance;
        partial.first = tally.pivot + distance;
        partial.second = squares < 0 ? 0 : squares;
    }
    return partial;
}

// A kernel that is short of registers may load fewer results at a time.
#ifndef IN_FLIGHT
#define IN_FLIGHT 8
#endif

// Merges `count` results, each `stride` after the one before.
FUNCTION Partial merge_stored(int kind, GLOBAL const Partial* stored, int count, index_t stride) {
    const Partial nothing = {0, 0, 0};
    Tally tally = {0, 0, 0, 0};
    for (int first = 0; first < count; first += IN_FLIGHT) {
        Partial loaded[IN_FLIGHT];
        UNROLL
        for (int i = 0; i < IN_FLIGHT; ++i) loaded[i] = stored[min(first + i, count - 1) * stride];
        UNROLL
        for (int i = 0; i < IN_FLIGHT; ++i) {
            absorb(kind, &tally, first + i < count ? loaded[i] : nothing);
        }
    }
    return result_of(kind, tally);
}
