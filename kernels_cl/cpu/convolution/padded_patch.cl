// Copies the patch of input that a box of M meets through a box of K into floats, with zeros for
// the padding. The copy keeps the input's order of axes, so it moves long runs in any layout, and
// holds each element once, however many taps read it.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/cpu/convolution/boxes.cl"

// The part of a patch that lies inside the input, along one axis.
typedef struct {
    int count;
    int pitch;       // In the copy.
    index_t stride;  // In the input.
} Stretch;

// A whole vector, four elements or one. `size` should be a constant, and so should a vector's step.
FUNCTION void copy_elements(float* to, global const void* input, index_t from, index_t step,
                            int size) {
    if (size == WIDTH) {
        ((LooseVector*)to)->lanes =
            step == 1 ? load_vector(input, from) : load_every_other(input, from);
    } else if (size == 4) {
        ((LooseFour*)to)->lanes = load_four(TYPE, input, from);
    } else {
        *to = load_element(TYPE, input, from);
    }
}

// A row's last vector overlaps the one before it, so nothing beyond the row is touched.
FUNCTION void copy_rows_by(float* to, global const void* input, index_t from, Stretch rows,
                           int length, index_t step, int size) {
    const long last = length - size;
    NO_UNROLL
    for (int row = 0; row < rows.count; ++row, to += rows.pitch, from += rows.stride) {
        NO_UNROLL
        for (long i = 0; i < last; i += size) {
            if (size > 1) fetch_ahead(input, from + LINES_AHEAD * rows.stride + i * step);
            copy_elements(to + i, input, from + i * step, step, size);
        }
        fetch_ahead(input, from + LINES_AHEAD * rows.stride + last * step);
        copy_elements(to + last, input, from + last * step, step, size);
    }
}

FUNCTION void copy_rectangle(float* to, global const void* input, index_t from, Stretch rows,
                             Stretch run) {
    if (run.count >= WIDTH && run.stride == 1) {
        copy_rows_by(to, input, from, rows, run.count, 1, WIDTH);
    } else if (run.count >= WIDTH && run.stride == 2) {
        copy_rows_by(to, input, from, rows, run.count, 2, WIDTH);
    } else if (run.count >= 4 && run.stride == 1) {
        copy_rows_by(to, input, from, rows, run.count, 1, 4);
    } else {
        copy_rows_by(to, input, from, rows, run.count, run.stride, 1);
    }
}

// `stretches` go from the slowest axis to the fastest, whose pitch is 1.
STAGE void copy_stretches(float* to, global const void* input, index_t from, Stretch* stretches) {
    Stretch* run = &stretches[PATCH_AXES - 1];
    // A pixel's few channels and the next pixel's are one run.
    if (run[-1].pitch == run->count && run[-1].stride == run->count * run->stride) {
        run->count *= run[-1].count;
        for (int axis = PATCH_AXES - 2; axis > 0; --axis) stretches[axis] = stretches[axis - 1];
        stretches[0].count = 1;
    }
    NO_UNROLL
    for (int i = 0; i < stretches[0].count; ++i) {
        NO_UNROLL
        for (int j = 0; j < stretches[1].count; ++j) {
            NO_UNROLL
            for (int k = 0; k < stretches[2].count; ++k) {
                copy_rectangle(
                    to + i * stretches[0].pitch + j * stretches[1].pitch + k * stretches[2].pitch,
                    input,
                    from + i * stretches[0].stride + j * stretches[1].stride +
                        k * stretches[2].stride,
                    stretches[3], *run);
            }
        }
    }
}

// How M, or K, moves through the patch. Along an axis where a box has one element, any step serves.
FUNCTION Steps steps_through(const PatchLayout* layout, const Correlation* shape, bool is_k) {
    const View* view = &shape->input;
    const bool is_copy = layout->floats > 0;
    Steps steps = {{is_k ? view->inner : view->outer}};
    if (is_copy) steps.of[0] = layout->pitches[SPATIAL_AXES + is_k];
    FOR_EACH_SPATIAL_AXIS(i) {
        const index_t step = is_k ? shape->axes[i].dilation : shape->axes[i].stride;
        steps.of[1 + i] =
            is_copy ? step / layout->skips[i] * layout->pitches[i] : step * view->spatial[i];
    }
    return steps;
}

// Where the first element of a box of M reads the input through the first of a box of K.
FUNCTION Position corner_of_patch(const Correlation* shape, int group, const Box* m, const Box* k) {
    Position corner = {group, m->first[0], k->first[0], {0, 0, 0}};
    FOR_EACH_SPATIAL_AXIS(axis) {
        corner.spatial[axis] =
            coordinate_of(shape->axes[axis], m->first[1 + axis], k->first[1 + axis]);
    }
    return corner;
}

// Copies nothing and returns false if the whole patch is padding.
FUNCTION bool copy_patch(float* to, const PatchLayout* layout, const Correlation* shape,
                         global const void* input, Position corner, const Box* m, const Box* k) {
    const View* view = &shape->input;
    Stretch stretches[PATCH_AXES];
    stretches[SPATIAL_AXES] = (Stretch){m->extents[0], layout->pitches[SPATIAL_AXES], view->outer};
    stretches[SPATIAL_AXES + 1] =
        (Stretch){k->extents[0], layout->pitches[SPATIAL_AXES + 1], view->inner};
    int first_inside = 0;
    bool has_padding = false;
    NO_UNROLL
    for (int i = 0; i < SPATIAL_AXES; ++i) {
        const Axis axis = shape->axes[i];
        const uint skip = layout->skips[i];
        const int first = corner.spatial[i];
        const int last =
            first + (m->extents[1 + i] - 1) * axis.stride + (k->extents[1 + i] - 1) * axis.dilation;
        const int padded = first < 0 ? (uint)(-first - 1) / skip + 1 : 0;
        const long start = first + (long)padded * skip;
        const int end = min(last, axis.input - 1);
        if (start > end) return false;
        has_padding |= first < 0 || last > end;
        corner.spatial[i] = (int)start;
        first_inside += padded * layout->pitches[i];
        stretches[i] =
            (Stretch){(uint)(end - start) / skip + 1, layout->pitches[i], view->spatial[i] * skip};
    }
    if (has_padding) clear_vectors((Vector*)to, (layout->floats - 1) / WIDTH + 1);
    Stretch ordered[PATCH_AXES];
    UNROLL
    for (int i = 0; i < PATCH_AXES; ++i) ordered[i] = stretches[layout->order[i]];
    copy_stretches(to + first_inside, input, offset_in(view, corner), ordered);
    return true;
}
