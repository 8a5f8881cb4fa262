// A correlation on Hopper. A tile's columns are a box of output positions, and each step takes a
// line of channels at one tap.
//
// The file that includes this one supplies the store: Outlet, OUTLET_PARAMETERS, OPEN_OUTLET,
// expect_tile, store_tile and close_outlet.
#pragma once

#include "kernels_cl/nvidia/hopper/boxes.cl"
#include "kernels_cl/nvidia/hopper/multiply.cl"
#include "kernels_cl/nvidia/hopper/phases.cl"

typedef struct {
    int first_filter;
    int first_box;
    int split;
    Phase phase;
    int taps_per_patch;
    int first_patch;
    int patches;
} Tile;

// How many patches a tile takes along one axis of the filter.
FUNCTION int patches_along(const HopperTiling* tiling, const Phase* phase, int axis) {
    const int taps = phase->axes[axis].taps;
    return axis == 1 && tiling->patch.serves_column ? min(taps, 1) : taps;
}

FUNCTION Tile tile_at(const Correlation* shape, const HopperTiling* tiling, int index) {
    const LocalLayout* layout = &tiling->layout;
    Tile tile;
    tile.first_filter =
        take_digit(&index, tiling->tiles.filters) * layout->filter_blocks * BLOCK_FILTERS;
    tile.first_box = take_digit(&index, tiling->tiles.columns) * input_parts(layout);
    tile.split = take_digit(&index, tiling->tiles.splits);
    tile.phase = phase_at(shape, index);
    tile.taps_per_patch = tiling->patch.serves_column ? tile.phase.axes[1].taps : 1;

    int patches = tiling->slices;
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        patches *= patches_along(tiling, &tile.phase, axis);
    }
    const int per_split = divide(patches + tiling->tiles.splits.value - 1, tiling->tiles.splits);
    tile.first_patch = tile.split * per_split;
    tile.patches = clamp(patches - tile.first_patch, 0, per_split);
    return tile;
}

// A patch is named by its first channel and by its taps within the phase. Channels vary fastest.
FUNCTION Position first_patch_of(const HopperTiling* tiling, const Tile* tile) {
    Position patch = {0, 0, 0, {0, 0, 0}};
    if (tile->first_patch == 0 || tile->patches == 0) return patch;
    patch.inner = tile->first_patch % tiling->slices * LINE_ELEMENTS;
    int rest = tile->first_patch / tiling->slices;
    UNROLL
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        patch.spatial[axis] = rest % patches_along(tiling, &tile->phase, axis);
        rest /= patches_along(tiling, &tile->phase, axis);
    }
    return patch;
}

FUNCTION void next_patch(Position* patch, const HopperTiling* tiling, const Tile* tile) {
    patch->inner += LINE_ELEMENTS;
    bool carries = patch->inner == tiling->slices * LINE_ELEMENTS;
    if (carries) patch->inner = 0;
    UNROLL
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        patch->spatial[axis] += carries;
        carries = patch->spatial[axis] == patches_along(tiling, &tile->phase, axis);
        if (carries) patch->spatial[axis] = 0;
    }
}

FUNCTION void load_filters(Ring* ring, ulong map, const Correlation* shape,
                           const HopperTiling* tiling, const Tile* tile) {
    Position patch = first_patch_of(tiling, tile);
    await_earlier_kernels();
    NO_UNROLL
    for (int count = 0; count < tile->patches; ++count) {
        Position corner = {0, tile->first_filter, patch.inner, {0, 0, 0}};
        UNROLL
        for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
            corner.spatial[axis] =
                tile->phase.axes[axis].first_tap + patch.spatial[axis] * shape->axes[axis].spacing;
        }
        NO_UNROLL
        for (int tap = 0; tap < tile->taps_per_patch; ++tap) {
            load_tap(ring, map, &tiling->layout, corner);
            corner.spatial[1] += shape->axes[1].spacing;
        }
        next_patch(&patch, tiling, tile);
    }
}

// Where a box's first patch lies in the input.
FUNCTION Position input_origin(const Correlation* shape, const HopperTiling* tiling,
                               const Phase* phase, int box) {
    Position origin = box_corner(&tiling->boxes, box);
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        origin.spatial[axis] =
            origin.spatial[axis] * shape->axes[axis].stride + phase->axes[axis].first_input;
    }
    origin.spatial[1] += tiling->patch.first_row;
    return origin;
}

