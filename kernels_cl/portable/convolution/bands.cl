// How the waves of a group share a tile on matrix instructions. Each multiplies a band of the rows
// by a band of the filters, in fragments of 16 lines.
#pragma once

#include "kernels_cl/portable/convolution/tile_loader.cl"

#define FRAGMENT_LINES 16
#define FILTER_WAVES 2
#define ROW_WAVES (THREADS / WAVE_WIDTH / FILTER_WAVES)
#define ROW_FRAGMENTS (TILE_ROWS / ROW_WAVES / FRAGMENT_LINES)
#define FILTER_FRAGMENTS (TILE_FILTERS / FILTER_WAVES / FRAGMENT_LINES)

// clang-format off
#define FOR_EACH_FRAGMENT(row, filter)                              \
    UNROLL for (int filter = 0; filter < FILTER_FRAGMENTS; ++filter) \
        UNROLL for (int row = 0; row < ROW_FRAGMENTS; ++row)
// clang-format on

typedef struct {
    Operand operand;
    int fragments;
    int number;  // Among the operand's bands.
} Band;

FUNCTION Band row_band() {
    const Band band = {input_operand(), ROW_FRAGMENTS, local_id() / WAVE_WIDTH / FILTER_WAVES};
    return band;
}

FUNCTION Band filter_band() {
    const Band band = {weights_operand(), FILTER_FRAGMENTS, local_id() / WAVE_WIDTH % FILTER_WAVES};
    return band;
}

// The first line of a fragment, where the band's fragments lie one after another.
FUNCTION int start_of(Band band, int fragment) {
    return (band.number * band.fragments + fragment) * FRAGMENT_LINES;
}
