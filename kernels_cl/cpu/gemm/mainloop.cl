// A GEMM on a CPU, blocked for its caches. An item takes some panels of columns and some blocks of
// rows, and goes through K a chunk at a time: it loads the block's part of A, which then stays in
// the second-level cache, and multiplies that by each panel.
//
// Unless a set-up launch has packed B, each item packs its own panels, just before their first use.
// A kernel that packed for all in every call would cost a second start of the driver's threads, and
// send B through memory twice more.
//
// The operator's kernel supplies a loader, and then includes this file:
//
//   Loader                               which has a MatrixB called `b`
//   locate_rows(loader, block)           comes once for each block
//   row_of_a(loader, row)                where a row lies, if A is read in place
//   copy_a(loader, matrix, block, chunk) otherwise copies a chunk of A into floats
//   locate_b(loader, offsets, batch, chunk)
//
// Defined by the solver: A_ALONG_M, the order of that copy; MAX_ROWS, MAX_CHUNK and MAX_PANELS; and
// in floats MAX_PACKED and MAX_ACCUMULATORS.
#pragma once

#include "kernels_cl/cpu/gemm/block.cl"

STATIC_ASSERT(TILE_VECTORS == 2 || TILE_VECTORS == 4, "multiply_panel() lists the counts");
STATIC_ASSERT(MAX_CHUNK % WIDTH == 0, "the solver rounds a chunk up to whole vectors");

// An item's panels.
typedef struct {
    Range panels;
    const Vector* set_up;  // The first panel as a set-up launch left it, or null.
    ScaleBias scales[MAX_PANELS][TILE_VECTORS];
    Vector packed[MAX_PACKED / WIDTH];
} Columns;

// In a set-up launch's buffer, each panel has its whole K in one piece.
FUNCTION Vector* whole_panel(global const void* packed, const GemmShape* gemm, long matrix,
                             int panel) {
    const int panels = (gemm->n - 1) / PANEL + 1;
    return (Vector*)as_private(packed) + (matrix * panels + panel) * gemm->k * TILE_VECTORS;
}

// The set-up launch, whose grid is panels by 1 by the matrices.
FUNCTION void pack_panel(const Loader* loader, const GemmShape* gemm, global void* packed) {
    Vector* panel = whole_panel(packed, gemm, group_id(2), group_id(0));
    index_t offsets[MAX_CHUNK];
    for (int done = 0; done < gemm->k; done += MAX_CHUNK) {
        const Range chunk = {done, min(MAX_CHUNK, gemm->k - done)};
        locate_b(loader, offsets, group_id(2), chunk);
        pack_chunk(&loader->b, offsets, chunk.count, group_id(0),
                   panel + (long)done * TILE_VECTORS);
    }
}

// The operands of one chunk.
typedef struct {
    const float* const* rows;
    const Vector* panel;
    int k_count;
    bool is_first;
    bool stores;  // Whether it is the last, and each tile is stored at once.
} Step;

FUNCTION void multiply_rows(FoldedEpilogue epilogue, Step step, PanelResults panel, int vectors) {
    const int row_count = panel.block->rows.count;
    const bool stores_plainly =
        step.stores && is_plain(epilogue) && panel.columns.count % WIDTH == 0;
    NO_UNROLL
    for (int row = 0; row < row_count; row += TILE_ROWS) {
        Tile tile;
        Vector* spilled = panel.acc + row * TILE_VECTORS;
        if (step.stores) fetch_tile_ahead(epilogue.output, panel, vectors, row);
        if (step.stores && epilogue.has_residual)
            fetch_tile_ahead(epilogue.residual, panel, vectors, row);
        multiply_tile(tile, vectors, step.rows + row, A_ALONG_M ? MAX_ROWS : 1, step.panel,
                      step.k_count);
        if (!step.is_first) add_spilled(tile, vectors, spilled);
        if (stores_plainly) {
            store_tile(epilogue, panel, tile, vectors, row);
            continue;
        }
        spill_tile(tile, vectors, spilled);
        if (step.stores)
            store_along_n(&epilogue, &panel, (Range){row, min(TILE_ROWS, row_count - row)});
    }
}

// Gives multiply_rows() its count of vectors as a constant.
STAGE void multiply_panel(FoldedEpilogue epilogue, Step step, PanelResults panel) {
    const int vectors = (panel.columns.count - 1) / WIDTH + 1;
    if (vectors == 1) multiply_rows(epilogue, step, panel, 1);
    if (vectors == 2) multiply_rows(epilogue, step, panel, 2);
#if TILE_VECTORS == 4
    if (vectors == 3) multiply_rows(epilogue, step, panel, 3);
    if (vectors == 4) multiply_rows(epilogue, step, panel, 4);
#endif
}

