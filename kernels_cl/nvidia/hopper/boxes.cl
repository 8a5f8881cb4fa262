// Where the boxes of a tiling lie in the tensors.
#pragma once

#include "kernels_cl/common/digits.cl"
#include "kernels_cl/nvidia/hopper/tiling.h"

FUNCTION int point_count(const Boxes* boxes) {
    return (int)(boxes->extents[0].value * boxes->extents[1].value * boxes->extents[2].value *
                 boxes->images.value);
}

// The first point of a box. Past the last box it is outside the tensor, where nothing is moved.
FUNCTION Position box_corner(const Boxes* boxes, int index) {
    Position corner = split_digits(index, &boxes->grid);
    corner.outer *= (int)boxes->images.value;
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        corner.spatial[axis] *= (int)boxes->extents[axis].value;
    }
    return corner;
}

// Moves from a box's corner to one of its points, and says whether the output has that. In a phase
// of a data gradient, the points of a box stand apart.
FUNCTION bool move_to_point(const Correlation* shape, const Boxes* boxes, Position* at, int point) {
    at->spatial[2] += take_digit(&point, boxes->extents[2]) * shape->axes[2].spacing;
    at->outer += take_digit(&point, boxes->images);
    at->spatial[0] += take_digit(&point, boxes->extents[0]) * shape->axes[0].spacing;
    at->spatial[1] += take_digit(&point, boxes->extents[1]) * shape->axes[1].spacing;
    bool inside = point == 0 && at->outer < shape->images;
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        inside &= at->spatial[axis] < shape->axes[axis].output;
    }
    return inside;
}

// The offset in the output of a box's line, or -1 if it is outside.
FUNCTION int line_offset(const Correlation* shape, const Boxes* boxes, Position corner, int line) {
    const bool inside = move_to_point(shape, boxes, &corner, line);
    return inside ? (int)offset_in(&shape->output, corner) : -1;
}

// In a tensor with its channels first, the lines run along the width and the channels take its
// place.
FUNCTION Position along_width(Position at) {
    const Position turned = {0, at.outer, at.spatial[2], {at.spatial[0], at.spatial[1], at.inner}};
    return turned;
}

// For the data gradient, weights with their channels last have lines that run along the filters.
FUNCTION Position along_outer(Position at) {
    const Position turned = {0, at.inner, at.outer, {at.spatial[0], at.spatial[1], at.spatial[2]}};
    return turned;
}
