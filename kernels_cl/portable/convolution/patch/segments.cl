// What a thread of a depthwise kernel reads from the patch (tiling.h).
//
// It has one word of each pixel, and takes a strip of neighbouring pixels through a segment of taps
// at a time. Their windows overlap, so that a word is read and widened once for all of the segment.
//
// Defined by the solver: STRIP, the pixels of a strip, which is an odd multiple of 4 so that two
// neighbouring strips miss each other's banks; SEGMENT_TAPS, the most in a segment; IS_RAGGED, if
// some have fewer; and SEGMENT_STEP, the pixels between a segment's taps.
#pragma once

#include "kernels_cl/portable/convolution/patch/feed.cl"

// The channels in a word.
#define LANES (4 / ELEMENT_BYTES)
#define WINDOW (STRIP + (SEGMENT_TAPS - 1) * SEGMENT_STEP)

#define FOR_EACH_IN_STRIP(i, lane)         \
    UNROLL                                 \
    for (int i = 0; i < STRIP; ++i) UNROLL \
    for (int lane = 0; lane < LANES; ++lane)

typedef struct {
    int first_tap;
    int taps;
    int shift;
} Segment;

FUNCTION int own_word() {
    return (int)((uint)local_id() % SLICE_WORDS);
}

FUNCTION int own_worker() {
    return (int)((uint)local_id() % THREADS / SLICE_WORDS);
}

// The last segments of a row may have no tap.
FUNCTION Segment segment_at(const Correlation* shape, const PatchTiling* tiling,
                            const TapSegments* segments, int number) {
    const int row = divide(number, segments->shape.spatial[2]);
    const int in_row = number - row * (int)segments->shape.spatial[2].value;
    const int step = segments->tap_step;
    const int column = in_row % step + in_row / step * step * SEGMENT_TAPS;
    const int width = shape->axes[2].taps;
    const int first = row * width + min(column, width - 1);
    const Segment segment = {first, min((width - column + step - 1) / step, SEGMENT_TAPS),
                             shift_of_tap(shape, tiling, first)};
    return segment;
}

FUNCTION void read_word(float* values, LOCAL const Pixel* pixel) {
    const Bits bits = make_uint4(((LOCAL const uint*)pixel->channels)[own_word()], 0, 0, 0);
    UNROLL
    for (int lane = 0; lane < LANES; ++lane) values[lane] = unpack(ELEMENT_TYPE, bits, lane);
}

// Reads what a tap needs of the window that starts at `first`, beyond what the one before did.
FUNCTION void extend_window(float window[WINDOW][LANES], LOCAL const Pixel* first, int tap) {
    const int end = STRIP + tap * SEGMENT_STEP;
    UNROLL
    for (int i = tap == 0 ? 0 : end - SEGMENT_STEP; i < end; ++i) read_word(window[i], first + i);
}
