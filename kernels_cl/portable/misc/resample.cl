// Padding and resizing (resample.h). A thread makes one vector of y. The thread reads x in vectors
// too, unless the innermost axis is mapped.
//
// Defined by the solver: THREADS, LANES, TUNED, WIDE_INDEX, COMPUTE_IN_DOUBLE; and if TUNED, then
// TYPE, MODE, RANK and MAPPED.
#include "kernels_cl/common/element_bits.cl"
#include "kernels_cl/common/walk.cl"
#include "kernels_cl/portable/misc/resample.h"

typedef struct {
    uint low;
    uint high;
} Constant;

// Where a coordinate of y reads x, along one axis.
typedef struct {
    index_t offset;
    real fraction;    // The weight of the next element.
    bool is_outside;  // The constant stands in for x.
} Source;

#define FOR_EACH_OUTER_AXIS(axis, job)           \
    UNROLL                                       \
    for (int axis = 1; axis < WALK_AXES; ++axis) \
        if (axis < FIXED_OR(RANK, (job)->rank))

FUNCTION bool is_mapped(const Resampling* job, int axis) {
    return (FIXED_OR(MAPPED, job->mapped) >> axis & 1) != 0;
}

FUNCTION index_t quotient(index_t number, long divisor, FastDivmod fast) {
#if WIDE_INDEX
    return number / divisor;
#else
    return divide(number, fast);
#endif
}

FUNCTION index_t modulo(index_t number, index_t period) {
    const index_t remainder = number % period;
    return remainder < 0 ? remainder + period : remainder;
}

// The position in x of one that lies outside it.
FUNCTION index_t folded(int mode, index_t position, index_t length) {
    if (mode == RESAMPLE_WRAP) return modulo(position, length);
    if (mode != RESAMPLE_REFLECT || length == 1) return position < 0 ? 0 : length - 1;
    const index_t phase = modulo(position, 2 * (length - 1));
    return min(phase, 2 * (length - 1) - phase);
}

FUNCTION Source source_of(const Resampling* job, int number, index_t coordinate) {
    const ResampledAxis* axis = &job->axes[number];
    const int mode = FIXED_OR(MODE, job->mode);
    const index_t length = (index_t)axis->x_length;
    Source source = {0, 0, false};
    index_t position = coordinate;
    if (is_mapped(job, number) && mode >= RESAMPLE_NEAREST) {
        const index_t divisor = (index_t)axis->divisor;
        const index_t numerator = clamp(coordinate * (index_t)axis->scale + (index_t)axis->shift,
                                        (index_t)0, (length - 1) * divisor);
        position = quotient(numerator, axis->divisor, axis->fast_divisor);
        source.fraction = (real)(numerator - position * divisor) * (1 / (real)divisor);
    } else if (is_mapped(job, number)) {
        position += (index_t)axis->shift;
        if (position < 0 || position >= length) {
            source.is_outside = mode == RESAMPLE_CONSTANT;
            position = folded(mode, position, length);
        }
    }
    source.offset = position * (index_t)axis->x_stride;
    return source;
}

// `lanes` has each lane's source along the innermost axis, and `outer` those along the others.
FUNCTION Vector copy_sources(const Resampling* job, GLOBAL const void* x, const Source* lanes,
                             const Source* outer, ulong padding) {
    const int type = FIXED_OR(TYPE, job->type);
    index_t offset = 0;
    bool is_outside = false;
    FOR_EACH_OUTER_AXIS(axis, job) {
        offset += outer[axis].offset;
        is_outside |= outer[axis].is_outside;
    }
    if (!is_mapped(job, 0) && !is_outside)
        return load_vector(type, LANES, x, offset + lanes[0].offset);
    Vector vector = {{0}};
    FOR_EACH_LANE(lane) {
        const bool is_padding = is_outside || lanes[lane].is_outside;
        put_in_lane(type, &vector, lane,
                    is_padding ? padding : load_bits(type, x, offset + lanes[lane].offset));
    }
    return vector;
}

// An element whose weight is 0 is never read: it may lie beyond x, or be infinite.
FUNCTION void add_interpolated_row(const Resampling* job, GLOBAL const void* x, index_t offset,
                                   const Source* lanes, real weight, real* sums) {
    const int type = FIXED_OR(TYPE, job->type);
    real values[LANES];
    if (is_mapped(job, 0)) {
        FOR_EACH_LANE(lane) {
            const index_t first = offset + lanes[lane].offset;
            const real fraction = lanes[lane].fraction;
            const index_t second = first + (fraction != 0 ? (index_t)job->axes[0].x_stride : 0);
            const real near = load_element(type, x, first);
            const real mixed = (1 - fraction) * near + fraction * load_element(type, x, second);
            values[lane] = fraction != 0 ? mixed : near;
        }
    } else {
        load_lanes(type, true, x, offset + lanes[0].offset, 1, values);
    }
    FOR_EACH_LANE(lane) sums[lane] += weight * values[lane];
}

// A corner has a bit for each outer axis on which it takes the next element.
FUNCTION Vector interpolate_sources(const Resampling* job, GLOBAL const void* x,
                                    const Source* lanes, const Source* outer) {
    const int mapped = FIXED_OR(MAPPED, job->mapped) & ~1;
    real sums[LANES] = {0};
    int corner = 0;
    do {
        index_t offset = 0;
        real weight = 1;
        FOR_EACH_OUTER_AXIS(axis, job) {
            const bool takes_next = (corner >> axis & 1) != 0;
            offset += outer[axis].offset + (takes_next ? (index_t)job->axes[axis].x_stride : 0);
            weight *= takes_next ? outer[axis].fraction : 1 - outer[axis].fraction;
        }
        if (weight != 0) add_interpolated_row(job, x, offset, lanes, weight, sums);
        corner = (corner - mapped) & mapped;
    } while (corner != 0);
    return vector_of_reals(FIXED_OR(TYPE, job->type), sums);
}

FUNCTION index_t take_axis(const Resampling* job, int number, index_t* place) {
    const ResampledAxis* axis = &job->axes[number];
    const bool is_last = number == FIXED_OR(RANK, job->rank) - 1;
    const index_t outer = is_last ? 0 : quotient(*place, axis->length, axis->fast_length);
    const index_t coordinate = *place - outer * (index_t)axis->length;
    *place = outer;
    return coordinate;
}

KERNEL(THREADS)
resample(const Resampling job, const Constant padding, BUFFER(void, y), BUFFER(const void, x)) {
    index_t place = group_in_grid() * THREADS + local_id();
    if (place >= job.count) return;
    const index_t first = take_axis(&job, 0, &place) * LANES;
    index_t destination = first * (index_t)job.axes[0].y_stride;
    Source lanes[LANES];
    Source outer[WALK_AXES];
    FOR_EACH_LANE(lane) lanes[lane] = source_of(&job, 0, first + lane);
    FOR_EACH_OUTER_AXIS(axis, &job) {
        const index_t coordinate = take_axis(&job, axis, &place);
        destination += coordinate * (index_t)job.axes[axis].y_stride;
        outer[axis] = source_of(&job, axis, coordinate);
    }
    const Vector vector = FIXED_OR(MODE, job.mode) == RESAMPLE_LINEAR
                              ? interpolate_sources(&job, START_OF(x), lanes, outer)
                              : copy_sources(&job, START_OF(x), lanes, outer,
                                             (ulong)padding.high << 32 | padding.low);
    store_vector(FIXED_OR(TYPE, job.type), LANES, START_OF(y), destination, &vector);
}
