// Convolution on a CPU, as a matrix product blocked for its caches.
//
// The product's rows are images and positions, its columns filters, and its depth channels and
// taps. One kernel packs the weights into panels. In the other, an item takes a block of rows and
// some panels, and goes through the depth a chunk at a time: it gathers the block's input, which
// then stays in the second-level cache, while a chunk of one panel stays in the first. An input
// that is such a matrix already is read where it lies.
//
// Defined by the solver: MAX_ROWS, MAX_PANELS, MAX_CHUNK, GATHER_ALONG_ROWS.
#include "kernels_cl/cpu/gather.cl"
#include "kernels_cl/cpu/multiply.cl"
#include "kernels_cl/cpu/vector_epilogue.cl"

FUNCTION global Vector* panel_at(const VectorProduct* product, global char* temporary, int group,
                                 int panel, int depth) {
    const long row = ((long)group * product->panels + panel) * product->depth.count + depth;
    return (global Vector*)(temporary + product->panels_offset) + row * TILE_VECTORS;
}

FUNCTION global VectorTerms* terms_at(const VectorProduct* product, global char* temporary,
                                      int group, int panel) {
    return (global VectorTerms*)(temporary + product->terms_offset) +
           ((long)group * product->panels + panel) * TILE_VECTORS;
}

// Columns past the last filter repeat it, and their sums are never stored.
FUNCTION Vector gather_filters(const Correlation* shape, global const void* weights, index_t offset,
                               int first) {
    float lanes[WIDTH];
    UNROLL
    for (int lane = 0; lane < WIDTH; ++lane) {
        const int filter = min(first + lane, shape->filters - 1);
        lanes[lane] = load_element(TYPE, weights, offset + filter * shape->weights.outer);
    }
    return WIDE(vload)(0, lanes);
}

FUNCTION bool starts_vector(const index_t* offsets, int first, int end) {
    bool is_whole = first + WIDTH <= end;
    NO_UNROLL
    for (int lane = 1; is_whole && lane < WIDTH; ++lane) {
        is_whole = offsets[first + lane] == offsets[first] + lane;
    }
    return is_whole;
}

FUNCTION void pack_chunk(const Correlation* shape, global const void* weights,
                         const index_t* offsets, int depth, int panel, global Vector* packed) {
    const index_t stride = shape->weights.outer;
    for (int step = 0; step < depth;) {
        const bool is_whole = (panel + 1) * PANEL <= shape->filters || shape->filters % WIDTH == 0;
        const bool is_square = stride != 1 && is_whole && starts_vector(offsets, step, depth);
        NO_UNROLL
        for (int i = 0; i < TILE_VECTORS; ++i) {
            const int filter = panel * PANEL + i * WIDTH;
            if (filter >= shape->filters) break;
            global Vector* to = packed + step * TILE_VECTORS + i;
            if (is_square) {
                Vector square[WIDTH];
                load_square(square, weights, offsets[step] + filter * stride, stride, 1);
                UNROLL
                for (int row = 0; row < WIDTH; ++row) to[row * TILE_VECTORS] = square[row];
            } else if (stride == 1 && filter + WIDTH <= shape->filters) {
                *to = load_vector(weights, offsets[step] + filter);
            } else {
                *to = gather_filters(shape, weights, offsets[step], filter);
            }
        }
        step += is_square ? WIDTH : 1;
    }
}

// The grid is chunks by shares of the panels by groups.
CPU_KERNEL pack_weights(const Correlation shape, const VectorProduct product,
                        global const void* weights, global char* temporary, EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&shape);
    const int group = group_id(2);
    const int first = group_id(0) * product.chunk;
    const int depth = min(product.chunk, product.depth.count - first);
    index_t offsets[MAX_CHUNK];
    for (int step = 0; step < depth; ++step) {
        const Position tap = split_digits(first + step, &product.depth);
        const Position at = {group, 0, tap.outer, {tap.spatial[0], tap.spatial[1], tap.spatial[2]}};
        offsets[step] = offset_in(&shape.weights, at);
    }
    const int first_panel = share_start(group_id(1), group_count(1), product.panels);
    const int end_panel = share_start(group_id(1) + 1, group_count(1), product.panels);
    // Where filters are neighbours, going across the panels first keeps to memory's order.
    const int span = shape.weights.outer == 1 ? WIDTH : MAX_CHUNK;
    for (int step = 0; step < depth; step += span) {
        for (int panel = first_panel; panel < end_panel; ++panel) {
            pack_chunk(&shape, weights, offsets + step, min(span, depth - step), panel,
                       panel_at(&product, temporary, group, panel, first + step));
        }
    }
    if (first > 0 || product.store == STORE_SINGLY) return;
    for (int panel = first_panel; panel < end_panel; ++panel) {
        pack_terms(&epilogue, group, panel * PANEL, terms_at(&product, temporary, group, panel));
    }
}

