// Convolution as an implicit GEMM on a CPU: the im2col loader, and its kernels. A row of A is an
// image and an output position, a column of B is a filter, and K is the channels and the taps.
#include "kernels_cl/cpu/gemm/block.cl"
// After the choice of Value.
#include "kernels_cl/cpu/convolution/im2col.cl"

typedef struct {
    MatrixB b;
    const Correlation* shape;
    const IndexShape* k;
    global const void* input;
    index_t origin;  // Of the block's group in the input.
    Part* rows;
} Loader;

STAGE void locate_rows(Loader* loader, const Block* block) {
    const Walk walk = walk_of_rows(loader->shape, &block->gemm->rows);
    list_parts(loader->rows, loader->shape, &walk, block->rows);
    loader->origin = loader->shape->input.offset + block->batch * loader->shape->input.group;
}

FUNCTION const float* row_of_a(const Loader* loader, int row) {
    return (const float*)as_private(loader->input) + loader->origin + loader->rows[row].offset;
}

STAGE void copy_a(const Loader* loader, float* matrix, const Block* block, Range chunk) {
    const Correlation* shape = loader->shape;
    const Walk k = walk_of_k(shape, loader->k);
#if A_ALONG_M
    const Walk rows = walk_of_rows(shape, &block->gemm->rows);
    Part ks[MAX_CHUNK];
    list_parts(ks, shape, &k, chunk);
    gather(matrix, MAX_ROWS, shape, loader->input, loader->origin, ks, chunk.count, &rows,
           block->rows);
#else
    gather(matrix, MAX_CHUNK, shape, loader->input, loader->origin, loader->rows, block->rows.count,
           &k, chunk);
#endif
}

STAGE void locate_b(const Loader* loader, index_t* offsets, int group, Range chunk) {
    const View* view = &loader->shape->weights;
    const index_t stride = has_fast_outer(loader->k) ? view->inner : view->spatial[2];
    for (int k = 0; k < chunk.count;) {
        const Position tap = decompose(chunk.first + k, loader->k);
        const Position at = {group, 0, tap.outer, {tap.spatial[0], tap.spatial[1], tap.spatial[2]}};
        const int end = min(k + rest_of_run(loader->k, tap), chunk.count);
        for (index_t offset = offset_in(view, at); k < end; ++k, offset += stride)
            offsets[k] = offset;
    }
}

#include "kernels_cl/cpu/gemm/mainloop.cl"

CPU_KERNEL pack_weights(const Correlation shape, const IndexShape k, const GemmShape gemm,
                        BUFFER(const void, weights), BUFFER(void, packed)) {
    const Loader loader = {{START_OF(weights), shape.weights.outer, gemm.n}, &shape, &k};
    pack_panel(&loader, &gemm, START_OF(packed));
}

CPU_KERNEL convolve_by_vectors(const Correlation shape, const IndexShape k, const GemmShape gemm,
                               const CpuBlocking blocking, BUFFER(const void, weights),
                               BUFFER(const void, packed), BUFFER(const void, input),
                               EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    Part rows[MAX_ROWS];
    Loader loader = {
        {START_OF(weights), shape.weights.outer, gemm.n}, &shape, &k, START_OF(input), 0, rows};
    compute_share(&loader, &gemm, &blocking, START_OF(packed), &epilogue);
}
