// Teams of threads that work along rows. A member loads a chunk of CHUNK_VECTORS vectors before it
// uses the first, which keeps memory busy. Where one chunk for each member covers the row, a second
// pass finds it still in registers. A longer row is read again, from the cache.
//
// Defined by the solver: THREADS, LANES, CHUNK_VECTORS, TUNED, WIDE_INDEX; VECTORS_ACROSS, if each
// lane belongs to another row; and if TUNED, then TYPE, ROW_RANK, ELEMENT_RANK and ONE_CHUNK.
#pragma once

#include "kernels_cl/common/rows.h"
#include "kernels_cl/common/vectors.cl"
#include "kernels_cl/common/walk.cl"

// How many rows a team has at once, and to which of them a lane belongs.
#define TEAM_ROWS (VECTORS_ACROSS ? LANES : 1)
#define ROW_OF(lane) (VECTORS_ACROSS ? (lane) : 0)

#define FOR_EACH_TEAM_ROW(row) \
    UNROLL                     \
    for (int row = 0; row < TEAM_ROWS; ++row)

// A chunk is summed in this many independent accumulators, which the lanes take in turn. With one
// for each lane a CPU can use its vectors. A GPU would only lose registers.
#define CHAINS (DEVICE_IS_GPU ? TEAM_ROWS : LANES)

FUNCTION real sum_of_chains(const real* chains, int row) {
    real sum = chains[row];
    UNROLL
    for (int chain = TEAM_ROWS; chain < CHAINS; ++chain) sum += chains[chain];
    return sum;
}

// A thread as a member of the team that has one row.
typedef struct {
    const Rows* shape;
    Offsets row;
    int index;    // In the team.
    index_t end;  // In vectors. A team past the last row has none, but must reach the barriers.
} Member;

typedef struct {
    Vector vectors[CHUNK_VECTORS];
} Chunk;

FUNCTION int type_of(const Member* self) {
    return FIXED_OR(TYPE, self->shape->type);
}

// The number of the calling thread's team among all those of the grid.
FUNCTION index_t team_in(const Rows* shape, index_t group) {
    const int teams = THREADS / shape->team_size;
    const int team =
        shape->member_step == 1 ? local_id() / shape->team_size : local_id() & (teams - 1);
    return group * teams + team;
}

FUNCTION Member join_team(const Rows* shape, index_t row) {
    const bool has_row = row < shape->rows.count;
    const Member self = {
        shape, locate_kept(&shape->walk, FIXED_OR(ROW_RANK, shape->rows.rank), has_row ? row : 0),
        local_id() / shape->member_step & (shape->team_size - 1),
        has_row ? (index_t)shape->elements.count : 0};
    return self;
}

// A chunk is named by the place of its first vector in the row.
#define FOR_EACH_CHUNK(chunk, self, begin)                             \
    for (index_t chunk = (begin) + (self)->index; chunk < (self)->end; \
         chunk = FIXED_OR(ONE_CHUNK, false) ? (self)->end              \
                                            : chunk + CHUNK_VECTORS * (self)->shape->team_size)

FUNCTION index_t place_of(const Member* self, index_t chunk, int vector) {
    return chunk + vector * self->shape->team_size;
}

#define FOR_EACH_VECTOR(vector, self, chunk)               \
    UNROLL                                                 \
    for (int vector = 0; vector < CHUNK_VECTORS; ++vector) \
        if (place_of(self, chunk, vector) < (self)->end)

FUNCTION bool one_chunk_covers(const Rows* shape) {
    return FIXED_OR(ONE_CHUNK, shape->elements.count <= CHUNK_VECTORS * shape->team_size);
}

// A place past the row's end gives the last vector, so that loads need no branch between them.
FUNCTION index_t offset_of(const Member* self, index_t chunk, int vector, int tensor) {
    const int rank = FIXED_OR(ELEMENT_RANK, self->shape->elements.rank);
    const index_t place = min(place_of(self, chunk, vector), self->end - 1);
    return self->row.in[tensor] + locate_reduced(&self->shape->walk, rank, place).in[tensor];
}

FUNCTION Chunk load_chunk(const Member* self, index_t chunk, int tensor, GLOBAL const void* base) {
    Chunk loaded;
    UNROLL
    for (int vector = 0; vector < CHUNK_VECTORS; ++vector) {
        loaded.vectors[vector] =
            load_vector(type_of(self), LANES, base, offset_of(self, chunk, vector, tensor));
    }
    return loaded;
}

FUNCTION real value_in(const Member* self, const Chunk* loaded, int vector, int lane) {
    return real_lane(type_of(self), &loaded->vectors[vector], lane);
}
