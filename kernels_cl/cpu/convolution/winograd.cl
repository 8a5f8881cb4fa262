// Winograd's F(2x2, 3x3) on a CPU, for the forward pass and the data gradient. K is the channels,
// and in 3-D the filter's layers too.
//
// One kernel transforms the weights into a panel for each point. In the other, an item transforms a
// block of patches, which stays in its caches, and then for each panel multiplies all the points
// and transforms them into outputs.

// From point to point, in vectors. An odd number of cache lines spreads them over the cache's sets.
#define POINT_STEP ((MAX_TRANSFORMED + CACHE_LINE_ELEMENTS) / WIDTH)
#define POINT_SUMS ((MAX_TILES + 1) * TILE_VECTORS)

#include "kernels_cl/cpu/convolution/winograd_tiles.cl"
// After the choice of Value.
#include "kernels_cl/common/plain_sum.cl"

FUNCTION int k_of(const Correlation* shape) {
    return shape->axes[0].taps * shape->channels;
}

FUNCTION int panels_of(const Correlation* shape) {
    return (shape->filters - 1) / PANEL + 1;
}

FUNCTION Vector* panel_at(const Correlation* shape, global char* transformed, int panel,
                          int point) {
    const long matrix = ((long)group_id(2) * panels_of(shape) + panel) * POINTS + point;
    return (Vector*)as_private(transformed) + matrix * k_of(shape) * TILE_VECTORS;
}

// The channels whose weights are transformed at a time.
#define CHANNEL_BLOCK 16

// A block of channels with their 3x3 taps, listed in the order of memory.
typedef struct {
    Offsets in_weights;
    index_t offsets[CHANNEL_BLOCK * 9 + LIST_SLACK];
    index_t slots[CHANNEL_BLOCK * 9 + LIST_SLACK];
} FilterList;

STAGE void list_filter(FilterList* list, const View* view, int channels) {
    const Box box = {.extents = {channels, 1, 3, 3}, .outer_is_fast = view->inner == 1};
    // A data gradient's taps are reversed.
    const bool is_reversed = view->spatial[2] < 0;
    const int sign = is_reversed ? -1 : 1;
    const Steps in_weights = {{view->inner, 0, sign * view->spatial[1], sign * view->spatial[2]}};
    const Steps in_slots = {{9, 0, sign * 3, sign}};
    const index_t last_tap = 2 * (view->spatial[1] + view->spatial[2]);
    list->in_weights = list_offsets(list->offsets, &box, is_reversed ? last_tap : 0, in_weights.of);
    list_offsets(list->slots, &box, is_reversed ? 8 : 0, in_slots.of);
}

// `to` is the place of the first point and channel, in POINTS by CHANNEL_BLOCK rows of a panel.
STAGE void transform_filters(Vector* to, const Vector* taps, int channels) {
    NO_UNROLL
    for (int channel = 0; channel < channels; ++channel, taps += 9, to += TILE_VECTORS) {
        Vector square[POINTS] = {0};
        UNROLL
        for (int tap = 0; tap < 9; ++tap) square[tap / 3 * SIDE + tap % 3] = taps[tap];
        TRANSFORM(transform_filter_1d, square);
        UNROLL
        for (int point = 0; point < POINTS; ++point)
            to[point * CHANNEL_BLOCK * TILE_VECTORS] = square[point];
    }
}

