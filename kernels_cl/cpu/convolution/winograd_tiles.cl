// What the passes of Winograd's F(2x2, 3x3) share on a CPU: transforming a block of tiles from any
// layout, and multiplying one point of it. Every transform works on a vector of channels or
// filters.
//
// The including file defines POINT_STEP, in vectors, between the points of the transformed patches.
#pragma once

#include "kernels_cl/cpu/gemm/epilogue.cl"
// After the choice of Value.
#include "kernels_cl/cpu/convolution/winograd.h"
#include "kernels_cl/cpu/gemm/atom.cl"

// That of a single row of tiles, which has the most halo.
#define MAX_PATCH_VECTORS (4 * (2 * MAX_TILES + 2))
#include "kernels_cl/cpu/convolution/vector_patch.cl"

typedef Vector Transformed;
#include "kernels_cl/common/winograd_transforms.cl"

FUNCTION int vectors_for(int count) {
    return (count + WIDTH - 1) / WIDTH;
}

FUNCTION int in_whole_tiles(int rows) {
    return (rows + TILE_ROWS - 1) / TILE_ROWS * TILE_ROWS;
}

// Of the tiles from `first` up to `end`, the most that form a box: whole rows, or a part of one.
FUNCTION Box leading_tiles(const IndexShape* tiles, int first, int end) {
    const Position at = decompose(first, tiles);
    const int height = tiles->spatial[1].value;
    const int width = tiles->spatial[2].value;
    const int columns = min(end - first, width - at.spatial[2]);
    const int rows = columns == width ? min((end - first) / width, height - at.spatial[1]) : 1;
    return (Box){{at.outer, at.spatial[0], at.spatial[1], at.spatial[2]}, {1, 1, rows, columns}};
}

// The pixels of a box of tiles, with so many more at the end of each row and column.
FUNCTION Box pixels_of(Box tiles, int halo) {
    UNROLL
    for (int axis = 2; axis < BOX_AXES; ++axis) {
        tiles.first[axis] *= 2;
        tiles.extents[axis] = 2 * tiles.extents[axis] + halo;
    }
    return tiles;
}

// The outputs of a box of tiles. An item has them in the shape of whole tiles.
typedef struct {
    Box tiles;
    Offsets in_tensor;
    const index_t* slots;
} OutputBox;

typedef struct {
    int count;
    OutputBox boxes[MAX_TILES];
    index_t offsets[4 * MAX_TILES + LIST_SLACK];
    index_t slots[4 * MAX_TILES + LIST_SLACK];
} OutputBoxes;

STAGE void list_outputs(OutputBoxes* outputs, const Correlation* shape, const IndexShape* tiles,
                        Range block, int group) {
    const View* view = &shape->epilogue.output;
    outputs->count = 0;
    for (int done = 0; done < block.count;) {
        OutputBox* box = &outputs->boxes[outputs->count++];
        box->tiles = leading_tiles(tiles, block.first + done, block.first + block.count);
        Box pixels = pixels_of(box->tiles, 0);
        const Steps steps = {{0, 0, pixels.extents[3], 1}};
        for (int axis = 2; axis < BOX_AXES; ++axis) {
            pixels.extents[axis] =
                min(pixels.extents[axis], shape->axes[axis - 1].output - pixels.first[axis]);
        }
        box->in_tensor =
            list_in_tensor(outputs->offsets + 4 * done, &pixels, view->offset + group * view->group,
                           steps_in(view, view->outer));
        box->slots = list_offsets(outputs->slots + 4 * done, &pixels, 0, steps.of).offsets;
        done += volume_of(&box->tiles);
    }
}

// A block's transformed patches. Within a point, TILE_ROWS tiles have all their vectors of channels
// together, so that the atom reads them in order.
typedef struct {
    Vector* first;
    int vectors;  // Of a tile.
} Patches;

FUNCTION int place_of_tile(Patches patches, int tile) {
    return tile / TILE_ROWS * TILE_ROWS * patches.vectors + tile % TILE_ROWS;
}

