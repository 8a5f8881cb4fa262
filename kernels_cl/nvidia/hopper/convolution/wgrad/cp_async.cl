// A cp.async producer, for a 16-bit tensor in NCHW. A warpgroup leaves a swizzled line of 64
// positions for each channel, as TMA would. But cp.async needs only vectors of four positions to be
// aligned, and a line may go on from row to row and from image to image.
#pragma once

#include "kernels_cl/nvidia/hopper/convolution/boxes.cl"

#define COPYING_THREADS WARPGROUP_THREADS
#define SWIZZLED_LINES 8
#define COPIED_CHANNELS 64

typedef struct {
    GLOBAL const ushort* elements;
    const CpAsyncTensor* tensor;
    int width;  // The positions of one cp.async: 4 or 8, and known to the compiler.
} CpAsyncSource;

// A thread copies the same vector of positions in each of its channels.
typedef struct {
    int offset;  // In the first channel of the tensor.
    bool exists;
} OwnVector;

FUNCTION int threads_along_line(const CpAsyncSource* source) {
    return LINE_ELEMENTS / source->width;
}

FUNCTION int own_position_in_line(const CpAsyncSource* source) {
    return (uint)local_id() % threads_along_line(source) * source->width;
}

// The thread's vector of the line that starts at a box's `first_position`.
FUNCTION OwnVector own_vector(const CpAsyncSource* source, const Correlation* shape,
                              const Boxes* boxes, Position at, int first_position) {
    OwnVector vector;
    vector.exists = move_in_box(shape, boxes, &at, first_position + own_position_in_line(source));
    int later_images = at.spatial[2];
    at.spatial[2] = divmod(&later_images, source->tensor->row);
    at.outer += later_images;
    vector.offset = vector.exists ? (int)offset_in(&source->tensor->view, at) : 0;
    return vector;
}

// Starts to copy a line of each of COPIED_CHANNELS channels. What the tensor lacks becomes zeros. A
// thread's channels are whole periods of the swizzle apart.
//
// A copy holds its address's register for some 30 cycles. Offsets of 32 bits leave the compiler
// enough registers not to wait for that.
FUNCTION void copy_lines(const CpAsyncSource* source, uint destination, OwnVector vector,
                         int first_channel) {
    const int across = COPYING_THREADS / threads_along_line(source);
    const int line = (uint)local_id() % COPYING_THREADS / threads_along_line(source);
    const uint swizzle = line % SWIZZLED_LINES * VECTOR_BYTES;
    const uint in_stage =
        line * LINE_BYTES + (own_position_in_line(source) * ELEMENT_BYTES ^ swizzle);
    const uint stride = (uint)source->tensor->view.inner;
    const uint first = vector.offset + (first_channel + line) * stride;
    const int channels_left = vector.exists ? source->tensor->channels - first_channel - line : 0;
    UNROLL
    for (int ahead = 0; ahead < COPIED_CHANNELS; ahead += across) {
        cp_async(destination + in_stage + ahead * LINE_BYTES,
                 source->elements + (first + ahead * stride), source->width * ELEMENT_BYTES,
                 ahead < channels_left);
    }
}
