// A 3x3 filter's gradient on a CPU, by Winograd's F(3x3, 2x2). Each point has a GEMM of channels by
// filters, whose K is the tiles. An item keeps the sums of all the points for a block of channels
// and filters, and transforms its tiles of x and dy just before it multiplies them.

// From point to point, in vectors. An odd number of cache lines spreads them over the cache's sets.
#define POINT_STEP ((MAX_WGRAD_TILES * MAX_WGRAD_CHANNELS + CACHE_LINE_ELEMENTS) / WIDTH)
#define GRADIENT_STEP (MAX_WGRAD_TILES * TILE_VECTORS + CACHE_LINE_ELEMENTS / WIDTH)
#define POINT_SUMS (MAX_WGRAD_CHANNELS * TILE_VECTORS + CACHE_LINE_ELEMENTS / WIDTH)

#include "kernels_cl/cpu/convolution/winograd_tiles.cl"
// After the choice of Value.
#include "kernels_cl/common/long_sum.cl"

STATIC_ASSERT(MAX_WGRAD_TILES % TILE_ROWS == 0 && MAX_WGRAD_CHANNELS % TILE_ROWS == 0,
              "both are stored in whole tiles");

// `shape` is that of the forward pass, so its output is dy.
typedef struct {
    const Correlation* shape;
    const IndexShape* tiles;
    Range own_tiles;
    Source x;
    global const void* dy;
    Range filters;
} Item;

// The item's share of so many channels or filters, in whole units.
FUNCTION Range share_of(int part, int parts, int total, int unit) {
    const int units = (total - 1) / unit + 1;
    const int first = share_start(part, parts, units) * unit;
    return (Range){first, min(share_start(part + 1, parts, units) * unit, total) - first};
}

STAGE void transform_gradients(Vector* to, const Vector* pixels, const Box* tiles) {
    const int pitch = 2 * tiles->extents[3];
    NO_UNROLL
    for (int row = 0; row < tiles->extents[2]; ++row, pixels += pitch) {
        NO_UNROLL
        for (int column = 0; column < pitch; column += 2, pixels += 2, to += TILE_VECTORS) {
            Vector square[POINTS] = {0};
            UNROLL
            for (int i = 0; i < 4; ++i)
                square[i / 2 * SIDE + i % 2] = pixels[i / 2 * pitch + i % 2];
            TRANSFORM(transform_gradient_1d, square);
            UNROLL
            for (int point = 0; point < POINTS; ++point) to[point * GRADIENT_STEP] = square[point];
        }
    }
}

// Fills one vector of a panel, for each point. Tiles that overhang dy have zeros there.
FUNCTION void transform_vector_of_filters(Vector* to, const Item* item, const OutputBoxes* outputs,
                                          int filter) {
    const index_t stride = item->shape->epilogue.output.inner;
    const int lanes = min(WIDTH, item->shape->filters - filter);
    for (const OutputBox* box = outputs->boxes; box < outputs->boxes + outputs->count; ++box) {
        Vector pixels[4 * MAX_WGRAD_TILES];
        const int count = volume_of(&box->tiles);
        if (box->in_tensor.count < 4 * count) clear_vectors(pixels, 4 * count);
        const VectorList list = {box->in_tensor, box->slots, 0, filter * stride, stride, lanes};
        gather_into_slots(pixels, item->dy, &list);
        transform_gradients(to, pixels, &box->tiles);
        to += count * TILE_VECTORS;
    }
}

// The sums of one panel.
typedef Vector PanelSums[POINTS][POINT_SUMS];

STAGE void add_block(PanelSums* sums, const Item* item, Range block, bool is_first) {
    const int channels = item->x.channels.count;
    Vector room[POINTS * POINT_STEP] __attribute__((aligned(64)));
    const Patches patches = {room, vectors_for(channels)};
    transform_inputs(patches, item->shape, item->tiles, block, &item->x);
    OutputBoxes outputs;
    list_outputs(&outputs, item->shape, item->tiles, block, item->x.group);
    index_t row_offsets[MAX_WGRAD_CHANNELS];
    index_t k_offsets[MAX_WGRAD_TILES];
    for (int row = 0; row < in_whole_tiles(channels); ++row)
        row_offsets[row] = place_of_channel(min(row, channels - 1));
    for (int k = 0; k < block.count; ++k) k_offsets[k] = place_of_tile(patches, k) * WIDTH;

    for (int filter = 0; filter < item->filters.count; filter += PANEL, ++sums) {
        const int vectors = vectors_for(min(PANEL, item->filters.count - filter));
        Vector panels[POINTS * GRADIENT_STEP] __attribute__((aligned(64)));
        NO_UNROLL
        for (int i = 0; i < vectors; ++i) {
            transform_vector_of_filters(panels + i, item, &outputs,
                                        item->filters.first + filter + i * WIDTH);
        }
        NO_UNROLL
        for (int point = 0; point < POINTS; ++point) {
            const PointProduct product = {.a = (const float*)(room + point * POINT_STEP),
                                          .row_offsets = row_offsets,
                                          .rows = channels,
                                          .k_offsets = k_offsets,
                                          .k_count = block.count,
                                          .panel = panels + point * GRADIENT_STEP,
                                          .acc = (*sums)[point],
                                          .adds = !is_first};
            multiply_point(&product, vectors);
        }
    }
}

