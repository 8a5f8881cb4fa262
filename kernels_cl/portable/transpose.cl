// Scales a tensor into a layout with another innermost axis. A group transposes a square tile in
// local memory, so that it both reads and writes whole vectors of neighbours.
#include "kernels_cl/common/elementwise.h"
#include "kernels_cl/common/factors.cl"
#include "kernels_cl/common/walk.cl"

#define THREADS_A_ROW (TILE / LANES)
#define ROWS_A_TURN (THREADS / THREADS_A_ROW)
#define TURNS (TILE / ROWS_A_TURN)

// The host adds two tensors to the walk whose offsets are the tile's first column and first row.
enum { OUTPUT, INPUT, COLUMN, ROW };

KERNEL(THREADS)
transpose(const Transposition shape, const Factors factors, BUFFER(void, output),
          BUFFER(const void, input)) {
    // The column of padding avoids bank conflicts.
    LOCAL_STORAGE number tile[TILE][TILE + 1];

    // Spare groups repeat the last tile's coordinates, and are given no rows.
    const index_t group = group_in_grid();
    const index_t last = (index_t)shape.walk.count - 1;
    const Offsets at = locate(&shape.walk, shape.walk.rank, min(group, last));
    const index_t columns = (index_t)shape.row_length - at.in[COLUMN];
    const index_t rows = group > last ? 0 : (index_t)shape.row_count - at.in[ROW];
    const int first_row = local_id() / THREADS_A_ROW;
    const int along = local_id() % THREADS_A_ROW * LANES;

    Vector vectors[TURNS] = {{{0}}};
    UNROLL
    for (int turn = 0; turn < TURNS; ++turn) {
        const int row = first_row + turn * ROWS_A_TURN;
        if (row >= rows || along >= columns) continue;
        vectors[turn] = load_vector(TYPE, LANES, START_OF(input),
                                    at.in[INPUT] + row * (index_t)shape.input_row_stride + along);
    }
    UNROLL
    for (int turn = 0; turn < TURNS; ++turn) {
        FOR_EACH_LANE(lane) {
            tile[first_row + turn * ROWS_A_TURN][along + lane] =
                times(factors.first, number_lane(TYPE, &vectors[turn], lane));
        }
    }
    group_barrier();

    UNROLL
    for (int turn = 0; turn < TURNS; ++turn) {
        const int column = first_row + turn * ROWS_A_TURN;
        if (column >= columns || along >= rows) continue;
        number values[LANES];
        FOR_EACH_LANE(lane) values[lane] = tile[along + lane][column];
        store_blended(TYPE, START_OF(output),
                      at.in[OUTPUT] + column * (index_t)shape.output_column_stride + along, values,
                      BLENDS, factors.old);
    }
}
