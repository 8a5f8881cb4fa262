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

FUNCTION bool has_fast_planes(const Walk* walk) {
    return walk->numbering->fast_planes.value > 1;
}

// These two are what the fastest digit adds to the last coordinate, and to the offset.
FUNCTION int column_step(const Walk* walk) {
    return has_fast_planes(walk) ? 0 : walk->steps[2];
}

FUNCTION index_t run_stride(const Correlation* shape, const Walk* walk) {
    return has_fast_planes(walk) ? walk->plane_stride : walk->steps[2] * shape->input.spatial[2];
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
    part.run_length = has_fast_planes(walk) ? numbering->fast_planes.value - at.outer
                                            : numbering->spatial[2].value - at.spatial[2];
    return part;
}

// Numbers from `first` on.
typedef struct {
    int first;
    int count;
} Range;

// With few channels, splitting every number into its digits would cost as much as the product.
FUNCTION void list_parts(Part* parts, const Correlation* shape, const Walk* walk, Range range) {
    const int step = column_step(walk);
    const index_t stride = run_stride(shape, walk);
    for (int i = 0; i < range.count;) {
        const Part start = part_of(shape, walk, range.first + i);
        const int length = min(start.run_length, range.count - i);
        NO_UNROLL
        for (int along = 0; along < length; ++along, ++i) {
            const int* at = start.coordinates;
            const Part part = {start.offset + along * stride,
                               {at[0], at[1], at[2] + along * step},
                               start.run_length - along};
            parts[i] = part;
        }
    }
}

FUNCTION void copy_four(float* to, global const void* input, index_t from) {
    float values[4];
    UNROLL
    for (int i = 0; i < 4; ++i) values[i] = load_element(TYPE, input, from + i);
    vstore4(vload4(0, values), 0, to);
}

// The last of the pieces in which a run is copied overlaps the one before it.
FUNCTION void copy_run(float* to, global const void* input, index_t from, index_t stride,
                       int count) {
    if (stride != 1 || count < 4) {
        NO_UNROLL
        for (int i = 0; i < count; ++i) to[i] = load_element(TYPE, input, from + i * stride);
        return;
    }
    if (count < WIDTH) {
        UNROLL
        for (int i = 0; i < WIDTH; i += 4) {
            const int start = min(i, count - 4);
            copy_four(to + start, input, from + start);
        }
        return;
    }
    const long last = count - WIDTH;
#pragma unroll 2
    for (long i = 0; i < last; i += WIDTH)
        ((LooseVector*)(to + i))->lanes = load_vector(input, from + i);
    ((LooseVector*)(to + last))->lanes = load_vector(input, from + last);
}

// Copies a run whose elements lie `step` columns and `stride` elements apart, some in the padding.
OUT_OF_LINE void copy_padded_run(float* to, const Axis* axes, global const void* input, Part at,
                                 int step, index_t stride) {
    const int count = at.run_length;
    const int column = at.coordinates[2];
    const bool row_exists = is_within(at.coordinates[0], axes[0].input) &&
                            is_within(at.coordinates[1], axes[1].input) &&
                            (step != 0 || is_within(column, axes[2].input));
    int begin = 0;
    int end = row_exists ? count : 0;
    while (begin < end && !is_within(column + begin * step, axes[2].input)) ++begin;
    while (begin < end && !is_within(column + (end - 1) * step, axes[2].input)) --end;
    for (int i = 0; i < count; ++i) to[i] = 0;
    copy_run(to + begin, input, at.offset + begin * stride, stride, end - begin);
}

// Lines that lie far apart defeat the processor's own prefetching.
#define LINES_AHEAD 6

// Fills a line of `matrix` for each of `lines`, with the elements for `range` of `walk`.
FUNCTION void gather(float* matrix, int pitch, const Correlation* shape, global const void* input,
                     index_t origin, const Part* lines, int line_count, const Walk* walk,
                     Range range) {
    const int3 lengths = {shape->axes[0].input, shape->axes[1].input, shape->axes[2].input};
    const int step = column_step(walk);
    const index_t stride = run_stride(shape, walk);
    for (int done = 0; done < range.count;) {
        const Part run = part_of(shape, walk, range.first + done);
        const int length = min(run.run_length, range.count - done);
        const int fetched = stride == 1 && length >= CACHE_LINE_ELEMENTS ? length : 0;
        const int columns_inside = max(lengths.z - (length - 1) * step, 0);
        for (int line = 0; line < line_count; ++line) {
            const index_t later = lines[min(line + LINES_AHEAD, line_count - 1)].offset;
            NO_UNROLL
            for (int i = 0; i < fetched; i += CACHE_LINE_ELEMENTS) {
                fetch_ahead(input, origin + run.offset + later + i);
            }
            const int* from = lines[line].coordinates;
            const Part at = {origin + run.offset + lines[line].offset,
                             {from[0] + run.coordinates[0], from[1] + run.coordinates[1],
                              from[2] + run.coordinates[2]},
                             length};
            float* to = matrix + line * pitch + done;
            if (is_within(at.coordinates[0], lengths.x) &&
                is_within(at.coordinates[1], lengths.y) &&
                is_within(at.coordinates[2], columns_inside)) {
                copy_run(to, input, at.offset, stride, length);
            } else {
                copy_padded_run(to, shape->axes, input, at, step, stride);
            }
        }
        done += length;
    }
}
