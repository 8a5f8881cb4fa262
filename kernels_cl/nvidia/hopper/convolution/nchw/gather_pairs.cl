// Picks the input's share of an MMA out of the spans, two 16-bit neighbours at a time. A
// thread's two positions are neighbours too, so a pair that it has loaded serves the next tap as
// well. That halves the loads, which otherwise take longer than the MMAs of up to 128 filters.
//
// Rows have an even length, so a pair lies wholly inside the image or wholly outside.
//
// Defined by the solver: COLUMN_TAPS; COLUMN_DILATION, which is 1 or -1; and STARTS_INSIDE_PAIR,
// which is 1 if a window's first element is the second of its pair.
#pragma once

#include "kernels_cl/nvidia/hopper/convolution/nchw/windows.cl"

#define FOR_COLUMNS_OF_TAPS(column, shape) \
    UNROLL                                 \
    for (int column = 0; column < COLUMN_TAPS; ++column)

// A pair in each of the thread's channels of one MMA.
typedef struct {
    uint of[2][WORD_CHANNELS];
} Pairs;

typedef struct {
    Tap taps[2];
    Pairs held[STEP_MMAS][2];  // The latest with an even number, and with an odd one.
} Gatherer;

// What a tap of the first (0) or second (1) position reads, counted from the start of a pair.
FUNCTION int element_at(int column, int which) {
    return STARTS_INSIDE_PAIR + column * COLUMN_DILATION + which;
}

FUNCTION int pair_at(int column, int which) {
    return element_at(column, which) >> 1;
}

FUNCTION bool is_held_already(int column, int which) {
    const int pair = pair_at(column, which);
    return (which == 1 && pair == pair_at(column, 0)) ||
           (column > 0 && (pair == pair_at(column - 1, 0) || pair == pair_at(column - 1, 1)));
}

FUNCTION void aim_at_tap(Gatherer* gatherer, const Correlation* shape, int pitch, uint stage,
                         const OwnWindows* windows, int down, int column) {
    UNROLL
    for (int which = 0; which < 2; ++which) {
        gatherer->taps[which] = tap_of(shape, pitch, stage, windows->of[0], down,
                                       2 * pair_at(column, which) - STARTS_INSIDE_PAIR);
    }
}

FUNCTION Pairs load_pairs(Tap tap, int pitch, int mma) {
    Pairs pairs;
    UNROLL
    for (int i = 0; i < 2 * WORD_CHANNELS; ++i) {
        const int channel = channel_of_word(mma, i / WORD_CHANNELS) + i % WORD_CHANNELS;
        const uint pair = load_local_word(tap.address + channel * pitch * ELEMENT_BYTES);
        pairs.of[i / WORD_CHANNELS][i % WORD_CHANNELS] = tap.is_inside ? pair : 0;
    }
    return pairs;
}

FUNCTION FragmentA gather_rows(Gatherer* gatherer, int pitch, int column, int mma) {
    FragmentA rows;
    UNROLL
    for (int which = 0; which < 2; ++which) {
        Pairs* pairs = &gatherer->held[mma][pair_at(column, which) & 1];
        if (!is_held_already(column, which)) {
            *pairs = load_pairs(gatherer->taps[which], pitch, mma);
        }
        const uint selector = (element_at(column, which) & 1) == 0 ? 0x5410 : 0x7632;
        rows.words[which] = pick_bytes(pairs->of[0][0], pairs->of[0][1], selector);
        rows.words[which + 2] = pick_bytes(pairs->of[1][0], pairs->of[1][1], selector);
    }
    return rows;
}
