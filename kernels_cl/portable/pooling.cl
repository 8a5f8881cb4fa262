// Pooling: a thread takes one window at a time. Threads follow the order of y in memory, so their
// accesses are neighbours in any layout, and a thread's number is also the place of its index.
//
// Defined by the solver: THREADS, WIDE_INDEX.
#include "kernels_cl/common/elements.cl"
#include "kernels_cl/portable/pooling.h"

// Where a window lies along one axis.
typedef struct {
    int position;  // In y.
    int origin;    // In x, as are the two that follow. It is negative in the padding.
    int begin;
    int end;
} Span;

typedef struct {
    float sum;
    float largest;
    long largest_at;  // -1 if the window holds only padding.
} Summary;

FUNCTION Span span_of(PoolingAxis axis, index_t output_index) {
    Span span;
    span.position = (int)(output_index / (index_t)axis.dense_stride % axis.output);
    span.origin = span.position * axis.stride - axis.padding;
    span.begin = max(span.origin, 0);
    span.end = max(min(span.origin + axis.window, axis.input), span.begin);
    return span;
}

// Appends one axis to the row-major index of an element.
FUNCTION long extend_index(const Pooling* shape, long index, int axis, Span span, int coordinate) {
    return shape->indexes_window ? index * shape->spatial[axis].window + coordinate - span.origin
                                 : index * shape->spatial[axis].input + coordinate;
}

// The first of equal values wins, and a NaN beats any number.
FUNCTION void include(Summary* summary, float value, long index) {
    const bool is_larger = !(value <= summary->largest) && summary->largest == summary->largest;
    if (is_larger || summary->largest_at < 0) {
        summary->largest = value;
        summary->largest_at = index;
    }
    summary->sum += value;
}

FUNCTION Summary summarize(const Pooling* shape, GLOBAL const void* x, index_t plane,
                           const Span* spans) {
    Summary summary = {0, -INFINITY, -1};
    for (int depth = spans[0].begin; depth < spans[0].end; ++depth) {
        const long slice_index = extend_index(shape, 0, 0, spans[0], depth);
        for (int row = spans[1].begin; row < spans[1].end; ++row) {
            const long row_index = extend_index(shape, slice_index, 1, spans[1], row);
            const index_t row_start = plane + depth * (index_t)shape->spatial[0].x_stride +
                                      row * (index_t)shape->spatial[1].x_stride;
            for (int column = spans[2].begin; column < spans[2].end; ++column) {
                const index_t offset = row_start + column * (index_t)shape->spatial[2].x_stride;
                include(&summary, load_element(shape->type, x, offset),
                        extend_index(shape, row_index, 2, spans[2], column));
            }
        }
    }
    return summary;
}

FUNCTION void store_index(int bytes, GLOBAL void* indices, index_t place, long index) {
    if (bytes == 1) ((GLOBAL uchar*)indices)[place] = (uchar)index;
    if (bytes == 2) ((GLOBAL ushort*)indices)[place] = (ushort)index;
    if (bytes == 4) ((GLOBAL uint*)indices)[place] = (uint)index;
    if (bytes == 8) ((GLOBAL long*)indices)[place] = index;
}

KERNEL(THREADS)
pool(const Pooling shape, GLOBAL const void* x, GLOBAL void* y, GLOBAL void* indices) {
    const index_t stride = (index_t)group_count(0) * THREADS;
    for (index_t index = (index_t)group_id(0) * THREADS + local_id(); index < shape.output_count;
         index += stride) {
        const int image = span_of(shape.images, index).position;
        const int channel = span_of(shape.channels, index).position;
        const index_t plane =
            image * (index_t)shape.images.x_stride + channel * (index_t)shape.channels.x_stride;
        index_t target =
            image * (index_t)shape.images.y_stride + channel * (index_t)shape.channels.y_stride;

        Span spans[POOLING_SPATIAL_AXES];
        float divisor = 1;
        UNROLL
        for (int axis = 0; axis < POOLING_SPATIAL_AXES; ++axis) {
            spans[axis] = span_of(shape.spatial[axis], index);
            target += spans[axis].position * (index_t)shape.spatial[axis].y_stride;
            divisor *= shape.mode == POOLING_AVERAGE ? max(spans[axis].end - spans[axis].begin, 1)
                                                     : shape.spatial[axis].window;
        }

        const Summary summary = summarize(&shape, x, plane, spans);
        store_element(shape.type, y, target,
                      shape.mode == POOLING_MAX ? summary.largest : summary.sum / divisor);
        store_index(shape.index_bytes, indices, index, summary.largest_at);
    }
}