FUNCTION void load_input(Ring* ring, ulong map, const Correlation* shape,
                         const HopperTiling* tiling, const Tile* tile) {
    const Position origins[WARPGROUPS] = {
        input_origin(shape, tiling, &tile->phase, tile->first_box),
        input_origin(shape, tiling, &tile->phase, tile->first_box + 1)};
    Position patch = first_patch_of(tiling, tile);
    await_earlier_kernels();
    NO_UNROLL
    for (int count = 0; count < tile->patches; ++count) {
        const uint full = claim_slot(ring);
        UNROLL
        for (int part = 0; part < WARPGROUPS; ++part) {
            if (part == input_parts(&tiling->layout)) break;
            Position corner = origins[part];
            corner.inner = patch.inner;
            UNROLL
            for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
                corner.spatial[axis] += patch.spatial[axis] * shape->axes[axis].dilation;
            }
            fetch_box(ring, part * tiling->layout.part_bytes, map,
                      INPUT_TRANSPOSED ? along_width(corner) : corner, full);
        }
        advance(ring);
        next_patch(&patch, tiling, tile);
    }
}

FUNCTION Position output_corner(const Correlation* shape, const HopperTiling* tiling,
                                const Tile* tile, Share share) {
    Position corner = box_corner(&tiling->boxes, tile->first_box + share.part);
    corner.inner = tile->first_filter + share.block * BLOCK_FILTERS;
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        corner.spatial[axis] =
            corner.spatial[axis] * shape->axes[axis].spacing + tile->phase.axes[axis].first_output;
    }
    return corner;
}

FUNCTION void compute_tile(Pipeline* pipeline, Outlet* outlet, const Epilogue* epilogue,
                           const HopperTiling* tiling, const Tile* tile) {
    const Share share = own_share(&tiling->layout);
    const Position corner = output_corner(epilogue->shape, tiling, tile, share);
    Destination destination = {&tiling->boxes, corner, tile->split * tiling->sums_per_split};
    await_earlier_kernels();
    expect_tile(outlet, &destination);
    Sums sums;
    PROMOTER(promoter, sums);
    start_tile(&sums, &promoter, pipeline, tiling, share, tile->patches, tile->taps_per_patch);
    destination.terms = load_own_terms(epilogue, corner.inner);
    complete_tile(&sums, &promoter, pipeline, tile->patches);
    if (tiling->layout.stages_over_slots) multipliers_barrier();
    store_tile(outlet, epilogue, &destination, &sums);
}

SOLE_KERNEL(THREADS)
convolve_hopper(TENSOR_MAP(input), TENSOR_MAP(weights), const Correlation shape,
                const HopperTiling tiling, EPILOGUE_PARAMETERS OUTLET_PARAMETERS) {
    LARGE_LOCAL_STORAGE(memory, LOCAL_BYTES);
    expect_tensor_map(input);
    expect_tensor_map(weights);
    Pipeline pipeline = open_pipeline(&tiling.layout, local_address(memory), 1, 1);

    if (local_id() >= FILTER_LOADER) {
        give_up_registers();
        if (local_id() == FILTER_LOADER) {
            const ulong map = prefetched(open_tensor_map(weights));
            FOR_OWN_TILES(index, tiling) {
                const Tile tile = tile_at(&shape, &tiling, index);
                load_filters(&pipeline.filters, map, &shape, &tiling, &tile);
                if (tiling.layout.filters.is_kept) break;
            }
        } else if (local_id() == INPUT_LOADER) {
            const ulong map = prefetched(open_tensor_map(input));
            FOR_OWN_TILES(index, tiling) {
                const Tile tile = tile_at(&shape, &tiling, index);
                load_input(&pipeline.input, map, &shape, &tiling, &tile);
            }
        }
    } else {
        take_up_registers();
        const Epilogue epilogue = EPILOGUE_OF(&shape);
        Outlet outlet = OPEN_OUTLET(&pipeline);
        FOR_OWN_TILES(index, tiling) {
            const Tile tile = tile_at(&shape, &tiling, index);
            compute_tile(&pipeline, &outlet, &epilogue, &tiling, &tile);
        }
        close_outlet();
    }
}
