// Gathers and scatters between a tensor and an item's own vectors. A vector's lanes are channels,
// filters or groups, at any stride. Where the tensor is dense across the vectors instead, as in
// NCHW, four vectors move at a time through a transposition.
#pragma once

#include "kernels_cl/cpu/vectors.cl"

// Lists of offsets are written four at a time, so an array for one needs so many entries to spare.
#define LIST_SLACK 3

// Where a list's elements lie. They come in runs of `run` neighbours.
typedef struct {
    const index_t* offsets;
    int count;
    int run;
} Offsets;

// Lane l of vector i lies at `origin + offsets[i] + l * lane_stride` in the tensor. The item has
// that vector at `slots[i]`, or without slots at `i * slot_step`.
typedef struct {
    Offsets in_tensor;
    const index_t* slots;
    int slot_step;
    index_t origin;
    index_t lane_stride;
    int lanes;  // A gather leaves any values in the others.
} VectorList;

// `has_slots` should be a constant.
FUNCTION index_t slot_of(VectorList list, bool has_slots, long i) {
    return has_slots ? list.slots[i] : i * list.slot_step;
}

FUNCTION bool has_dense_lanes(VectorList list) {
    return list.lane_stride == 1 && list.lanes == WIDTH;
}

FUNCTION index_t step_to_lane(VectorList list, int lane) {
    return min(lane, list.lanes - 1) * list.lane_stride;
}

// The even or the odd elements of two vectors, within each 128 bits. From the builtin that is one
// instruction, while LLVM makes dozens of OpenCL's swizzles.
#define PAIRS(first) first, first + 2, WIDTH + first, WIDTH + first + 2
#define JOIN_FOURS(a, b) __builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7)
#if WIDTH == 4
#define DEINTERLEAVE(a, b, odd) __builtin_shufflevector(a, b, PAIRS(odd))
#define JOINED(fours) fours[0]
#define FOURS_OF(a) {a}
#elif WIDTH == 8
#define DEINTERLEAVE(a, b, odd) __builtin_shufflevector(a, b, PAIRS(odd), PAIRS(4 + odd))
#define JOINED(fours) JOIN_FOURS(fours[0], fours[1])
#define FOURS_OF(a) {a.lo, a.hi}
#else
#define DEINTERLEAVE(a, b, odd) \
    __builtin_shufflevector(a, b, PAIRS(odd), PAIRS(4 + odd), PAIRS(8 + odd), PAIRS(12 + odd))
