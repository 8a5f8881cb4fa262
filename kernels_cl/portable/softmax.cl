// Softmax in three passes over a row: its largest value, its sum, and the result. A group takes
// several rows at once, and the host arranges its threads so that neighbours read neighbours,
// whether those lie along a row or across rows.
//
// Defined by the solver: THREADS, WIDE_INDEX.
#include "kernels_cl/common/elements.cl"
#include "kernels_cl/portable/softmax.h"

typedef struct {
    index_t x;
    index_t y;
} Offsets;

FUNCTION Offsets advance(Offsets offsets, const SoftmaxWalk* walk, index_t steps) {
    UNROLL
    for (int axis = 0; axis < SOFTMAX_AXES; ++axis) {
        // The outermost axis takes what is left, so a walk of one axis never divides.
        const index_t rest = axis + 1 < walk->axes ? steps / (index_t)walk->lengths[axis] : 0;
        const index_t coordinate = steps - rest * (index_t)walk->lengths[axis];
        offsets.x += coordinate * (index_t)walk->x_strides[axis];
        offsets.y += coordinate * (index_t)walk->y_strides[axis];
        steps = rest;
    }
    return offsets;
}

// Gives each thread of a row the sum, or else the largest, of their values.
FUNCTION float combine(const Softmax* shape, LOCAL float* shared, int lane, float value,
                       bool sums) {
    shared[local_id()] = value;
    group_barrier();
    for (int distance = shape->row_threads / 2; distance > 0; distance /= 2) {
        if (lane < distance) {
            const float other = shared[local_id() + distance * shape->thread_step];
            value = sums ? value + other : fmax(value, other);
            shared[local_id()] = value;
        }
        group_barrier();
    }
    value = shared[local_id() - lane * shape->thread_step];
    group_barrier();
    return value;
}

KERNEL(THREADS)
softmax(const Softmax shape, const SoftmaxScalars scalars, GLOBAL const void* x, GLOBAL void* y) {
    LOCAL_STORAGE float shared[THREADS];
    const int group_rows = THREADS / shape.row_threads;
    const int lane = local_id() / shape.thread_step % shape.row_threads;
    const int row_in_group =
        shape.thread_step == 1 ? local_id() / shape.row_threads : local_id() % group_rows;
    const Offsets origin = {0, 0};

    for (index_t first_row = (index_t)group_id(0) * group_rows; first_row < shape.rows.count;
         first_row += (index_t)group_count(0) * group_rows) {
        // Threads past the last row have no elements, but must still reach the barriers.
        const bool has_row = first_row + row_in_group < shape.rows.count;
        const index_t count = has_row ? (index_t)shape.elements.count : 0;
        const Offsets row = advance(origin, &shape.rows, has_row ? first_row + row_in_group : 0);

        float largest = -INFINITY;
        for (index_t element = lane; element < count; element += shape.row_threads) {
            const Offsets at = advance(row, &shape.elements, element);
            largest = fmax(largest, load_element(shape.type, x, at.x));
        }
        largest = combine(&shape, shared, lane, largest, false);

        float sum = 0;
        for (index_t element = lane; element < count; element += shape.row_threads) {
            const Offsets at = advance(row, &shape.elements, element);
            sum += exp(load_element(shape.type, x, at.x) - largest);
        }
        sum = combine(&shape, shared, lane, sum, true);

        for (index_t element = lane; element < count; element += shape.row_threads) {
            const Offsets at = advance(row, &shape.elements, element);
            const float shifted = load_element(shape.type, x, at.x) - largest;
            float result = shape.takes_logarithm ? shifted - log(sum) : exp(shifted) / sum;
            result *= scalars.alpha;
            if (shape.blends) result += scalars.beta * load_element(shape.type, y, at.y);
            store_element(shape.type, y, at.y, result);
        }
    }
}
