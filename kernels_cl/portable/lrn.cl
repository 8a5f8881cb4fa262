// Local response normalisation and its gradient. A thread sums over the window of one element.
//
// The scale s is a sum of squares, so it leaves a type's range long before x does. The square root
// of s then stands in for it, and the forward pass saves the root with a minus sign.
//
// Defined by the solver: THREADS, WIDE_INDEX, BLOCK_TERMS.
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

// The steps along the window's two axes from an element to the start of its window, and past its
// end.
typedef struct {
    index_t first[2];
    index_t end[2];
} Window;

FUNCTION Window window_of(const Lrn* job, Offsets at, bool is_mirrored) {
    Window window;
    UNROLL
    for (int axis = 0; axis < 2; ++axis) {
        const long coordinate = at.in[LRN_COORDINATES + axis];
        window.first[axis] = (index_t)-min(is_mirrored ? job->after : job->before, coordinate);
        window.end[axis] = 1 + (index_t)min(is_mirrored ? job->before : job->after,
                                            job->window[axis].length - 1 - coordinate);
    }
    return window;
}

#define FOR_EACH_ROW_BLOCK(window, row, start)                          \
    for (index_t row = (window).first[0]; row < (window).end[0]; ++row) \
    FOR_EACH_BLOCK(start, (window).first[1], (window).end[1])

#define FOR_EACH_COLUMN(column, window, start) \
    for (index_t column = (start); column < end_of_block(start, (window).end[1]); ++column)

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
    FOR_EACH_ROW_BLOCK(window, row, start) {
        FOR_EACH_COLUMN(column, window, start) {
            const index_t offset = neighbour_of(pass->job, at, row, column).in[LRN_X];
            const float value = factor * load_element(pass->job->type, pass->x, offset);
            sum += value * value;
        }
        carry_block(1, &sum, &total);
    }
    collect_totals(1, &sum, &total);
    return pass->scalars.offset * factor * factor + pass->scalars.alpha * sum;
}

FUNCTION float root_of_scale(const Pass* pass, Offsets at, float scale) {
    const float shrinkage = as_float((127u - 80) << 23);  // 2^-80
    if (scale < INFINITY) return sqrt(scale / pass->scalars.unit);
    return sqrt(measure_scale(pass, at, shrinkage) / pass->scalars.unit) / shrinkage;
}

FUNCTION bool is_out_of_range(const Pass* pass, float value) {
    return (value < pass->scalars.least_saved) | (value > pass->scalars.most_saved);
}

// s, or the root of s / unit.
typedef struct {
    float value;
    bool is_root;
} Scale;

// value / s^beta
FUNCTION float normalized(const Pass* pass, float value, Scale scale) {
    const float gain = pow(scale.value, -pass->scalars.beta);
    return scale.is_root ? value * gain * gain * pass->scalars.unit_gain : value * gain;
}

// An element's s and y.
typedef struct {
    Scale scale;
    float y;
} Response;

FUNCTION Response saved_response(const Pass* pass, Offsets at) {
    const Response saved = {{load_element(pass->job->type, pass->scales, at.in[LRN_Y]), false},
                            load_element(pass->job->type, pass->y, at.in[LRN_Y])};
    return saved;
}

// Without branches, since every term of a window is tested.
FUNCTION bool has_lost_precision(const Pass* pass, Response saved) {
    const bool y_is_lost = (saved.y != 0) & is_out_of_range(pass, fabs(saved.y));
    return y_is_lost | is_out_of_range(pass, saved.scale.value);
}

// Computes a response again from x, unless other threads are overwriting x.
FUNCTION Response restored(const Pass* pass, Offsets at, Response saved) {
    if (pass->overwrites_x) {
        const Response decoded = {{fabs(saved.scale.value), saved.scale.value < 0}, saved.y};
        return decoded;
    }
    const Scale root = {root_of_scale(pass, at, measure_scale(pass, at, 1)), true};
    const float x = load_element(pass->job->type, pass->x, at.in[LRN_X]);
    const Response again = {root, normalized(pass, x, root)};
    return again;
}

typedef struct {
    float value;
    bool needs_restoring;
} Gradient;

// `restores` is a constant, which keeps the rare work out of the usual loop.
FUNCTION Gradient gradient_at(const Pass* pass, Offsets at, bool restores) {
    const Lrn* job = pass->job;
    const float own = load_element(job->type, pass->x, at.in[LRN_X]);
    const Window window = window_of(job, at, true);
    Scale own_scale = saved_response(pass, at).scale;
    bool is_lost = false;
    float sum = 0;
    LongSum total = {0, 0};
    FOR_EACH_ROW_BLOCK(window, row, start) {
        FOR_EACH_COLUMN(column, window, start) {
            const Offsets neighbour = neighbour_of(job, at, row, column);
            Response response = saved_response(pass, neighbour);
            is_lost |= has_lost_precision(pass, response);
            if (restores && has_lost_precision(pass, response)) {
                response = restored(pass, neighbour, response);
                if (row == 0 && column == 0) own_scale = response.scale;
            }
            float ratio = own / response.scale.value;
            if (response.scale.is_root) ratio = ratio / response.scale.value / pass->scalars.unit;
            sum += ratio * response.y * load_element(job->type, pass->dy, neighbour.in[LRN_DY]);
        }
        carry_block(1, &sum, &total);
    }
    collect_totals(1, &sum, &total);
    const float dy = load_element(job->type, pass->dy, at.in[LRN_DY]);
    const Gradient gradient = {
        normalized(pass, dy, own_scale) - 2 * pass->scalars.alpha * pass->scalars.beta * sum,
        is_lost};
    return gradient;
}

KERNEL(THREADS)
normalize_responses(const Lrn job, const LrnScalars scalars, BUFFER(void, y), BUFFER(const void, x),
                    BUFFER(void, scales)) {
    const index_t place = group_in_grid() * THREADS + local_id();
    if (place >= job.elements.count) return;
    const Offsets at = locate(&job.elements, job.elements.rank, place);
    const Pass pass = {&job, scalars, START_OF(x)};
    Scale scale = {measure_scale(&pass, at, 1), false};
    if (is_out_of_range(&pass, scale.value)) {
        scale.value = root_of_scale(&pass, at, scale.value);
        scale.is_root = true;
    }
    store_element(job.type, START_OF(y), at.in[LRN_OUTPUT],
                  normalized(&pass, load_element(job.type, pass.x, at.in[LRN_X]), scale));
    if (job.keeps_scales)
        store_element(job.type, START_OF(scales), at.in[LRN_Y],
                      scale.is_root ? -scale.value : scale.value);
}

KERNEL(THREADS)
differentiate_responses(const Lrn job, const LrnScalars scalars, BUFFER(void, dx),
                        BUFFER(const void, x), BUFFER(const void, scales), BUFFER(const void, y),
                        BUFFER(const void, dy)) {
    const index_t place = group_in_grid() * THREADS + local_id();
    if (place >= job.elements.count) return;
    const Offsets at = locate(&job.elements, job.elements.rank, place);
    GLOBAL const void* x = START_OF(x);
    GLOBAL void* dx = START_OF(dx);
    const Pass pass = {&job, scalars, x, START_OF(y), START_OF(dy), START_OF(scales), dx == x};
    Gradient gradient = gradient_at(&pass, at, false);
    if (gradient.needs_restoring) gradient = gradient_at(&pass, at, true);
    store_element(job.type, dx, at.in[LRN_OUTPUT], gradient.value);
}
