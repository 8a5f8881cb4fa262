// Where the boxes of a tiling (tiling.h) lie in the tensors, and their TMA coordinates.
//
// Defined by the solver: A_TRANSPOSED.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/nvidia/hopper/convolution/tiling.h"
#include "kernels_cl/nvidia/hopper/persistent.cl"

FUNCTION int box_positions(const Boxes* boxes) {
    return (int)(boxes->extents[0].value * boxes->extents[1].value * boxes->extents[2].value *
                 boxes->images.value);
}

// For a tensor in NCHW. A box with more than one line has only one row.
FUNCTION int lines_along_width(const Boxes* boxes) {
    return (int)(boxes->extents[2].value / CHUNK_COLUMNS);
}

// The first position of a box. An index past the last box lands outside the tensor, where TMA loads
// zeros and stores nothing.
FUNCTION Position box_corner(const Boxes* boxes, int index) {
    Position corner = decompose(index, &boxes->grid);
    corner.outer *= (int)boxes->images.value;
    FOR_EACH_SPATIAL_AXIS(axis) {
        corner.spatial[axis] *= (int)boxes->extents[axis].value;
    }
    return corner;
}

// Moves from a box's corner to its position number `index`, and returns whether that is inside the
// output. In a phase of a strided dgrad, the positions of a box lie a stride apart.
FUNCTION bool move_in_box(const Correlation* shape, const Boxes* boxes, Position* at, int index) {
    at->spatial[2] += divmod(&index, boxes->extents[2]) * shape->axes[2].input_dilation;
    at->outer += divmod(&index, boxes->images);
    at->spatial[0] += divmod(&index, boxes->extents[0]) * shape->axes[0].input_dilation;
    at->spatial[1] += divmod(&index, boxes->extents[1]) * shape->axes[1].input_dilation;
    bool inside = index == 0 && at->outer < shape->images;
    FOR_EACH_SPATIAL_AXIS(axis) {
        inside &= at->spatial[axis] < shape->axes[axis].output;
    }
    return inside;
}

// The offset in the output of a box's line, or -1 if it is outside.
FUNCTION int line_offset(const Correlation* shape, const Boxes* boxes, Position corner, int line) {
    const bool inside = move_in_box(shape, boxes, &corner, line);
    return inside ? (int)offset_in(&shape->epilogue.output, corner) : -1;
}

// These three order a Position as its tensor map does, with the contiguous axis first. The first is
// for a tensor in NHWC.
FUNCTION TmaCoord along_inner(Position at) {
    const TmaCoord corner = {{at.inner, at.spatial[2], at.outer, at.spatial[0], at.spatial[1]}};
    return corner;
}

// For a tensor in NCHW.
FUNCTION TmaCoord along_width(Position at) {
    const TmaCoord corner = {{at.spatial[2], at.inner, at.outer, at.spatial[0], at.spatial[1]}};
    return corner;
}

// For dgrad's NHWC weights, which are contiguous along the GEMM's filters.
FUNCTION TmaCoord along_outer(Position at) {
    const TmaCoord corner = {{at.outer, at.spatial[2], at.inner, at.spatial[0], at.spatial[1]}};
    return corner;
}

// Fills a stage with one tap of the filters.
FUNCTION void load_tap(Pipeline* pipeline, ulong map, const LocalLayout* layout, Position corner) {
    const uint full = producer_acquire(pipeline);
    UNROLL
    for (int block = 0; block < MAX_FILTER_BLOCKS; ++block) {
        if (block == layout->a_blocks) break;
        tma_load(stage_address(pipeline) + block * layout->a_block_bytes, map,
                 A_TRANSPOSED ? along_outer(corner) : along_inner(corner), full, false);
        corner.outer += BLOCK_FILTERS;
    }
    advance(pipeline);
}
