// Radix select, one bit at a time. The k-th element of a stable sort is the greatest pair of a key
// and a position that fewer than k elements precede, so a team finds its bits from the highest
// down, with one count for each. A row that one chunk for each member covers stays in registers.
//
// Defined by the solver: what rows.cl needs, without VECTORS_ACROSS.
#include "kernels_cl/common/element_bits.cl"
#include "kernels_cl/common/rows.cl"
#include "kernels_cl/portable/misc/kthvalue.h"

typedef struct {
    index_t count;
} Partial;

FUNCTION Partial merge(int kind, Partial own, Partial other) {
    own.count += other.count;
    return own;
}

#include "kernels_cl/common/team.cl"

// Above the key of any element, so a place past the row's end precedes nothing.
#define NO_KEY 0xffffffffu

typedef struct {
    uint of[CHUNK_VECTORS][LANES];
} Keys;

// Keys compare as their elements sort. All NaNs have one key, which is the greatest.
FUNCTION uint key_of(int type, uint bits) {
    const uint all = lane_bits(BYTES_OF(type));
    const uint sign = all / 2 + 1;
    const real value = real_of(type, bits);
    return value != value ? all - 1 : bits ^ ((bits & sign) != 0 ? all : sign);
}

FUNCTION Keys load_keys(const Member* self, index_t chunk, GLOBAL const void* input) {
    const int type = type_of(self);
    const Chunk loaded = load_chunk(self, chunk, KTH_INPUT, input);
    Keys keys;
    UNROLL
    for (int vector = 0; vector < CHUNK_VECTORS; ++vector) {
        const bool is_in_row = place_of(self, chunk, vector) < self->end;
        FOR_EACH_LANE(lane) {
            const uint bits = (uint)bits_in_lane(type, &loaded.vectors[vector], lane);
            keys.of[vector][lane] = is_in_row ? key_of(type, bits) : NO_KEY;
        }
    }
    return keys;
}

// Counts the row's elements with a lesser key, and if `breaks_ties` those with an equal key before
// `position`. Every thread of the group must take part.
FUNCTION index_t count_preceding(const Member* self, const Keys* resident, GLOBAL const void* input,
                                 LOCAL Partial* shared, uint key, bool breaks_ties,
                                 index_t position) {
    Partial preceding = {0};
    FOR_EACH_CHUNK(chunk, self, 0) {
        const Keys keys = one_chunk_covers(self->shape) ? *resident : load_keys(self, chunk, input);
        UNROLL
        for (int vector = 0; vector < CHUNK_VECTORS; ++vector) {
            const index_t lanes_before = position - place_of(self, chunk, vector) * LANES;
            FOR_EACH_LANE(lane) {
                const uint bound = breaks_ties && lane < lanes_before ? key + 1 : key;
                preceding.count += keys.of[vector][lane] < bound ? 1 : 0;
            }
        }
    }
    merge_team(0, self->shape, shared, &preceding);
    return preceding.count;
}

KERNEL(THREADS)
select_kth(const Selection job, BUFFER(const void, input), BUFFER(void, output),
           BUFFER(long, indices)) {
    TEAM_STORAGE(shared);
    GLOBAL const void* input = START_OF(input);
    const Member self = join_team(&job.shape, team_in(&job.shape, group_in_grid()));
    const int type = type_of(&self);
    Keys resident = {{{0}}};
    if (self.index < self.end) resident = load_keys(&self, self.index, input);

    uint key = 0;
    NO_UNROLL
    for (int bit = 8 * BYTES_OF(type) - 1; bit >= 0; --bit) {
        const uint trial = key | 1u << bit;
        if (count_preceding(&self, &resident, input, shared, trial, false, 0) < job.k) key = trial;
    }
    index_t position = 0;
    NO_UNROLL
    for (int bit = job.position_bits - 1; bit >= 0; --bit) {
        const index_t trial = position | (index_t)1 << bit;
        if (count_preceding(&self, &resident, input, shared, key, true, trial) < job.k)
            position = trial;
    }
    if (self.end == 0 || self.index > 0) return;

    const index_t offset = offset_of(&self, position / LANES, 0, KTH_INPUT) + position % LANES;
    const Vector element = load_vector(type, 1, input, offset);
    store_vector(type, 1, START_OF(output), self.row.in[KTH_OUTPUT], &element);
    GLOBAL long* indices = START_OF(indices);
    indices[self.row.in[KTH_INDEX]] = position;
}
