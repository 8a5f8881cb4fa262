// Convolution on a CPU, as a matrix product blocked for its caches.
//
// The product's rows are images and positions, its columns filters, and its depth channels and
// taps. An item takes some panels of columns and some blocks of rows, and goes through the depth a
// chunk at a time: it gathers the block's input, which then stays in the second-level cache, and
// multiplies that by each panel. An input that is such a matrix already is read where it lies.
//
// Each item packs its own panels, just before their first use. A kernel that packed for all would
// cost a second start of the driver's threads, and send the weights through memory twice more.
//
// Defined by the solver: MAX_PANELS, and MAX_PACKED and MAX_SUMS in floats.
#include "kernels_cl/cpu/block_store.cl"
#include "kernels_cl/cpu/panels.cl"
#include "kernels_cl/cpu/promotion.cl"

_Static_assert(TILE_VECTORS == 2 || TILE_VECTORS == 4, "multiply_panel() lists the counts");
_Static_assert(MAX_CHUNK % WIDTH == 0, "the solver rounds a chunk up to whole vectors");

// An item's panels.
typedef struct {
    Range panels;
    VectorTerms terms[MAX_PANELS][TILE_VECTORS];
    Vector packed[MAX_PACKED / WIDTH];
} Columns;

FUNCTION void open_columns(Columns* columns, const Epilogue* epilogue,
                           const VectorProduct* product) {
    const int first = share_start(group_id(1), group_count(1), product->panels);
    const int end = share_start(group_id(1) + 1, group_count(1), product->panels);
    columns->panels = (Range){first, end - first};
    if (product->store == STORE_SINGLY) return;
    for (int panel = first; panel < end; ++panel) {
        pack_terms(epilogue, group_id(2), panel * PANEL, columns->terms[panel - first]);
    }
}

// The place of a chunk of one of the item's panels. Those that are not kept all have the same.
FUNCTION Vector* place_of(Columns* columns, const VectorProduct* product, int panel, Range chunk) {
    if (!product->keeps_panels) return columns->packed;
    const int row = chunk.first * columns->panels.count + panel * chunk.count;
    return columns->packed + row * TILE_VECTORS;
}

// The operands of one chunk.
typedef struct {
    const float* const* inputs;
    const Vector* weights;
    int depth;
    bool is_first;
    bool stores;  // Whether it finishes the sums, and each tile of them is stored at once.
} Step;

FUNCTION void multiply_rows(VectorEpilogue epilogue, Step step, PanelSums panel, int vectors) {
    const int row_count = panel.block->rows.count;
    const bool stores_plainly =
        step.stores && is_plain(epilogue) && panel.filters.count % WIDTH == 0;
    NO_UNROLL
    for (int row = 0; row < row_count; row += TILE_ROWS) {
        Tile tile;
        Vector* kept = panel.sums + row * TILE_VECTORS;
        if (step.stores) {
            fetch_tile_ahead(epilogue.output, panel, vectors, row);
            if (epilogue.steps & STEP_RESIDUAL)
                fetch_tile_ahead(epilogue.residual, panel, vectors, row);
        }
        multiply_tile(tile, vectors, (LeftOperand){step.inputs + row, DEPTH_STEP}, step.weights,
                      step.depth);
        if (!step.is_first) add_kept(tile, vectors, kept);
        if (stores_plainly) {
            store_tile(epilogue, panel, tile, vectors, row);
            continue;
        }
        keep_tile(tile, vectors, kept);
        if (step.stores) {
            store_along_filters(&epilogue, &panel, (Range){row, min(TILE_ROWS, row_count - row)});
        }
    }
}

// Gives multiply_rows() its count of vectors as a constant.
STAGE void multiply_panel(VectorEpilogue epilogue, Step step, PanelSums panel) {
    const int vectors = (panel.filters.count - 1) / WIDTH + 1;
    if (vectors == 1) multiply_rows(epilogue, step, panel, 1);
    if (vectors == 2) multiply_rows(epilogue, step, panel, 2);
#if TILE_VECTORS == 4
    if (vectors == 3) multiply_rows(epilogue, step, panel, 3);
    if (vectors == 4) multiply_rows(epilogue, step, panel, 4);
#endif
}

FUNCTION void convolve_block(const Epilogue* epilogue, const VectorProduct* product,
                             global const void* input, global const void* weights,
                             const Block* block, Columns* columns, bool packs) {
    const Correlation* shape = epilogue->shape;
    const int depth = product->depth.count;
    float matrix[MAX_ROWS * MAX_CHUNK] __attribute__((aligned(64)));
    const float* inputs[MAX_ROWS];
    index_t offsets[MAX_CHUNK];
    Vector sums[MAX_SUMS / WIDTH];
    // Sums that one chunk finishes are stored at once, and so can share a place in the cache.
    const int tiles = (block->rows.count - 1) / TILE_ROWS + 1;
    const int sums_step = depth > product->chunk ? tiles * TILE_ROWS * TILE_VECTORS : 0;
    // The solver leaves room for totals after the sums, if they are long enough to need any.
    const int count = columns->panels.count * sums_step;
    Promoter promoter = {sums, sums + count, count, 0, false};

    // A phase that meets no tap still has one chunk, an empty one.
    for (int done = 0; done == 0 || done < depth; done += product->chunk) {
        const Range chunk = {done, min(product->chunk, depth - done)};
        const bool is_last = done + chunk.count == depth;
        const bool stores_tiles = is_last && product->store == STORE_ALONG_FILTERS;
        promote_before(&promoter, CHUNK_ADDITIONS);
        if (is_last) restore_sums(&promoter);
        open_chunk(inputs, matrix, shape, product, input, block, chunk);
        if (packs) list_weights(offsets, shape, &product->depth, block->group, chunk);
        for (int i = 0; i < columns->panels.count; ++i) {
            const int number = columns->panels.first + i;
            Vector* packed = place_of(columns, product, i, chunk);
            if (packs) pack_chunk(shape, weights, offsets, chunk.count, number, packed);
            const Range filters = {number * PANEL, min(PANEL, shape->filters - number * PANEL)};
            const PanelSums panel = {block, sums + i * sums_step, columns->terms[i], filters};
            const Step step = {inputs, packed, chunk.count, done == 0, stores_tiles};
            multiply_panel(vector_epilogue(epilogue), step, panel);
            if (is_last && !stores_tiles) store_block(epilogue, panel, product->store);
        }
    }
}

// The grid is shares of the blocks by shares of the panels by groups.
CPU_KERNEL convolve_by_vectors(const Correlation shape, const VectorProduct product,
                               BUFFER(const void, input), BUFFER(const void, weights),
                               EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&shape);
    Columns columns;
    open_columns(&columns, &epilogue, &product);
    const int first = share_start(group_id(0), group_count(0), product.blocks);
    const int end = share_start(group_id(0) + 1, group_count(0), product.blocks);
    for (int number = first; number < end; ++number) {
        Block block;
        locate_block(&block, &shape, &product, group_id(2), number);
        const bool packs = number == first || !product.keeps_panels;
        convolve_block(&epilogue, &product, START_OF(input), START_OF(weights), &block, &columns,
                       packs);
    }
}
