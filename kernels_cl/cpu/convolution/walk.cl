// Where the rows and the K of a correlation's GEMM lie in its input.
//
// An element belongs to a row and a k, and both its offset and its coordinates are sums of a
// part from each.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/cpu/vectors.cl"

// How the rows, or K, move through the input.
typedef struct {
    const IndexShape* numbering;
    index_t plane_stride;
    int steps[SPATIAL_AXES];
    int origin[SPATIAL_AXES];
} Walk;

FUNCTION Walk walk_of_rows(const Correlation* shape, const IndexShape* rows) {
    const Axis* axes = shape->axes;
    const Walk walk = {rows,
                       shape->input.outer,
                       {axes[0].stride, axes[1].stride, axes[2].stride},
                       {-axes[0].padding, -axes[1].padding, -axes[2].padding}};
    return walk;
}

FUNCTION Walk walk_of_k(const Correlation* shape, const IndexShape* k) {
    const Axis* axes = shape->axes;
    const Walk walk = {
        k, shape->input.inner, {axes[0].dilation, axes[1].dilation, axes[2].dilation}, {0, 0, 0}};
    return walk;
}

// These two are what the fastest coordinate adds to the last coordinate, and to the offset.
FUNCTION int column_step(const Walk* walk) {
    return has_fast_outer(walk->numbering) ? 0 : walk->steps[2];
}

FUNCTION index_t run_stride(const Correlation* shape, const Walk* walk) {
    return has_fast_outer(walk->numbering) ? walk->plane_stride
                                           : walk->steps[2] * shape->input.spatial[2];
}

// What one row or one k adds to an element's offset and coordinates.
typedef struct {
    index_t offset;
    int coordinates[SPATIAL_AXES];
    int run_length;
} Part;

FUNCTION Part part_of(const Correlation* shape, const Walk* walk, int number) {
    const IndexShape* numbering = walk->numbering;
    const Position at = decompose(number, numbering);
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

// With few channels, decomposing every index would cost as much as the multiply.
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
