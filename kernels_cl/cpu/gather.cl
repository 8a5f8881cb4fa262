// Copies part of a correlation's input into a small dense matrix of floats, with zeros for the
// padding. After that the multiply knows nothing of layout, type, stride or direction.
//
// An element belongs to a row and a depth, and both its offset and its coordinates are sums of a
// part from each. So one function copies runs along either, whichever is denser in memory.
#pragma once

#include "kernels_cl/cpu/vectors.cl"
// After the file that sets the width of an index.
#include "kernels_cl/common/digits.cl"
#include "kernels_cl/cpu/convolution_vector.h"

// How the rows, or the depth, move through the input.
typedef struct {
    const Digits* numbering;
    index_t plane_stride;
    int steps[SPATIAL_AXES];
    int origin[SPATIAL_AXES];
} Walk;

FUNCTION Walk walk_of_rows(const Correlation* shape, const Digits* rows) {
    const Axis* axes = shape->axes;
    const Walk walk = {rows,
                       shape->input.outer,
                       {axes[0].stride, axes[1].stride, axes[2].stride},
                       {-axes[0].padding, -axes[1].padding, -axes[2].padding}};
    return walk;
}

FUNCTION Walk walk_of_depth(const Correlation* shape, const Digits* depth) {
    const Axis* axes = shape->axes;
    const Walk walk = {depth,
                       shape->input.inner,
                       {axes[0].dilation, axes[1].dilation, axes[2].dilation},
                       {0, 0, 0}};
    return walk;
}

// What one row or one depth adds to an element's offset and coordinates.
typedef struct {
    index_t offset;
    int coordinates[SPATIAL_AXES];
    int run_length;  // How many numbers, from this one on, differ in the fastest digit alone.
} Part;

FUNCTION Part part_of(const Correlation* shape, const Walk* walk, int number) {
    const Digits* numbering = walk->numbering;
    const Position at = split_digits(number, numbering);
    Part part;
    part.offset = at.outer * walk->plane_stride;
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        part.coordinates[axis] = walk->origin[axis] + at.spatial[axis] * walk->steps[axis];
        part.offset += part.coordinates[axis] * shape->input.spatial[axis];
    }
    part.run_length = numbering->fast_planes.value > 1
                          ? numbering->fast_planes.value - at.outer
                          : numbering->spatial[2].value - at.spatial[2];
    return part;
}

FUNCTION void copy_run(float* to, global const void* input, index_t from, index_t stride,
                       int count) {
    if (stride != 1 || count < WIDTH) {
        NO_UNROLL
        for (int i = 0; i < count; ++i) to[i] = load_element(TYPE, input, from + i * stride);
        return;
    }
    // The last vector overlaps the one before it.
    const long last = count - WIDTH;
#pragma unroll 2
    for (long i = 0; i < last; i += WIDTH) WIDE(vstore)(load_vector(input, from + i), 0, to + i);
    WIDE(vstore)(load_vector(input, from + last), 0, to + last);
}

// Numbers from `first` on.
typedef struct {
    int first;
    int count;
} Range;

// Fills a line of `matrix` for each of `lines`, with the elements for `range` of `walk`.
FUNCTION void gather(float* matrix, int pitch, const Correlation* shape, global const void* input,
                     index_t origin, const Part* lines, int line_count, const Walk* walk,
                     Range range) {
    const int3 lengths = {shape->axes[0].input, shape->axes[1].input, shape->axes[2].input};
    const int step = walk->numbering->fast_planes.value > 1 ? 0 : walk->steps[2];
    const index_t stride = step == 0 ? walk->plane_stride : step * shape->input.spatial[2];
    for (int done = 0; done < range.count;) {
        const Part run = part_of(shape, walk, range.first + done);
        const int length = min(run.run_length, range.count - done);
        for (int line = 0; line < line_count; ++line) {
            const int* at = lines[line].coordinates;
            const int column = at[2] + run.coordinates[2];
            const bool row_exists = is_within(at[0] + run.coordinates[0], lengths.x) &&
                                    is_within(at[1] + run.coordinates[1], lengths.y) &&
                                    (step != 0 || is_within(column, lengths.z));
            float* to = matrix + line * pitch + done;
            int begin = 0;
            int end = row_exists ? length : 0;
            while (begin < end && !is_within(column + begin * step, lengths.z)) ++begin;
            while (begin < end && !is_within(column + (end - 1) * step, lengths.z)) --end;
            if (end - begin < length) {
                for (int i = 0; i < length; ++i) to[i] = 0;
            }
            const index_t from = origin + lines[line].offset + run.offset + begin * stride;
            copy_run(to + begin, input, from, stride, end - begin);
        }
        done += length;
    }
}
