// A cp.async producer, for a 16-bit tensor in NCHW. A warpgroup leaves a swizzled line of 64 points
// for each plane, as TMA would. But it needs only vectors of four points to be aligned, and a line
// may go on from row to row and from image to image.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/nvidia/hopper/convolution/boxes.cl"
#include "kernels_cl/nvidia/hopper/convolution/wgrad/cp_async.h"

#define COPYING_THREADS WARPGROUP_THREADS
#define SWIZZLED_LINES 8
#define COPIED_PLANES 64

typedef struct {
    GLOBAL const ushort* elements;
    const CopiedTensor* tensor;
    int width;  // The points of one copy: 4 or 8, and known to the compiler.
} Copier;

// A thread has the same vector of points in each of its planes.
typedef struct {
    int offset;  // In the first plane of the tensor.
    bool exists;
} OwnVector;

FUNCTION int copiers_along_line(const Copier* copier) {
    return LINE_ELEMENTS / copier->width;
}

FUNCTION int first_own_point(const Copier* copier) {
    return (uint)local_id() % copiers_along_line(copier) * copier->width;
}

// In the line that starts at a box's `first_point`.
FUNCTION OwnVector own_vector(const Copier* copier, const Correlation* shape, const Boxes* boxes,
                              Position at, int first_point) {
    OwnVector vector;
    vector.exists = move_to_point(shape, boxes, &at, first_point + first_own_point(copier));
    int later_images = at.spatial[2];
    at.spatial[2] = divmod(&later_images, copier->tensor->row);
    at.outer += later_images;
    vector.offset = vector.exists ? (int)offset_in(&copier->tensor->view, at) : 0;
    return vector;
}

// Starts to copy a line of each of COPIED_PLANES planes. What the tensor lacks becomes zeros. A
// thread's planes are whole periods of the swizzle apart.
//
// A copy holds its address's register for some 30 cycles. Offsets of 32 bits leave the compiler
// enough registers not to wait for that.
FUNCTION void copy_lines(const Copier* copier, uint destination, OwnVector vector,
                         int first_plane) {
    const int across = COPYING_THREADS / copiers_along_line(copier);
    const int line = (uint)local_id() % COPYING_THREADS / copiers_along_line(copier);
    const uint swizzle = line % SWIZZLED_LINES * VECTOR_BYTES;
    const uint in_stage = line * LINE_BYTES + (first_own_point(copier) * ELEMENT_BYTES ^ swizzle);
    const uint stride = (uint)copier->tensor->view.inner;
    const uint first = vector.offset + (first_plane + line) * stride;
    const int planes_left = vector.exists ? copier->tensor->planes - first_plane - line : 0;
    UNROLL
    for (int ahead = 0; ahead < COPIED_PLANES; ahead += across) {
        cp_async(destination + in_stage + ahead * LINE_BYTES,
                 copier->elements + (first + ahead * stride), copier->width * ELEMENT_BYTES,
                 ahead < planes_left);
    }
}
