// Local response normalisation and its gradient. A thread sums over the window of one element.
//
// Defined by the solver: THREADS, WIDE_INDEX.
#include "kernels_cl/common/walk.cl"
#include "kernels_cl/portable/lrn.h"

typedef struct {
    GLOBAL const void* x;
    GLOBAL const void* y;
    GLOBAL const void* dy;
    GLOBAL const void* scales;
} Inputs;

FUNCTION Offsets moved(Offsets at, const WalkAxis* axis, index_t steps) {
    UNROLL
    for (int tensor = 0; tensor < LRN_COORDINATES; ++tensor) {
        at.in[tensor] += steps * (index_t)axis->strides[tensor];
    }
    return at;
}

FUNCTION float term_at(const Lrn* job, const Inputs* inputs, Offsets at) {
    if (job->is_backward) {
        return load_element(job->type, inputs->y, at.in[LRN_Y]) *
               load_element(job->type, inputs->dy, at.in[LRN_DY]) /
               load_element(job->type, inputs->scales, at.in[LRN_Y]);
    }
    const float value = load_element(job->type, inputs->x, at.in[LRN_X]);
    return value * value;
}

FUNCTION float sum_window(const Lrn* job, const Inputs* inputs, Offsets at) {
    index_t first[2];
    index_t last[2];
    UNROLL
    for (int axis = 0; axis < 2; ++axis) {
        const long coordinate = at.in[LRN_COORDINATES + axis];
        first[axis] = (index_t)-min(job->before, coordinate);
        last[axis] = (index_t)min(job->after, job->window[axis].length - 1 - coordinate);
    }
    float sum = 0;
    for (index_t row = first[0]; row <= last[0]; ++row) {
        const Offsets line = moved(at, &job->window[0], row);
        for (index_t column = first[1]; column <= last[1]; ++column) {
            sum += term_at(job, inputs, moved(line, &job->window[1], column));
        }
    }
    return sum;
}

KERNEL(THREADS)
normalize_responses(const Lrn job, const LrnScalars scalars, GLOBAL void* output,
                    GLOBAL const void* x, GLOBAL const void* y, GLOBAL const void* dy,
                    GLOBAL void* scales) {
    const index_t place = group_in_grid() * THREADS + local_id();
    if (place >= job.elements.count) return;
    const Offsets at = locate(&job.elements, job.elements.rank, place);
    const Inputs inputs = {x, y, dy, scales};
    const float sum = sum_window(&job, &inputs, at);
    const float own = load_element(job.type, x, at.in[LRN_X]);

    const float scale = job.is_backward ? load_element(job.type, scales, at.in[LRN_Y])
                                        : scalars.offset + scalars.alpha * sum;
    const float gain = pow(scale, -scalars.beta);
    const float result = job.is_backward ? gain * load_element(job.type, dy, at.in[LRN_DY]) -
                                               2 * scalars.alpha * scalars.beta * own * sum
                                         : gain * own;
    store_element(job.type, output, at.in[LRN_OUTPUT], result);
    if (job.keeps_scales) store_element(job.type, scales, at.in[LRN_Y], scale);
}
