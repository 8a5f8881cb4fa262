// Which positions a thread has in an MMA, and where their taps lie in the spans. A tap is only
// an offset here, and the padding a mask.
//
// Defined by the solver: ROW_BLOCKS, the MMAs of 64 positions that a warpgroup has;
// MEETS_PADDING; and GATHERS_PAIRS, which chooses gather_pairs.cl over gather_elements.cl.
#pragma once

#include "kernels_cl/nvidia/hopper/convolution/nchw/spans.cl"

#define WARPGROUP_POSITIONS (ROW_BLOCKS * BLOCK_POSITIONS)
#define WORD_CHANNELS (4 / ELEMENT_BYTES)

// The thread's first (0) or second (1) position in a block. Any order will do, if the store has the
// same. A wave's pairs fill two vectors, which lie half a block apart if the channels that it reads
// at once would otherwise meet in the banks.
FUNCTION int own_position(const Spans* spans, int which) {
    if (!GATHERS_PAIRS) return own_row(which);
    const int half_wave = lane() / (WAVE_WIDTH / 2);
    const int vector = pitch_of(spans) % VECTOR_ELEMENTS == 0 ? 2 * wave_in_warpgroup() + half_wave
                                                              : wave_in_warpgroup() + 4 * half_wave;
    return vector * VECTOR_ELEMENTS + lane() / 4 % 4 * 2 + which;
}

// Of a thread's two positions in a block, with `on_line` counted from the start of the span.
typedef struct {
    Window of[2];
} OwnWindows;

FUNCTION OwnWindows own_windows(const Correlation* shape, const NchwTiling* tiling,
                                int first_position, int block) {
    const int first = first_position + warpgroup() * WARPGROUP_POSITIONS + block * BLOCK_POSITIONS;
    // Threads past the end take the last position, or the last pair.
    const int last = tiling->positions.count - (GATHERS_PAIRS ? 2 : 1);
    OwnWindows windows;
    UNROLL
    for (int which = 0; which < 2; ++which) {
        const int position = min(first + own_position(&tiling->spans, which), last);
        windows.of[which] = window_at(shape, tiling, position);
        windows.of[which].on_line -= span_start(shape, tiling, first_position);
    }
    return windows;
}

// One place in a window.
typedef struct {
    uint address;  // Of the thread's first channel.
    bool is_inside;
} Tap;

FUNCTION Tap tap_of(const Correlation* shape, int pitch, uint stage, Window window, int down,
                    int across) {
    const int element = window.on_line + down * (int)shape->input.spatial[1] + across +
                        lane() % 4 * WORD_CHANNELS * pitch;
    const Tap tap = {stage + element * ELEMENT_BYTES,
                     !MEETS_PADDING || (is_within(window.row + down, shape->axes[1].input) &
                                        is_within(window.column + across, shape->axes[2].input))};
    return tap;
}

// Of a thread's first (0) or second (1) word in a row of an MMA, counted from its first channel.
FUNCTION int channel_of_word(int mma, int which) {
    return (2 * mma + which) * 4 * WORD_CHANNELS;
}
