// ConvHopperPlaneWeights: wgrad of a 3x3 filter in NCHW, with nothing packed. TMA cannot shift a
// line by one element, but threads that gather wgmma's A into registers can. So M is the channels
// of x, N is the filters of dy, and K is the positions.
//
// Each of three consumers has a row of taps, whose three MMAs share the elements that it gathers.
#include "kernels_cl/nvidia/hopper/convolution/boxes.cl"

#define BOX_POSITIONS (STEP_MMAS * WGMMA_K_BYTES / ELEMENT_BYTES)

struct Work {
    const Wgrad3x3Tiling* tiling;
    GLOBAL float* partials;
};

typedef struct {
    int first_filter;
    int first_channel;
    int split;
} Tile;

FUNCTION Tile tile_at(const Wgrad3x3Tiling* tiling, int index) {
    Tile tile;
    tile.first_filter = divmod(&index, tiling->tiles.m) * TILE_SIDE;
    tile.first_channel = divmod(&index, tiling->tiles.n) * TILE_SIDE;
    tile.split = index;
    return tile;
}

// Boxes are interleaved across the splits, so that spans which overlap are loaded together.
#define FOR_BOXES_OF(tile, tiling, box) \
    NO_UNROLL                           \
    for (int box = (tile).split; box < (tiling)->boxes; box += (tiling)->tiles.splits.value)

FUNCTION int first_position_of(const Wgrad3x3Tiling* tiling, int box) {
    return divmod(&box, tiling->boxes_in_plane) * BOX_POSITIONS;
}

FUNCTION TmaCoord corner_of(const Wgrad3x3Tiling* tiling, int box, int channel, int ahead) {
    const Position corner = {0,
                             divide(box, tiling->boxes_in_plane),
                             channel,
                             {0, 0, first_position_of(tiling, box) + ahead}};
    return along_width(corner);
}

// How far from an output its middle tap in a row of the filter reads.
FUNCTION int shift_of_row(const Wgrad3x3Tiling* tiling, int row) {
    return (row - 1) * (int)tiling->width.value;
}

FUNCTION int span_start(const Wgrad3x3Tiling* tiling, int span) {
    return (shift_of_row(tiling, span) - 1) & -VECTOR_ELEMENTS;
}

FUNCTION int span_offset(const Wgrad3x3Tiling* tiling, int span) {
    return span * TILE_SIDE * tiling->pitch * ELEMENT_BYTES;
}

FUNCTION void load_gradient(Pipeline* pipeline, ulong map, const Wgrad3x3Tiling* tiling,
                            Tile tile) {
    await_earlier_kernels();
    FOR_BOXES_OF(tile, tiling, box) {
        const uint full = producer_acquire(pipeline);
        UNROLL
        for (int ahead = 0; ahead < BOX_POSITIONS; ahead += LINE_ELEMENTS) {
            load_into_stage(pipeline, ahead * TILE_SIDE * ELEMENT_BYTES, map,
                            corner_of(tiling, box, tile.first_filter, ahead), full);
        }
        advance(pipeline);
    }
}

// The rows of padding lie outside the flattened plane, so TMA fills them with zeros.
FUNCTION void load_input(Pipeline* pipeline, ulong map, const Wgrad3x3Tiling* tiling, Tile tile) {
    await_earlier_kernels();
    FOR_BOXES_OF(tile, tiling, box) {
        const uint full = producer_acquire(pipeline);
        NO_UNROLL
        for (int span = 0; span < tiling->spans; ++span) {
            load_into_stage(pipeline, span_offset(tiling, span), map,
                            corner_of(tiling, box, tile.first_channel, span_start(tiling, span)),
                            full);
        }
        advance(pipeline);
    }
}

// Where a thread's next pair of positions is. Rows have an even length, so none straddles two.
typedef struct {
    uint addresses[2];  // Of its middle taps, in the thread's two channels.
    uint column;
} Cursor;

FUNCTION Cursor cursor_in(const Wgrad3x3Tiling* tiling, uint stage, int row, int box) {
    const int span = min(row, tiling->spans - 1);
    const int element = shift_of_row(tiling, row) - span_start(tiling, span) + own_column();
    int position = first_position_of(tiling, box) + own_column();
    Cursor cursor;
    cursor.column = divmod(&position, tiling->width);
    UNROLL
    for (int which = 0; which < 2; ++which) {
        cursor.addresses[which] = stage + span_offset(tiling, span) +
                                  (own_row(which) * tiling->pitch + element) * ELEMENT_BYTES;
    }
    return cursor;
}

