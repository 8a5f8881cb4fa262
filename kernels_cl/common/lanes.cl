// What the kernels of core/ops/common share. A thread works on LANES elements at once, and one
// file gives two kinds of program: a TUNED one, whose type and modes are definitions, and the
// general one, which has one lane and takes them as arguments.
#pragma once

#include "kernels_cl/common/packs.cl"

#if TUNED
#define FIXED_OR(definition, argument) (definition)
#else
#define FIXED_OR(definition, argument) (argument)
#endif

#define FOR_EACH_LANE(lane) \
    UNROLL                  \
    for (int lane = 0; lane < LANES; ++lane)

// Lanes lie `step` elements apart. The host says if that is 1 and they are aligned, and so a pack.
FUNCTION void load_lanes(int type, bool is_pack, GLOBAL const void* base, index_t first,
                         index_t step, real* values) {
    if (is_pack) {
        const Pack pack = load_pack(type, LANES, base, first);
        FOR_EACH_LANE(lane) values[lane] = real_lane(type, &pack, lane);
    } else {
        FOR_EACH_LANE(lane) values[lane] = load_element(type, base, first + lane * step);
    }
}

FUNCTION void store_lanes(int type, bool is_pack, GLOBAL void* base, index_t first, index_t step,
                          const real* values) {
    if (is_pack) {
        const Pack pack = pack_reals(type, values);
        store_pack(type, LANES, base, first, &pack);
    } else {
        FOR_EACH_LANE(lane) store_element(type, base, first + lane * step, values[lane]);
    }
}
