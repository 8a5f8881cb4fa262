// Matmul on any atom: the loader of strided matrices, and its kernel.
#include "kernels_cl/common/matmul.cl"
#include "kernels_cl/portable/gemm/tile.cl"

typedef struct {
    const Matmul* matmul;
    const GemmShape* gemm;
    GLOBAL const void* a;
    GLOBAL const void* b;
    GemmCoord corner;
} Loader;

// Strides need no tables.
typedef int LoaderTables;

FUNCTION void locate_tile(Loader* loader, LOCAL LoaderTables* tables, GemmCoord corner) {
    loader->corner = corner;
}

FUNCTION void locate_step(const Loader* loader, LOCAL LoaderTables* tables, int step, int k) {}

// Rows and columns past the end repeat the last vector. What is computed from them is never stored.
FUNCTION Bits load_access(const Loader* loader, LOCAL const LoaderTables* tables, Operand operand,
                          Access access, int step, int k) {
    const GemmShape* gemm = loader->gemm;
    const MatrixStrides* strides = operand.is_a ? &loader->matmul->a : &loader->matmul->b;
    const int last =
        (operand.is_a ? gemm->rows.count : gemm->n) - (operand.along_k ? 1 : operand.width);
    const int mn = min((operand.is_a ? loader->corner.m : loader->corner.n) + access.mn, last);
    const index_t offset = start_of_matrix(strides, gemm, loader->corner.batch) +
                           mn * (index_t)strides->mn + (k + access.k) * (index_t)strides->k;
    return load_or_zeros(k + access.k < gemm->k, ELEMENT_TYPE, operand.is_a ? loader->a : loader->b,
                         offset, operand.width);
}

#include "kernels_cl/portable/gemm/mainloop.cl"

TILE_KERNEL(THREADS)
multiply_tile(const Matmul matmul, const GemmShape gemm, const FastDivmod column_tiles,
              BUFFER(const void, a), BUFFER(const void, b), BUFFER(float, partials),
              EPILOGUE_PARAMETERS) {
    LOCAL_STORAGE TileMemory memory;
    Loader loader = {&matmul, &gemm, START_OF(a), START_OF(b)};
    const Epilogue epilogue = EPILOGUE_OF(&matmul.epilogue);
    compute_tile(&memory, &loader, &gemm, column_tiles, &epilogue, START_OF(partials));
}