// The rows that an item computes.
typedef struct {
    Range rows;
    const Digits* numbering;
    int group;
    index_t output_offsets[MAX_ROWS];
    Part input_parts[MAX_ROWS];
} Block;

FUNCTION Position position_of_row(const Block* block, int row) {
    Position at = split_digits(block->rows.first + row, block->numbering);
    at.group = block->group;
    return at;
}

FUNCTION void locate_block(Block* block, const Correlation* shape, const VectorProduct* product) {
    const int total = product->rows.count;
    const int tiles = (total - 1) / TILE_ROWS + 1;
    const int first = share_start(group_id(0), group_count(0), tiles) * TILE_ROWS;
    const int end = share_start(group_id(0) + 1, group_count(0), tiles) * TILE_ROWS;
    const Walk walk = walk_of_rows(shape, &product->rows);
    block->rows.first = first;
    block->rows.count = min(end, total) - first;
    block->numbering = &product->rows;
    block->group = group_id(2);
    list_parts(block->input_parts, shape, &walk, block->rows);

    const View* output = &shape->output;
    const index_t stride = has_fast_planes(&walk) ? output->outer : output->spatial[2];
    for (int row = 0; row < block->rows.count;) {
        index_t offset = offset_in(output, position_of_row(block, row));
        const int run_end = min(row + block->input_parts[row].run_length, block->rows.count);
        for (; row < run_end; ++row, offset += stride) block->output_offsets[row] = offset;
    }
}

#define ROW_STEP (GATHER_ALONG_ROWS ? 1 : MAX_CHUNK)
#define DEPTH_STEP (GATHER_ALONG_ROWS ? MAX_ROWS : 1)

FUNCTION index_t origin_of_group(const Correlation* shape) {
    return shape->input.offset + group_id(2) * shape->input.group;
}

FUNCTION void gather_chunk(float* matrix, const Correlation* shape, const VectorProduct* product,
                           global const void* input, const Block* block, Range chunk) {
    const index_t origin = origin_of_group(shape);
    const Walk depth = walk_of_depth(shape, &product->depth);
#if GATHER_ALONG_ROWS
    const Walk rows = walk_of_rows(shape, &product->rows);
    Part lines[MAX_CHUNK];
    list_parts(lines, shape, &depth, chunk);
    gather(matrix, DEPTH_STEP, shape, input, origin, lines, chunk.count, &rows, block->rows);
#else
    gather(matrix, ROW_STEP, shape, input, origin, block->input_parts, block->rows.count, &depth,
           chunk);
#endif
}

// Points to each row's terms of a chunk: in the input, or else in `matrix`, which it fills.
FUNCTION void open_chunk(const float** rows, float* matrix, const Correlation* shape,
                         const VectorProduct* product, global const void* input, const Block* block,
                         Range chunk) {
    const int count = block->rows.count;
    if (product->reads_in_place) {
        // A CPU has one address space.
        const float* first = (const float*)(size_t)input + origin_of_group(shape) + chunk.first;
        for (int row = 0; row < count; ++row) rows[row] = first + block->input_parts[row].offset;
    } else {
        gather_chunk(matrix, shape, product, input, block, chunk);
        for (int row = 0; row < count; ++row) rows[row] = matrix + row * ROW_STEP;
    }
    // The last tile may overhang.
    for (int row = count; row % TILE_ROWS != 0; ++row) rows[row] = rows[count - 1];
}

// A block's finished sums for one panel.
typedef struct {
    const Block* block;
    const Vector* sums;
    global const VectorTerms* terms;
    Range filters;
} PanelSums;

FUNCTION void store_singly(const Epilogue* epilogue, PanelSums panel, int row) {
    Position at = position_of_row(panel.block, row);
    for (int column = 0; column < panel.filters.count; ++column) {
        at.inner = panel.filters.first + column;
        store_single(epilogue, &at, ((const float*)panel.sums)[row * PANEL + column]);
    }
}

FUNCTION void fetch_tile_ahead(VectorEpilogue epilogue, PanelSums panel, Range rows) {
    for (int row = rows.first; row < rows.first + rows.count; ++row) {
        const index_t first = panel.block->output_offsets[row] + panel.filters.first;
        UNROLL
        for (int column = 0; column < PANEL; column += CACHE_LINE_ELEMENTS) {
            if (column < panel.filters.count) fetch_output_ahead(epilogue, first + column);
        }
    }
}