// In floats, from its tile's place.
FUNCTION int place_of_channel(int channel) {
    return channel / WIDTH * WIDTH * TILE_ROWS + channel % WIDTH;
}

STAGE void transform_patch(Patches to, const Vector* patch, const Box* tiles, int tile) {
    const int columns = tiles->extents[3];
    const long pitch = 2 * columns + 2;
    NO_UNROLL
    for (int row = 0; row < tiles->extents[2]; ++row, patch += pitch + 2) {
        NO_UNROLL
        for (int column = 0; column < columns; ++column, ++tile, patch += 2) {
            Vector square[POINTS];
            UNROLL
            for (int point = 0; point < POINTS; ++point)
                square[point] = patch[point / SIDE * pitch + point % SIDE];
            TRANSFORM(transform_input_1d, square);
            Vector* first = to.first + place_of_tile(to, tile);
            UNROLL
            for (int point = 0; point < POINTS; ++point) first[point * POINT_STEP] = square[point];
        }
    }
}

// What a block of tiles reads: some channels of a group, through one layer of the filter.
typedef struct {
    global const void* input;
    int group;
    Range channels;
    int layer_tap;
} Source;

STAGE void transform_inputs(Patches to, const Correlation* shape, const IndexShape* tiles,
                            Range block, const Source* source) {
    const View* view = &shape->input;
    VectorPatch patch;
    for (int done = 0; done < block.count;) {
        const Box box = leading_tiles(tiles, block.first + done, block.first + block.count);
        Box pixels = pixels_of(box, 2);
        FOR_EACH_SPATIAL_AXIS(axis) {
            pixels.first[1 + axis] = coordinate_of(shape->axes[axis], pixels.first[1 + axis],
                                                   axis == 0 ? source->layer_tap : 0);
        }
        const Steps steps = {{0, 0, pixels.extents[3], 1}};
        locate_patch(&patch, shape, &pixels, steps.of, volume_of(&pixels));
        Patches own = to;
        for (int i = 0; i < source->channels.count; i += WIDTH, own.first += TILE_ROWS) {
            const VectorList list = {
                .in_tensor = patch.inside,
                .slots = patch.slots,
                .origin = source->group * view->group + (source->channels.first + i) * view->inner,
                .lane_stride = view->inner,
                .lanes = min(WIDTH, source->channels.count - i)};
            gather_into_slots(patch.vectors, source->input, &list);
            transform_patch(own, patch.vectors, &box, done);
        }
        done += volume_of(&box);
    }
}

// One point's GEMM, for one panel and one chunk of K.
typedef struct {
    const float* a;
    const index_t* row_offsets;  // In whole tiles.
    int rows;
    const index_t* k_offsets;
    int k_count;
    const Vector* panel;
    Vector* acc;
    bool adds;
} PointProduct;

FUNCTION void multiply_vectors(PointProduct product, int vectors) {
    NO_UNROLL
    for (int row = 0; row < product.rows; row += TILE_ROWS) {
        const float* rows[TILE_ROWS];
        UNROLL
        for (int i = 0; i < TILE_ROWS; ++i) rows[i] = product.a + product.row_offsets[row + i];
        // The next chunk follows this one. Of transformed weights, it is far from the caches.
        const float* ahead = (const float*)product.panel +
                             (4 + min(row / TILE_ROWS, 3)) * product.k_count * (PANEL / 4);
        __builtin_assume(ahead != 0);
        Tile tile;
        multiply_tile(tile, vectors, rows, product.k_offsets, product.panel, product.k_count,
                      ahead);
        if (product.adds) add_spilled(tile, vectors, product.acc + row * TILE_VECTORS);
        spill_tile(tile, vectors, product.acc + row * TILE_VECTORS);
    }
}

STAGE void multiply_point(const PointProduct* product, int vectors) {
    WITH_CONSTANT_VECTORS(fixed, vectors) multiply_vectors(*product, fixed);
}
