// Attention's two products (tiles.cl) on a matrix atom. A wave has whole rows of the scores, so the
// softmax needs only shuffles, and the scores become the next operand without leaving registers.
//
// After the atom comes its vendor's `*chain.cl`, which says how one product feeds another:
//
//   CHAINS_THROUGH_A            whether the resident rows and the weights are A, or else B
//   LANE_ROWS                   how many of a fragment's resident rows a lane has a part of
//   ROW_LANES, ROW_LANE_STEP    how many lanes share such a row, and how far apart they are
//   accumulator_index(row, column)      for one of a lane's own rows and columns in a fragment
//   exchange_word(word, distance)       with the lane whose number differs by that bit
//   fragment_of_words(words)            the operand that the packed accumulators make
//   streamed_row(fragment, mn)          optionally, an order of the streamed rows which that needs
//   pin_in_place(fragment)              optionally, what keeps a compiler from computing it later
//
// Defined by the solver: HOLDS_ROWS, if the resident rows stay in registers.
#pragma once

#ifndef streamed_row
#define streamed_row(fragment, mn) ((fragment) * FRAGMENT_MN + (mn))
#endif
#ifndef pin_in_place
#define pin_in_place(fragment) (void)(fragment)
#endif

#define ROW_FRAGMENTS N_FRAGMENTS
#define LANE_COLUMNS (ACCUMULATORS_PER_LANE / LANE_ROWS)
#define OWN_ROWS (ROW_FRAGMENTS * LANE_ROWS)
#define OWN_SCORES (STEP / FRAGMENT_MN * LANE_COLUMNS)
#define OWN_SUMS (SLICE / FRAGMENT_MN * LANE_COLUMNS)
// The fragments of the sums whose operands may share their reads of local memory.
#define SLICE_BAND (SLICE % 64 == 0 ? 4 : 2)
#define SWIZZLES (PITCH == HEAD_SIZE)

STATIC_ASSERT(STEP % FRAGMENT_K == 0 && HEAD_SIZE % FRAGMENT_K == 0, "both are a product's K");

typedef struct {
    AccumulatorFragment fragments[STEP / FRAGMENT_MN][ROW_FRAGMENTS];
} Scores;

typedef struct {
    AccumulatorFragment fragments[SLICE / FRAGMENT_MN][ROW_FRAGMENTS];
} Sums;

#define AT(block, row, column)                                 \
    (block)                                                    \
        .fragments[(column) / LANE_COLUMNS][(row) / LANE_ROWS] \
        .values[accumulator_index((row) % LANE_ROWS, (column) % LANE_COLUMNS)]

// Waves exchange nothing through local memory.
#define EXCHANGE_FLOATS 0

FUNCTION int first_row_of_wave() {
    return start_of(band_of_b(), 0);
}

FUNCTION int lane_in_row() {
    return (int)((uint)local_id() / ROW_LANE_STEP % ROW_LANES);
}

FUNCTION int row_in_tile(int row) {
    const int index = accumulator_index(row % LANE_ROWS, 0);
    return first_row_of_wave() + row / LANE_ROWS * FRAGMENT_MN +
           (CHAINS_THROUGH_A ? accumulator_row(index) : accumulator_column(index));
}

FUNCTION int column_in_fragment(int column) {
    const int index = accumulator_index(0, column % LANE_COLUMNS);
    return CHAINS_THROUGH_A ? accumulator_column(index) : accumulator_row(index);
}

FUNCTION int token_in_step(int column) {
    return (int)streamed_row((uint)column / LANE_COLUMNS, (uint)column_in_fragment(column));
}

// Fragments of a tile in local memory, whose K runs along its rows or across them.
FUNCTION Band band_of_tile(bool is_resident, bool along_k, int fragments) {
    const Band band = {
        {is_resident == CHAINS_THROUGH_A, HEAD_SIZE, along_k, VECTOR, SWIZZLES ? 0 : PITCH},
        fragments,
        0};
    return band;
}

FUNCTION int column_in_slice(int column) {
    const int fragment = column / LANE_COLUMNS;
    return fragment / SLICE_BAND * SLICE_BAND * FRAGMENT_MN +
           mn_in(band_of_tile(false, false, SLICE_BAND), fragment % SLICE_BAND,
                 column_in_fragment(column));
}

// The swizzle repeats every so many columns. Adding those last leaves a constant offset.
#define SWIZZLE_PERIOD (8 * VECTOR)

FUNCTION int index_in_tile(int row, int column) {
    return SWIZZLES ? swizzled(row, column, HEAD_SIZE) : row * PITCH + column;
}

FUNCTION Fragment read_along_row(LOCAL const Element* first_row, bool is_resident, int k) {
    return load_fragment(first_row + k / SWIZZLE_PERIOD * SWIZZLE_PERIOD,
                         band_of_tile(is_resident, true, 1), 0, k % SWIZZLE_PERIOD);
}

