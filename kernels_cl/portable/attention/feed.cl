// Moves tiles of tokens between global and local memory. A tile's rows are HEAD_SIZE long, with
// zeros past a tensor's own size and past the last token.
//
// Defined by the solver: COPIES_ASYNC, and ACCESS_WIDTH, which is a whole VECTOR where every
// tensor's rows are made of aligned ones, and otherwise 1.
#pragma once

#include "kernels_cl/common/attention.cl"
#if COPIES_ASYNC
#include "kernels_cl/nvidia/cp_async.cl"
#endif

// So many threads take neighbouring vectors of a row, and go on together to its next part.
#define ROW_THREADS (HEAD_SIZE % (8 * VECTOR) == 0 ? 8 : 4)
#define PART_COLUMNS (ROW_THREADS * VECTOR)
#define ROW_PARTS (HEAD_SIZE / PART_COLUMNS)
#define TURN_ROWS (THREADS / ROW_THREADS)
#define TURNS(rows) (((rows) + TURN_ROWS - 1) / TURN_ROWS)

// One of a thread's vectors in a tile.
typedef struct {
    int row;
    int column;
    int index;  // In local memory.
} TileVector;

// The swizzle repeats every eight rows and with every part, so most of an index is a constant.
FUNCTION TileVector tile_vector(int number) {
    const int turn = (int)((uint)number / ROW_PARTS), part = number - turn * ROW_PARTS;
    const int row = (int)((uint)local_id() % THREADS / ROW_THREADS);
    const int column = (int)((uint)local_id() % ROW_THREADS) * VECTOR;
    const int down = turn * TURN_ROWS, across = part * PART_COLUMNS;
    const TileVector vector = {
        row + down, column + across,
        index_in_tile(row + (down & 7), column) + (down & ~7) * PITCH + across};
    return vector;
}

// clang-format off
#define FOR_EACH_VECTOR(number, rows)                                       \
    UNROLL for (int number = 0; number < TURNS(rows) * ROW_PARTS; ++number) \
        if ((rows) % TURN_ROWS == 0 || tile_vector(number).row < (rows))
// clang-format on

// The part of a tensor that a tile holds.
typedef struct {
    const Head* head;
    const HeadTensor* tensor;
    TokenRange tokens;
} Window;

FUNCTION Window window_on(const Head* head, const HeadTensor* tensor, TokenRange tokens) {
    const Window window = {head, tensor, tokens};
    return window;
}

FUNCTION bool holds(Window window, int row, int column) {
    return row < window.tokens.count && column < window.tensor->size;
}

FUNCTION index_t column_step(Window window) {
    return ACCESS_WIDTH == VECTOR ? 1 : (index_t)window.tensor->strides.column;
}

FUNCTION GLOBAL Element* address_in(Window window, int row, int column) {
    const index_t start =
        element_offset(window.head, window.tensor, token_in(window.head, window.tokens, row), 0);
    return (GLOBAL Element*)window.tensor->elements + start + column * column_step(window);
}

// `first` is the address of the element at the row and the column, if that exists.
FUNCTION Bits fetch_vector(GLOBAL const Element* first, Window window, int row, int column) {
#if ACCESS_WIDTH == VECTOR
    return load_or_zeros(holds(window, row, column), ELEMENT_TYPE, first, 0, VECTOR);
#else
    uint words[4] = {0};
    UNROLL
    for (int i = 0; i < VECTOR; ++i) {
        const uint element = holds(window, row, column + i) ? first[i * column_step(window)] : 0;
        words[i * ELEMENT_BYTES / 4] |= element << i * ELEMENT_BYTES % 4 * 8;
    }
    return make_uint4(words[0], words[1], words[2], words[3]);
#endif
}

FUNCTION Bits vector_in(Window window, int row, int column) {
    return fetch_vector(address_in(window, row, column), window, row, column);
}

#if COPIES_ASYNC
FUNCTION void copy_async(LOCAL Element* tile, GLOBAL const Element* first, Window window,
                         TileVector at) {
    cp_async(local_address(tile + at.index), first, 16, holds(window, at.row, at.column));
}

