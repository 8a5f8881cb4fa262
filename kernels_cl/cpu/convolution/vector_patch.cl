// A box of the input as vectors, one for each pixel, with zeros for the padding. The lanes are
// channels or groups. One patch is located once, and then filled for each vector of them in turn.
//
// Defined by the solver: MAX_PATCH_VECTORS.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/cpu/convolution/boxes.cl"

typedef struct {
    Offsets inside;  // The pixels that are no padding.
    index_t offsets[MAX_PATCH_VECTORS + LIST_SLACK];
    index_t slots[MAX_PATCH_VECTORS + LIST_SLACK];
    Vector vectors[MAX_PATCH_VECTORS];
} VectorPatch;

// `box` is in the input's coordinates, and may reach into the padding. `steps` are those through
// the patch, which with all its layers of channels has `vectors`.
STAGE void locate_patch(VectorPatch* patch, const Correlation* shape, const Box* box,
                        const index_t* steps, int vectors) {
    Box inside = *box;
    index_t first_slot = 0;
    FOR_EACH_SPATIAL_AXIS(i) {
        const int first = box->first[1 + i];
        const int end = min(first + box->extents[1 + i], shape->axes[i].input);
        inside.first[1 + i] = max(first, 0);
        inside.extents[1 + i] = max(end, max(first, 0)) - max(first, 0);
        first_slot += (inside.first[1 + i] - first) * steps[1 + i];
    }
    if (volume_of(&inside) < volume_of(box)) clear_vectors(patch->vectors, vectors);
    const View* view = &shape->input;
    patch->inside =
        list_in_tensor(patch->offsets, &inside, view->offset, steps_in(view, view->outer));
    list_offsets(patch->slots, &inside, first_slot, steps);
}
