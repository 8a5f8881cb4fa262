// ConvHopper: fprop and dgrad as an implicit GEMM, on the skeleton in persistent.cl. M is the
// filters, N is a box of output positions (tiling.h), and K is the taps and the channels. Each step
// of K is one line of channels at one tap.
//
// One thread loads the filters into pipeline A by TMA, and another loads patches of the input into
// B. The consumers run mainloop.cl, and then the store that the solver chose (store.cl).
//
// Defined by the solver: TAKES_MOMENTS, with moments.cl before this file.
#include "kernels_cl/nvidia/hopper/convolution/nhwc/store.cl"
#include "kernels_cl/nvidia/hopper/mainloop.cl"

// A strided dgrad has a phase for each output within the stride, and each phase meets every
// stride-th tap. The phases are the slowest axis of the tile grid. Any other correlation has one
// phase.
typedef struct {
    int first_output;
    int first_input;  // Where that output's first tap reads.
    int first_tap;
    int taps;
} PhaseAxis;

typedef struct {
    PhaseAxis axes[SPATIAL_AXES];
} Phase;

FUNCTION int divide_down(int number, FastDivmod divisor) {
    return number < 0 ? ~divide(~number, divisor) : divide(number, divisor);
}

// With input dilation, the host ensures that the dilation is 1 or -1.
FUNCTION PhaseAxis phase_along(Axis axis, FastDivmod phases, int first_tap) {
    const int reach = first_tap * axis.dilation - axis.padding;
    const int first_input = -divide_down(-reach, phases);
    const PhaseAxis phase = {first_input * axis.input_dilation - reach, first_input, first_tap,
                             divide(axis.taps - first_tap + axis.input_dilation - 1, phases)};
    return phase;
}

// Phases are numbered by their first taps, so those with the most taps come first.
FUNCTION Phase phase_at(const Correlation* shape, const HopperTiling* tiling, int index) {
    Phase phase;
    UNROLL
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        const Axis along = shape->axes[axis];
        const PhaseAxis whole = {0, -along.padding, 0, along.taps};
        phase.axes[axis] = whole;
        if (along.input_dilation > 1) {
            const int first_tap = divmod(&index, tiling->phases[axis]);
            phase.axes[axis] = phase_along(along, tiling->phases[axis], first_tap);
        }
    }
    return phase;
}

struct Work {
    const Correlation* shape;
    const HopperTiling* tiling;
    Epilogue epilogue;
    Store store;
#if TAKES_MOMENTS
    GLOBAL WideMoments* parts;
    Totals totals;
#endif
};

typedef struct {
    int first_filter;
    int first_box;
    int split;
    Phase phase;
    int taps_per_patch;  // The stages of A that one stage of B serves.
    int first_patch;     // This split's range of K, in stages of B.
    int patches;
} Tile;

// How many patches a tile takes along one axis of the filter.
FUNCTION int patches_along(const HopperTiling* tiling, const Phase* phase, int axis) {
    const int taps = phase->axes[axis].taps;
    return axis == 1 && tiling->patch.has_halo ? min(taps, 1) : taps;
}

FUNCTION Tile tile_at(const Correlation* shape, const HopperTiling* tiling, int index) {
    const LocalLayout* layout = &tiling->layout;
    Tile tile;
    tile.first_filter = divmod(&index, tiling->tiles.m) * layout->a_blocks * BLOCK_FILTERS;
    tile.first_box = divmod(&index, tiling->tiles.n) * b_parts(layout);
    tile.split = divmod(&index, tiling->tiles.splits);
    tile.phase = phase_at(shape, tiling, index);
    tile.taps_per_patch = tiling->patch.has_halo ? tile.phase.axes[1].taps : 1;

    int patches = tiling->channel_tiles;
    FOR_EACH_SPATIAL_AXIS(axis) {
        patches *= patches_along(tiling, &tile.phase, axis);
    }
    const int per_split = divide(patches + tiling->tiles.splits.value - 1, tiling->tiles.splits);
    tile.first_patch = tile.split * per_split;
    tile.patches = clamp(patches - tile.first_patch, 0, per_split);
    return tile;
}

