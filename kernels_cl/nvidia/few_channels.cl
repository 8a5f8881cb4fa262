// A correlation of up to four channels, such as a network's first layer, on `mma.sync`. A
// persistent group keeps its filters in local memory. The filters are the MMA's M, so that a lane
// ends up with neighbouring filters at neighbouring positions, and can store vectors in either
// layout.
//
// Defined by the solver: CHANNELS, TILE_FILTERS, OWN_PIXELS (a thread's pixels of a patch), and
// what register_store.cl needs.
#include "kernels_cl/nvidia/few_channels.h"

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/nvidia/mma.cl"
#include "kernels_cl/portable/gemm/register_store.cl"

#define THREADS FEW_CHANNELS_THREADS
#define OWN_STRIPS (TILE_STRIPS * WAVE_WIDTH / THREADS)
#define FRAGMENTS (TILE_FILTERS / 16)

typedef struct {
    // In the order in which lanes read them: by MMA, fragment and lane.
    uint4 weights[MAX_WEIGHT_PIXELS / 2];
    uint2 patch[MAX_PATCH_PIXELS + 1];  // The last is all zeros.
    int tap_places[MAX_TAPS];
    ScaleBias scales[TILE_FILTERS];
} Memory;

typedef struct {
    AccumulatorFragment of[OWN_STRIPS][FRAGMENTS];
} Accumulators;

// The order of filters along M and of positions along N is free. These two give each lane four
// neighbours of both.
FUNCTION int filter_of(int fragment, int row) {
    return fragment / 2 * 32 + row % 8 * 4 + fragment % 2 * 2 + row / 8;
}

FUNCTION int position_of_column(int column) {
    return column % 8 / 2 * 4 + column / 8 * 2 + column % 2;
}

FUNCTION int step_count(const FewChannelsTiling* tiling) {
    return (tiling->taps.count + TAPS_PER_MMA - 1) / TAPS_PER_MMA;
}

// A pixel as it is loaded. Joining its halves into words would wait for the loads, so staging does
// that.
typedef struct {
    ushort channels[PIXEL_CHANNELS];
} Pixel;

FUNCTION Pixel load_pixel(GLOBAL const ushort* tensor, const View* view, Position at, bool exists) {
    GLOBAL const ushort* first = tensor + offset_in(view, at);
    Pixel pixel = {{0, 0, 0, 0}};
    if (exists) {
        UNROLL
        for (int i = 0; i < CHANNELS; ++i) pixel.channels[i] = first[i * (int)view->inner];
    }
    return pixel;
}

FUNCTION uint2 words_of(Pixel pixel) {
    return make_uint2(pixel.channels[0] | (uint)pixel.channels[1] << 16,
                      pixel.channels[2] | (uint)pixel.channels[3] << 16);
}

FUNCTION void stage_weights(LOCAL Memory* memory, GLOBAL const ushort* weights,
                            const Correlation* shape, const FewChannelsTiling* tiling) {
    const int count = step_count(tiling) * FRAGMENTS * WAVE_WIDTH;
    _Pragma("unroll 4") for (int index = local_id(); index < count; index += THREADS) {
        const int tap = index / WAVE_WIDTH / FRAGMENTS * TAPS_PER_MMA + lane() % 4;
        Position at = decompose(tap, &tiling->taps);
        uint2 pixels[2];
        UNROLL
        for (int which = 0; which < 2; ++which) {
            at.outer = group_id(1) * TILE_FILTERS +
                       filter_of(index / WAVE_WIDTH % FRAGMENTS, lane() / 4 + 8 * which);
            const bool exists = tap < tiling->taps.count && at.outer < shape->filters;
            pixels[which] = words_of(load_pixel(weights, &shape->weights, at, exists));
        }
        memory->weights[index] = make_uint4(pixels[0].x, pixels[1].x, pixels[0].y, pixels[1].y);
    }
}

FUNCTION int place_in_patch(const FewChannelsTiling* tiling, const int* spatial) {
    return (spatial[0] * (int)tiling->rows.value + spatial[1]) * (int)tiling->columns.value +
           spatial[2];
}

