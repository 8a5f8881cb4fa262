// Convolution as an implicit GEMM on a CPU: the loader of patches, and its kernels. A row of A is
// an image and an output position, a column of B is a filter, and K is the channels and the taps.
//
// A block of rows and a chunk of K are both boxes. An element's offset in their patch is then the
// sum of a part from its m and a part from its k, which is all that the atom needs.
#include "kernels_cl/cpu/gemm/block.cl"
// After the choice of Value.
#include "kernels_cl/cpu/convolution/padded_patch.cl"

typedef struct {
    MatrixB b;
    const Correlation* shape;
    const Boxes* chunks;
    const Boxes* blocks;
    const PatchLayout* layout;
    global const void* input;
    Steps row_steps;
    Steps k_steps;
    Box block;
    Box chunk;
    index_t row_offsets[MAX_ROWS + LIST_SLACK];
} Loader;

FUNCTION Position position_in(const Loader* loader, const Block* block, int row) {
    Position at = position_in_box(&loader->block, row);
    at.group = block->batch;
    return at;
}

STAGE void locate_block(Loader* loader, Block* block, int number) {
    const View* output = &loader->shape->epilogue.output;
    loader->block = box_of(loader->blocks, number);
    const Offsets outputs = list_in_tensor(block->output_offsets, &loader->block,
                                           output->offset + block->batch * output->group,
                                           steps_in(output, output->outer));
    block->rows = outputs.count;
    block->output_run = outputs.run;
    list_offsets(loader->row_offsets, &loader->block, 0, loader->row_steps.of);
}

STAGE int locate_chunk(Loader* loader, int number) {
    loader->chunk = box_of(loader->chunks, number);
    return volume_of(&loader->chunk);
}

STAGE bool load_a(const Loader* loader, MatrixA* a, const Block* block) {
    const Correlation* shape = loader->shape;
    const Box* chunk = &loader->chunk;
    if (volume_of(chunk) == 0) return false;
    const Position corner = corner_of_patch(shape, block->batch, &loader->block, chunk);
    const float* patch = a->copy;
    if (loader->layout->floats == 0) {
        patch = (const float*)as_private(loader->input) + offset_in(&shape->input, corner);
    } else if (!copy_patch(a->copy, loader->layout, shape, loader->input, corner, &loader->block,
                           chunk)) {
        return false;
    }
    for (int row = 0; row < block->rows; ++row) a->rows[row] = patch + loader->row_offsets[row];
    list_offsets(a->k_offsets, chunk, 0, loader->k_steps.of);
    return true;
}

FUNCTION Offsets locate_b(const Loader* loader, index_t* offsets, int group) {
    const View* view = &loader->shape->weights;
    return list_in_tensor(offsets, &loader->chunk, view->offset + group * view->group,
                          steps_in(view, view->inner));
}

#include "kernels_cl/cpu/gemm/mainloop.cl"

CPU_KERNEL pack_weights(const Correlation shape, const Boxes chunks, const GemmShape gemm,
                        BUFFER(const void, weights), BUFFER(void, packed)) {
    Loader loader = {{START_OF(weights), shape.weights.outer, gemm.n}, &shape, &chunks};
    pack_panel(&loader, &gemm, count_of(&chunks), START_OF(packed));
}

CPU_KERNEL convolve_by_vectors(const Correlation shape, const Boxes chunks, const Boxes blocks,
                               const PatchLayout layout, const GemmShape gemm,
                               const CpuBlocking blocking, BUFFER(const void, weights),
                               BUFFER(const void, packed), BUFFER(const void, input),
                               EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    Loader loader = {{START_OF(weights), shape.weights.outer, gemm.n},
                     &shape,
                     &chunks,
                     &blocks,
                     &layout,
                     START_OF(input),
                     steps_through(&layout, &shape, false),
                     steps_through(&layout, &shape, true)};
    compute_share(&loader, &gemm, &blocking, START_OF(packed), &epilogue);
}