// The iterator over K: a patch's first channel, and its tap within the phase. Channels vary
// fastest.
FUNCTION Position first_patch_of(const HopperTiling* tiling, const Tile* tile) {
    Position patch = {0, 0, 0, {0, 0, 0}};
    if (tile->first_patch == 0 || tile->patches == 0) return patch;
    patch.inner = tile->first_patch % tiling->channel_tiles * LINE_ELEMENTS;
    int rest = tile->first_patch / tiling->channel_tiles;
    UNROLL
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        patch.spatial[axis] = rest % patches_along(tiling, &tile->phase, axis);
        rest /= patches_along(tiling, &tile->phase, axis);
    }
    return patch;
}

FUNCTION void next_patch(Position* patch, const HopperTiling* tiling, const Tile* tile) {
    patch->inner += LINE_ELEMENTS;
    bool carries = patch->inner == tiling->channel_tiles * LINE_ELEMENTS;
    if (carries) patch->inner = 0;
    UNROLL
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        patch->spatial[axis] += carries;
        carries = patch->spatial[axis] == patches_along(tiling, &tile->phase, axis);
        if (carries) patch->spatial[axis] = 0;
    }
}

FUNCTION void load_filters(Pipeline* pipeline, ulong map, const Correlation* shape,
                           const HopperTiling* tiling, const Tile* tile) {
    Position patch = first_patch_of(tiling, tile);
    await_earlier_kernels();
    NO_UNROLL
    for (int count = 0; count < tile->patches; ++count) {
        Position corner = {0, tile->first_filter, patch.inner, {0, 0, 0}};
        FOR_EACH_SPATIAL_AXIS(axis) {
            corner.spatial[axis] = tile->phase.axes[axis].first_tap +
                                   patch.spatial[axis] * shape->axes[axis].input_dilation;
        }
        NO_UNROLL
        for (int tap = 0; tap < tile->taps_per_patch; ++tap) {
            load_tap(pipeline, map, &tiling->layout, corner);
            corner.spatial[1] += shape->axes[1].input_dilation;
        }
        next_patch(&patch, tiling, tile);
    }
}

// Where a box's first patch lies in the input.
FUNCTION Position input_origin(const Correlation* shape, const HopperTiling* tiling,
                               const Phase* phase, int box) {
    Position origin = box_corner(&tiling->boxes, box);
    FOR_EACH_SPATIAL_AXIS(axis) {
        origin.spatial[axis] =
            origin.spatial[axis] * shape->axes[axis].stride + phase->axes[axis].first_input;
    }
    origin.spatial[1] += tiling->patch.first_row;
    return origin;
}

// In NCHW a line is 64 positions, so a wider patch takes several loads.
FUNCTION void load_patch(const Pipeline* pipeline, ulong map, const HopperTiling* tiling, int part,
                         Position corner, uint full) {
    const LocalLayout* layout = &tiling->layout;
    UNROLL
    for (int line = 0; line < (B_TRANSPOSED ? WGMMA_N / CHUNK_COLUMNS : 1); ++line) {
        if (line > 0 && line == lines_along_width(&tiling->boxes)) break;
        load_into_stage(pipeline, part * layout->b_part_bytes + line * layout->b_chunk_bytes, map,
                        B_TRANSPOSED ? along_width(corner) : along_inner(corner), full);
        corner.spatial[2] += CHUNK_COLUMNS;
    }
}

