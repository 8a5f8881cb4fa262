// Vector accesses to global memory: 1 element, or 2 to 16 neighbours that are aligned to their
// size. Types and widths should be constants.
#pragma once

#include "kernels_cl/common/elements.cl"

// Elements as they are in memory. Converting them would wait for the load, so that is left until
// they are used.
typedef uint4 Bits;

FUNCTION Bits no_bits() {
    return make_uint4(0, 0, 0, 0);
}

FUNCTION Bits load_bits(int type, GLOBAL const void* buffer, index_t offset, int width) {
    GLOBAL const void* address = (GLOBAL const uchar*)buffer + (long)offset * BYTES_OF(type);
    const int bytes = width * BYTES_OF(type);
    if (bytes == 1) return make_uint4(*(GLOBAL const uchar*)address, 0, 0, 0);
    if (bytes == 2) return make_uint4(*(GLOBAL const ushort*)address, 0, 0, 0);
    if (bytes == 4) return make_uint4(*(GLOBAL const uint*)address, 0, 0, 0);
    if (bytes == 16) return *(GLOBAL const uint4*)address;
    const uint2 words = *(GLOBAL const uint2*)address;
    return make_uint4(words.x, words.y, 0, 0);
}

// One element chooses only its own word: to choose a whole vector, AMD's compiler waits for each
// load before it starts the next.
FUNCTION Bits load_or_zeros(bool exists, int type, GLOBAL const void* buffer, index_t offset,
                            int width) {
    if (width * BYTES_OF(type) <= 4)
        return make_uint4(exists ? load_bits(type, buffer, offset, width).x : 0, 0, 0, 0);
    return exists ? load_bits(type, buffer, offset, width) : no_bits();
}

FUNCTION uint word_in(Bits bits, int index) {
    return index == 0 ? bits.x : index == 1 ? bits.y : index == 2 ? bits.z : bits.w;
}

FUNCTION real unpack(int type, Bits bits, int index) {
    const uint word = word_in(bits, index * BYTES_OF(type) / 4);
#if COMPUTE_IN_DOUBLE
    if (type == TYPE_F64) return as_double((ulong)word_in(bits, 2 * index + 1) << 32 | word);
#endif
    if (type == TYPE_F32) return as_float(word);
    if (type == TYPE_I8) return (signed char)(word >> index % 4 * 8);
    return widen(type, (ushort)(word >> index % 2 * 16));
}

FUNCTION uint pair_at(int type, const real* values, int index, int width) {
    return narrow_pair(type, (float)values[index % width], (float)values[(index + 1) % width]);
}

// The width is 1, or for fp32 and 16-bit types any power of two up to 16 bytes.
FUNCTION void store_values(int type, GLOBAL void* buffer, index_t offset, const real* values,
                           int width) {
    GLOBAL float* floats = (GLOBAL float*)buffer + offset;
    GLOBAL ushort* halves = (GLOBAL ushort*)buffer + offset;
    const float first = (float)values[0], second = (float)values[1 % width];
    const float third = (float)values[2 % width], fourth = (float)values[3 % width];
    if (width == 1) {
        store_element(type, buffer, offset, values[0]);
    } else if (type == TYPE_F32) {
        if (width == 2) *(GLOBAL float2*)floats = make_float2(first, second);
        if (width == 4) *(GLOBAL float4*)floats = make_float4(first, second, third, fourth);
    } else if (width == 2) {
        *(GLOBAL uint*)halves = narrow_pair(type, first, second);
    } else if (width == 4) {
        *(GLOBAL uint2*)halves =
            make_uint2(narrow_pair(type, first, second), narrow_pair(type, third, fourth));
    } else {
        *(GLOBAL uint4*)halves =
            make_uint4(narrow_pair(type, first, second), narrow_pair(type, third, fourth),
                       pair_at(type, values, 4, width), pair_at(type, values, 6, width));
    }
}
