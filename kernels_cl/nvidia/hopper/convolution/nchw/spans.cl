// Brings the spans of a tile (tiling.h) into local memory, as they lie in the tensor.
//
// Defined by the solver: FIXED_PITCH, which is that of the spans, or else 0.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/nvidia/hopper/convolution/boxes.cl"
#include "kernels_cl/nvidia/hopper/convolution/nchw/tiling.h"

#define SLICE_CHANNELS (K_LINE_BYTES / ELEMENT_BYTES)

// Two waves copy. Eight lanes take a line of the cache, and a thread takes every eighth channel:
// those start equally far into a vector.
#define COPIERS_ALONG 8
#define COPIERS_ACROSS 8
#define COPYING_THREADS (COPIERS_ALONG * COPIERS_ACROSS)

FUNCTION int pitch_of(const Spans* spans) {
    return FIXED_PITCH ? FIXED_PITCH : spans->pitch;
}

// Where an output's first tap reads, which may be in the padding.
typedef struct {
    int row;
    int column;
    int on_line;
} Window;

FUNCTION Window window_at(const Correlation* shape, const NchwTiling* tiling, int position) {
    const Position at = decompose(position, &tiling->positions);
    Window window = {at.spatial[1] * shape->axes[1].stride - shape->axes[1].padding,
                     at.spatial[2] * shape->axes[2].stride - shape->axes[2].padding};
    window.on_line = at.outer * (int)tiling->spans.plane.value +
                     window.row * (int)shape->input.spatial[1] + window.column;
    return window;
}

FUNCTION int span_start(const Correlation* shape, const NchwTiling* tiling, int first_position) {
    return (window_at(shape, tiling, first_position).on_line - tiling->spans.lead) &
           -VECTOR_ELEMENTS;
}

// The same vector of each of the thread's channels. Those that the tensor lacks get zeros.
FUNCTION void copy_vectors(uint destination, GLOBAL const char* input, const Correlation* shape,
                           const Spans* spans, int channel, int on_line) {
    int image = on_line;
    const int within = divmod(&image, spans->plane);
    const uint stride = (uint)shape->input.inner;
    const uint first = (uint)shape->input.offset + image * (uint)shape->input.outer + within +
                       (channel * stride & -VECTOR_ELEMENTS);
    UNROLL
    for (int ahead = 0; ahead < SLICE_CHANNELS; ahead += COPIERS_ACROSS) {
        const uint source = min(first + ahead * stride, (uint)spans->last_vector);
        cp_async(destination + ahead * pitch_of(spans) * ELEMENT_BYTES,
                 input + (ulong)source * ELEMENT_BYTES, VECTOR_BYTES,
                 channel + ahead < shape->channels);
    }
}

FUNCTION void load_spans(Pipeline* pipeline, GLOBAL const char* input, const Correlation* shape,
                         const NchwTiling* tiling, int first_position) {
    const Spans* spans = &tiling->spans;
    const int start = span_start(shape, tiling, first_position);
    const int line_length = shape->images * (int)spans->plane.value;
    const int channel = (local_id() - FIRST_PRODUCER(INPUT)) / COPIERS_ALONG;
    const int in_stage = (channel * pitch_of(spans) & -VECTOR_ELEMENTS) * ELEMENT_BYTES;
    await_earlier_kernels();
    NO_UNROLL
    for (int slice = 0; slice < tiling->slices; ++slice) {
        await_empty_stage(pipeline);
        NO_UNROLL
        for (int vector = lane() % COPIERS_ALONG; vector < spans->vectors;
             vector += COPIERS_ALONG) {
            // What lies off the line is never gathered, so any vector will do there.
            const int on_line =
                clamp(start + vector * VECTOR_ELEMENTS, 0, line_length - VECTOR_ELEMENTS);
            copy_vectors(stage_address(pipeline) + in_stage + vector * VECTOR_BYTES, input, shape,
                         spans, slice * SLICE_CHANNELS + channel, on_line);
        }
        producer_commit_copies(pipeline);
    }
}