// Gathers an A fragment for each tap. An element that is loaded alone has zeros in its word's upper
// half, which stand in for the columns of padding.
FUNCTION void gather_taps(FragmentA* taps, Cursor* cursor, uint width) {
    UNROLL
    for (int word = 0; word < 4; ++word) {
        const uint address = cursor->addresses[word % 2];
        const uint pair = load_local_word(address);
        taps[0].words[word] = pick_bytes(load_local_half(address - ELEMENT_BYTES), pair,
                                         cursor->column > 0 ? 0x5410 : 0x5433);
        taps[1].words[word] = pair;
        taps[2].words[word] = pick_bytes(load_local_half(address + 2 * ELEMENT_BYTES), pair,
                                         cursor->column < width - 2 ? 0x1076 : 0x3376);
        cursor->addresses[word % 2] += VECTOR_BYTES;
        if (word % 2 == 0) continue;
        // Short of a row's end the difference wraps round, and is the larger.
        cursor->column += VECTOR_ELEMENTS;
        cursor->column = min(cursor->column, cursor->column - width);
    }
    UNROLL
    for (int tap = 0; tap < FILTER_SIDE; ++tap) pin_fragment(&taps[tap]);
}

// Three MMAs run while the next three are gathered.
FUNCTION void multiply_box(Accumulators* acc, uint gradient, Cursor cursor, uint width) {
    pin_accumulators(acc, FILTER_SIDE);
    UNROLL
    for (int mma = 0; mma < STEP_MMAS; ++mma) {
        FragmentA taps[FILTER_SIDE];
        gather_taps(taps, &cursor, width);
        wgmma_fence();
        UNROLL
        for (int tap = 0; tap < FILTER_SIDE; ++tap) {
            ulong columns = matrix_descriptor(gradient, WGMMA_N, false, mma, 0);
            WGMMA_FROM_REGISTERS(WGMMA_N, acc[tap].values, taps[tap], columns, 0);
        }
        wgmma_commit();
        wgmma_wait_earlier();
    }
    wgmma_wait_all();
    pin_accumulators(acc, FILTER_SIDE);
}

// Partial sums have their channels last, so eight lanes fill a sector of the cache.
FUNCTION void store_tap(GLOBAL float* partials, const Wgrad3x3Tiling* tiling, Tile tile, int tap,
                        const Accumulators* acc) {
    const int filter_stride = FILTER_SIDE * FILTER_SIDE * tiling->channels;
    const int first = tile.split * tiling->filters * filter_stride + tap * tiling->channels;
    UNROLL
    for (int i = 0; i < ACCUMULATORS_PER_THREAD; ++i) {
        const int filter = tile.first_filter + i / 4 * 8 + own_column() + i % 2;
        const int channel = tile.first_channel + own_row(i / 2 % 2);
        if (filter < tiling->filters && channel < tiling->channels) {
            partials[first + filter * filter_stride + channel] = acc->values[i];
        }
    }
}

FUNCTION void produce_tile(const Work* work, int which, Pipeline* pipeline, ulong map, int index) {
    if (which == FILTERS) load_gradient(pipeline, map, work->tiling, tile_at(work->tiling, index));
    if (which == INPUT) load_input(pipeline, map, work->tiling, tile_at(work->tiling, index));
}

FUNCTION void start_consumer(Work* work, const Pipelines* pipelines) {}

FUNCTION void consume_tile(Work* work, Pipelines* pipelines, int index) {
    const Wgrad3x3Tiling* tiling = work->tiling;
    const Tile tile = tile_at(tiling, index);
    const int row = warpgroup();
    Accumulators acc[FILTER_SIDE];
    clear_accumulators(acc, FILTER_SIDE);
    PROMOTER(promoter, acc);
    await_earlier_kernels();
    FOR_BOXES_OF(tile, tiling, box) {
        promote_before(&promoter, STEP_MMAS);
        const Cursor cursor = cursor_in(tiling, stage_address(&pipelines->of[INPUT]), row, box);
        consumer_wait(&pipelines->of[INPUT]);
        consumer_wait(&pipelines->of[FILTERS]);
        multiply_box(acc, stage_address(&pipelines->of[FILTERS]), cursor, tiling->width.value);
        advance(&pipelines->of[INPUT]);
        advance(&pipelines->of[FILTERS]);
        consumer_release_gathered(&pipelines->of[INPUT]);
        consumer_release(&pipelines->of[FILTERS]);
    }
    restore_totals(&promoter);
    UNROLL
    for (int tap = 0; tap < FILTER_SIDE; ++tap) {
        store_tap(work->partials, tiling, tile, row * FILTER_SIDE + tap, &acc[tap]);
    }
}

SOLE_KERNEL(THREADS)
convolve_hopper_wgrad_3x3(TENSOR_MAP(input), TENSOR_MAP(gradient), const Wgrad3x3Tiling tiling,
                          BUFFER(float, partials)) {
    LARGE_LOCAL_STORAGE(memory, LOCAL_BYTES);
    Work work = {&tiling, START_OF(partials)};
    const Producer producers[PIPELINES] = {{1, TENSOR_MAP_OF(gradient)}, {1, TENSOR_MAP_OF(input)}};
    run_persistent(&work, producers, &tiling.layout, tiling.tiles.count, local_address(memory));
}
