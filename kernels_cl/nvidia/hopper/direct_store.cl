// Stores sums straight from their registers, which fills whole sectors of the cache if they are
// 32 bits wide.
//
// Defined by the solver: OUTPUT_TYPE, and OUTPUT_RUN, which is 2 if a thread's two neighbouring
// columns are always an aligned pair in the output.
#pragma once

#include "kernels_cl/nvidia/hopper/finish.cl"

FUNCTION void store_columns(const Epilogue* epilogue, FilterTerms terms, const float* sums,
                            int offset) {
    float values[OUTPUT_RUN];
    UNROLL
    for (int i = 0; i < OUTPUT_RUN; ++i) {
        const float addend =
            HAS_ADDEND ? load_element(OUTPUT_TYPE, addend_of(epilogue), offset + i) : 0;
        values[i] = activate(activation_of(epilogue), adjust_sum(epilogue, terms, sums[i], addend));
    }
#if OUTPUT_RUN == 1
    store_element(OUTPUT_TYPE, epilogue->output, offset, values[0]);
#else
    store_two(OUTPUT_TYPE, epilogue->output, offset, values[0], values[1]);
#endif
}

// The offsets are for the block's first filter.
FUNCTION void store_directly(const Epilogue* epilogue, const Destination* destination,
                             const int* offsets, int filter_stride, const Sums* sums) {
    const int filters = epilogue->shape->filters - destination->corner.inner;
    UNROLL
    for (int eight = 0; eight < TILE_COLUMNS; eight += 8) {
        UNROLL
        for (int column = 0; column < 2; column += OUTPUT_RUN) {
            const int offset = offset_of_column(offsets, eight, column);
            UNROLL
            for (int which = 0; which < 2; ++which) {
                if (offset < 0 || own_row(which) >= filters) continue;
                store_columns(epilogue, destination->terms.of[which],
                              &sums->values[eight / 2 + 2 * which + column],
                              destination->split_offset + offset + own_row(which) * filter_stride);
            }
        }
    }
}
