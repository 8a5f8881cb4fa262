// What the flattened pixels (tiling.h) stand for. The grid's first axis is the slices, and its
// second deals out the tiles.
//
// Defined by the solver: TILE_PIXELS and PATCH_PIXELS, which are multiples of 64; DILATES_INPUT, if
// the patch is to have the zeros of an input that is dilated by 2; and HAS_ONE_LAYER, if the grid's
// third axis deals out the filter's layers, so that a patch needs only one.
#pragma once

#include "kernels_cl/common/plain_sum.cl"
#include "kernels_cl/portable/convolution/patch/tiling.h"
#include "kernels_cl/portable/gemm/element.cl"

#define SLICE_WIDTH (SLICE_BYTES / ELEMENT_BYTES)

#define FOR_EACH_TILE(tile, tiling) \
    NO_UNROLL                       \
    for (int tile = group_id(1); tile < (tiling).tiles; tile += group_count(1))

FUNCTION int first_group_of_slice(const PatchTiling* tiling) {
    return group_id(0) * tiling->slice_groups;
}

FUNCTION int groups_of_slice(const Correlation* shape, const PatchTiling* tiling) {
    return min(tiling->slice_groups, shape->groups - first_group_of_slice(tiling));
}

typedef struct {
    Position at;  // Among the outputs, in the slice's first group.
    bool is_output;
} PixelCoord;

FUNCTION PixelCoord pixel_at(const Correlation* shape, const PatchTiling* tiling, int number) {
    const int column = divmod(&number, tiling->columns);
    const int row = divmod(&number, tiling->rows);
    const int x = divmod(&number, tiling->blocks) * tiling->block_width + column;
    const int layer = divmod(&number, tiling->layers);
    const PixelCoord pixel = {{first_group_of_slice(tiling), number, 0, {layer, row, x}},
                              number < shape->images && row < shape->axes[1].output &&
                                  column < tiling->block_width && x < shape->axes[2].output};
    return pixel;
}

FUNCTION void locate_outputs(LOCAL index_t* offsets, const Correlation* shape,
                             const PatchTiling* tiling, int tile) {
    NO_UNROLL
    for (int index = local_id(); index < TILE_PIXELS; index += THREADS) {
        const PixelCoord pixel = pixel_at(shape, tiling, tile * TILE_PIXELS + index);
        offsets[index] = pixel.is_output ? offset_in(&shape->epilogue.output, pixel.at) : NO_OFFSET;
    }
}

FUNCTION void locate_patch(LOCAL index_t* offsets, const Correlation* shape,
                           const PatchTiling* tiling, int tile) {
    const int first_layer = HAS_ONE_LAYER ? group_id(2) * shape->axes[0].taps / group_count(2) : 0;
    NO_UNROLL
    for (int index = local_id(); index < PATCH_PIXELS; index += THREADS) {
        int number = index;
        const int within = divmod(&number, tiling->subimage_pixels);
        Position subimage = decompose(number, &tiling->subimages);
        subimage.spatial[0] = (first_layer + subimage.spatial[0]) * shape->axes[0].dilation;
        Position at = window_origin(shape, pixel_at(shape, tiling, tile * TILE_PIXELS + within).at);
        bool exists = number < tiling->subimages.count && at.outer < shape->images;
        FOR_EACH_SPATIAL_AXIS(axis) {
            at.spatial[axis] += subimage.spatial[axis];
            if (DILATES_INPUT && shape->axes[axis].input_dilation > 1)
                at.spatial[axis] = at.spatial[axis] % 2 == 0 ? at.spatial[axis] >> 1 : -1;
            exists &= is_within(at.spatial[axis], shape->axes[axis].input);
        }
        offsets[index] = exists ? offset_in(&shape->input, at) : NO_OFFSET;
    }
}

// How far along the patch a tap reads.
FUNCTION int shift_of_tap(const Correlation* shape, const PatchTiling* tiling, int number) {
    const Position tap = decompose(number, &tiling->taps);
    int subimage = HAS_ONE_LAYER ? 0 : tap.spatial[0];
    int shift = 0;
    UNROLL
    for (int index = 1; index < SPATIAL_AXES; ++index) {
        const Axis axis = shape->axes[index];
        const uint reach = tap.spatial[index] * axis.dilation;
        subimage = subimage * tiling->subimages.spatial[index].value + reach % axis.stride;
        shift = shift * tiling->columns.value + reach / axis.stride;
    }
    return subimage * tiling->subimage_pixels.value + shift;
}

// Stores a tile's outputs by the plain formula. That is for a tile with a NaN, if the kernel has
// multiplied by zeros that the formula does not have.
FUNCTION void recompute_tile(const PlainOperands* operands, const PatchTiling* tiling,
                             const Epilogue* epilogue, int tile) {
    const Correlation* shape = operands->shape;
    NO_UNROLL
    for (int index = local_id(); index < TILE_PIXELS * SLICE_WIDTH; index += THREADS) {
        PixelCoord pixel = pixel_at(shape, tiling, tile * TILE_PIXELS + index / SLICE_WIDTH);
        const int group = index % SLICE_WIDTH / shape->filters;
        pixel.at.group += group;
        pixel.at.inner = index % SLICE_WIDTH % shape->filters;
        if (pixel.is_output && group < groups_of_slice(shape, tiling))
            store_output(epilogue, pixel.at, plain_sum(operands, pixel.at));
    }
}