FUNCTION void store_vectors(VectorEpilogue epilogue, PanelSums panel, Range rows, int vector,
                            int lanes) {
    const VectorTerms terms = panel.terms[vector];
    const int filter = panel.filters.first + vector * WIDTH;
    for (int row = rows.first; row < rows.first + rows.count; ++row) {
        store_some_sums(epilogue, panel.block->output_offsets[row] + filter,
                        panel.sums[row * TILE_VECTORS + vector], terms, lanes);
    }
}

FUNCTION void store_along_filters(VectorEpilogue epilogue, PanelSums panel, Range rows) {
    const int whole = panel.filters.count / WIDTH;
    const int rest = panel.filters.count % WIDTH;
    for (int vector = 0; vector < whole; ++vector)
        store_vectors(epilogue, panel, rows, vector, WIDTH);
    if (rest > 0) store_vectors(epilogue, panel, rows, whole, rest);
}

// Stores WIDTH rows from `row` on, which must be neighbours in the output.
FUNCTION void store_along_rows(const Epilogue* epilogue, PanelSums panel, int row) {
    const VectorEpilogue by_vectors = vector_epilogue(epilogue);
    const index_t stride = epilogue->shape->output.inner;
    for (int column = 0; column < panel.filters.count; ++column) {
        float lanes[WIDTH];
        UNROLL
        for (int lane = 0; lane < WIDTH; ++lane) {
            lanes[lane] = ((const float*)panel.sums)[(row + lane) * PANEL + column];
        }
        global const float* scale =
            (global const float*)&panel.terms[column / WIDTH] + column % WIDTH;
        const VectorTerms terms = {scale[0], scale[WIDTH], scale[2 * WIDTH]};
        store_sums(by_vectors,
                   panel.block->output_offsets[row] + (panel.filters.first + column) * stride,
                   WIDE(vload)(0, lanes), terms);
    }
}

// For outputs whose filters are not side by side.
FUNCTION void store_block(const Epilogue* epilogue, PanelSums panel, int store) {
    for (int row = 0; row < panel.block->rows.count;) {
        if (store == STORE_ALONG_ROWS &&
            starts_vector(panel.block->output_offsets, row, panel.block->rows.count)) {
            store_along_rows(epilogue, panel, row);
            row += WIDTH;
        } else {
            store_singly(epilogue, panel, row++);
        }
    }
}

// The grid is blocks of rows by shares of the panels by groups.
CPU_KERNEL convolve_by_vectors(const Correlation shape, const VectorProduct product,
                               global const void* input, global char* temporary,
                               EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&shape);
    const VectorEpilogue by_vectors = vector_epilogue(&epilogue);
    const int group = group_id(2);
    const int first_panel = share_start(group_id(1), group_count(1), product.panels);
    const int end_panel = share_start(group_id(1) + 1, group_count(1), product.panels);
    Block block;
    locate_block(&block, &shape, &product);

    float matrix[MAX_ROWS * MAX_CHUNK] __attribute__((aligned(64)));
    const float* inputs[MAX_ROWS];
    Vector all_sums[MAX_PANELS][MAX_ROWS * TILE_VECTORS];
    // A phase that meets no tap still has one chunk, an empty one.
    for (int done = 0; done == 0 || done < product.depth.count; done += product.chunk) {
        const Range chunk = {done, min(product.chunk, product.depth.count - done)};
        const bool is_last = done + chunk.count == product.depth.count;
        const bool stores_tiles = is_last && product.store == STORE_ALONG_FILTERS;
        open_chunk(inputs, matrix, &shape, &product, input, &block, chunk);

        for (int index = first_panel; index < end_panel; ++index) {
            global const Vector* weights = panel_at(&product, temporary, group, index, done);
            Vector* sums = all_sums[is_last && done == 0 ? 0 : index - first_panel];
            const PanelSums panel = {&block,
                                     sums,
                                     terms_at(&product, temporary, group, index),
                                     {index * PANEL, min(PANEL, shape.filters - index * PANEL)}};
            for (int row = 0; row < block.rows.count; row += TILE_ROWS) {
                const Range rows = {row, min(TILE_ROWS, block.rows.count - row)};
                if (stores_tiles) fetch_tile_ahead(by_vectors, panel, rows);
                const LeftOperand left = {inputs + row, DEPTH_STEP};
                multiply_any_tile(left, weights, chunk.count, (panel.filters.count - 1) / WIDTH + 1,
                                  sums + row * TILE_VECTORS, done > 0);
                if (stores_tiles) store_along_filters(by_vectors, panel, rows);
            }
            if (is_last && !stores_tiles) store_block(&epilogue, panel, product.store);
        }
    }
}
