// Where the rows and the depth of a correlation's matrix product lie in its input.
//
// An element belongs to a row and a depth, and both its offset and its coordinates are sums of a
// part from each.
#pragma once

#include "kernels_cl/common/digits.cl"
#include "kernels_cl/cpu/vectors.cl"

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

FUNCTION bool has_fast_planes(const Digits* numbering) {
    return numbering->fast_planes.value > 1;
}

// These two are what the fastest digit adds to the last coordinate, and to the offset.
FUNCTION int column_step(const Walk* walk) {
    return has_fast_planes(walk->numbering) ? 0 : walk->steps[2];
}

FUNCTION index_t run_stride(const Correlation* shape, const Walk* walk) {
    return has_fast_planes(walk->numbering) ? walk->plane_stride
                                            : walk->steps[2] * shape->input.spatial[2];
}

// How many numbers, from the one with these digits on, differ in the fastest digit alone.
FUNCTION int rest_of_run(const Digits* numbering, Position at) {
    return has_fast_planes(numbering) ? numbering->fast_planes.value - at.outer
                                      : numbering->spatial[2].value - at.spatial[2];
}

// What one row or one depth adds to an element's offset and coordinates.
typedef struct {
    index_t offset;
    int coordinates[SPATIAL_AXES];
    int run_length;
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
    part.run_length = rest_of_run(numbering, at);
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

// Whether WIDTH of the offsets, from `first` on and before `end`, are neighbours.
FUNCTION bool starts_vector(const index_t* offsets, int first, int end) {
    bool is_whole = first + WIDTH <= end;
    NO_UNROLL
    for (int lane = 1; is_whole && lane < WIDTH; ++lane) {
        is_whole = offsets[first + lane] == offsets[first] + lane;
    }
    return is_whole;
}
