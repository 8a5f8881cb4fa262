// Matmul with a few rows on a CPU, where A and B both run along K. Packing B would take longer than
// multiplying it, so each output is a dot product, with an accumulator in each lane.
//
// Defined by the solver: ROWS and COLUMNS, the outputs that an item works on at once.
#include "kernels_cl/cpu/gemm/epilogue.cl"
// After the choice of Value.
#include "kernels_cl/common/matmul.cl"

FUNCTION void multiply_step(Vector acc[ROWS][COLUMNS], global const void* a, const index_t* rows,
                            global const void* b, const index_t* columns, int k, int count) {
    UNROLL
    for (int n = 0; n < COLUMNS; ++n) {
        const Vector of_b = load_some(TYPE, b, columns[n] + k, count, 0);
        UNROLL
        for (int m = 0; m < ROWS; ++m)
            acc[m][n] += load_some(TYPE, a, rows[m] + k, count, 0) * of_b;
    }
}

// The grid is shares of the columns by 1 by the batch. Rows and columns past the end repeat the
// last.
CPU_KERNEL multiply_few_rows(const Matmul matmul, const GemmShape gemm, BUFFER(const void, a),
                             BUFFER(const void, b), EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&matmul.epilogue);
    const int batch = group_id(2);
    const int row_tiles = (gemm.rows.count - 1) / ROWS + 1;
    const Range tiles = own_range(0, (gemm.n - 1) / COLUMNS + 1);
    for (int tile = 0; tile < tiles.count * row_tiles; ++tile) {
        const GemmCoord corner = {batch, tile % row_tiles * ROWS,
                                  (tiles.first + tile / row_tiles) * COLUMNS};
        index_t rows[ROWS];
        index_t columns[COLUMNS];
        for (int m = 0; m < ROWS; ++m) {
            rows[m] = start_of_matrix(&matmul.a, &gemm, batch) +
                      min(corner.m + m, gemm.rows.count - 1) * matmul.a.mn;
        }
        for (int n = 0; n < COLUMNS; ++n) {
            columns[n] = start_of_matrix(&matmul.b, &gemm, batch) +
                         min(corner.n + n, gemm.n - 1) * matmul.b.mn;
        }

        Vector acc[ROWS][COLUMNS] = {{0}};
        PROMOTER(promoter, acc);
        FOR_EACH_STEP(step, gemm.k / WIDTH, &promoter, 2)
        multiply_step(acc, START_OF(a), rows, START_OF(b), columns, step * WIDTH, WIDTH);
        const int rest = gemm.k % WIDTH;
        if (rest > 0)
            multiply_step(acc, START_OF(a), rows, START_OF(b), columns, gemm.k - rest, rest);
        restore_totals(&promoter);

        // A copy, so that the accumulators can stay in registers.
        float lanes[ROWS * COLUMNS][WIDTH];
        UNROLL
        for (int i = 0; i < ROWS * COLUMNS; ++i)
            WIDE(vstore)(acc[i / COLUMNS][i % COLUMNS], 0, lanes[i]);
        NO_UNROLL
        for (int i = 0; i < ROWS * COLUMNS; ++i) {
            const GemmCoord coord = {batch, corner.m + i / COLUMNS, corner.n + i % COLUMNS};
            if (coord.m >= gemm.rows.count || coord.n >= gemm.n) continue;
            float sum = 0;
            for (int lane = 0; lane < WIDTH; ++lane) sum += lanes[i][lane];
            const Position at = position_of(&gemm, coord);
            store_single(&epilogue, &at, sum);
        }
    }
}
