// The moments of each of a consumer's 64 rows, over all its tiles, which must have the same rows.
// A wave reads its 16 rows back from staging while TMA stores them, so the moments are those of the
// rounded values.
//
// The tensor cores sum a tile: its squares are the diagonal of its product with its transpose.
// Where fp32 would cancel or leave its range, the wave sums the tile again in fp64. The totals are
// in fp64 too, which has digits enough for the variance of any 16-bit data.
#pragma once

#include "kernels_cl/nvidia/hopper/epilogue/staging.cl"
#include "kernels_cl/nvidia/mma.cl"

// Of the thread's two rows. The four lanes that share a row each have a part.
typedef struct {
    double sums[2];
    double squares[2];
    int count;  // Of a whole row.
} Totals;

// Makes the wave's part of a line add nothing.
FUNCTION void clear_line(uint lines, int line) {
    const uint zeros[4] = {0, 0, 0, 0};
    UNROLL
    for (int i = 0; i < 2; ++i)
        store_local_vector(vector_address(lines, line, 2 * wave_in_warpgroup() + i), zeros);
}

FUNCTION Fragment staged_fragment(uint lines, int column) {
    Fragment fragment;
    ldmatrix(fragment.words, own_matrix_row(lines, column), !STAGES_ROWS);
    return fragment;
}

// Whether the squares are in range, and at most 64 times those about the mean.
FUNCTION bool keeps_its_digits(float sum, float squares, int count) {
    return squares > 0x1p-80f && squares < 0x1p100f && sum * sum <= 63.0f / 64 * count * squares;
}

// Adds nothing and returns false unless that is accurate for all of the wave's rows.
FUNCTION bool add_on_tensor_cores(Totals* totals, uint lines, int count) {
    const uint ones = narrow_pair(OUTPUT_TYPE, 1, 1);
    const Fragment of_ones = {{ones, ones, ones, ones}};
    const int row = lane() / 4;
    AccumulatorFragment sums = {{0}};
    float squares[2] = {0, 0};
    UNROLL
    for (int column = 0; column < WGMMA_N; column += 16) {
        const Fragment values = staged_fragment(lines, column);
        // The tensor cores truncate, so the squares accumulate outside them.
        AccumulatorFragment products = {{0}};
        mma(&products, values, values);
        mma(&sums, values, of_ones);
        squares[0] += row % 2 ? products.values[1] : products.values[0];
        squares[1] += row % 2 ? products.values[7] : products.values[6];
    }
    const bool has_diagonal = lane() % 4 == row / 2;
    const bool is_accurate = keeps_its_digits(sums.values[0], squares[0], count) &&
                             keeps_its_digits(sums.values[2], squares[1], count);
    if (ballot(has_diagonal && !is_accurate) != 0) return false;
    UNROLL
    for (int which = 0; which < 2; ++which) {
        totals->sums[which] += has_diagonal ? sums.values[2 * which] : 0;
        totals->squares[which] += has_diagonal ? squares[which] : 0;
    }
    return true;
}

FUNCTION void add_in_fp64(Totals* totals, uint lines) {
    NO_UNROLL
    for (int column = 0; column < WGMMA_N; column += 16) {
        const Fragment values = staged_fragment(lines, column);
        UNROLL
        for (int word = 0; word < 4; ++word) {
            const float2 pair = widen_pair(OUTPUT_TYPE, values.words[word]);
            const double first = pair.x;
            const double second = pair.y;
            totals->sums[word % 2] += first + second;
            totals->squares[word % 2] += first * first + second * second;
        }
    }
}

// All but `count` of the lines must have been cleared.
FUNCTION void add_staged_tile(Totals* totals, uint lines, int count) {
    totals->count += count;
    if (!add_on_tensor_cores(totals, lines, count)) add_in_fp64(totals, lines);
}

FUNCTION double sum_of_quad(double value) {
    UNROLL
    for (int distance = 1; distance < 4; distance *= 2) {
        union {
            double value;
            int words[2];
        } other = {value};
        UNROLL
        for (int i = 0; i < 2; ++i)
            other.words[i] = value_of_lane(other.words[i], lane() ^ distance);
        value += other.value;
    }
    return value;
}

// Moments (moments.cl) as a program has them that computes in fp64.
typedef struct __attribute__((aligned(16))) {
    double count;
    double mean;
    double mean_remainder;
    double deviation;
} WideMoments;

// Rows from `rows` on are left out.
FUNCTION void store_totals(const Totals* totals, GLOBAL WideMoments* by_row, int rows) {
    const double divisor = max(totals->count, 1);
    UNROLL
    for (int which = 0; which < 2; ++which) {
        const double mean = sum_of_quad(totals->sums[which]) / divisor;
        const double variance = sum_of_quad(totals->squares[which]) / divisor - mean * mean;
        const WideMoments moments = {(double)totals->count, mean, 0, sqrt(fabs(variance))};
        if (own_column() == 0 && own_row(which) < rows) by_row[own_row(which)] = moments;
    }
}