#define JOINED(fours)                                                                             \
    __builtin_shufflevector(JOIN_FOURS(fours[0], fours[1]), JOIN_FOURS(fours[2], fours[3]), 0, 1, \
                            2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define FOURS_OF(a) {a.lo.lo, a.lo.hi, a.hi.lo, a.hi.hi}
#endif

// Transposes the 4x4 matrix that each 128 bits of a quad, which is four vectors, hold.
FUNCTION void transpose_quad(Vector* quad) {
    UNROLL
    for (int round = 0; round < 2; ++round) {
        const Vector mixed[] = {
            DEINTERLEAVE(quad[0], quad[1], 0), DEINTERLEAVE(quad[2], quad[3], 0),
            DEINTERLEAVE(quad[0], quad[1], 1), DEINTERLEAVE(quad[2], quad[3], 1)};
        UNROLL
        for (int i = 0; i < 4; ++i) quad[i] = mixed[i];
    }
}

typedef struct __attribute__((packed)) {
    float4 lanes;
} LooseFour;

FUNCTION float4 load_four(int type, global const void* base, index_t index) {
    if (type == TYPE_F32)
        return ((global const LooseFour*)((global const float*)base + index))->lanes;
    const ushort4 bits = vload4(0, (global const ushort*)base + index);
    if (type == TYPE_F16) return vload_half4(0, (const half*)&bits);
    return as_float4(convert_uint4(bits) << 16);
}

FUNCTION void store_four(global void* base, index_t index, float4 values) {
#if OUTPUT_TYPE == TYPE_F32
    ((global LooseFour*)((global float*)base + index))->lanes = values;
#else
    UNROLL
    for (int i = 0; i < 4; ++i) store_element(OUTPUT_TYPE, base, index + i, values[i]);
#endif
}

FUNCTION Vector load_every_other(global const void* base, index_t first) {
    return (Vector)(load_vector(base, first).even, load_vector(base, first + WIDTH - 1).odd);
}

FUNCTION void clear_vectors(Vector* vectors, int count) {
#pragma unroll 4
    for (int i = 0; i < count; ++i) vectors[i] = 0;
}

// Stores a vector's first `count` lanes side by side, in as few pieces as can be.
FUNCTION void store_leading(global void* base, index_t index, int count, Vector values) {
    if (count == WIDTH) {
        store_vector(base, index, values);
        return;
    }
    const float4 fours[] = FOURS_OF(values);
    float4 rest = fours[0];
    UNROLL
    for (int part = 1; part < WIDTH / 4; ++part) {
        if (4 * part > count) break;
        store_four(base, index + 4 * (part - 1), rest);
        rest = fours[part];
    }
    UNROLL
    for (int lane = 0; lane < 3; ++lane) {
        if (lane < (count & 3))
            store_element(OUTPUT_TYPE, base, index + (count & ~3) + lane, rest[lane]);
    }
}

// These two take a quad whose first lane has four neighbours from `index` on.
FUNCTION void load_quad(Vector* quad, int type, global const void* base, index_t index,
                        VectorList list) {
    global const char* first = (global const char*)base + index * BYTES_OF(type);
    UNROLL
    for (int row = 0; row < 4; ++row) {
        float4 fours[WIDTH / 4];
        UNROLL
        for (int part = 0; part < WIDTH / 4; ++part)
            fours[part] = load_four(type, first, step_to_lane(list, part * 4 + row));
        quad[row] = JOINED(fours);
    }
    transpose_quad(quad);
}

// Stores go from the last lane down, so that a list's last overwrites those that it stands in for.
FUNCTION void store_quad(global void* base, index_t index, VectorList list, Vector* quad) {
    global char* first = (global char*)base + index * BYTES_OF(OUTPUT_TYPE);
    transpose_quad(quad);
    UNROLL
    for (int lane = WIDTH - 1; lane >= 0; --lane) {
        const float4 fours[] = FOURS_OF(quad[lane % 4]);
        store_four(first, step_to_lane(list, lane), fours[lane / 4]);
    }
}

FUNCTION Vector load_lanes(int type, global const void* base, index_t index, VectorList list) {
    global const char* first = (global const char*)base + index * BYTES_OF(type);
    Vector vector;
    UNROLL
    for (int lane = 0; lane < WIDTH; ++lane)
        vector[lane] = load_element(type, first, step_to_lane(list, lane));
    return vector;
}

FUNCTION void store_lanes(global void* base, index_t index, VectorList list, Vector vector) {
    global char* first = (global char*)base + index * BYTES_OF(OUTPUT_TYPE);
    UNROLL
    for (int lane = WIDTH - 1; lane >= 0; --lane)
        store_element(OUTPUT_TYPE, first, step_to_lane(list, lane), vector[lane]);
}

// Callers come back for the next vector of lanes, in streams too short for the processor's own
// prefetching.
FUNCTION void fetch_next_lanes(int type, global const void* base, index_t index, VectorList list) {
    global const char* first =
        (global const char*)base + (index + WIDTH * list.lane_stride) * BYTES_OF(type);
    UNROLL
    for (int lane = 0; lane < WIDTH; ++lane)
        PREFETCH(first, step_to_lane(list, lane) * BYTES_OF(type), 2);
}

// Runs `on_quad` on each run's quads, and `on_single` on the rest. Both see the number `i` of their
// first vector, and its `index` in the tensor `base`.
#define FOR_EACH_QUAD(list, type, base, on_quad, on_single)                                    \
    NO_UNROLL                                                                                  \
    for (long i = 0; i < list.in_tensor.count;) {                                              \
        const long end = i + list.in_tensor.run;                                               \
        index_t index = list.origin + list.in_tensor.offsets[i];                               \
        NO_UNROLL                                                                              \
        for (; i + 4 <= end; i += 4, index += 4) {                                             \
            if ((ulong)i % CACHE_LINE_ELEMENTS < 4) fetch_next_lanes(type, base, index, list); \
            on_quad;                                                                           \
        }                                                                                      \
        NO_UNROLL                                                                              \
        for (; i < end; ++i, ++index) on_single;                                               \
    }

FUNCTION void gather_quad(Vector* to, global const void* base, index_t index, VectorList list,
                          bool has_slots, long i) {
    Vector quad[4];
    load_quad(quad, TYPE, base, index, list);
    UNROLL
    for (int row = 0; row < 4; ++row) to[slot_of(list, has_slots, i + row)] = quad[row];
}

FUNCTION void gather_into(Vector* to, global const void* base, VectorList list, bool has_slots) {
    if (list.lane_stride != 1) {
        FOR_EACH_QUAD(list, TYPE, base, gather_quad(to, base, index, list, has_slots, i),
                      to[slot_of(list, has_slots, i)] = load_lanes(TYPE, base, index, list));
        return;
    }
    global const char* first = (global const char*)base + list.origin * BYTES_OF(TYPE);
    const index_t* offsets = list.in_tensor.offsets;
    const int count = list.in_tensor.count;
    if (count == 0) return;
    // A vector with too few lanes may still be loaded whole, if it ends before another vector does.
    const index_t last_whole =
        list.lanes == WIDTH ? LONG_MAX : max(offsets[0], offsets[count - 1]) + list.lanes - WIDTH;
#pragma unroll 2
    for (long i = 0; i < count; ++i) {
        PREFETCH(first, (offsets[i] + CACHE_LINE_ELEMENTS) * BYTES_OF(TYPE), 2);
        to[slot_of(list, has_slots, i)] = offsets[i] <= last_whole
                                              ? load_vector(first, offsets[i])
                                              : load_lanes(TYPE, first, offsets[i], list);
    }
}

STAGE void gather_vectors(Vector* to, global const void* base, const VectorList* list) {
    gather_into(to, base, *list, false);
}

STAGE void gather_into_slots(Vector* to, global const void* base, const VectorList* list) {
    gather_into(to, base, *list, true);
}