// The grid is panels by the filter's layers by groups.
CPU_KERNEL transform_weights(const Correlation shape, BUFFER(const void, weights),
                             BUFFER(char, transformed)) {
    const View* view = &shape.weights;
    const Range filters = {group_id(0) * PANEL, min(PANEL, shape.filters - group_id(0) * PANEL)};
    FilterList filter;
    for (int channel = 0; channel < shape.channels; channel += CHANNEL_BLOCK) {
        const int channels = min(CHANNEL_BLOCK, shape.channels - channel);
        if (channel == 0 || channels < CHANNEL_BLOCK) list_filter(&filter, view, channels);
        // The points lie a power of two apart, and written in turn they would evict one another.
        Vector rows[POINTS][CHANNEL_BLOCK * TILE_VECTORS];
        for (int i = 0; i * WIDTH < filters.count; ++i) {
            const Position first = {group_id(2), filters.first + i * WIDTH, channel, {group_id(1)}};
            const VectorList list = {.in_tensor = filter.in_weights,
                                     .slots = filter.slots,
                                     .origin = offset_in(view, first),
                                     .lane_stride = view->outer,
                                     .lanes = min(WIDTH, filters.count - i * WIDTH)};
            Vector taps[CHANNEL_BLOCK * 9];
            gather_into_slots(taps, START_OF(weights), &list);
            transform_filters(&rows[0][i], taps, channels);
        }
        NO_UNROLL
        for (int point = 0; point < POINTS; ++point) {
            Vector* to = panel_at(&shape, START_OF(transformed), group_id(0), point) +
                         (group_id(1) * shape.channels + channel) * TILE_VECTORS;
            for (int i = 0; i < channels * TILE_VECTORS; ++i) to[i] = rows[point][i];
        }
    }
}

typedef struct {
    Range tiles;
    OutputBoxes outputs;
    index_t row_offsets[MAX_TILES];  // Among the transformed patches, as are the next.
    index_t k_offsets[MAX_TRANSFORMED / TILE_ROWS];
} Block;

// The grid's first axis divides the tiles. Rows past the end repeat the last.
STAGE void locate_block(Block* block, const Correlation* shape, const IndexShape* tiles,
                        Patches patches) {
    const Range parts = own_range(0, (tiles->count - 1) / TILE_ROWS + 1);
    const int first = parts.first * TILE_ROWS;
    block->tiles = (Range){first, min(parts.count * TILE_ROWS, tiles->count - first)};
    list_outputs(&block->outputs, shape, tiles, block->tiles, group_id(2));
    for (int row = 0; row < parts.count * TILE_ROWS; ++row)
        block->row_offsets[row] = place_of_tile(patches, min(row, block->tiles.count - 1)) * WIDTH;
    for (int layer = 0, k = 0; layer < shape->axes[0].taps; ++layer) {
        const int first_channel = layer * vectors_for(shape->channels) * WIDTH;
        for (int channel = 0; channel < shape->channels; ++channel, ++k)
            block->k_offsets[k] = place_of_channel(first_channel + channel);
    }
}

// `weights` are those of the first point.
FUNCTION void multiply_points(Vector* acc, Patches patches, const Block* block,
                              const Vector* weights, int k, int vectors) {
    // A chunk of a panel is about the size of a first-level cache.
    const int chunks = (k - 1) / (PANEL <= 16 ? 256 : 128) + 1;
    for (int point = 0; point < POINTS; ++point) {
        for (int chunk = 0, done = 0; chunk < chunks; ++chunk) {
            const PointProduct product = {.a = (const float*)(patches.first + point * POINT_STEP),
                                          .row_offsets = block->row_offsets,
                                          .rows = block->tiles.count,
                                          .k_offsets = block->k_offsets + done,
                                          .k_count = k * (chunk + 1) / chunks - done,
                                          .panel = weights,
                                          .acc = acc + point * POINT_SUMS,
                                          .adds = chunk > 0};
            multiply_point(&product, vectors);
            done += product.k_count;
            weights += product.k_count * TILE_VECTORS;
        }
    }
}

// Computes a tile's outputs by the plain formula. `corner` names the first of the filters.
STAGE void recompute_tile(Vector* outputs, int pitch, const PlainOperands* operands,
                          const Position* corner) {
    NO_UNROLL
    for (int i = 0; i < 4; ++i) {
        const Position step = {0, 0, 0, {0, i / 2, i % 2}};
        if (!has_output(operands->shape, *corner, step)) continue;
        Position at = moved_in_tile(*corner, step);
        Vector* output = outputs + i / 2 * pitch + i % 2;
        *output = NAN;
        const int lanes =
            window_holds_nan(operands, at) ? 0 : min(WIDTH, operands->shape->filters - at.inner);
        NO_UNROLL
        for (int lane = 0; lane < lanes; ++lane, ++at.inner)
            ((float*)output)[lane] = plain_sum(operands, at);
    }
}

