// The weight gradient of a 3x3 filter on Hopper, with the channels first and nothing packed. The
// copy engine cannot shift a line by one element, but the threads that gather a product's rows
// from it can. So the rows are the channels of x, and the columns are the filters of dy.
//
// Each of three warpgroups has a row of taps, whose three products share what it gathers.
#include "kernels_cl/nvidia/hopper/pipeline.cl"
#include "kernels_cl/nvidia/hopper/weights/planes.h"

#define BOX_POINTS (PRODUCTS * PRODUCT_BYTES / ELEMENT_BYTES)

typedef struct {
    int first_filter;
    int first_channel;
    int split;
} Tile;

FUNCTION Tile tile_at(const PlaneWeightsTiling* tiling, int index) {
    Tile tile;
    tile.first_filter = take_digit(&index, tiling->tiles.filters) * TILE_SIDE;
    tile.first_channel = take_digit(&index, tiling->tiles.columns) * TILE_SIDE;
    tile.split = index;
    return tile;
}

// The splits take the boxes in turn, so that spans which overlap are fetched together.
#define FOR_BOXES_IN_TURN(tile, tiling, box) \
    NO_UNROLL                                \
    for (int box = (tile).split; box < (tiling)->boxes; box += (tiling)->tiles.splits.value)

FUNCTION int first_point_of(const PlaneWeightsTiling* tiling, int box) {
    return take_digit(&box, tiling->boxes_in_plane) * BOX_POINTS;
}

FUNCTION Position corner_of(const PlaneWeightsTiling* tiling, int box, int plane, int ahead) {
    const Position corner = {
        0, divide(box, tiling->boxes_in_plane), plane, {0, 0, first_point_of(tiling, box) + ahead}};
    return along_width(corner);
}

// How far from an output its middle tap in a row of the filter reads.
FUNCTION int shift_of_row(const PlaneWeightsTiling* tiling, int row) {
    return (row - 1) * (int)tiling->width.value;
}

FUNCTION int span_start(const PlaneWeightsTiling* tiling, int span) {
    return (shift_of_row(tiling, span) - 1) & -PIECE_ELEMENTS;
}

FUNCTION int span_offset(const PlaneWeightsTiling* tiling, int span) {
    return span * TILE_SIDE * tiling->pitch * ELEMENT_BYTES;
}

FUNCTION void load_gradient(Ring* ring, ulong map, const PlaneWeightsTiling* tiling, Tile tile) {
    await_earlier_kernels();
    FOR_BOXES_IN_TURN(tile, tiling, box) {
        const uint full = claim_slot(ring);
        UNROLL
        for (int ahead = 0; ahead < BOX_POINTS; ahead += LINE_ELEMENTS) {
            fetch_box(ring, ahead * TILE_SIDE * ELEMENT_BYTES, map,
                      corner_of(tiling, box, tile.first_filter, ahead), full);
        }
        advance(ring);
    }
}

// The rows of padding lie off the line, and so arrive as zeros.
FUNCTION void load_input(Ring* ring, ulong map, const PlaneWeightsTiling* tiling, Tile tile) {
    await_earlier_kernels();
    FOR_BOXES_IN_TURN(tile, tiling, box) {
        const uint full = claim_slot(ring);
        NO_UNROLL
        for (int span = 0; span < tiling->spans; ++span) {
            fetch_box(ring, span_offset(tiling, span), map,
                      corner_of(tiling, box, tile.first_channel, span_start(tiling, span)), full);
        }
        advance(ring);
    }
}

// Where a thread's next pair of points is. Rows have an even length, so none straddles two.
typedef struct {
    uint addresses[2];  // Of its middle taps, in the thread's two channels.
    uint column;
} Cursor;

FUNCTION Cursor cursor_in(const PlaneWeightsTiling* tiling, uint slot, int row, int box) {
    const int span = min(row, tiling->spans - 1);
    const int element = shift_of_row(tiling, row) - span_start(tiling, span) + own_column();
    int point = first_point_of(tiling, box) + own_column();
    Cursor cursor;
    cursor.column = take_digit(&point, tiling->width);
    UNROLL
    for (int which = 0; which < 2; ++which) {
        cursor.addresses[which] = slot + span_offset(tiling, span) +
                                  (own_row(which) * tiling->pitch + element) * ELEMENT_BYTES;
    }
    return cursor;
}

