// Philox 4x32-10, a counter-based generator: any thread can compute any block of four draws.
#pragma once

#include "kernels_cl/common/philox.h"

FUNCTION uint4 draw_four(Generator generator, ulong block) {
    uint4 words =
        make_uint4((uint)block, (uint)(block >> 32), generator.round[0], generator.round[1]);
    UNROLL
    for (uint pass = 0; pass < 10; ++pass) {
        const ulong first = (ulong)0xd2511f53u * words.x;
        const ulong second = (ulong)0xcd9e8d57u * words.z;
        words = make_uint4(
            (uint)(second >> 32) ^ words.y ^ (generator.seed[0] + pass * 0x9e3779b9u), (uint)second,
            (uint)(first >> 32) ^ words.w ^ (generator.seed[1] + pass * 0xbb67ae85u), (uint)first);
    }
    return words;
}
