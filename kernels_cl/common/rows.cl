// Teams of threads that work along rows. A member loads a chunk of HELD packs before it uses the
// first, which keeps memory busy. Where one chunk each covers the row, a second pass finds it still
// in registers, and a longer row is read again, from the cache.
//
// Defined by the solver: THREADS, LANES, HELD, TUNED, WIDE_INDEX; PACKS_ACROSS, if each lane
// belongs to another row; and if TUNED, then TYPE, ROW_RANK, ELEMENT_RANK and ONE_CHUNK.
#pragma once

#include "kernels_cl/common/lanes.cl"
#include "kernels_cl/common/rows.h"
#include "kernels_cl/common/walk.cl"

// How many rows a team has at once, and to which of them a lane belongs.
#define TEAM_ROWS (PACKS_ACROSS ? LANES : 1)
#define ROW_OF(lane) (PACKS_ACROSS ? (lane) : 0)

#define FOR_EACH_TEAM_ROW(row) \
    UNROLL                     \
    for (int row = 0; row < TEAM_ROWS; ++row)

// A chunk is summed into so many separate sums, and lane `i` goes to number `i % CHAINS`. With one
// for each lane a CPU can use its vectors. A GPU would only lose registers.
#define CHAINS (DEVICE_IS_GPU ? TEAM_ROWS : LANES)

FUNCTION real sum_of_chains(const real* chains, int row) {
    real sum = chains[row];
    UNROLL
    for (int chain = TEAM_ROWS; chain < CHAINS; ++chain) sum += chains[chain];
    return sum;
}

typedef struct {
    const Rows* shape;
    Offsets row;
    int member;
    index_t end;  // Of the packs. A team past the last row has none, but must reach the barriers.
} Seat;

typedef struct {
    Pack packs[HELD];
} Chunk;

FUNCTION int type_of(const Seat* seat) {
    return FIXED_OR(TYPE, seat->shape->type);
}

// The number of the calling thread's team among all those of the grid.
FUNCTION index_t team_in(const Rows* shape, index_t group) {
    const int teams = THREADS / shape->team_size;
    const int team =
        shape->member_step == 1 ? local_id() / shape->team_size : local_id() & (teams - 1);
    return group * teams + team;
}

FUNCTION Seat take_seat(const Rows* shape, index_t row) {
    const bool has_row = row < shape->rows.count;
    const Seat seat = {
        shape, locate_kept(&shape->walk, FIXED_OR(ROW_RANK, shape->rows.rank), has_row ? row : 0),
        local_id() / shape->member_step & (shape->team_size - 1),
        has_row ? (index_t)shape->elements.count : 0};
    return seat;
}

// A chunk goes by the place of its first pack in the row.
#define FOR_EACH_CHUNK(chunk, seat, begin)                              \
    for (index_t chunk = (begin) + (seat)->member; chunk < (seat)->end; \
         chunk = FIXED_OR(ONE_CHUNK, false) ? (seat)->end               \
                                            : chunk + HELD * (seat)->shape->team_size)

FUNCTION index_t place_of(const Seat* seat, index_t chunk, int held) {
    return chunk + held * seat->shape->team_size;
}

#define FOR_EACH_PACK(held, seat, chunk)    \
    UNROLL                                  \
    for (int held = 0; held < HELD; ++held) \
        if (place_of(seat, chunk, held) < (seat)->end)

FUNCTION bool one_chunk_covers(const Rows* shape) {
    return FIXED_OR(ONE_CHUNK, shape->elements.count <= HELD * shape->team_size);
}

// Past the row's end it gives the last pack, so that loads need no branch between them.
FUNCTION index_t offset_of(const Seat* seat, index_t chunk, int held, int tensor) {
    const int rank = FIXED_OR(ELEMENT_RANK, seat->shape->elements.rank);
    const index_t place = min(place_of(seat, chunk, held), seat->end - 1);
    return seat->row.in[tensor] + locate_reduced(&seat->shape->walk, rank, place).in[tensor];
}

FUNCTION Chunk load_chunk(const Seat* seat, index_t chunk, int tensor, GLOBAL const void* base) {
    Chunk loaded;
    UNROLL
    for (int held = 0; held < HELD; ++held) {
        loaded.packs[held] =
            load_pack(type_of(seat), LANES, base, offset_of(seat, chunk, held, tensor));
    }
    return loaded;
}

FUNCTION real value_in(const Seat* seat, const Chunk* loaded, int held, int lane) {
    return real_lane(type_of(seat), &loaded->packs[held], lane);
}
