// A warpgroup stands in for the copy engine, on a 16-bit tensor with its channels first. It leaves
// a swizzled line of 64 points for each plane, as the engine would. But it needs only runs of four
// points to be aligned, and a line may go on from row to row and from image to image.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/nvidia/hopper/pipeline.cl"
#include "kernels_cl/nvidia/hopper/weights/copier.h"

#define COPIERS WARPGROUP_THREADS
#define SWIZZLED_LINES 8
#define COPIED_PLANES 64

typedef struct {
    GLOBAL const ushort* elements;
    const CopiedTensor* tensor;
    int run;  // The points of one copy: 4 or 8, and known to the compiler.
} Copier;

// A thread has the same run of points in each of its planes.
typedef struct {
    int offset;  // In the first plane of the tensor.
    bool exists;
} OwnRun;

FUNCTION int copiers_along_line(const Copier* copier) {
    return LINE_ELEMENTS / copier->run;
}

FUNCTION int first_point_of_run(const Copier* copier) {
    return (uint)local_id() % copiers_along_line(copier) * copier->run;
}

// In the line that starts at a box's `first_point`.
FUNCTION OwnRun own_run(const Copier* copier, const Correlation* shape, const Boxes* boxes,
                        Position at, int first_point) {
    OwnRun run;
    run.exists = move_to_point(shape, boxes, &at, first_point + first_point_of_run(copier));
    int later_images = at.spatial[2];
    at.spatial[2] = take_digit(&later_images, copier->tensor->row);
    at.outer += later_images;
    run.offset = run.exists ? (int)offset_in(&copier->tensor->view, at) : 0;
    return run;
}

// Starts to copy a line of each of COPIED_PLANES planes. What the tensor lacks becomes zeros. A
// thread's planes are whole periods of the swizzle apart.
//
// A copy holds its address's register for some 30 cycles. Offsets of 32 bits leave the compiler
// enough registers not to wait for that.
FUNCTION void copy_lines(const Copier* copier, uint destination, OwnRun run, int first_plane) {
    const int across = COPIERS / copiers_along_line(copier);
    const int line = (uint)local_id() % COPIERS / copiers_along_line(copier);
    const uint swizzle = line % SWIZZLED_LINES * PIECE_BYTES;
    const uint in_slot = line * LINE_BYTES + (first_point_of_run(copier) * ELEMENT_BYTES ^ swizzle);
    const uint stride = (uint)copier->tensor->view.inner;
    const uint first = run.offset + (first_plane + line) * stride;
    const int planes_left = run.exists ? copier->tensor->planes - first_plane - line : 0;
    UNROLL
    for (int ahead = 0; ahead < COPIED_PLANES; ahead += across) {
        start_copy(destination + in_slot + ahead * LINE_BYTES,
                   copier->elements + (first + ahead * stride), copier->run * ELEMENT_BYTES,
                   ahead < planes_left);
    }
}
