// Vectorised access for the operators that are bound by memory. A Vector is up to LANES
// neighbouring elements, moved by accesses of up to 16 bytes, and a lane here is one of its
// elements. A vector's address must be a multiple of its size, or of 16.
//
// A vector stays as raw bits until a lane is asked for. So a thread can start many loads before it
// waits for the first, and 16-bit data waits in half the registers.
#pragma once

#include "kernels_cl/common/elements.cl"

// One file gives two kinds of program (core/ops/common/variants.hpp): a TUNED one, whose type and
// modes are definitions, and the general one, which has one lane and takes them as arguments.
#if TUNED
#define FIXED_OR(definition, argument) (definition)
#else
#define FIXED_OR(definition, argument) (argument)
#endif

#define FOR_EACH_LANE(lane) \
    UNROLL                  \
    for (int lane = 0; lane < LANES; ++lane)

#define VECTOR_WORDS (LANES < 2 ? 4 : 2 * LANES)

typedef struct {
    uint words[VECTOR_WORDS];
} Vector;

FUNCTION Vector load_vector(int type, int lanes, GLOBAL const void* base, index_t index) {
    GLOBAL const uchar* address = (GLOBAL const uchar*)base + (long)index * BYTES_OF(type);
    const int bytes = lanes * BYTES_OF(type);
    Vector vector = {{0}};
    if (bytes == 1) vector.words[0] = *address;
    if (bytes == 2) vector.words[0] = *(GLOBAL const ushort*)address;
    if (bytes == 4) vector.words[0] = *(GLOBAL const uint*)address;
    if (bytes == 8) {
        const uint2 words = *(GLOBAL const uint2*)address;
        vector.words[0] = words.x;
        vector.words[1] = words.y;
    }
    UNROLL
    for (int first = 0; first < VECTOR_WORDS; first += 4) {
        if (bytes < 4 * (first + 4)) continue;
        const uint4 words = ((GLOBAL const uint4*)address)[first / 4];
        vector.words[first] = words.x;
        vector.words[first + 1] = words.y;
        vector.words[first + 2] = words.z;
        vector.words[first + 3] = words.w;
    }
    return vector;
}

FUNCTION void store_vector(int type, int lanes, GLOBAL void* base, index_t index,
                           const Vector* vector) {
    GLOBAL uchar* address = (GLOBAL uchar*)base + (long)index * BYTES_OF(type);
    const int bytes = lanes * BYTES_OF(type);
    const uint* words = vector->words;
    if (bytes == 1) *address = (uchar)words[0];
    if (bytes == 2) *(GLOBAL ushort*)address = (ushort)words[0];
    if (bytes == 4) *(GLOBAL uint*)address = words[0];
    if (bytes == 8) *(GLOBAL uint2*)address = make_uint2(words[0], words[1]);
    UNROLL
    for (int first = 0; first < VECTOR_WORDS; first += 4) {
        if (bytes < 4 * (first + 4)) continue;
        ((GLOBAL uint4*)address)[first / 4] =
            make_uint4(words[first], words[first + 1], words[first + 2], words[first + 3]);
    }
}

FUNCTION real real_lane(int type, const Vector* vector, int lane) {
#if COMPUTE_IN_DOUBLE
    if (type == TYPE_F64) {
        return as_double((ulong)vector->words[2 * lane + 1] << 32 | vector->words[2 * lane]);
    }
#endif
    if (type == TYPE_F32) return as_float(vector->words[lane]);
    return widen(type, (ushort)(vector->words[lane / 2] >> 16 * (lane % 2)));
}

FUNCTION int integer_lane(int type, const Vector* vector, int lane) {
    if (type == TYPE_I32) return (int)vector->words[lane];
    return (signed char)(vector->words[lane / 4] >> 8 * (lane % 4));
}

