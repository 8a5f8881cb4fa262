// The input's producer, which copies a tile's spans (tiling.h) into local memory with cp.async.
//
// Defined by the solver: FIXED_PITCH, which is that of the spans, or else 0.
#pragma once

#include "kernels_cl/nvidia/hopper/convolution/boxes.cl"
#include "kernels_cl/nvidia/hopper/convolution/nchw/tiling.h"

#define STEP_CHANNELS (K_LINE_BYTES / ELEMENT_BYTES)

// Two waves copy. Eight lanes take a cache line, and a thread takes every eighth channel, because
// those have the same alignment.
#define LANES_ALONG_SPAN 8
#define LANES_ACROSS_CHANNELS 8
#define COPYING_THREADS (LANES_ALONG_SPAN * LANES_ACROSS_CHANNELS)

FUNCTION int pitch_of(const Spans* spans) {
    return FIXED_PITCH ? FIXED_PITCH : spans->pitch;
}

// Where an output's first tap reads, which may be in the padding.
typedef struct {
    int row;
    int column;
    int flat_index;
} Window;

FUNCTION Window window_at(const Correlation* shape, const NchwTiling* tiling, int position) {
    const Position at = window_origin(shape, decompose(position, &tiling->positions));
    Window window = {at.spatial[1], at.spatial[2]};
    window.flat_index = at.outer * (int)tiling->spans.plane.value +
                        window.row * (int)shape->input.spatial[1] + window.column;
    return window;
}

FUNCTION int span_start(const Correlation* shape, const NchwTiling* tiling, int first_position) {
    return (window_at(shape, tiling, first_position).flat_index - tiling->spans.lead) &
           -VECTOR_ELEMENTS;
}

// Copies the same vector of each of the thread's channels. Channels past the last get zeros.
FUNCTION void copy_vectors(uint destination, GLOBAL const char* input, const Correlation* shape,
                           const Spans* spans, int channel, int flat_index) {
    int image = flat_index;
    const int within = divmod(&image, spans->plane);
    const uint stride = (uint)shape->input.inner;
    const uint first = (uint)shape->input.offset + image * (uint)shape->input.outer + within +
                       (channel * stride & -VECTOR_ELEMENTS);
    UNROLL
    for (int ahead = 0; ahead < STEP_CHANNELS; ahead += LANES_ACROSS_CHANNELS) {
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
    const int flat_length = shape->images * (int)spans->plane.value;
    const int channel = (local_id() - FIRST_PRODUCER(INPUT)) / LANES_ALONG_SPAN;
    const int in_stage = (channel * pitch_of(spans) & -VECTOR_ELEMENTS) * ELEMENT_BYTES;
    await_earlier_kernels();
    NO_UNROLL
    for (int channel_tile = 0; channel_tile < tiling->channel_tiles; ++channel_tile) {
        await_empty_stage(pipeline);
        NO_UNROLL
        for (int vector = lane() % LANES_ALONG_SPAN; vector < spans->vectors;
             vector += LANES_ALONG_SPAN) {
            // What lies outside the tensor is never gathered, so any vector will do there.
            const int flat_index =
                clamp(start + vector * VECTOR_ELEMENTS, 0, flat_length - VECTOR_ELEMENTS);
            copy_vectors(stage_address(pipeline) + in_stage + vector * VECTOR_BYTES, input, shape,
                         spans, channel_tile * STEP_CHANNELS + channel, flat_index);
        }
        producer_commit_copies(pipeline);
    }
}
