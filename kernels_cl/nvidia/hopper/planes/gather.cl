// Picks the input's share of a product out of the spans. A tap is only an offset here, and the
// padding a mask.
//
// Defined by the solver: ROW_BLOCKS, the products of 64 positions that a warpgroup has, and
// MEETS_PADDING.
#pragma once

#include "kernels_cl/nvidia/hopper/planes/spans.cl"

#define WARPGROUP_POSITIONS (ROW_BLOCKS * BLOCK_POSITIONS)
#define WORD_CHANNELS (4 / ELEMENT_BYTES)

// Of a thread's two positions in a block, with `on_line` counted from the start of the span.
typedef struct {
    Window of[2];
} OwnWindows;

FUNCTION OwnWindows own_windows(const Correlation* shape, const PlanesTiling* tiling,
                                int first_position, int block) {
    const int first = first_position + warpgroup() * WARPGROUP_POSITIONS + block * BLOCK_POSITIONS;
    OwnWindows windows;
    UNROLL
    for (int which = 0; which < 2; ++which) {
        windows.of[which] = window_at(shape, tiling, first + own_row(which));
        windows.of[which].on_line -= span_start(shape, tiling, first_position);
    }
    return windows;
}

// One tap of one position.
typedef struct {
    uint address;  // Of the thread's first channel.
    bool is_inside;
} Tap;

FUNCTION Tap tap_of(const Correlation* shape, int pitch, uint slot, Window window, int row,
                    int column) {
    const int down = row * shape->axes[1].dilation;
    const int across = column * shape->axes[2].dilation;
    const int element = window.on_line + down * (int)shape->input.spatial[1] + across +
                        lane() % 4 * WORD_CHANNELS * pitch;
    const Tap tap = {slot + element * ELEMENT_BYTES,
                     !MEETS_PADDING || (is_within(window.row + down, shape->axes[1].input) &
                                        is_within(window.column + across, shape->axes[2].input))};
    return tap;
}

FUNCTION uint gather_word(Tap tap, int pitch, int channel) {
    const uint address = tap.address + channel * pitch * ELEMENT_BYTES;
#if ELEMENT_TYPE == TYPE_F32
    const uint word = round_to_tf32(load_local_word(address));
    return tap.is_inside ? word : 0;
#else
    // The upper bytes of both are zeros.
    return pick_bytes(load_local_half(address), load_local_half(address + pitch * ELEMENT_BYTES),
                      tap.is_inside ? 0x5410 : 0x3333);
#endif
}

FUNCTION HeldRows gather_rows(const Tap* taps, int pitch, int product) {
    HeldRows rows;
    UNROLL
    for (int word = 0; word < 4; ++word) {
        rows.words[word] =
            gather_word(taps[word % 2], pitch, (2 * product + word / 2) * 4 * WORD_CHANNELS);
        // Keeps the compiler from putting this off until the products have begun.
        asm volatile("" : "+r"(rows.words[word]));
    }
    return rows;
}
