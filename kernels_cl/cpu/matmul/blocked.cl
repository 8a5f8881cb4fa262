// Matmul on a CPU: the loader of strided matrices, and its kernels.
//
// Defined by the solver: A_ALONG_M, the order in which A is copied.
#define K_STRIDE (A_ALONG_M ? MAX_ROWS : 1)

#include "kernels_cl/cpu/gemm/block.cl"
// After the choice of Value.
#include "kernels_cl/common/matmul.cl"

STATIC_ASSERT(MAX_ROWS* MAX_CHUNK <= MAX_COPIED, "a copy has a fixed pitch");

typedef struct {
    MatrixB b;
    const Matmul* matmul;
    const GemmShape* gemm;
    int chunk_length;
    global const void* a;
    int blocks;
    bool reads_in_place;
    int first_row;  // Of the block.
    Range chunk;
} Loader;

FUNCTION Position position_in(const Loader* loader, const Block* block, int row) {
    return position_of(loader->gemm, (GemmCoord){block->batch, loader->first_row + row, 0});
}

STAGE void locate_block(Loader* loader, Block* block, int number) {
    const IndexShape* rows = &loader->gemm->rows;
    const int tiles = (rows->count - 1) / TILE_ROWS + 1;
    const int end = min(share_start(number + 1, loader->blocks, tiles) * TILE_ROWS, rows->count);
    loader->first_row = share_start(number, loader->blocks, tiles) * TILE_ROWS;
    block->rows = end - loader->first_row;

    const View* output = &loader->matmul->epilogue.output;
    const index_t first = offset_in(output, position_in(loader, block, 0));
    for (int row = 0; row < block->rows; ++row)
        block->output_offsets[row] = first + row * output->spatial[2];
    block->output_run = output->spatial[2] == 1 ? block->rows : 1;
}

FUNCTION int locate_chunk(Loader* loader, int number) {
    const int first = number * loader->chunk_length;
    loader->chunk = (Range){first, min(loader->chunk_length, loader->gemm->k - first)};
    return loader->chunk.count;
}

FUNCTION void copy_a(const Loader* loader, float* matrix, int rows, index_t from) {
    const MatrixStrides* a = &loader->matmul->a;
    const int length = A_ALONG_M ? rows : loader->chunk.count;
    const index_t along = A_ALONG_M ? a->mn : a->k;
    const index_t across = A_ALONG_M ? a->k : a->mn;
    for (int left = A_ALONG_M ? loader->chunk.count : rows; left > 0; --left) {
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

STAGE bool load_a(const Loader* loader, MatrixA* to, const Block* block) {
    const MatrixStrides* a = &loader->matmul->a;
    const index_t from = start_of_matrix(a, loader->gemm, block->batch) +
                         loader->first_row * a->mn + loader->chunk.first * a->k;
    const bool copies = !loader->reads_in_place;
    if (copies) copy_a(loader, to->copy, block->rows, from);
    const float* first = copies ? to->copy : (const float*)as_private(loader->a) + from;
    const index_t row_step = copies ? (A_ALONG_M ? 1 : MAX_CHUNK) : a->mn;
    for (int row = 0; row < block->rows; ++row) to->rows[row] = first + row * row_step;
    return true;
}

FUNCTION Offsets locate_b(const Loader* loader, index_t* offsets, int batch) {
    const MatrixStrides* b = &loader->matmul->b;
    const index_t first = start_of_matrix(b, loader->gemm, batch) + loader->chunk.first * b->k;
    for (int k = 0; k < loader->chunk.count; ++k) offsets[k] = first + k * b->k;
    return (Offsets){offsets, loader->chunk.count, b->k == 1 ? loader->chunk.count : 1};
}

#include "kernels_cl/cpu/gemm/mainloop.cl"

CPU_KERNEL pack_weights(const Matmul matmul, const GemmShape gemm, BUFFER(const void, b),
                        BUFFER(void, packed)) {
    Loader loader = {{START_OF(b), matmul.b.mn, gemm.n}, &matmul, &gemm, MAX_CHUNK};
    pack_panel(&loader, &gemm, (gemm.k + MAX_CHUNK - 1) / MAX_CHUNK, START_OF(packed));
}

CPU_KERNEL multiply_blocks(const Matmul matmul, const int chunk_length, const int reads_in_place,
                           const GemmShape gemm, const CpuBlocking blocking, BUFFER(const void, b),
                           BUFFER(const void, packed), BUFFER(const void, a), EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&matmul.epilogue);
    Loader loader = {.b = {START_OF(b), matmul.b.mn, gemm.n},
                     .matmul = &matmul,
                     .gemm = &gemm,
                     .chunk_length = chunk_length,
                     .a = START_OF(a),
                     .blocks = blocking.blocks,
                     .reads_in_place = reads_in_place};
    compute_share(&loader, &gemm, &blocking, START_OF(packed), &epilogue);
}