// A tap past the last reads zeros, since an infinity times its zero weight would be a NaN.
FUNCTION void stage_tables(const Correlation* shape, LOCAL Memory* memory, const Epilogue* epilogue,
                           const FewChannelsTiling* tiling) {
    Position tap = decompose(local_id(), &tiling->taps);
    FOR_EACH_SPATIAL_AXIS(axis) tap.spatial[axis] *= shape->axes[axis].dilation;
    if (local_id() < MAX_TAPS) {
        memory->tap_places[local_id()] = local_id() < tiling->taps.count
                                             ? place_in_patch(tiling, tap.spatial)
                                             : MAX_PATCH_PIXELS;
    }
    if (local_id() == 0) memory->patch[MAX_PATCH_PIXELS] = make_uint2(0, 0);
    if (local_id() < TILE_FILTERS) {
        const int filter = min(group_id(1) * TILE_FILTERS + local_id(), shape->filters - 1);
        memory->scales[local_id()] = scale_bias_of(epilogue, 0, filter);
    }
}

FUNCTION Position tile_corner(const FewChannelsTiling* tiling, int tile) {
    Position corner = decompose(tile, &tiling->tiles);
    corner.spatial[1] *= TILE_STRIPS >> tiling->across_bits;
    corner.spatial[2] *= STRIP_POSITIONS << tiling->across_bits;
    return corner;
}

typedef struct {
    Pixel of[OWN_PIXELS];
} OwnPixels;

FUNCTION OwnPixels fetch_patch(GLOBAL const ushort* input, const Correlation* shape,
                               const FewChannelsTiling* tiling, int tile) {
    const Position corner = tile_corner(tiling, tile);
    OwnPixels pixels;
    UNROLL
    for (int turn = 0; turn < OWN_PIXELS; ++turn) {
        Position at = {0, corner.outer, 0, {turn * THREADS + local_id(), 0, 0}};
        bool exists = at.spatial[0] < tiling->patch_pixels && tile < tiling->tiles.count;
        at.spatial[2] = divmod(&at.spatial[0], tiling->columns);
        at.spatial[1] = divmod(&at.spatial[0], tiling->rows);
        FOR_EACH_SPATIAL_AXIS(axis) {
            const Axis along = shape->axes[axis];
            at.spatial[axis] += corner.spatial[axis] * along.stride - along.padding;
            exists &= is_within(at.spatial[axis], along.input);
        }
        pixels.of[turn] = load_pixel(input, &shape->input, at, exists);
    }
    return pixels;
}

// Where one of the wave's strips starts in its tile.
FUNCTION Position strip_corner(const FewChannelsTiling* tiling, int own) {
    const int strip = local_id() / WAVE_WIDTH * OWN_STRIPS + own;
    const int row = strip >> tiling->across_bits;
    const Position corner = {
        0, 0, 0, {0, row, (strip - (row << tiling->across_bits)) * STRIP_POSITIONS}};
    return corner;
}

// Where in the patch the first tap reads, for the lane's position on one side of a strip.
FUNCTION int window_place(const Correlation* shape, const FewChannelsTiling* tiling, int own,
                          int side) {
    Position at = strip_corner(tiling, own);
    at.spatial[1] *= shape->axes[1].stride;
    at.spatial[2] =
        (at.spatial[2] + position_of_column(8 * side + lane() / 4)) * shape->axes[2].stride;
    return place_in_patch(tiling, at.spatial);
}

FUNCTION Fragment gather_strip(LOCAL const Memory* memory, const int* windows, int tap_place) {
    const uint2 left = memory->patch[min(windows[0] + tap_place, MAX_PATCH_PIXELS)];
    const uint2 right = memory->patch[min(windows[1] + tap_place, MAX_PATCH_PIXELS)];
    const Fragment fragment = {{left.x, right.x, left.y, right.y}};
    return fragment;
}

FUNCTION void multiply_tile(Accumulators* acc, LOCAL const Memory* memory, const Correlation* shape,
                            const FewChannelsTiling* tiling) {
    int windows[OWN_STRIPS][2];
    UNROLL
    for (int i = 0; i < 2 * OWN_STRIPS; ++i)
        windows[i / 2][i % 2] = window_place(shape, tiling, i / 2, i % 2);
    NO_UNROLL
    for (int step = 0; step < step_count(tiling); ++step) {
        const int tap_place = memory->tap_places[step * TAPS_PER_MMA + lane() % 4];
        Fragment strips[OWN_STRIPS];
        UNROLL
        for (int own = 0; own < OWN_STRIPS; ++own)
            strips[own] = gather_strip(memory, windows[own], tap_place);
        UNROLL
        for (int fragment = 0; fragment < FRAGMENTS; ++fragment) {
            const uint4 words =
                memory->weights[(step * FRAGMENTS + fragment) * WAVE_WIDTH + lane()];
            const Fragment filters = {{words.x, words.y, words.z, words.w}};
            UNROLL
            for (int own = 0; own < OWN_STRIPS; ++own) {
                mma(&acc->of[own][fragment], filters, strips[own]);
            }
        }
    }
}