// The rows of one product for each tap. An element that is loaded alone has zeros above it, which
// stand in for the columns of padding.
FUNCTION void gather_taps(HeldRows* taps, Cursor* cursor, uint width) {
    UNROLL
    for (int word = 0; word < 4; ++word) {
        const uint address = cursor->addresses[word % 2];
        const uint pair = load_local_word(address);
        taps[0].words[word] = pick_bytes(load_local_half(address - ELEMENT_BYTES), pair,
                                         cursor->column > 0 ? 0x5410 : 0x5433);
        taps[1].words[word] = pair;
        taps[2].words[word] = pick_bytes(load_local_half(address + 2 * ELEMENT_BYTES), pair,
                                         cursor->column < width - 2 ? 0x1076 : 0x3376);
        cursor->addresses[word % 2] += PIECE_BYTES;
        if (word % 2 == 0) continue;
        // Short of a row's end the difference wraps round, and is the larger.
        cursor->column += PIECE_ELEMENTS;
        cursor->column = min(cursor->column, cursor->column - width);
    }
    UNROLL
    for (int tap = 0; tap < FILTER_SIDE; ++tap) pin_rows(&taps[tap]);
}

FUNCTION void pin_taps(Sums* sums) {
    UNROLL
    for (int tap = 0; tap < FILTER_SIDE; ++tap) pin_sums(&sums[tap]);
}

// Three products run while the next three are gathered.
FUNCTION void multiply_box(Sums* sums, uint gradient, Cursor cursor, uint width) {
    pin_taps(sums);
    UNROLL
    for (int product = 0; product < PRODUCTS; ++product) {
        HeldRows taps[FILTER_SIDE];
        gather_taps(taps, &cursor, width);
        begin_products();
        UNROLL
        for (int tap = 0; tap < FILTER_SIDE; ++tap) {
            start_product_of_held(&sums[tap], taps[tap],
                                  matrix_descriptor(gradient, false, product, 0));
        }
        end_products();
        await_all_but_latest_products();
    }
    await_all_products();
    pin_taps(sums);
}

// Partial sums have their channels last, so eight lanes fill a sector of the cache.
FUNCTION void store_tap(GLOBAL float* partials, const PlaneWeightsTiling* tiling, Tile tile,
                        int tap, const Sums* sums) {
    const int filter_stride = FILTER_SIDE * FILTER_SIDE * tiling->channels;
    const int first = tile.split * tiling->filters * filter_stride + tap * tiling->channels;
    UNROLL
    for (int i = 0; i < SUMS_PER_THREAD; ++i) {
        const int filter = tile.first_filter + i / 4 * 8 + own_column() + i % 2;
        const int channel = tile.first_channel + own_row(i / 2 % 2);
        if (filter < tiling->filters && channel < tiling->channels) {
            partials[first + filter * filter_stride + channel] = sums->values[i];
        }
    }
}

FUNCTION void compute_tile(Pipeline* pipeline, GLOBAL float* partials,
                           const PlaneWeightsTiling* tiling, Tile tile) {
    const int row = warpgroup();
    Sums sums[FILTER_SIDE];
    UNROLL
    for (int tap = 0; tap < FILTER_SIDE; ++tap) clear_sums(&sums[tap]);
    PROMOTER(promoter, sums);
    await_earlier_kernels();
    FOR_BOXES_IN_TURN(tile, tiling, box) {
        promote_before(&promoter, PRODUCTS);
        const Cursor cursor = cursor_in(tiling, slot_address(&pipeline->input), row, box);
        await_slot(&pipeline->input);
        await_slot(&pipeline->filters);
        multiply_box(sums, slot_address(&pipeline->filters), cursor, tiling->width.value);
        advance(&pipeline->input);
        advance(&pipeline->filters);
        release_gathered_slot(&pipeline->input);
        release_previous_slot(&pipeline->filters);
    }
    restore_sums(&promoter);
    UNROLL
    for (int tap = 0; tap < FILTER_SIDE; ++tap) {
        store_tap(partials, tiling, tile, row * FILTER_SIDE + tap, &sums[tap]);
    }
}

SOLE_KERNEL(THREADS)
convolve_plane_weights(TENSOR_MAP(input), TENSOR_MAP(gradient), const PlaneWeightsTiling tiling,
                       BUFFER(float, partials)) {
    LARGE_LOCAL_STORAGE(memory, LOCAL_BYTES);
    expect_tensor_map(input);
    expect_tensor_map(gradient);
    Pipeline pipeline = open_pipeline(&tiling.layout, local_address(memory), 1, 1);

    if (local_id() >= FILTER_LOADER) {
        give_up_registers();
        if (local_id() == FILTER_LOADER) {
            const ulong map = prefetched(open_tensor_map(gradient));
            FOR_OWN_TILES(index, tiling) {
                load_gradient(&pipeline.filters, map, &tiling, tile_at(&tiling, index));
            }
        } else if (local_id() == INPUT_LOADER) {
            const ulong map = prefetched(open_tensor_map(input));
            FOR_OWN_TILES(index, tiling) {
                load_input(&pipeline.input, map, &tiling, tile_at(&tiling, index));
            }
        }
    } else {
        take_up_registers();
        FOR_OWN_TILES(index, tiling) {
            compute_tile(&pipeline, START_OF(partials), &tiling, tile_at(&tiling, index));
        }
    }
}
