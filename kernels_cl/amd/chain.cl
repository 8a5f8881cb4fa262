// What portable/attention/matrix_products.cl needs of MFMA and WMMA. A lane has accumulators of one
// column, as it has elements of one column of B, so the products are computed transposed.
#pragma once

#define CHAINS_THROUGH_A 0
#define LANE_ROWS 1
#define ROW_LANES (WAVE_WIDTH / 16)
#define ROW_LANE_STEP 16
#define accumulator_index(row, column) (column)

// A section's share of B is one vector of neighbours along K. These orders of A's rows give the
// section the accumulators of that very vector.
#if RDNA == 3
#define streamed_row(fragment, mn) ((fragment) * 16 + (mn) % 2 * 8 + (mn) / 2)
#elif CDNA && ELEMENT_BYTES == 2
#define streamed_row(fragment, mn) \
    ((fragment) / 2 * 32 + (mn) / 4 * 8 + (fragment) % 2 * 4 + (mn) % 4)
#endif

// The compiler would put a product off until its results are used, after the next barrier. The
// product would then hide no load, and all its operands would wait in registers.
#ifdef __AMDGCN__
#define pin_in_place(fragment) __asm__ volatile("" : "+v"((fragment).values))
#endif

FUNCTION uint exchange_word(uint word, int distance) {
    const int source = (int)((uint)local_id() % WAVE_WIDTH) ^ distance;
    return (uint)__builtin_amdgcn_ds_bpermute(4 * source, (int)word);
}

// On RDNA 3 each half of a wave needs the other's vector too.
FUNCTION Fragment fragment_of_words(const uint* words) {
    Fragment fragment = {};
    UNROLL
    for (int i = 0; i < 4; ++i) {
#if RDNA == 3
        const uint other = exchange_word(words[i], 16);
        fragment[i] = (int)(section_of_lane() == 0 ? words[i] : other);
        fragment[4 + i] = (int)(section_of_lane() == 0 ? other : words[i]);
#else
        fragment[i] = (int)words[i];
#endif
    }
    return fragment;
}
