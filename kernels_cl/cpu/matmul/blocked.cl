// Matmul on a CPU: the loader of strided matrices, and its kernels.
#include "kernels_cl/cpu/gemm/block.cl"
// After the choice of Value.
#include "kernels_cl/common/matmul.cl"

typedef struct {
    MatrixB b;
    const Matmul* matmul;
    const GemmShape* gemm;
    global const void* a;
    index_t first_row;  // The offset of the block.
} Loader;

FUNCTION void locate_rows(Loader* loader, const Block* block) {
    const MatrixStrides* a = &loader->matmul->a;
    loader->first_row = start_of_matrix(a, loader->gemm, block->batch) + block->rows.first * a->mn;
}

FUNCTION const float* row_of_a(const Loader* loader, int row) {
    return (const float*)as_private(loader->a) + loader->first_row + row * loader->matmul->a.mn;
}

STAGE void copy_a(const Loader* loader, float* matrix, const Block* block, Range chunk) {
    const MatrixStrides* a = &loader->matmul->a;
    const int length = A_ALONG_M ? block->rows.count : chunk.count;
    const index_t along = A_ALONG_M ? a->mn : a->k;
    const index_t across = A_ALONG_M ? a->k : a->mn;
    index_t from = loader->first_row + chunk.first * a->k;
    for (int left = A_ALONG_M ? chunk.count : block->rows.count; left > 0; --left) {
        int i = 0;
        for (; along == 1 && i + WIDTH <= length; i += WIDTH) {
            fetch_ahead(loader->a, from + LINES_AHEAD * across + i);
            ((LooseVector*)(matrix + i))->lanes = load_vector(loader->a, from + i);
        }
        NO_UNROLL
        for (; i < length; ++i) matrix[i] = load_element(TYPE, loader->a, from + i * along);
        from += across;
        matrix += A_ALONG_M ? MAX_ROWS : MAX_CHUNK;
    }
}

FUNCTION void locate_b(const Loader* loader, index_t* offsets, int batch, Range chunk) {
    const MatrixStrides* b = &loader->matmul->b;
    const index_t first = start_of_matrix(b, loader->gemm, batch) + chunk.first * b->k;
    for (int k = 0; k < chunk.count; ++k) offsets[k] = first + k * b->k;
}

#include "kernels_cl/cpu/gemm/mainloop.cl"

CPU_KERNEL pack_weights(const Matmul matmul, const GemmShape gemm, BUFFER(const void, b),
                        BUFFER(void, packed)) {
    const Loader loader = {{START_OF(b), matmul.b.mn, gemm.n}, &matmul, &gemm};
    pack_panel(&loader, &gemm, START_OF(packed));
}

CPU_KERNEL multiply_blocks(const Matmul matmul, const GemmShape gemm, const CpuBlocking blocking,
                           BUFFER(const void, b), BUFFER(const void, packed), BUFFER(const void, a),
                           EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&matmul.epilogue);
    Loader loader = {{START_OF(b), matmul.b.mn, gemm.n}, &matmul, &gemm, START_OF(a)};
    compute_share(&loader, &gemm, &blocking, START_OF(packed), &epilogue);
}
