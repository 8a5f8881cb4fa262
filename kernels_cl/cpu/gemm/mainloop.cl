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
//   Loader                                which has a MatrixB called `b`
//   locate_block(loader, block, number)   counts a block's rows, and lists their output offsets
//   position_in(loader, block, row)       where a row lies, for the general epilogue
//   locate_chunk(loader, number)          gives a chunk's length
//   load_a(loader, a, block)              for that chunk; false if it is all zeros, and not loaded
//   locate_b(loader, offsets, batch)      lists that chunk of B's first column
//
// Defined by the solver: MAX_ROWS, MAX_CHUNK and MAX_PANELS; and in floats MAX_COPIED, MAX_PACKED
// and MAX_ACCUMULATORS.
#pragma once

#include "kernels_cl/cpu/gemm/block.cl"

STATIC_ASSERT(MAX_CHUNK % WIDTH == 0, "the solver rounds a chunk up to whole vectors");

// An item's panels, and its split of K.
typedef struct {
    Range panels;
    Range chunks;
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
FUNCTION void pack_panel(Loader* loader, const GemmShape* gemm, int chunks, global void* packed) {
    Vector* panel = whole_panel(packed, gemm, group_id(2), group_id(0));
    index_t offsets[MAX_CHUNK + LIST_SLACK];
    for (int number = 0; number < chunks; ++number) {
        const int length = locate_chunk(loader, number);
        pack_chunk(&loader->b, locate_b(loader, offsets, group_id(2)), group_id(0), panel);
        panel += length * TILE_VECTORS;
    }
}

// The operands of one chunk.
typedef struct {
    const MatrixA* a;
    const Vector* panel;
    int k_count;
    bool is_first;
    bool stores;  // Whether it is the last, and each tile is stored at once.
} Step;

FUNCTION void multiply_rows(FoldedEpilogue epilogue, Step step, PanelResults panel, int vectors) {
    const int row_count = panel.block->rows;
    const bool stores_plainly = step.stores && is_plain(epilogue);
    NO_UNROLL
    for (int row = 0; row < row_count; row += TILE_ROWS) {
        Tile tile;
        Vector* spilled = panel.acc + row * TILE_VECTORS;
        if (step.stores) fetch_tile_ahead(epilogue.output, panel, vectors, row);
        if (step.stores && epilogue.has_residual)
            fetch_tile_ahead(epilogue.residual, panel, vectors, row);
        multiply_tile(tile, vectors, step.a->rows + row, step.a->k_offsets, step.panel,
                      step.k_count, 0);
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
    WITH_CONSTANT_VECTORS(fixed, vectors) multiply_rows(epilogue, step, panel, fixed);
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

// For epilogues that do not fold.
STAGE void store_singly(const Loader* loader, const Epilogue* epilogue, PanelResults panel) {
    for (int row = 0; row < panel.block->rows; ++row) {
        Position at = position_in(loader, panel.block, row);
        at.inner = panel.columns.first;
        NO_UNROLL
        for (int column = 0; column < panel.columns.count; ++column, ++at.inner)
            store_single(epilogue, &at, ((const float*)panel.acc)[row * PANEL + column]);
    }
}

STAGE void multiply_block(Loader* loader, const GemmShape* gemm, const CpuBlocking* blocking,
                          const Epilogue* epilogue, Block* block, Columns* columns, bool packs) {
    // The last tile may overhang, and then repeats the last row.
    const int tiled_rows = (block->rows + TILE_ROWS - 1) / TILE_ROWS * TILE_ROWS;
    for (int row = block->rows; row < tiled_rows; ++row)
        block->output_offsets[row] = block->output_offsets[row - 1];
    MatrixA a;
    index_t offsets[MAX_CHUNK + LIST_SLACK];
    Vector acc[MAX_ACCUMULATORS / WIDTH];
    // Accumulators that one chunk finishes are stored at once, and so can share a place in the
    // cache.
    const int per_panel = columns->chunks.count > 1 ? tiled_rows * TILE_VECTORS : 0;
    // The solver leaves room for totals after them, if K is long enough to need any.
    const int count = columns->panels.count * per_panel;
    Promoter promoter = {acc, acc + count, count, 0, false};

    Range chunk = {0, 0};
    for (int done = 0; done < columns->chunks.count; ++done, chunk.first += chunk.count) {
        chunk.count = locate_chunk(loader, columns->chunks.first + done);
        const bool is_last = done + 1 == columns->chunks.count;
        const bool stores_tiles = is_last && blocking->store == STORE_ALONG_N;
        promote_before(&promoter, CHUNK_ADDITIONS);
        if (is_last) restore_totals(&promoter);
        const int k_count = load_a(loader, &a, block) ? chunk.count : 0;
        for (int row = block->rows; row < tiled_rows; ++row) a.rows[row] = a.rows[row - 1];
        const Offsets in_b = packs ? locate_b(loader, offsets, block->batch) : (Offsets){0};
        for (int i = 0; i < columns->panels.count; ++i) {
            const int number = columns->panels.first + i;
            Vector* packed = place_of(columns, blocking, gemm->k, i, chunk);
            if (packs) pack_chunk(&loader->b, in_b, number, packed);
            const Range own = {number * PANEL, min(PANEL, gemm->n - number * PANEL)};
            const PanelResults panel = {block, acc + i * per_panel, columns->scales[i], own,
                                        changes_nothing(epilogue)};
            const Step step = {&a, packed, k_count, done == 0, stores_tiles};
            multiply_panel(fold(epilogue, true), step, panel);
            if (is_last && blocking->store == STORE_ALONG_M) store_transposed(epilogue, panel);
            if (is_last && blocking->store == STORE_SINGLY) store_singly(loader, epilogue, panel);
        }
    }
}

// The grid is shares of the blocks, by shares of the panels, by the batch and the splits of K.
FUNCTION void compute_share(Loader* loader, const GemmShape* gemm, const CpuBlocking* blocking,
                            global const void* packed, const Epilogue* whole) {
    Block block;
    block.batch = group_id(2) / gemm->splits;
    const int split = group_id(2) % gemm->splits;
    const Epilogue epilogue = epilogue_of_split(*whole, split, gemm->splits,
                                                (index_t)gemm->batch * gemm->rows.count * gemm->n);
    Columns columns;
    columns.panels = own_range(1, blocking->panels);
    columns.chunks.first = share_start(split, gemm->splits, blocking->chunks);
    columns.chunks.count =
        share_start(split + 1, gemm->splits, blocking->chunks) - columns.chunks.first;
    const Position at = position_of(gemm, (GemmCoord){block.batch, 0, 0});
    const int* steps = blocking->matrix_steps;
    const int matrix = at.group * steps[0] + at.spatial[0] * steps[1] + at.spatial[1] * steps[2];
    columns.set_up =
        blocking->is_set_up ? whole_panel(packed, gemm, matrix, columns.panels.first) : 0;
    for (int i = 0; blocking->store != STORE_SINGLY && i < columns.panels.count * TILE_VECTORS;
         ++i) {
        const int column = min(columns.panels.first * PANEL + i * WIDTH, gemm->n - 1);
        load_scale_bias(&columns.scales[i / TILE_VECTORS][i % TILE_VECTORS], &epilogue, at.group, 0,
                        column, 1, gemm->n - column);
    }
    const Range blocks = own_range(0, blocking->blocks);
    for (int i = 0; i < blocks.count; ++i) {
        locate_block(loader, &block, blocks.first + i);
        const bool packs = !columns.set_up && (i == 0 || !blocking->keeps_panels);
        multiply_block(loader, gemm, blocking, &epilogue, &block, &columns, packs);
    }
}
