// Lanes of unsigned integers of 1, 2, 4 or 8 bytes, as in indices and masks. A size of 0 means that
// there are none. Those of 8 bytes never move as a pack.
#pragma once

#include "kernels_cl/common/lanes.cl"

// A type of that size.
FUNCTION int carrier_of(int bytes) {
    return bytes == 1 ? TYPE_I8 : bytes == 2 ? TYPE_F16 : TYPE_I32;
}

FUNCTION uint lane_bits(int bytes) {
    return bytes >= 4 ? ~0u : (1u << 8 * bytes) - 1;
}

FUNCTION index_t unsigned_lane(int bytes, const Pack* pack, int lane) {
    return pack->words[lane * bytes / 4] >> 8 * (lane * bytes % 4) & lane_bits(bytes);
}

FUNCTION void load_integers(int bytes, bool is_pack, GLOBAL const void* base, index_t first,
                            index_t step, index_t* values) {
    if (is_pack && bytes <= 4) {
        const Pack pack = load_pack(carrier_of(bytes), LANES, base, first);
        FOR_EACH_LANE(lane) values[lane] = unsigned_lane(bytes, &pack, lane);
        return;
    }
    FOR_EACH_LANE(lane) {
        const index_t place = first + lane * step;
        values[lane] = bytes == 1   ? (index_t)((GLOBAL const uchar*)base)[place]
                       : bytes == 2 ? (index_t)((GLOBAL const ushort*)base)[place]
                       : bytes == 4 ? (index_t)((GLOBAL const uint*)base)[place]
                                    : (index_t)((GLOBAL const long*)base)[place];
    }
}

FUNCTION void store_integers(int bytes, bool is_pack, GLOBAL void* base, index_t first,
                             index_t step, const index_t* values) {
    if (is_pack && bytes > 0 && bytes <= 4) {
        Pack pack = {{0}};
        FOR_EACH_LANE(lane) {
            pack.words[lane * bytes / 4] |= ((uint)values[lane] & lane_bits(bytes))
                                            << 8 * (lane * bytes % 4);
        }
        store_pack(carrier_of(bytes), LANES, base, first, &pack);
        return;
    }
    FOR_EACH_LANE(lane) {
        const index_t place = first + lane * step;
        if (bytes == 1) ((GLOBAL uchar*)base)[place] = (uchar)values[lane];
        if (bytes == 2) ((GLOBAL ushort*)base)[place] = (ushort)values[lane];
        if (bytes == 4) ((GLOBAL uint*)base)[place] = (uint)values[lane];
        if (bytes == 8) ((GLOBAL long*)base)[place] = values[lane];
    }
}
