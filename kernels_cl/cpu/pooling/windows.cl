// Which inputs and outputs of a pooling meet, an axis at a time, for a CPU's nested loops.
//
// Defined by the solver, besides what vectors.cl needs: IS_MAXIMUM, INDEX_BYTES (0 if there are no
// indices) and HAS_DEPTH.
#pragma once

#include "kernels_cl/common/fast_divmod.cl"
#include "kernels_cl/cpu/lanes.cl"
#include "kernels_cl/portable/pooling/shape.h"

#if INDEX_BYTES == 8
#define STORED_INDEX ulong
#elif INDEX_BYTES == 4
#define STORED_INDEX uint
#elif INDEX_BYTES == 2
#define STORED_INDEX ushort
#else
#define STORED_INDEX uchar
#endif

typedef struct {
    int image, depth, height, width;
} Pixel;

typedef struct {
    Range depth, height, width;
} Box;

#define FOR_EACH_IN(coordinate, range) \
    NO_UNROLL                          \
    for (int coordinate = (range).first; coordinate < (range).first + (range).count; ++coordinate)

#define FOR_EACH_ROW(z, y, box) FOR_EACH_IN(z, (box).depth) FOR_EACH_IN(y, (box).height)

#define OFFSET_OF(pixel, stride)                           \
    ((pixel).image * shape->axes[POOLING_IMAGES].stride +  \
     (pixel).depth * shape->axes[POOLING_DEPTH].stride +   \
     (pixel).height * shape->axes[POOLING_HEIGHT].stride + \
     (pixel).width * shape->axes[POOLING_WIDTH].stride)

FUNCTION int origin_of(const PoolingAxis* axis, int output) {
    return output * (int)axis->stride.value - axis->padding;
}

FUNCTION Range window_along(const PoolingAxis* axis, int output) {
    const int origin = origin_of(axis, output);
    const int first = max(origin, 0);
    return (Range){first, max(min(origin + axis->window, axis->input) - first, 0)};
}

FUNCTION Range cover_along(const PoolingAxis* axis, int input) {
    const int padded = input + axis->padding;
    const int first = padded < axis->window ? 0 : divide(padded - axis->window, axis->stride) + 1;
    return (Range){first, min(divide(padded, axis->stride) + 1, axis->output) - first};
}

// The elements of x in the window of an output.
FUNCTION Box window_of(const Pooling* shape, Pixel output) {
    return (Box){
        HAS_DEPTH ? window_along(&shape->axes[POOLING_DEPTH], output.depth) : (Range){0, 1},
        window_along(&shape->axes[POOLING_HEIGHT], output.height),
        window_along(&shape->axes[POOLING_WIDTH], output.width)};
}

// The outputs whose windows hold an element of x.
FUNCTION Box cover_of(const Pooling* shape, Pixel input) {
    return (Box){HAS_DEPTH ? cover_along(&shape->axes[POOLING_DEPTH], input.depth) : (Range){0, 1},
                 cover_along(&shape->axes[POOLING_HEIGHT], input.height),
                 cover_along(&shape->axes[POOLING_WIDTH], input.width)};
}

FUNCTION float count_of(Box box) {
    return (float)box.depth.count * box.height.count * box.width.count;
}

// An element's weight in an average.
FUNCTION float weight_in(const Pooling* shape, Pixel output) {
    const Box padded = {{0, shape->axes[POOLING_DEPTH].window},
                        {0, shape->axes[POOLING_HEIGHT].window},
                        {0, shape->axes[POOLING_WIDTH].window}};
    if (shape->mode == POOLING_AVERAGE_INCLUSIVE) return 1 / count_of(padded);
    const float count = count_of(window_of(shape, output));
    return count > 0 ? 1 / count : 0;
}

// Appends an axis's coordinate to an index.
FUNCTION int index_along(const Pooling* shape, int axis, int index, int input, int output) {
    const PoolingAxis* along = &shape->axes[axis];
    const int extent = shape->indexes_window ? along->window : along->input;
    return index * extent + input - (shape->indexes_window ? origin_of(along, output) : 0);
}

// The index that an output holds if this input is its maximum.
FUNCTION int index_of(const Pooling* shape, Pixel input, Pixel output) {
    const int slice =
        HAS_DEPTH ? index_along(shape, POOLING_DEPTH, 0, input.depth, output.depth) : 0;
    const int row = index_along(shape, POOLING_HEIGHT, slice, input.height, output.height);
    return index_along(shape, POOLING_WIDTH, row, input.width, output.width);
}
