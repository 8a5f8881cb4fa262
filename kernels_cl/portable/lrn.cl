// Local response normalisation and its gradient. A thread sums over the window of one element.
//
// The scale s is a sum of squares, so it leaves a type's range long before x does. Its square root
// then stands in for it, and the forward pass saves that with a minus sign.
//
// Defined by the solver: THREADS, WIDE_INDEX, LONG_WINDOW.
#include "kernels_cl/common/walk.cl"
#include "kernels_cl/portable/lrn.h"
#include "kernels_cl/portable/window_sums.cl"

typedef struct {
    const Lrn* job;
    LrnScalars scalars;
    GLOBAL const void* x;
    GLOBAL const void* y;
    GLOBAL const void* dy;
    GLOBAL const void* scales;
    bool overwrites_x;
} Pass;

// The steps along the window's two axes from an element to the ends of its window.
typedef struct {
    index_t first[2];
    index_t last[2];
} Window;

FUNCTION Window window_of(const Lrn* job, Offsets at, bool is_mirrored) {
    Window window;
    UNROLL
    for (int axis = 0; axis < 2; ++axis) {
        const long coordinate = at.in[LRN_COORDINATES + axis];
        window.first[axis] = (index_t)-min(is_mirrored ? job->after : job->before, coordinate);
        window.last[axis] = (index_t)min(is_mirrored ? job->before : job->after,
                                         job->window[axis].length - 1 - coordinate);
    }
    return window;
}

#define FOR_EACH_NEIGHBOUR(window, row, column)                           \
    for (index_t row = (window).first[0]; row <= (window).last[0]; ++row) \
        for (index_t column = (window).first[1]; column <= (window).last[1]; ++column)

FUNCTION Offsets neighbour_of(const Lrn* job, Offsets at, index_t row, index_t column) {
    UNROLL
    for (int tensor = 0; tensor < LRN_COORDINATES + 2; ++tensor) {
        at.in[tensor] += row * (index_t)job->window[0].strides[tensor] +
                         column * (index_t)job->window[1].strides[tensor];
    }
    return at;
}

// s * factor^2.
FUNCTION float measure_scale(const Pass* pass, Offsets at, float factor) {
    const Window window = window_of(pass->job, at, false);
    float sum = 0;
    LongSum total = {0, 0};
    uint steps = 0;
    FOR_EACH_NEIGHBOUR(window, row, column) {
        const index_t offset = neighbour_of(pass->job, at, row, column).in[LRN_X];
        const float value = factor * load_element(pass->job->type, pass->x, offset);
        sum += value * value;
        carry_block(++steps, 1, &sum, &total);
    }
    add_carried(1, &sum, &total);
    return pass->scalars.offset * factor * factor + pass->scalars.alpha * sum;
}

FUNCTION float root_of_scale(const Pass* pass, Offsets at, float scale) {
    const float shrinkage = 0x1p-80f;
    return scale < INFINITY ? sqrt(scale) : sqrt(measure_scale(pass, at, shrinkage)) / shrinkage;
}

FUNCTION bool is_out_of_range(const Pass* pass, float value) {
    return value < pass->scalars.least_saved || value > pass->scalars.most_saved;
}

// s, or its root.
typedef struct {
    float value;
    bool is_root;
} Scale;

// value / s^beta
FUNCTION float normalized(const Pass* pass, float value, Scale scale) {
    const float gain = pow(scale.value, -pass->scalars.beta);
    return scale.is_root ? value * gain * gain : value * gain;
}

// An element's s and y, as the forward pass had them before it stored them.
typedef struct {
    Scale scale;
    float y;
} Response;

// What the type could not hold is computed again from x, unless other threads are overwriting that.
FUNCTION Response recall(const Pass* pass, Offsets at) {
    const int type = pass->job->type;
    Response saved = {{load_element(type, pass->scales, at.in[LRN_Y]), false},
                      load_element(type, pass->y, at.in[LRN_Y])};
    const bool is_lost = is_out_of_range(pass, saved.scale.value) ||
                         (saved.y != 0 && is_out_of_range(pass, fabs(saved.y)));
    if (!is_lost) return saved;
    if (pass->overwrites_x) {
        saved.scale.is_root = saved.scale.value < 0;
        if (saved.scale.is_root) saved.scale.value *= -pass->scalars.root_unit;
        return saved;
    }
    const Scale root = {root_of_scale(pass, at, measure_scale(pass, at, 1)), true};
    const Response again = {root,
                            normalized(pass, load_element(type, pass->x, at.in[LRN_X]), root)};
    return again;
}

FUNCTION float gradient_at(const Pass* pass, Offsets at) {
    const Lrn* job = pass->job;
    const float own = load_element(job->type, pass->x, at.in[LRN_X]);
    const Window window = window_of(job, at, true);
    Scale own_scale = {0, false};
    float sum = 0;
    LongSum total = {0, 0};
    uint steps = 0;
    FOR_EACH_NEIGHBOUR(window, row, column) {
        const Offsets neighbour = neighbour_of(job, at, row, column);
        const Response response = recall(pass, neighbour);
        if (row == 0 && column == 0) own_scale = response.scale;
        float ratio = own / response.scale.value;
        if (response.scale.is_root) ratio /= response.scale.value;
        sum += ratio * response.y * load_element(job->type, pass->dy, neighbour.in[LRN_DY]);
        carry_block(++steps, 1, &sum, &total);
    }
    add_carried(1, &sum, &total);
    return normalized(pass, load_element(job->type, pass->dy, at.in[LRN_DY]), own_scale) -
           2 * pass->scalars.alpha * pass->scalars.beta * sum;
}

KERNEL(THREADS)
normalize_responses(const Lrn job, const LrnScalars scalars, GLOBAL void* y, GLOBAL const void* x,
                    GLOBAL void* scales) {
    const index_t place = group_in_grid() * THREADS + local_id();
    if (place >= job.elements.count) return;
    const Offsets at = locate(&job.elements, job.elements.rank, place);
    const Pass pass = {&job, scalars, x};
    Scale scale = {measure_scale(&pass, at, 1), false};
    float saved = scale.value;
    if (is_out_of_range(&pass, scale.value)) {
        scale.value = root_of_scale(&pass, at, scale.value);
        scale.is_root = true;
        saved = -scale.value / scalars.root_unit;
    }
    store_element(job.type, y, at.in[LRN_OUTPUT],
                  normalized(&pass, load_element(job.type, x, at.in[LRN_X]), scale));
    if (job.keeps_scales) store_element(job.type, scales, at.in[LRN_Y], saved);
}

KERNEL(THREADS)
differentiate_responses(const Lrn job, const LrnScalars scalars, GLOBAL void* dx,
                        GLOBAL const void* x, GLOBAL const void* scales, GLOBAL const void* y,
                        GLOBAL const void* dy) {
    const index_t place = group_in_grid() * THREADS + local_id();
    if (place >= job.elements.count) return;
    const Offsets at = locate(&job.elements, job.elements.rank, place);
    const Pass pass = {&job, scalars, x, y, dy, scales, dx == x};
    store_element(job.type, dx, at.in[LRN_OUTPUT], gradient_at(&pass, at));
}