FUNCTION void load_input(Pipeline* pipeline, ulong map, const Correlation* shape,
                         const HopperTiling* tiling, const Tile* tile) {
    const Position origins[2] = {input_origin(shape, tiling, &tile->phase, tile->first_box),
                                 input_origin(shape, tiling, &tile->phase, tile->first_box + 1)};
    Position patch = first_patch_of(tiling, tile);
    await_earlier_kernels();
    NO_UNROLL
    for (int count = 0; count < tile->patches; ++count) {
        const uint full = producer_acquire(pipeline);
        UNROLL
        for (int part = 0; part < 2; ++part) {
            if (part == b_parts(&tiling->layout)) break;
            Position corner = origins[part];
            corner.inner = patch.inner;
            FOR_EACH_SPATIAL_AXIS(axis) {
                corner.spatial[axis] += patch.spatial[axis] * shape->axes[axis].dilation;
            }
            load_patch(pipeline, map, tiling, part, corner, full);
        }
        advance(pipeline);
        next_patch(&patch, tiling, tile);
    }
}

FUNCTION Position output_corner(const Correlation* shape, const HopperTiling* tiling,
                                const Tile* tile, Subtile own) {
    Position corner = box_corner(&tiling->boxes, tile->first_box + own.part);
    corner.inner = tile->first_filter + own.block * BLOCK_FILTERS;
    FOR_EACH_SPATIAL_AXIS(axis) {
        corner.spatial[axis] = corner.spatial[axis] * shape->axes[axis].input_dilation +
                               tile->phase.axes[axis].first_output;
    }
    return corner;
}

FUNCTION void produce_tile(const Work* work, int which, Pipeline* pipeline, ulong map, int index) {
    const Tile tile = tile_at(work->shape, work->tiling, index);
    if (which == FILTERS) load_filters(pipeline, map, work->shape, work->tiling, &tile);
    if (which == INPUT) load_input(pipeline, map, work->shape, work->tiling, &tile);
}

FUNCTION void start_consumer(Work* work, const Pipelines* pipelines) {
    start_store(&work->store, pipelines);
}

FUNCTION void consume_tile(Work* work, Pipelines* pipelines, int index) {
    const Correlation* shape = work->shape;
    const HopperTiling* tiling = work->tiling;
    const Tile tile = tile_at(shape, tiling, index);
    const Subtile own = own_subtile(&tiling->layout);
    Destination to = {shape, &tiling->boxes, output_corner(shape, tiling, &tile, own),
                      tile.split * tiling->partials_per_split};
    await_earlier_kernels();
    expect_tile(&work->store, &to);

    Accumulators acc;
    PROMOTER(promoter, acc);
    start_mainloop(&acc, &promoter, pipelines, &tiling->layout, own, tile.patches,
                   tile.taps_per_patch, tiling->patch.taps);
    to.scales = load_row_scales(&work->epilogue, 0, to.corner.inner, shape->filters);
    finish_mainloop(&acc, &promoter, pipelines, tile.patches);

    if (tiling->layout.staging_aliases_stages) consumers_barrier();
    store_tile(&work->store, &work->epilogue, &to, &acc);
#if TAKES_MOMENTS
    add_staged_box(&work->totals, work->store.lines, &to);
    if (index + group_count(0) >= tiling->tiles.count)
        store_part(&work->totals, work->parts, tiling, &to);
#endif
}

#if TAKES_MOMENTS
#define MOMENTS_PARAMETERS , BUFFER(WideMoments, parts)
#define MOMENTS_FIELDS , START_OF(parts)
#else
#define MOMENTS_PARAMETERS
#define MOMENTS_FIELDS
#endif

SOLE_KERNEL(THREADS)
convolve_hopper(TENSOR_MAP(input), TENSOR_MAP(weights), const Correlation shape,
                const HopperTiling tiling,
                EPILOGUE_PARAMETERS STORE_PARAMETERS MOMENTS_PARAMETERS) {
    LARGE_LOCAL_STORAGE(memory, LOCAL_BYTES);
    Work work = {&shape, &tiling, EPILOGUE_OF(&shape.epilogue), STORE_OF_PARAMETERS MOMENTS_FIELDS};
    const Producer producers[PIPELINES] = {{1, TENSOR_MAP_OF(weights)}, {1, TENSOR_MAP_OF(input)}};
    run_persistent(&work, producers, &tiling.layout, tiling.tiles.count, local_address(memory));
}
