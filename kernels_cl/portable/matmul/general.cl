// The general matmul: a thread sums one output at a time, for any strides, types and sizes. The
// grid is shares of a matrix's outputs by shares of the batch.
#include "kernels_cl/common/long_sum.cl"
#include "kernels_cl/common/matmul.cl"
#include "kernels_cl/portable/gemm/store.cl"

FUNCTION Accumulator dot_product(GLOBAL const void* a, index_t in_a, GLOBAL const void* b,
                                 index_t in_b, const Matmul* matmul, int length) {
    Accumulator block = 0;
    LongSum total = {0, 0};
    for (int k = 0; k < length; ++k) {
        block += (Accumulator)load_element(ELEMENT_TYPE, a, in_a + k * (index_t)matmul->a.k) *
                 (Accumulator)load_element(ELEMENT_TYPE, b, in_b + k * (index_t)matmul->b.k);
        if (ELEMENT_TYPE == TYPE_I8 || k % 32 != 31) continue;
        long_sum_add(&total, block);
        block = 0;
    }
    return (Accumulator)long_sum_total(total) + block;
}

KERNEL(THREADS)
multiply_general(const Matmul matmul, const GemmShape gemm, BUFFER(const void, a),
                 BUFFER(const void, b), EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&matmul.epilogue);
    const index_t count = (index_t)gemm.rows.count * gemm.n;
    for (index_t batch = group_id(1); batch < gemm.batch; batch += group_count(1)) {
        for (index_t index = (index_t)group_id(0) * THREADS + local_id(); index < count;
             index += (index_t)group_count(0) * THREADS) {
            const GemmCoord coord = {(int)batch, (int)(index / gemm.n), (int)(index % gemm.n)};
            const index_t row =
                start_of_matrix(&matmul.a, &gemm, coord.batch) + coord.m * (index_t)matmul.a.mn;
            const index_t column =
                start_of_matrix(&matmul.b, &gemm, coord.batch) + coord.n * (index_t)matmul.b.mn;
            Result value = dot_product(START_OF(a), row, START_OF(b), column, &matmul, gemm.k);
            store_through_epilogue(&epilogue, &gemm, coord, &value);
        }
    }
}
