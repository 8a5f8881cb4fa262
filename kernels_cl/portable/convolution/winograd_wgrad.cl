// The transforms around a 3x3 weight gradient's 16 GEMMs.
//
// Defined by the solver: ELEMENT_TYPE.
#include "kernels_cl/common/plain_sum.cl"
#include "kernels_cl/portable/convolution/winograd.h"

typedef float Transformed;
#include "kernels_cl/common/winograd_transforms.cl"

// A tile has two gradients along each side, and four inputs.
FUNCTION void load_square(float* square, const TileTransform* job, GLOBAL const void* source,
                          int channel, int tile) {
    const int side = job->is_gradient ? 2 : SIDE;
    Position corner = corner_of_tile(&job->tiles, 0, tile);
    corner.inner = channel;
    UNROLL
    for (int point = 0; point < POINTS; ++point) {
        Position at = corner;
        at.spatial[1] += point / SIDE - job->row_padding;
        at.spatial[2] += point % SIDE - job->column_padding;
        const bool exists = tile < job->tiles.count && point / SIDE < side && point % SIDE < side &&
                            is_within(at.spatial[1], job->rows) &&
                            is_within(at.spatial[2], job->columns);
        square[point] =
            exists ? load_element(ELEMENT_TYPE, source, offset_in(&job->source, at)) : 0;
    }
}

KERNEL(TRANSFORMING_THREADS)
transform_tiles(const TileTransform job, BUFFER(const void, source), BUFFER(float, temporary)) {
    GLOBAL float* temporary = START_OF(temporary);
    const int index = group_id(0) * TRANSFORMING_THREADS + local_id();
    if (index >= job.count) return;
    int slow = index;
    const int fast = divmod(&slow, job.fastest);
    float square[POINTS];
    load_square(square, &job, START_OF(source), job.channels_are_fast ? fast : slow,
                job.channels_are_fast ? slow : fast);
    if (job.is_gradient) {
        TRANSFORM(transform_gradient_1d, square);
    } else {
        TRANSFORM(transform_input_1d, square);
    }

    const int channels = (int)job.fastest.value;
    const int first = job.channels_are_fast ? slow * POINTS * channels + fast : index;
    const int step = job.channels_are_fast ? channels : job.count;
    UNROLL
    for (int point = 0; point < POINTS; ++point) temporary[first + point * step] = square[point];
}

// A thread has a filter and a channel, which in the gradient's correlation is an image.
FUNCTION Position weight_at(const Correlation* shape, int thread, int tap) {
    const Position at = {0, thread % shape->images, thread / shape->images, {0, tap / 3, tap % 3}};
    return at;
}

KERNEL(TRANSFORMING_THREADS)
transform_to_weights(const Correlation shape, BUFFER(const float, temporary), BUFFER(const void, x),
                     BUFFER(const void, dy), EPILOGUE_PARAMETERS) {
    GLOBAL const float* temporary = START_OF(temporary);
    const int index = group_id(0) * TRANSFORMING_THREADS + local_id();
    const int count = shape.filters * shape.images;
    if (index >= count) return;
    float square[POINTS];
    UNROLL
    for (int point = 0; point < POINTS; ++point) square[point] = temporary[point * count + index];

    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    if (sum_of_squares(square) < INFINITY) {
        TRANSFORM(transform_to_filter_1d, square);
        UNROLL
        for (int tap = 0; tap < 9; ++tap)
            store_output(&epilogue, weight_at(&shape, index, tap),
                         square[tap / 3 * SIDE + tap % 3]);
    } else {
        const PlainOperands operands = {&shape, ELEMENT_TYPE, START_OF(x), START_OF(dy)};
        NO_UNROLL
        for (int tap = 0; tap < 9; ++tap) {
            const Position at = weight_at(&shape, index, tap);
            store_output(&epilogue, at, plain_sum(&operands, at));
        }
    }
}
