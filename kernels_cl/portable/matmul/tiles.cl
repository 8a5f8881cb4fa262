// Matmul on any atom: the loader of strided matrices, and its kernel.
#include "kernels_cl/common/matmul.cl"
#include "kernels_cl/portable/gemm/tile.cl"

typedef struct {
    const Matmul* matmul;
    const GemmShape* gemm;
    const Tile* tile;
} Loader;

// Strides need no tables.
typedef int LoaderTables;
typedef index_t Origin;

#if WIDE_INDEX
typedef ulong UnsignedIndex;
#else
typedef uint UnsignedIndex;
#endif

FUNCTION void locate_tile(Loader* loader, LOCAL LoaderTables* tables, const Tile* tile) {
    loader->tile = tile;
}

FUNCTION void locate_next(const Loader* loader, LOCAL LoaderTables* tables, int step_k) {}

FUNCTION const MatrixStrides* strides_of(const Loader* loader, Operand operand) {
    return operand.is_a ? &loader->matmul->a : &loader->matmul->b;
}

// Rows and columns past the end repeat the last vector. What is computed from them is never stored.
FUNCTION Origin origin_of(const Loader* loader, LOCAL const LoaderTables* tables, Operand operand,
                          int mn) {
    const GemmShape* gemm = loader->gemm;
    const GemmCoord corner = loader->tile->corner;
    const MatrixStrides* strides = strides_of(loader, operand);
    const int last =
        (operand.is_a ? gemm->rows.count : gemm->n) - (operand.along_k ? 1 : operand.width);
    return start_of_matrix(strides, gemm, corner.batch) +
           min((operand.is_a ? corner.m : corner.n) + mn, last) * (index_t)strides->mn;
}

FUNCTION Source source_of(const Loader* loader, LOCAL const LoaderTables* tables, Operand operand,
                          Origin origin, int step_k, int k) {
    // The two products are apart because one never changes, and the other is the same in all lanes.
    // Past the end of K they may wrap.
    const UnsignedIndex stride = (UnsignedIndex)strides_of(loader, operand)->k;
    const Source source = {
        (index_t)(origin + k * stride + (loader->tile->first_k + step_k) * stride),
        k < loader->tile->k_length - step_k};
    return source;
}

#include "kernels_cl/portable/gemm/tile_kernel.cl"

TILE_KERNEL(THREADS)
multiply_tile(const Matmul matmul, const GemmShape gemm, const TileOrder order,
              BUFFER(const void, a), BUFFER(const void, b), BUFFER(float, partials),
              EPILOGUE_PARAMETERS) {
    TILE_MEMORY(TileMemory, memory);
    Loader loader = {&matmul, &gemm, 0};
    const Epilogue epilogue = EPILOGUE_OF(&matmul.epilogue);
    compute_tile(memory, &loader, &gemm, &order, START_OF(a), START_OF(b), &epilogue,
                 START_OF(partials));
}
