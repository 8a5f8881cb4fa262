// The moments of each of a consumer's 64 rows, over all its tiles, which must have the same rows.
// The results are read back from staging while TMA stores them, so the moments are those of the
// rounded values. A lane takes two neighbouring rows, and a wave a quarter of the lines.
//
// A tile is summed in fp32. The totals are in fp64, where 16-bit data needs no pivot.
#pragma once

#include "kernels_cl/common/moments.cl"
#include "kernels_cl/nvidia/hopper/epilogue/staging.cl"

#define WAVE_LINES (WGMMA_N / WARPGROUP_WAVES)

typedef struct {
    double count;
    double sums[2];
    double squares[2];
} Totals;

FUNCTION int first_own_line() {
    return wave_in_warpgroup() * WAVE_LINES;
}

FUNCTION float2 staged_pair(uint lines, int line) {
    const uint address = vector_address(lines, line, lane() / 4) + lane() % 4 * 4;
    return widen_pair(OUTPUT_TYPE, load_local_word(address));
}

// Sums those of the wave's lines that have a bit in `counted`, and returns their number.
FUNCTION float sum_lines(MomentSums* sums, uint lines, ulong counted) {
    float count = 0;
    UNROLL
    for (int line = 0; line < WAVE_LINES; ++line) {
        const float2 pair = staged_pair(lines + first_own_line() * LINE_BYTES, line);
        const float first = distance_from_pivot(&sums[0], pair.x);
        const float second = distance_from_pivot(&sums[1], pair.y);
        if (counted >> line & 1) {
            add_distances(&sums[0], first, first * first);
            add_distances(&sums[1], second, second * second);
            ++count;
        }
    }
    return count;
}

// How a row is summed. The first try takes one value for the pivot, which is seldom far out.
typedef struct {
    float pivot;
    float scale;
    bool is_centred;
} Attempt;

// The pivot moves first, since a deviation that has cancelled would look as if it had underflowed.
FUNCTION bool must_repeat(Attempt* attempt, Moments found) {
    if (!attempt->is_centred && fabs(found.mean - attempt->pivot) > 4 * found.deviation) {
        attempt->pivot = found.mean;
        attempt->is_centred = true;
        return true;
    }
    return may_need_rescaling(OUTPUT_TYPE) && needs_rescaling(found, 0, &attempt->scale);
}

FUNCTION void add_staged_tile(Totals* totals, uint lines, ulong counted) {
    if (counted == 0) return;
    const float2 corner = staged_pair(lines, 0);
    Attempt attempts[2] = {{corner.x, 1, false}, {corner.y, 1, false}};
    Moments found[2];
    bool repeats;
    do {
        MomentSums sums[2];
        UNROLL
        for (int row = 0; row < 2; ++row) {
            sums[row] = no_moment_sums(attempts[row].scale);
            choose_pivot(&sums[row], &attempts[row].pivot, 1);
        }
        const float count = sum_lines(sums, lines, counted);
        repeats = false;
        UNROLL
        for (int row = 0; row < 2; ++row) {
            found[row] = moments_of(&sums[row], count);
            repeats |= must_repeat(&attempts[row], found[row]);
        }
    } while (repeats);

    const double count = found[0].count;
    totals->count += count;
    UNROLL
    for (int row = 0; row < 2; ++row) {
        const double mean = (double)found[row].mean + found[row].mean_remainder;
        const double deviation = found[row].deviation;
        totals->sums[row] += count * mean;
        totals->squares[row] += count * (mean * mean + deviation * deviation);
    }
}

// Moments as a program has them that computes in fp64.
typedef struct __attribute__((aligned(16))) {
    double count;
    double mean;
    double mean_remainder;
    double deviation;
} WideMoments;

// `rows` is even, and those from it on are left out.
FUNCTION void store_totals(const Totals* totals, GLOBAL WideMoments* by_row, int rows) {
    if (2 * lane() >= rows) return;
    const double divisor = totals->count > 0 ? totals->count : 1;
    UNROLL
    for (int row = 0; row < 2; ++row) {
        const double mean = totals->sums[row] / divisor;
        const double variance = fabs(totals->squares[row] / divisor - mean * mean);
        const WideMoments moments = {totals->count, mean, 0, sqrt(variance)};
        by_row[2 * lane() + row] = moments;
    }
}
