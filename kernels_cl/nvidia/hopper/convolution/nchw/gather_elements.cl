// Picks the input's share of an MMA out of the spans, an element at a time.
#pragma once

#include "kernels_cl/nvidia/hopper/convolution/nchw/windows.cl"

#define FOR_COLUMNS_OF_TAPS(column, shape) \
    NO_UNROLL                              \
    for (int column = 0; column < (shape)->axes[2].taps; ++column)

typedef struct {
    Tap taps[2];
} Gatherer;

FUNCTION void aim_at_tap(Gatherer* gatherer, const Correlation* shape, int pitch, uint stage,
                         const OwnWindows* windows, int down, int column) {
    UNROLL
    for (int which = 0; which < 2; ++which) {
        gatherer->taps[which] =
            tap_of(shape, pitch, stage, windows->of[which], down, column * shape->axes[2].dilation);
    }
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

FUNCTION FragmentA gather_rows(Gatherer* gatherer, int pitch, int column, int mma) {
    FragmentA rows;
    UNROLL
    for (int word = 0; word < 4; ++word) {
        rows.words[word] =
            gather_word(gatherer->taps[word % 2], pitch, channel_of_word(mma, word / 2));
    }
    return rows;
}