FUNCTION void copy_tile(LOCAL Element* tile, Window window, int rows) {
#pragma unroll 4
    for (int number = 0; number < TURNS(rows) * ROW_PARTS; ++number) {
        const TileVector at = tile_vector(number);
        if (at.row < rows) copy_async(tile, address_in(window, at.row, at.column), window, at);
    }
}
#else
// A thread starts so many vectors' loads before it waits. A gathered one is already several loads.
#define BATCH (ACCESS_WIDTH == VECTOR ? 4 : 1)

FUNCTION void copy_tile(LOCAL Element* tile, Window window, int rows) {
    NO_UNROLL
    for (int first = 0; first < TURNS(rows) * ROW_PARTS; first += BATCH) {
        Bits loaded[BATCH];
        UNROLL
        for (int i = 0; i < BATCH; ++i)
            loaded[i] =
                vector_in(window, tile_vector(first + i).row, tile_vector(first + i).column);
        UNROLL
        for (int i = 0; i < BATCH; ++i) {
            const TileVector at = tile_vector(first + i);
            if (at.row < rows) *(LOCAL Bits*)(tile + at.index) = loaded[i];
        }
    }
}
#endif

// A step's tile on its way. Vectors that are gathered from single elements are not loaded early.
#define WAITS_IN_REGISTERS (!COPIES_ASYNC && ACCESS_WIDTH == VECTOR)

typedef struct {
    Bits loaded[WAITS_IN_REGISTERS ? TURNS(STEP) * ROW_PARTS : 1];
} Feed;

// The tokens are those of one head. No thread may still be reading the tile.
FUNCTION void start_tile(Feed* feed, LOCAL Element* tile, Window window) {
#if ACCESS_WIDTH == VECTOR
    // One pointer moves down the rows, since an offset for each vector would take its own register.
    GLOBAL const Element* row = address_in(window, tile_vector(0).row, tile_vector(0).column);
    FOR_EACH_VECTOR(number, STEP) {
        const TileVector at = tile_vector(number);
        GLOBAL const Element* first = row + number % ROW_PARTS * PART_COLUMNS;
#if COPIES_ASYNC
        copy_async(tile, first, window, at);
#else
        feed->loaded[number] = fetch_vector(first, window, at.row, at.column);
#endif
        if ((number + 1) % ROW_PARTS == 0) row += TURN_ROWS * window.tensor->strides.position;
    }
#else
    copy_tile(tile, window, STEP);
#endif
}

// Completes every copy so far, and waits for the whole group.
FUNCTION void await_tiles() {
#if COPIES_ASYNC
    await_copies();
#endif
    group_barrier();
}

FUNCTION void finish_tile(const Feed* feed, LOCAL Element* tile) {
#if WAITS_IN_REGISTERS
    FOR_EACH_VECTOR(number, STEP)
    *(LOCAL Bits*)(tile + tile_vector(number).index) = feed->loaded[number];
#endif
    await_tiles();
}

// The rows are there after the next finish_tile().
FUNCTION void load_resident(Resident* resident, LOCAL Element* tile, Window window) {
    copy_tile(tile, window, ROWS);
    take_resident(resident, tile);
}

// Writes out the SLICE columns from `first` on, of a tile of results.
FUNCTION void write_tile(LOCAL const Element* tile, Window window, int first) {
#pragma unroll 4
    for (int done = 0; done < ROWS * SLICE; done += THREADS * ACCESS_WIDTH) {
        const uint index = done + local_id() * ACCESS_WIDTH;
        const int row = (int)(index / SLICE), column = (int)(index % SLICE);
        if (row >= ROWS || !holds(window, row, first + column)) continue;
        LOCAL const Element* source = tile + index_in_tile(row, column);
#if ACCESS_WIDTH == VECTOR
        *(GLOBAL Bits*)address_in(window, row, first + column) = *(LOCAL const Bits*)source;
#else
        *address_in(window, row, first + column) = *source;
#endif
    }
}