// A lane names its own row of a fragment, so moving its pointer puts the rows in any order.
FUNCTION Fragment read_streamed(LOCAL const Element* tile, int fragment, int k) {
    const uint mn = (uint)local_id() % FRAGMENT_MN;
    return read_along_row(tile + (int)(streamed_row(fragment, mn) - mn) * PITCH, false, k);
}

typedef struct {
    LOCAL const Element* rows;
    Fragment held[HOLDS_ROWS ? HEAD_SIZE / FRAGMENT_K : 1][ROW_FRAGMENTS];
} Resident;

FUNCTION Fragment read_resident(const Resident* resident, int fragment, int k) {
    return read_along_row(resident->rows + fragment * FRAGMENT_MN * PITCH, true, k);
}

FUNCTION void take_resident(Resident* resident, LOCAL const Element* tile) {
    resident->rows = tile + first_row_of_wave() * PITCH;
#if HOLDS_ROWS
    group_barrier();
    UNROLL
    for (int k = 0; k < HEAD_SIZE; k += FRAGMENT_K) {
        UNROLL
        for (int i = 0; i < ROW_FRAGMENTS; ++i)
            resident->held[k / FRAGMENT_K][i] = read_resident(resident, i, k);
    }
    group_barrier();
#endif
}

FUNCTION void multiply_column(AccumulatorFragment acc[1][ROW_FRAGMENTS], const Fragment* rows,
                              Fragment streamed) {
#if CHAINS_THROUGH_A
    UNROLL
    for (int i = 0; i < ROW_FRAGMENTS; ++i) mma(&acc[0][i], rows[i], streamed);
#else
    multiply_bands(acc, &streamed, rows);
#endif
}

FUNCTION void add_dot_products(Scores* scores, const Resident* resident,
                               LOCAL const Element* streamed) {
    UNROLL
    for (int k = 0; k < HEAD_SIZE; k += FRAGMENT_K) {
        Fragment rows[ROW_FRAGMENTS];
        UNROLL
        for (int i = 0; i < ROW_FRAGMENTS; ++i) {
            rows[i] = HOLDS_ROWS ? resident->held[HOLDS_ROWS * k / FRAGMENT_K][i]
                                 : read_resident(resident, i, k);
        }
        UNROLL
        for (int n = 0; n < STEP / FRAGMENT_MN; ++n)
            multiply_column(&scores->fragments[n], rows, read_streamed(streamed, n, k));
    }
    UNROLL
    for (int i = 0; i < STEP / FRAGMENT_MN * ROW_FRAGMENTS; ++i)
        pin_in_place(scores->fragments[i / ROW_FRAGMENTS][i % ROW_FRAGMENTS]);
}

// Rounds the weights of FRAGMENT_K tokens, from `k` on, to an operand.
FUNCTION Fragment operand_of(const Scores* weights, int row_fragment, int k) {
    enum { COUNT = FRAGMENT_K / FRAGMENT_MN * ACCUMULATORS_PER_LANE, PER_WORD = 4 / ELEMENT_BYTES };
    uint words[COUNT / PER_WORD];
    UNROLL
    for (int i = 0; i < COUNT; i += PER_WORD) {
        const AccumulatorFragment fragment =
            weights->fragments[k / FRAGMENT_MN + i / ACCUMULATORS_PER_LANE][row_fragment];
        const int index = i % ACCUMULATORS_PER_LANE;
        words[i / PER_WORD] = PER_WORD == 1 ? as_uint((float)fragment.values[index])
                                            : narrow_pair(ELEMENT_TYPE, fragment.values[index],
                                                          fragment.values[index | 1]);
    }
    return fragment_of_words(words);
}

FUNCTION void add_weighted_rows(Sums* sums, const Scores* weights, LOCAL const Element* streamed,
                                LOCAL float* exchange) {
    UNROLL
    for (int k = 0; k < STEP; k += FRAGMENT_K) {
        Fragment rows[ROW_FRAGMENTS];
        UNROLL
        for (int i = 0; i < ROW_FRAGMENTS; ++i) rows[i] = operand_of(weights, i, k);
        UNROLL
        for (int n = 0; n < SLICE / FRAGMENT_MN; ++n) {
            LOCAL const Element* first =
                streamed + k * PITCH + n / SLICE_BAND * SLICE_BAND * FRAGMENT_MN;
            multiply_column(
                &sums->fragments[n], rows,
                load_fragment(first, band_of_tile(false, false, SLICE_BAND), n % SLICE_BAND, 0));
        }
    }
}

FUNCTION void reduce_rows(float* values, bool takes_largest, LOCAL float* exchange) {
#if ROW_LANES > 1
    UNROLL
    for (int row = 0; row < OWN_ROWS; ++row) {
        UNROLL
        for (int distance = 1; distance < ROW_LANES; distance *= 2) {
            const float other =
                as_float(exchange_word(as_uint(values[row]), distance * ROW_LANE_STEP));
            values[row] = takes_largest ? fmax(values[row], other) : values[row] + other;
        }
    }
#endif
}
