// The transforms of F(2x2, 3x3), from Lavin and Gray, "Fast Algorithms for Convolutional
// Neural Networks". Each works in place on a 4x4 array: first on its columns, then on its rows.
//
// The including file names the type Transformed: a float, or a vector of them.
#pragma once

#include "kernels_cl/common/correlation.cl"

#define SIDE 4

FUNCTION void transform_input_1d(Transformed* x, int step) {
    const Transformed first = x[0] - x[2 * step];
    const Transformed sum = x[step] + x[2 * step];
    const Transformed difference = x[2 * step] - x[step];
    x[3 * step] = x[step] - x[3 * step];
    x[0] = first;
    x[step] = sum;
    x[2 * step] = difference;
}

// From three taps.
FUNCTION void transform_filter_1d(Transformed* x, int step) {
    const Transformed ends = x[0] + x[2 * step];
    const Transformed middle = x[step];
    x[3 * step] = x[2 * step];
    x[step] = (ends + middle) * 0.5f;
    x[2 * step] = (ends - middle) * 0.5f;
}

// To two outputs.
FUNCTION void transform_output_1d(Transformed* x, int step) {
    x[0] += x[step] + x[2 * step];
    x[step] = x[step] - x[2 * step] - x[3 * step];
}

// The weight gradient runs those two backwards: from two gradients, and to three taps.
FUNCTION void transform_gradient_1d(Transformed* x, int step) {
    x[3 * step] = -x[step];
    x[2 * step] = x[0] - x[step];
    x[step] += x[0];
}

FUNCTION void transform_to_filter_1d(Transformed* x, int step) {
    const Transformed mean = (x[step] + x[2 * step]) * 0.5f;
    x[0] += mean;
    x[step] = (x[step] - x[2 * step]) * 0.5f;
    x[2 * step] = mean + x[3 * step];
}

#define TRANSFORM(transform_1d, square)                                      \
    do {                                                                     \
        UNROLL                                                               \
        for (int i = 0; i < SIDE; ++i) transform_1d((square) + i, SIDE);     \
        UNROLL                                                               \
        for (int i = 0; i < SIDE; ++i) transform_1d((square) + i * SIDE, 1); \
    } while (0)

// The transforms add and subtract neighbours, which makes a NaN of an infinity. So where this
// measure of a square of transformed outputs is not finite, the plain formula is used instead.
FUNCTION Transformed sum_of_squares(const Transformed* square) {
    Transformed sum = 0;
    UNROLL
    for (int point = 0; point < SIDE * SIDE; ++point) sum += square[point] * square[point];
    return sum;
}

// A huge value, such as a raster's mark for no data, also drowns the neighbours that its own weight
// of zero should have spared. So a tile's sum_of_squares() must stay below this limit, by which its
// outputs lose at most 16 bits. The added 1 spares the edges of a blank, whose outputs are zero.
FUNCTION Transformed limit_of_squares(const Transformed* outputs) {
    Transformed least = outputs[0] * outputs[0];
    UNROLL
    for (int i = 1; i < 4; ++i) {
        const Transformed square = outputs[i / 2 * SIDE + i % 2] * outputs[i / 2 * SIDE + i % 2];
        least = square < least ? square : least;
    }
    return 0x1p32f * (least + 1);
}

// A tile's first output. Tiles past the end repeat the last.
FUNCTION Position corner_of_tile(const IndexShape* tiles, int group, int tile) {
    Position at = decompose(min(tile, tiles->count - 1), tiles);
    at.group = group;
    at.spatial[1] *= 2;
    at.spatial[2] *= 2;
    return at;
}

// Tiles at the edges may overhang.
FUNCTION bool has_output(const Correlation* shape, Position corner, Position step) {
    return corner.spatial[1] + step.spatial[1] < shape->axes[1].output &&
           corner.spatial[2] + step.spatial[2] < shape->axes[2].output;
}

FUNCTION Position moved_in_tile(Position corner, Position step) {
    corner.spatial[1] += step.spatial[1];
    corner.spatial[2] += step.spatial[2];
    return corner;
}
