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

// The offset in the output of a box's line, or -1 if it is outside. In a phase of a data gradient,
// the points of a box stand apart.
FUNCTION int line_offset(const Correlation* shape, const Boxes* boxes, Position corner, int line) {
    corner.spatial[2] += take_digit(&line, boxes->extents[2]) * shape->axes[2].spacing;
    corner.outer += take_digit(&line, boxes->images);
    corner.spatial[0] += take_digit(&line, boxes->extents[0]) * shape->axes[0].spacing;
    corner.spatial[1] += take_digit(&line, boxes->extents[1]) * shape->axes[1].spacing;
    bool inside = line == 0 && corner.outer < shape->images;
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        inside &= corner.spatial[axis] < shape->axes[axis].output;
    }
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