// One weight's gradient over the item's tiles, by the plain formula. The transforms make a NaN of
// an infinity, and carry it or a huge value to taps that never meet it.
STAGE float plain_gradient(const Item* item, int channel, int filter, int tap) {
    const Correlation* shape = item->shape;
    const int taps[] = {item->x.layer_tap, tap / 3, tap % 3};
    LongSum sum = {0};
    NO_UNROLL
    for (long i = 0; i < 4L * item->own_tiles.count && !isnan(sum.rounded); ++i) {
        const Position corner =
            corner_of_tile(item->tiles, item->x.group, item->own_tiles.first + i / 4);
        const Position step = {0, 0, 0, {0, i / 2 % 2, i % 2}};
        Position output = moved_in_tile(corner, step);
        Position input = output;
        output.inner = filter;
        input.inner = channel;
        bool exists = has_output(shape, corner, step);
        FOR_EACH_SPATIAL_AXIS(axis) {
            input.spatial[axis] =
                coordinate_of(shape->axes[axis], output.spatial[axis], taps[axis]);
            exists &= is_within(input.spatial[axis], shape->axes[axis].input);
        }
        if (!exists) continue;
        long_sum_add(&sum,
                     load_element(TYPE, item->x.input, offset_in(&shape->input, input)) *
                         load_element(TYPE, item->dy, offset_in(&shape->epilogue.output, output)));
    }
    return sum.rounded;
}

// Gives nine taps for each of the item's channels, for the vector that starts with `filter`.
STAGE void transform_to_taps(Vector* taps, const Vector* sums, const Item* item, int filter) {
    NO_UNROLL
    for (int row = 0; row < item->x.channels.count; ++row, taps += 9, sums += TILE_VECTORS) {
        Vector square[POINTS];
        UNROLL
        for (int point = 0; point < POINTS; ++point) square[point] = sums[point * POINT_SUMS];
        // Finite, unless a sum is not or is past 2^64.
        const Vector squares = sum_of_squares(square);
        TRANSFORM(transform_to_filter_1d, square);
        UNROLL
        for (int tap = 0; tap < 9; ++tap) taps[tap] = square[tap / 3 * SIDE + tap % 3];
        if (all(squares < INFINITY)) continue;
        NO_UNROLL
        for (int i = 0; i < 9 * WIDTH; ++i) {
            if (squares[i % WIDTH] < INFINITY || filter + i % WIDTH >= item->shape->filters)
                continue;
            ((float*)taps)[i] =
                plain_gradient(item, item->x.channels.first + row, filter + i % WIDTH, i / WIDTH);
        }
    }
}

// In the result's view, `outer` is the channel and `inner` the filter.
STAGE void store_gradients(const Epilogue* epilogue, const PanelSums* sums, const Item* item) {
    const View* view = &epilogue->layout->output;
    const FoldedEpilogue folded = fold(epilogue, true);
    const ScaleBias scales = scale_bias_of(epilogue, 0, 0);
    const Box box = {{item->x.channels.first, item->x.layer_tap, 0, 0},
                     {item->x.channels.count, 1, 3, 3},
                     view->outer == 1};
    const Steps in_slots = {{9, 0, 3, 1}};
    index_t offsets[MAX_WGRAD_CHANNELS * 9 + LIST_SLACK];
    index_t slots[MAX_WGRAD_CHANNELS * 9 + LIST_SLACK];
    list_offsets(slots, &box, 0, in_slots.of);
    const Offsets in_result = list_in_tensor(
        offsets, &box, view->offset + item->x.group * view->group, steps_in(view, view->outer));
    for (int i = 0; i < item->filters.count; i += WIDTH) {
        const int filter = item->filters.first + i;
        Vector taps[MAX_WGRAD_CHANNELS * 9];
        transform_to_taps(taps, &sums[i / PANEL][0][i % PANEL / WIDTH], item, filter);
        const VectorList list = {in_result,   slots,
                                 0,           filter * view->inner,
                                 view->inner, min(WIDTH, item->filters.count - i)};
        scatter_from_slots(&folded, &scales, taps, &list);
    }
}

// The grid is the splits of K, by blocks of the channels and the filters, by the groups and the
// filter's layers. The solver keeps a split's chain of blocks short enough to need no promotion.
CPU_KERNEL winograd_wgrad(const Correlation shape, const WgradBlocks blocks,
                          const EpilogueLayout result, BUFFER(const void, x),
                          BUFFER(const void, dy), EPILOGUE_PARAMETERS) {
    const int layers = shape.axes[0].taps;
    const Range channels =
        share_of(group_id(1) % blocks.of_channels, blocks.of_channels, shape.channels, WIDTH);
    const Item item = {.shape = &shape,
                       .tiles = &blocks.tiles,
                       .own_tiles = own_range(0, blocks.tiles.count),
                       .x = {START_OF(x), group_id(2) / layers, channels, group_id(2) % layers},
                       .dy = START_OF(dy),
                       .filters = share_of(group_id(1) / blocks.of_channels, blocks.of_filters,
                                           shape.filters, PANEL)};
    PanelSums sums[MAX_WGRAD_FILTERS / PANEL] __attribute__((aligned(64)));
    const int count = (item.own_tiles.count - 1) / MAX_WGRAD_TILES + 1;
    for (int number = 0; number < count; ++number) {
        Range block = share_of(number, count, item.own_tiles.count, 1);
        block.first += item.own_tiles.first;
        add_block(sums, &item, block, number == 0);
    }
    const Epilogue whole = EPILOGUE_OF(&result);
    const index_t results = (index_t)group_count(2) * shape.filters * shape.channels * 9;
    const Epilogue epilogue = epilogue_of_split(whole, group_id(0), group_count(0), results);
    store_gradients(&epilogue, sums, &item);
}
