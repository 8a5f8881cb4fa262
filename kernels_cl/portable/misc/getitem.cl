// A scatter-add without atomics, so that results repeat bit for bit. The slices of dy are sorted by
// their destinations, and the threads of a destination's first slice add up all of its slices.
//
// Defined by the solver: THREADS, LANES, TUNED, WIDE_INDEX, COMPUTE_IN_DOUBLE; and if TUNED, then
// DY_TYPE, DX_TYPE, KEPT_RANK and SUMMED_RANK.
#include "kernels_cl/common/element_bits.cl"
#include "kernels_cl/common/long_sum.cl"
#include "kernels_cl/common/walk.cl"
#include "kernels_cl/portable/misc/getitem.h"

KERNEL(THREADS)
find_destinations(const IndexedAxis axis, BUFFER(const void, indices), BUFFER(Move, moves),
                  BUFFER(int, error)) {
    const index_t source = group_in_grid() * THREADS + local_id();
    if (source >= axis.moves) return;
    const long index = integer_of(axis.index_type, load_bits(axis.index_type, START_OF(indices),
                                                             source * (index_t)axis.index_stride));
    const bool is_valid = index >= -axis.length && index < axis.length;
    if (!is_valid) store_integer(TYPE_I32, START_OF(error), (index_t)axis.error_offset, -1);

    GLOBAL Move* moves = START_OF(moves);
    const long so_far = axis.is_first ? 0 : moves[source].destination;
    const long coordinate =
        !is_valid ? axis.limit : index + (index < 0 ? axis.length : 0) + axis.shift;
    const bool is_inside = so_far != NO_DESTINATION && coordinate < axis.limit;
    moves[source].destination = is_inside ? so_far + coordinate * axis.stride : NO_DESTINATION;
    moves[source].source = source;
}

FUNCTION bool precedes(Move first, Move second) {
    return first.destination < second.destination ||
           (first.destination == second.destination && first.source < second.source);
}

// A move's place in the merged run is the number of moves before it in each of the sorted runs.
KERNEL(THREADS)
merge_moves(const long count, const long run, BUFFER(const Move, moves), BUFFER(Move, merged)) {
    GLOBAL const Move* moves = START_OF(moves);
    GLOBAL Move* merged = START_OF(merged);
    const long own = group_in_grid() * THREADS + local_id();
    if (own >= count) return;
    const Move move = moves[own];
    const long begin = own - own % (run * MERGED_RUNS);
    const long end = min(count, begin + run * MERGED_RUNS);
    long place = begin;
    for (long start = begin; start < end; start += run) {
        long low = start;
        for (long high = min(end, start + run); low < high;) {
            const long middle = (low + high) / 2;
            if (precedes(moves[middle], move)) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        place += low - start;
    }
    merged[place] = move;
}

FUNCTION void add_slice(const Scatter* job, GLOBAL const void* dy, index_t offset, LongSum* sums) {
    const int rank = FIXED_OR(SUMMED_RANK, job->summed.rank);
    for (index_t place = 0; place < (rank == 0 ? 1 : job->summed.count); ++place) {
        real values[LANES];
        load_lanes(FIXED_OR(DY_TYPE, job->dy_type), true, dy,
                   offset + locate_reduced(&job->walk, rank, place).in[SCATTER_DY], 1, values);
        FOR_EACH_LANE(lane) long_sum_add(&sums[lane], values[lane]);
    }
}

KERNEL(THREADS)
add_slices(const Scatter job, BUFFER(const Move, moves), BUFFER(const void, dy), BUFFER(void, dx)) {
    GLOBAL const Move* moves = START_OF(moves);
    const index_t place = group_in_grid() * THREADS + local_id();
    if (place >= job.kept.count) return;
    const Offsets at = locate_kept(&job.walk, FIXED_OR(KEPT_RANK, job.kept.rank), place);
    const index_t first = at.in[SCATTER_MOVE];
    const long destination = moves[first].destination;
    if (destination == NO_DESTINATION) return;
    if (first > 0 && moves[first - 1].destination == destination) return;

    const int type = FIXED_OR(DX_TYPE, job.dx_type);
    const index_t offset = at.in[SCATTER_DX] + (index_t)destination;
    real values[LANES];
    LongSum sums[LANES];
    load_lanes(type, true, START_OF(dx), offset, 1, values);
    FOR_EACH_LANE(lane) {
        sums[lane].rounded = values[lane];
        sums[lane].remainder = 0;
    }
    for (index_t move = first; move < job.moves && moves[move].destination == destination; ++move) {
        const index_t distance = ((index_t)moves[move].source - first) * (index_t)job.source_stride;
        add_slice(&job, START_OF(dy), at.in[SCATTER_DY] + distance, sums);
    }
    FOR_EACH_LANE(lane) values[lane] = long_sum_total(sums[lane]);
    store_lanes(type, true, START_OF(dx), offset, 1, values);
}
