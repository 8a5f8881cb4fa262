// What a thread of a depthwise kernel reads from the patch (sheet.h).
//
// It has one word of each pixel, and takes a strip of neighbouring slots through a run of taps at a
// time. Their windows overlap, so that a word is read and widened once for all of the run.
//
// Defined by the solver: STRIP, the slots of a strip, which is an odd multiple of 4 so that two
// neighbouring strips miss each other's banks; RUN_TAPS, the most in a run; IS_RAGGED, if some have
// fewer; and RUN_STEP, the slots between a run's taps.
#pragma once

#include "kernels_cl/portable/convolution/sheet/feed.cl"

// The channels in a word.
#define LANES (4 / ELEMENT_BYTES)
#define WINDOW (STRIP + (RUN_TAPS - 1) * RUN_STEP)

#define FOR_EACH_IN_STRIP(i, lane)         \
    UNROLL                                 \
    for (int i = 0; i < STRIP; ++i) UNROLL \
    for (int lane = 0; lane < LANES; ++lane)

typedef struct {
    int first_tap;
    int taps;
    int shift;
} Run;

FUNCTION int own_word() {
    return (int)((uint)local_id() % SLICE_WORDS);
}

FUNCTION int own_worker() {
    return (int)((uint)local_id() % THREADS / SLICE_WORDS);
}

// The last runs of a row may have no tap.
FUNCTION Run run_at(const Correlation* shape, const Sheet* sheet, const Runs* runs, int number) {
    const int row = divide(number, runs->shape.spatial[2]);
    const int in_row = number - row * (int)runs->shape.spatial[2].value;
    const int step = runs->tap_step;
    const int column = in_row % step + in_row / step * step * RUN_TAPS;
    const int width = shape->axes[2].taps;
    const int first = row * width + min(column, width - 1);
    const Run run = {first, min((width - column + step - 1) / step, RUN_TAPS),
                     shift_of_tap(shape, sheet, first)};
    return run;
}

FUNCTION void read_word(float* values, LOCAL const Pixel* pixel) {
    const Bits bits = make_uint4(((LOCAL const uint*)pixel->channels)[own_word()], 0, 0, 0);
    UNROLL
    for (int lane = 0; lane < LANES; ++lane) values[lane] = unpack(ELEMENT_TYPE, bits, lane);
}

// Reads what a tap needs of the window that starts at `first`, beyond what the one before did.
FUNCTION void extend_window(float window[WINDOW][LANES], LOCAL const Pixel* first, int tap) {
    const int end = STRIP + tap * RUN_STEP;
    UNROLL
    for (int i = tap == 0 ? 0 : end - RUN_STEP; i < end; ++i) read_word(window[i], first + i);
}