// Stores a lane's square of four filters by four positions, which two fragments hold.
FUNCTION void store_square(const Correlation* shape, const Epilogue* epilogue,
                           const ScaleBias* scales, Position corner,
                           const AccumulatorFragment* fragments) {
    const int first = offset_in(&shape->epilogue.output, corner);
    UNROLL
    for (int start = 0; start < 16; start += OUTPUT_WIDTH) {
        float values[OUTPUT_WIDTH];
        ScaleBias each[OUTPUT_WIDTH];
        UNROLL
        for (int i = 0; i < OUTPUT_WIDTH; ++i) {
            const int filter = OUTPUT_ALONG_N ? (start + i) % 4 : start / 4;
            const int position = OUTPUT_ALONG_N ? start / 4 : (start + i) % 4;
            values[i] =
                fragments[filter / 2].values[position / 2 * 4 + filter % 2 * 2 + position % 2];
            each[i] = scales[filter];
        }
        const int filter = OUTPUT_ALONG_N ? start % 4 : start / 4;
        const int position = OUTPUT_ALONG_N ? start / 4 : start % 4;
        if (corner.inner + filter < shape->filters &&
            corner.spatial[2] + position < shape->axes[2].output) {
            store_folded(epilogue,
                         first + filter * (int)shape->epilogue.output.inner +
                             position * (int)shape->epilogue.output.spatial[2],
                         values, each);
        }
    }
}

FUNCTION void store_tile(const Correlation* shape, const Epilogue* epilogue,
                         LOCAL const Memory* memory, const FewChannelsTiling* tiling,
                         Position corner, const Accumulators* acc) {
    UNROLL
    for (int fragment = 0; fragment < FRAGMENTS; fragment += 2) {
        const int filter = filter_of(fragment, lane() / 4);
        ScaleBias scales[4];
        UNROLL
        for (int i = 0; i < 4; ++i) scales[i] = memory->scales[filter + i];
        UNROLL
        for (int own = 0; own < OWN_STRIPS; ++own) {
            const Position strip = strip_corner(tiling, own);
            Position at = corner;
            at.inner = group_id(1) * TILE_FILTERS + filter;
            at.spatial[1] += strip.spatial[1];
            at.spatial[2] += strip.spatial[2] + position_of_column(lane() % 4 * 2);
            if (at.spatial[1] >= shape->axes[1].output) continue;
            store_square(shape, epilogue, scales, at, &acc->of[own][fragment]);
        }
    }
}

KERNEL(THREADS)
convolve_few_channels(const Correlation shape, const FewChannelsTiling tiling,
                      BUFFER(const ushort, input), BUFFER(const ushort, weights),
                      EPILOGUE_PARAMETERS) {
    LOCAL_STORAGE Memory memory;
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    await_earlier_kernels();
    OwnPixels pixels = fetch_patch(START_OF(input), &shape, &tiling, group_id(0));
    stage_weights(&memory, START_OF(weights), &shape, &tiling);
    stage_tables(&shape, &memory, &epilogue, &tiling);
    NO_UNROLL
    for (int tile = group_id(0); tile < tiling.tiles.count; tile += group_count(0)) {
        UNROLL
        for (int turn = 0; turn < OWN_PIXELS; ++turn) {
            memory.patch[turn * THREADS + local_id()] = words_of(pixels.of[turn]);
        }
        group_barrier();
        // The next patch arrives while this one is multiplied.
        pixels = fetch_patch(START_OF(input), &shape, &tiling, tile + group_count(0));
        Accumulators acc = {0};
        multiply_tile(&acc, &memory, &shape, &tiling);
        group_barrier();
        store_tile(&shape, &epilogue, &memory, &tiling, tile_corner(&tiling, tile), &acc);
    }
}
