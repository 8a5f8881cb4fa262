// What the slots of a sheet (sheet.h) stand for. The grid's first axis is the slices, and its
// second deals out the tiles.
//
// Defined by the solver: TILE_SLOTS and PATCH_SLOTS, which are multiples of 64; and DILATES_INPUT,
// if the patch is to have the zeros of an input that is dilated by 2.
#pragma once

#include "kernels_cl/common/plain_sum.cl"
#include "kernels_cl/portable/convolution/sheet/sheet.h"
#include "kernels_cl/portable/gemm/element.cl"

#define SLICE_WIDTH (SLICE_BYTES / ELEMENT_BYTES)

#define FOR_EACH_TILE(tile, sheet) \
    NO_UNROLL                      \
    for (int tile = group_id(1); tile < (sheet).tiles; tile += group_count(1))

FUNCTION int first_group_of_slice(const Sheet* sheet) {
    return group_id(0) * sheet->slice_groups;
}

FUNCTION int groups_of_slice(const Correlation* shape, const Sheet* sheet) {
    return min(sheet->slice_groups, shape->groups - first_group_of_slice(sheet));
}

typedef struct {
    Position at;  // Among the outputs, in the slice's first group.
    bool is_output;
} Slot;

FUNCTION Slot slot_at(const Correlation* shape, const Sheet* sheet, int number) {
    const int column = divmod(&number, sheet->columns);
    const int row = divmod(&number, sheet->rows);
    const int x = divmod(&number, sheet->blocks) * sheet->block_width + column;
    const int layer = divmod(&number, sheet->layers);
    const Slot slot = {{first_group_of_slice(sheet), number, 0, {layer, row, x}},
                       number < shape->images && row < shape->axes[1].output &&
                           column < sheet->block_width && x < shape->axes[2].output};
    return slot;
}

FUNCTION void locate_outputs(LOCAL index_t* offsets, const Correlation* shape, const Sheet* sheet,
                             int tile) {
    NO_UNROLL
    for (int index = local_id(); index < TILE_SLOTS; index += THREADS) {
        const Slot slot = slot_at(shape, sheet, tile * TILE_SLOTS + index);
        offsets[index] = slot.is_output ? offset_in(&shape->epilogue.output, slot.at) : NO_OFFSET;
    }
}

FUNCTION void locate_patch(LOCAL index_t* offsets, const Correlation* shape, const Sheet* sheet,
                           int tile) {
    NO_UNROLL
    for (int index = local_id(); index < PATCH_SLOTS; index += THREADS) {
        int number = index;
        const int within = divmod(&number, sheet->plane_slots);
        Position plane = decompose(number, &sheet->planes);
        plane.spatial[0] *= shape->axes[0].dilation;
        Position at = window_origin(shape, slot_at(shape, sheet, tile * TILE_SLOTS + within).at);
        bool exists = number < sheet->planes.count && at.outer < shape->images;
        FOR_EACH_SPATIAL_AXIS(axis) {
            at.spatial[axis] += plane.spatial[axis];
            if (DILATES_INPUT && shape->axes[axis].input_dilation > 1)
                at.spatial[axis] = at.spatial[axis] % 2 == 0 ? at.spatial[axis] >> 1 : -1;
            exists &= is_within(at.spatial[axis], shape->axes[axis].input);
        }
        offsets[index] = exists ? offset_in(&shape->input, at) : NO_OFFSET;
    }
}

// How far along the patch a tap reads.
FUNCTION int shift_of_tap(const Correlation* shape, const Sheet* sheet, int number) {
    const Position tap = decompose(number, &sheet->taps);
    int plane = tap.spatial[0];
    int shift = 0;
    UNROLL
    for (int index = 1; index < SPATIAL_AXES; ++index) {
        const Axis axis = shape->axes[index];
        const uint reach = tap.spatial[index] * axis.dilation;
        plane = plane * sheet->planes.spatial[index].value + reach % axis.stride;
        shift = shift * sheet->columns.value + reach / axis.stride;
    }
    return plane * sheet->plane_slots.value + shift;
}

// Stores a tile's outputs by the plain formula. That is for a tile with a NaN, if the kernel has
// multiplied by zeros that the formula does not have.
FUNCTION void recompute_tile(const PlainOperands* operands, const Sheet* sheet,
                             const Epilogue* epilogue, int tile) {
    const Correlation* shape = operands->shape;
    NO_UNROLL
    for (int index = local_id(); index < TILE_SLOTS * SLICE_WIDTH; index += THREADS) {
        Slot slot = slot_at(shape, sheet, tile * TILE_SLOTS + index / SLICE_WIDTH);
        const int group = index % SLICE_WIDTH / shape->filters;
        slot.at.group += group;
        slot.at.inner = index % SLICE_WIDTH % shape->filters;
        if (slot.is_output && group < groups_of_slice(shape, sheet))
            store_output(epilogue, slot.at, plain_sum(operands, slot.at));
    }
}
