// Depthwise convolution in NCHW, from registers alone. A thread has a block of outputs in one
// plane, and reads the window of input under it in vectors along the rows. The filter's geometry is
// compiled in, so that each element is loaded and widened once for all the taps that meet it, and a
// strided dgrad multiplies no zeros. Neighbouring threads find each other's halos in the cache.
//
// The filter's layers, the channels of a narrow group, and the rows of a large filter are not
// unrolled. Each of them is a step, with a window of its own.
//
// Defined by the solver: for the rows (_H) and the columns (_W), the fields of the two Axes below;
// LEAD, the window's columns left of the block's own; and INPUT_WIDTH and HALO_WIDTH, the elements
// in a load of those own columns and of the others.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/portable/gemm/access.cl"

typedef float Accumulator;
#include "kernels_cl/common/promotion.cl"

// One step, as a correlation from the window to the block.
#define ROW_AXIS {WINDOW_H, TAPS_H, BLOCK_H, STRIDE_H, DILATION_H, PADDING_H, INPUT_DILATION_H}
#define COLUMN_AXIS {WINDOW_W, TAPS_W, BLOCK_W, STRIDE_W, DILATION_W, PADDING_W, INPUT_DILATION_W}

#define OWN_COLUMNS (BLOCK_W * STRIDE_W / INPUT_DILATION_W)

typedef struct {
    float of[BLOCK_H][BLOCK_W];
} Block;

typedef struct {
    float of[TAPS_H][TAPS_W];
} Taps;

// The first output of a block, which is counted in `blocks`.
FUNCTION Position block_corner(const IndexShape* blocks, int number) {
    Position corner = decompose(number, blocks);
    corner.spatial[1] *= BLOCK_H;
    corner.spatial[2] *= BLOCK_W;
    return corner;
}

// Where a block's window starts at a step, which is a channel and a first tap. The layer is -1 if
// it falls between those of a dilated input.
FUNCTION Position window_corner(const Correlation* shape, Position block, Position step) {
    const int layer = coordinate_of(shape->axes[0], block.spatial[0], step.spatial[0]);
    const int is_dilated = shape->axes[0].input_dilation - 1;
    const int row = coordinate_of(shape->axes[1], block.spatial[1], step.spatial[1]) + PADDING_H;
    const Position corner = {
        block.group,
        block.outer,
        step.inner,
        {(layer & is_dilated) == 0 ? layer >> is_dilated : -1, row / INPUT_DILATION_H,
         block.spatial[2] / INPUT_DILATION_W * STRIDE_W - LEAD}};
    return corner;
}

// A vector lies wholly inside its row or wholly in the padding, which reads as zero.
FUNCTION void load_row(float* row, GLOBAL const void* input, index_t offset, int column, int length,
                       bool exists) {
    Bits bits = no_bits();
    UNROLL
    for (int i = 0; i < WINDOW_W; ++i) {
        const int width = is_within(i - LEAD, OWN_COLUMNS) ? INPUT_WIDTH : HALO_WIDTH;
        const int in_vector = (i - LEAD) & (width - 1);
        if (in_vector == 0) {
            bits = load_or_zeros(exists & is_within(column + i, length), ELEMENT_TYPE, input,
                                 offset + i, width);
        }
        row[i] = unpack(ELEMENT_TYPE, bits, in_vector);
    }
}

// Adds the products of a row of the window to the outputs, or for a weight gradient to the taps.
FUNCTION void multiply_row(float* outputs, float* taps, const float* row, bool is_wgrad) {
    const Axis axis = COLUMN_AXIS;
    UNROLL
    for (int i = 0; i < BLOCK_W * TAPS_W; ++i) {
        const int output = i % BLOCK_W;
        const int tap = i / BLOCK_W;
        const int place = coordinate_of(axis, output, tap);
        if (place % axis.input_dilation != 0) continue;
        const float element = row[place / axis.input_dilation];
        if (is_wgrad) {
            taps[tap] += element * outputs[output];
        } else {
            outputs[output] += element * taps[tap];
        }
    }
}

// Only the block's first `rows` take part.
FUNCTION void multiply_window(Block* block, Taps* taps, const Correlation* shape,
                              GLOBAL const void* input, Position corner, int rows, bool is_wgrad) {
    const Axis axis = ROW_AXIS;
    const index_t first = offset_in(&shape->input, corner);
    UNROLL
    for (int down = 0; down < WINDOW_H; ++down) {
        float row[WINDOW_W];
        load_row(row, input, first + down * (index_t)shape->input.spatial[1], corner.spatial[2],
                 shape->axes[2].input, is_within(corner.spatial[1] + down, shape->axes[1].input));
        UNROLL
        for (int output = 0; output < BLOCK_H; ++output) {
            const int reach = down * axis.input_dilation - coordinate_of(axis, output, 0);
            const int tap = reach / axis.dilation;
            if (reach % axis.dilation == 0 && is_within(tap, TAPS_H) && output < rows)
                multiply_row(block->of[output], taps->of[tap], row, is_wgrad);
        }
    }
}
