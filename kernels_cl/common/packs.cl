// Packs: up to LANES neighbouring elements, moved by accesses of up to 16 bytes. A pack's address
// must be a multiple of its size, or of 16.
//
// A pack stays as raw bits until a lane is asked for. So a thread can start many loads before it
// waits for the first, and 16-bit data waits in half the registers.
#pragma once

#include "kernels_cl/common/elements.cl"

#define PACK_WORDS (LANES < 2 ? 4 : 2 * LANES)

typedef struct {
    uint words[PACK_WORDS];
} Pack;

FUNCTION Pack load_pack(int type, int lanes, GLOBAL const void* base, index_t index) {
    GLOBAL const uchar* address = (GLOBAL const uchar*)base + (long)index * BYTES_OF(type);
    const int bytes = lanes * BYTES_OF(type);
    Pack pack = {{0}};
    if (bytes == 1) pack.words[0] = *address;
    if (bytes == 2) pack.words[0] = *(GLOBAL const ushort*)address;
    if (bytes == 4) pack.words[0] = *(GLOBAL const uint*)address;
    if (bytes == 8) {
        const uint2 words = *(GLOBAL const uint2*)address;
        pack.words[0] = words.x;
        pack.words[1] = words.y;
    }
    UNROLL
    for (int first = 0; first < PACK_WORDS; first += 4) {
        if (bytes < 4 * (first + 4)) continue;
        const uint4 words = ((GLOBAL const uint4*)address)[first / 4];
        pack.words[first] = words.x;
        pack.words[first + 1] = words.y;
        pack.words[first + 2] = words.z;
        pack.words[first + 3] = words.w;
    }
    return pack;
}

FUNCTION void store_pack(int type, int lanes, GLOBAL void* base, index_t index, const Pack* pack) {
    GLOBAL uchar* address = (GLOBAL uchar*)base + (long)index * BYTES_OF(type);
    const int bytes = lanes * BYTES_OF(type);
    const uint* words = pack->words;
    if (bytes == 1) *address = (uchar)words[0];
    if (bytes == 2) *(GLOBAL ushort*)address = (ushort)words[0];
    if (bytes == 4) *(GLOBAL uint*)address = words[0];
    if (bytes == 8) *(GLOBAL uint2*)address = make_uint2(words[0], words[1]);
    UNROLL
    for (int first = 0; first < PACK_WORDS; first += 4) {
        if (bytes < 4 * (first + 4)) continue;
        ((GLOBAL uint4*)address)[first / 4] =
            make_uint4(words[first], words[first + 1], words[first + 2], words[first + 3]);
    }
}

FUNCTION real real_lane(int type, const Pack* pack, int lane) {
#if COMPUTE_IN_DOUBLE
    if (type == TYPE_F64) {
        return as_double((ulong)pack->words[2 * lane + 1] << 32 | pack->words[2 * lane]);
    }
#endif
    if (type == TYPE_F32) return as_float(pack->words[lane]);
    return widen(type, (ushort)(pack->words[lane / 2] >> 16 * (lane % 2)));
}

FUNCTION int integer_lane(int type, const Pack* pack, int lane) {
    if (type == TYPE_I32) return (int)pack->words[lane];
    return (signed char)(pack->words[lane / 4] >> 8 * (lane % 4));
}

// These take LANES values.
FUNCTION Pack pack_reals(int type, const real* values) {
    Pack pack = {{0}};
    UNROLL
    for (int lane = 0; lane < LANES; ++lane) {
#if COMPUTE_IN_DOUBLE
        if (type == TYPE_F64) {
            pack.words[2 * lane] = (uint)as_ulong(values[lane]);
            pack.words[2 * lane + 1] = (uint)(as_ulong(values[lane]) >> 32);
            continue;
        }
#endif
        if (type == TYPE_F32) {
            pack.words[lane] = as_uint((float)values[lane]);
        } else if (lane % 2 == 0) {
            pack.words[lane / 2] =
                narrow_pair(type, (float)values[lane], (float)values[(lane + 1) % LANES]);
        }
    }
    return pack;
}

FUNCTION Pack pack_integers(int type, const int* values) {
    Pack pack = {{0}};
    UNROLL
    for (int lane = 0; lane < LANES; ++lane) {
        if (type == TYPE_I32) {
            pack.words[lane] = (uint)values[lane];
        } else {
            pack.words[lane / 4] |= ((uint)values[lane] & 0xffu) << 8 * (lane % 4);
        }
    }
    return pack;
}