// `acc` are those of the box's first tile and point, for the vector that starts with `filter`.
STAGE void transform_outputs(Vector* outputs, const Vector* acc, const Box* tiles,
                             const PlainOperands* operands, int filter) {
    const int pitch = 2 * tiles->extents[3];
    const int* first = tiles->first;
    NO_UNROLL
    for (int row = 0; row < tiles->extents[2]; ++row, outputs += pitch) {
        NO_UNROLL
        for (int column = 0; column < pitch; column += 2, outputs += 2, acc += TILE_VECTORS) {
            Vector square[POINTS];
            UNROLL
            for (int point = 0; point < POINTS; ++point) square[point] = acc[point * POINT_SUMS];
            const Vector squares = sum_of_squares(square);
            TRANSFORM(transform_output_1d, square);
            UNROLL
            for (int i = 0; i < 4; ++i)
                outputs[i / 2 * pitch + i % 2] = square[i / 2 * SIDE + i % 2];
            if (all(squares < limit_of_squares(square))) continue;
            const Position corner = {group_id(2),
                                     first[0],
                                     filter,
                                     {first[1], 2 * (first[2] + row), 2 * first[3] + column}};
            recompute_tile(outputs, pitch, operands, &corner);
        }
    }
}

FUNCTION void store_vector_of_filters(const Epilogue* epilogue, const PlainOperands* operands,
                                      const Block* block, const Vector* acc, int filter) {
    const FoldedEpilogue folded = fold(epilogue, true);
    const index_t stride = epilogue->layout->output.inner;
    const int lanes = min(WIDTH, operands->shape->filters - filter);
    ScaleBias scales;
    load_scale_bias(&scales, epilogue, group_id(2), 0, filter, 1, lanes);
    const OutputBox* end = block->outputs.boxes + block->outputs.count;
    for (const OutputBox* box = block->outputs.boxes; box < end; ++box) {
        Vector outputs[4 * MAX_TILES];
        transform_outputs(outputs, acc, &box->tiles, operands, filter);
        const VectorList list = {box->in_tensor, box->slots, 0, filter * stride, stride, lanes};
        scatter_from_slots(&folded, &scales, outputs, &list);
        acc += volume_of(&box->tiles) * TILE_VECTORS;
    }
}

// The grid is blocks of tiles by ranges of the panels by groups.
CPU_KERNEL convolve_winograd(const Correlation shape, const IndexShape tiles,
                             BUFFER(const void, input), BUFFER(const void, weights),
                             BUFFER(char, transformed), EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    const PlainOperands operands = {&shape, TYPE, START_OF(input), START_OF(weights)};
    const int layer_vectors = vectors_for(shape.channels);
    Vector room[POINTS * POINT_STEP] __attribute__((aligned(64)));
    const Patches patches = {room, shape.axes[0].taps * layer_vectors};
    Block block;
    locate_block(&block, &shape, &tiles, patches);
    for (int layer = 0; layer < shape.axes[0].taps; ++layer) {
        const Source source = {START_OF(input), group_id(2), {0, shape.channels}, layer};
        const Patches own = {room + layer * layer_vectors * TILE_ROWS, patches.vectors};
        transform_inputs(own, &shape, &tiles, block.tiles, &source);
    }

    Vector acc[POINTS * POINT_SUMS];
    const Range panels = own_range(1, panels_of(&shape));
    for (int panel = panels.first; panel < panels.first + panels.count; ++panel) {
        const int vectors = vectors_for(min(PANEL, shape.filters - panel * PANEL));
        multiply_points(acc, patches, &block, panel_at(&shape, START_OF(transformed), panel, 0),
                        k_of(&shape), vectors);
        NO_UNROLL
        for (int i = 0; i < vectors; ++i)
            store_vector_of_filters(&epilogue, &operands, &block, acc + i,
                                    panel * PANEL + i * WIDTH);
    }
}
