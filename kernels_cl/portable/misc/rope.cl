// Rotary position embedding and its gradient. A thread takes one vector, or one pair of elements
// that need not be neighbours in memory.
//
// Defined by the solver: THREADS, LANES, TUNED, WIDE_INDEX, COMPUTE_IN_DOUBLE; and if TUNED, then
// INPUT_TYPE, OUTPUT_TYPE, DATA_RANK and TABLE_RANK.
#include "kernels_cl/common/vectors.cl"
#include "kernels_cl/common/walk.cl"
#include "kernels_cl/portable/misc/rope.h"

#define ELEMENTS (LANES < 2 ? 2 : LANES)

FUNCTION Offsets locate_pair(const TensorPair* pair, int rank, index_t position) {
    Offsets at = {{0}};
    UNROLL
    for (int axis = 0; axis < WALK_AXES; ++axis) {
        if (axis >= rank) continue;
        const index_t outer = axis == rank - 1 ? 0 : position / (index_t)pair->lengths[axis];
        const index_t coordinate = position - outer * (index_t)pair->lengths[axis];
        at.in[0] += coordinate * (index_t)pair->strides[0][axis];
        at.in[1] += coordinate * (index_t)pair->strides[1][axis];
        position = outer;
    }
    return at;
}

KERNEL(THREADS)
rotate_pairs(const Rotation job, BUFFER(const void, input), BUFFER(void, output),
             BUFFER(const void, cosines), BUFFER(const void, sines)) {
    const index_t position = (group_in_grid() * THREADS + local_id()) * ELEMENTS;
    if (position >= job.data.count) return;
    const index_t in_table = position % (index_t)job.tables.count;
    const int type = FIXED_OR(INPUT_TYPE, job.input_type);

    real x[ELEMENTS];
    real cosines[ELEMENTS];
    real sines[ELEMENTS];
    index_t destinations[ELEMENTS];
    UNROLL
    for (int first = 0; first < ELEMENTS; first += LANES) {
        const Offsets data =
            locate_pair(&job.data, FIXED_OR(DATA_RANK, job.data.rank), position + first);
        const Offsets table =
            locate_pair(&job.tables, FIXED_OR(TABLE_RANK, job.tables.rank), in_table + first);
        load_lanes(type, true, START_OF(input), data.in[0], 1, x + first);
        load_lanes(type, true, START_OF(cosines), table.in[0], 1, cosines + first);
        load_lanes(type, true, START_OF(sines), table.in[1], 1, sines + first);
        destinations[first] = data.in[1];
    }

    // The gradient's 2x2 matrix is the transpose of the forward pass's.
    real y[ELEMENTS];
    UNROLL
    for (int even = 0; even < ELEMENTS; even += 2) {
        const int odd = even + 1;
        y[even] = x[even] * cosines[even] + x[odd] * (job.is_backward ? sines[odd] : -sines[even]);
        y[odd] = x[odd] * cosines[odd] + x[even] * (job.is_backward ? -sines[even] : sines[odd]);
    }
    UNROLL
    for (int first = 0; first < ELEMENTS; first += LANES) {
        store_lanes(FIXED_OR(OUTPUT_TYPE, job.output_type), true, START_OF(output),
                    destinations[first], 1, y + first);
    }
}