// The next two take LANES values.
FUNCTION Vector vector_of_reals(int type, const real* values) {
    Vector vector = {{0}};
    FOR_EACH_LANE(lane) {
#if COMPUTE_IN_DOUBLE
        if (type == TYPE_F64) {
            vector.words[2 * lane] = (uint)as_ulong(values[lane]);
            vector.words[2 * lane + 1] = (uint)(as_ulong(values[lane]) >> 32);
            continue;
        }
#endif
        if (type == TYPE_F32) {
            vector.words[lane] = as_uint((float)values[lane]);
        } else if (lane % 2 == 0) {
            vector.words[lane / 2] =
                narrow_pair(type, (float)values[lane], (float)values[(lane + 1) % LANES]);
        }
    }
    return vector;
}

FUNCTION Vector vector_of_integers(int type, const int* values) {
    Vector vector = {{0}};
    FOR_EACH_LANE(lane) {
        if (type == TYPE_I32) {
            vector.words[lane] = (uint)values[lane];
        } else {
            vector.words[lane / 4] |= ((uint)values[lane] & 0xffu) << 8 * (lane % 4);
        }
    }
    return vector;
}

// Lanes lie `step` elements apart. The host says whether they form an aligned vector.
FUNCTION void load_lanes(int type, bool is_vector, GLOBAL const void* base, index_t first,
                         index_t step, real* values) {
    if (is_vector) {
        const Vector vector = load_vector(type, LANES, base, first);
        FOR_EACH_LANE(lane) values[lane] = real_lane(type, &vector, lane);
    } else {
        FOR_EACH_LANE(lane) values[lane] = load_element(type, base, first + lane * step);
    }
}

FUNCTION void store_lanes(int type, bool is_vector, GLOBAL void* base, index_t first, index_t step,
                          const real* values) {
    if (is_vector) {
        const Vector vector = vector_of_reals(type, values);
        store_vector(type, LANES, base, first, &vector);
    } else {
        FOR_EACH_LANE(lane) store_element(type, base, first + lane * step, values[lane]);
    }
}

// The rest is for unsigned integers of 1, 2, 4 or 8 `bytes`, as in indices and masks. A size of 0
// means that there are none. Those of 8 bytes move as a vector only if their low words hold them.
#define MOST_VECTOR_INTEGER_BYTES (sizeof(index_t) == 4 ? 8 : 4)

FUNCTION int carrier_of(int bytes) {
    return bytes == 1 ? TYPE_I8 : bytes == 2 ? TYPE_F16 : bytes == 4 ? TYPE_I32 : TYPE_F64;
}

FUNCTION uint lane_bits(int bytes) {
    return bytes >= 4 ? ~0u : (1u << 8 * bytes) - 1;
}

FUNCTION index_t unsigned_lane(int bytes, const Vector* vector, int lane) {
    return vector->words[lane * bytes / 4] >> 8 * (lane * bytes % 4) & lane_bits(bytes);
}

FUNCTION void load_integers(int bytes, bool is_vector, GLOBAL const void* base, index_t first,
                            index_t step, index_t* values) {
    if (is_vector && bytes <= MOST_VECTOR_INTEGER_BYTES) {
        const Vector vector = load_vector(carrier_of(bytes), LANES, base, first);
        FOR_EACH_LANE(lane) values[lane] = unsigned_lane(bytes, &vector, lane);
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

FUNCTION void store_integers(int bytes, bool is_vector, GLOBAL void* base, index_t first,
                             index_t step, const index_t* values) {
    if (is_vector && bytes > 0 && bytes <= MOST_VECTOR_INTEGER_BYTES) {
        Vector vector = {{0}};
        FOR_EACH_LANE(lane) {
            vector.words[lane * bytes / 4] |= ((uint)values[lane] & lane_bits(bytes))
                                              << 8 * (lane * bytes % 4);
            if (bytes == 8) vector.words[2 * lane + 1] = values[lane] < 0 ? ~0u : 0;
        }
        store_vector(carrier_of(bytes), LANES, base, first, &vector);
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
