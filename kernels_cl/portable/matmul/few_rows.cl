// Matmul with a few rows, where reading B is all the work. So B goes straight from memory to
// registers, in vectors along its contiguous axis, and A comes from the cache. A group's threads
// share some columns and the whole of a split's K, and add up their accumulators at the end.
//
// Defined by the solver: THREADS, of which K_THREADS lie along K; ROWS; B_ALONG_K; B_WIDTH; and
// A_WIDTH, which is THREAD_K or 1.
#include "kernels_cl/common/matmul.cl"
#include "kernels_cl/portable/gemm/store.cl"
// After the type Accumulator.
#include "kernels_cl/common/promotion.cl"

// In each step, a thread has so many loads of B in flight.
#define LOADS 4
#define THREAD_N (B_ALONG_K ? LOADS : B_WIDTH)
#define THREAD_K (B_ALONG_K ? B_WIDTH : LOADS)
#define N_THREADS (THREADS / K_THREADS)
#define TILE_N (N_THREADS * THREAD_N)

STATIC_ASSERT(TILE_N <= THREADS, "a thread adds up at most one column");

// `row` and `column` are the offsets of the matrices. Rows and columns past the end repeat the
// last.
FUNCTION void multiply_step(Accumulator acc[ROWS][THREAD_N], const Matmul* matmul,
                            const GemmShape* gemm, GLOBAL const void* a, index_t row,
                            GLOBAL const void* b, index_t column, int n, int k, int end) {
    Bits of_b[LOADS];
    UNROLL
    for (int i = 0; i < LOADS; ++i) {
        const int own_n = B_ALONG_K ? min(n + i, gemm->n - 1) : min(n, gemm->n - B_WIDTH);
        const int own_k = B_ALONG_K ? k : k + i;
        of_b[i] = load_or_zeros(
            own_k < end, ELEMENT_TYPE, b,
            column + own_n * (index_t)matmul->b.mn + own_k * (index_t)matmul->b.k, B_WIDTH);
    }
    UNROLL
    for (int m = 0; m < ROWS; ++m) {
        const index_t first = row + min(m, gemm->rows.count - 1) * (index_t)matmul->a.mn;
        Bits of_a;
        UNROLL
        for (int i = 0; i < THREAD_K; ++i) {
            if (i % A_WIDTH == 0) {
                of_a = load_or_zeros(k + i < end, ELEMENT_TYPE, a,
                                     first + (k + i) * (index_t)matmul->a.k, A_WIDTH);
            }
            UNROLL
            for (int j = 0; j < THREAD_N; ++j) {
                acc[m][j] +=
                    (Accumulator)unpack(ELEMENT_TYPE, of_a, i % A_WIDTH) *
                    (Accumulator)unpack(ELEMENT_TYPE, of_b[B_ALONG_K ? j : i], B_ALONG_K ? i : j);
            }
        }
    }
}

// The grid is tiles of columns by the batch by the splits.
KERNEL(THREADS)
multiply_few_rows(const Matmul matmul, const GemmShape gemm, BUFFER(const void, a),
                  BUFFER(const void, b), BUFFER(float, partials), EPILOGUE_PARAMETERS) {
    LOCAL_STORAGE Accumulator shared[K_THREADS][TILE_N + 1];
    const int along_k = B_ALONG_K ? local_id() % K_THREADS : local_id() / N_THREADS;
    const int column = (B_ALONG_K ? local_id() / K_THREADS : local_id() % N_THREADS) * THREAD_N;
    const int first_n = group_id(0) * TILE_N;
    const int first_k = group_id(2) * gemm.k_per_split;
    const int end = min(first_k + gemm.k_per_split, gemm.k);
    const int steps = (end - first_k - 1) / (K_THREADS * THREAD_K) + 1;

    Accumulator acc[ROWS][THREAD_N] = {{0}};
    PROMOTER(promoter, acc);
    FOR_EACH_STEP(step, steps, &promoter, THREAD_K) {
        multiply_step(acc, &matmul, &gemm, START_OF(a),
                      start_of_matrix(&matmul.a, &gemm, group_id(1)), START_OF(b),
                      start_of_matrix(&matmul.b, &gemm, group_id(1)), first_n + column,
                      first_k + (step * K_THREADS + along_k) * THREAD_K, end);
    }
    restore_totals(&promoter);

    const Epilogue epilogue = EPILOGUE_OF(&matmul.epilogue);
    NO_UNROLL
    for (int m = 0; m < gemm.rows.count; ++m) {
        UNROLL
        for (int i = 0; i < ROWS * THREAD_N; ++i) {
            if (i / THREAD_N == m)
                shared[along_k][column + i % THREAD_N] = acc[i / THREAD_N][i % THREAD_N];
        }
        group_barrier();
        const GemmCoord coord = {group_id(1), m, first_n + local_id()};
        if (local_id() < TILE_N && coord.n < gemm.n) {
            Accumulator sum = 0;
            for (int i = 0; i < K_THREADS; ++i) sum += shared[i][local_id()];
            Result value = sum;
            if (gemm.splits > 1) {
                store_partials(&gemm, group_id(2), coord, &value, START_OF(partials));
            } else {
                store_through_epilogue(&epilogue, &gemm, coord, &value);
            }
        }
        group_barrier();
    }
}