// The place of a chunk of one of the item's panels. Panels that are packed anew for each block
// share one place.
FUNCTION Vector* place_of(Columns* columns, const CpuBlocking* blocking, int k, int panel,
                          Range chunk) {
    if (columns->set_up)
        return (Vector*)columns->set_up + ((long)panel * k + chunk.first) * TILE_VECTORS;
    if (!blocking->keeps_panels) return columns->packed;
    return columns->packed +
           (chunk.first * columns->panels.count + panel * chunk.count) * TILE_VECTORS;
}

FUNCTION void multiply_block(const Loader* loader, const Epilogue* epilogue,
                             const CpuBlocking* blocking, const Block* block, Columns* columns,
                             bool packs) {
    const int n = block->gemm->n;
    const int k = block->gemm->k;
    const int row_count = block->rows.count;
    const int tiled_rows = (row_count + TILE_ROWS - 1) / TILE_ROWS * TILE_ROWS;
    float matrix[MAX_ROWS * MAX_CHUNK] __attribute__((aligned(64)));
    const float* rows[MAX_ROWS];
    index_t offsets[MAX_CHUNK];
    Vector acc[MAX_ACCUMULATORS / WIDTH];
    // Accumulators that one chunk finishes are stored at once, and so can share a place in the
    // cache.
    const int per_panel = k > blocking->chunk ? tiled_rows * TILE_VECTORS : 0;
    // The solver leaves room for totals after them, if K is long enough to need any.
    const int count = columns->panels.count * per_panel;
    Promoter promoter = {acc, acc + count, count, 0, false};

    // A K of 0 still has one chunk, an empty one.
    for (int done = 0; done == 0 || done < k; done += blocking->chunk) {
        const Range chunk = {done, min(blocking->chunk, k - done)};
        const bool is_last = done + chunk.count == k;
        const bool stores_tiles = is_last && blocking->store == STORE_ALONG_N;
        promote_before(&promoter, CHUNK_ADDITIONS);
        if (is_last) restore_totals(&promoter);
        if (!blocking->reads_in_place) copy_a(loader, matrix, block, chunk);
        for (int row = 0; row < tiled_rows; ++row) {
            const int real_row = min(row, row_count - 1);
            rows[row] = blocking->reads_in_place ? row_of_a(loader, real_row) + done
                                                 : matrix + real_row * (A_ALONG_M ? 1 : MAX_CHUNK);
        }
        if (packs) locate_b(loader, offsets, block->batch, chunk);
        for (int i = 0; i < columns->panels.count; ++i) {
            const int number = columns->panels.first + i;
            Vector* packed = place_of(columns, blocking, k, i, chunk);
            if (packs) pack_chunk(&loader->b, offsets, chunk.count, number, packed);
            const Range own = {number * PANEL, min(PANEL, n - number * PANEL)};
            const PanelResults panel = {block, acc + i * per_panel, columns->scales[i], own};
            const Step step = {rows, packed, chunk.count, done == 0, stores_tiles};
            multiply_panel(fold(epilogue, true), step, panel);
            if (is_last && !stores_tiles) store_block(epilogue, panel, blocking->store);
        }
    }
}

// The grid is shares of the blocks by shares of the panels by the batch.
FUNCTION void compute_share(Loader* loader, const GemmShape* gemm, const CpuBlocking* blocking,
                            global const void* packed, const Epilogue* epilogue) {
    Columns columns;
    columns.panels = own_range(1, blocking->panels);
    const Position at = position_of(gemm, (GemmCoord){group_id(2), 0, 0});
    const int* steps = blocking->matrix_steps;
    const int matrix = at.group * steps[0] + at.spatial[0] * steps[1] + at.spatial[1] * steps[2];
    columns.set_up =
        blocking->is_set_up ? whole_panel(packed, gemm, matrix, columns.panels.first) : 0;
    for (int i = 0; blocking->store != STORE_SINGLY && i < columns.panels.count * TILE_VECTORS;
         ++i) {
        const int column = min(columns.panels.first * PANEL + i * WIDTH, gemm->n - 1);
        load_scale_bias(&columns.scales[i / TILE_VECTORS][i % TILE_VECTORS], epilogue, at.group, 0,
                        column, 1, gemm->n - column);
    }
    const Range blocks = own_range(0, blocking->blocks);
    for (int i = 0; i < blocks.count; ++i) {
        Block block;
        block.gemm = gemm;
        block.batch = group_id(2);
        locate_block(&block, &epilogue->layout->output, blocks.first + i, blocking->blocks);
        locate_rows(loader, &block);
        const bool packs = !columns.set_up && (i == 0 || !blocking->keeps_panels);
        multiply_block(loader, epilogue, blocking, &block, &columns, packs);
    }
}
