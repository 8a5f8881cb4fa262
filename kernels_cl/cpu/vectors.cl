// A CPU's vector registers, and moving tensor elements into and out of them.
//
// A CPU runs the items of a group one after another, so its kernels have one item a group, and get
// their speed from explicit vectors. Defined by the solver: WIDTH (4, 8 or 16 floats), TYPE, and
// WIDE_INDEX as 1.
#pragma once

#include "kernels_cl/common/elements.cl"

// Without the attribute, newer LLVMs split each float16 in two, and spill.
#define WIDE_VECTORS __attribute__((min_vector_width(WIDTH * 32)))
#define CPU_KERNEL WIDE_VECTORS KERNEL(1)
// For a large step of a kernel. A compiler's time grows much faster than a function does, and the
// user waits for it.
#define STAGE OUT_OF_LINE WIDE_VECTORS

#define PASTE(name, width, suffix) name##width##suffix
#define EXPAND_AND_PASTE(name, width, suffix) PASTE(name, width, suffix)
// WIDE(float) is float8, if the width is 8.
#define WIDE(name) EXPAND_AND_PASTE(name, WIDTH, )
#define store_halves EXPAND_AND_PASTE(vstore_half, WIDTH, _rte)

typedef WIDE(float) Vector;

#ifndef OUTPUT_TYPE
#define OUTPUT_TYPE TYPE
#endif

// A vector at any address. PoCL's vstore() writes one in several pieces.
typedef struct __attribute__((packed)) {
    Vector lanes;
} LooseVector;

// The same for fp16. PoCL's vload_half() and vstore_half() assume a whole vector's alignment, so
// they only convert a private copy.
typedef struct __attribute__((packed)) {
    WIDE(ushort) lanes;
} LooseHalves;

// A CPU has one address space, so one function can serve both a tensor and an item's own copy.
FUNCTION void* as_private(global const void* pointer) {
    return (void*)(size_t)pointer;
}

// Neither needs more alignment than an element has. The type should be a constant.
FUNCTION Vector load_vector_of(int type, global const void* base, index_t index) {
    if (type == TYPE_F32)
        return ((global const LooseVector*)((global const float*)base + index))->lanes;
    const WIDE(ushort) bits =
        ((global const LooseHalves*)((global const ushort*)base + index))->lanes;
    if (type == TYPE_F16) return WIDE(vload_half)(0, (const half*)&bits);
    return WIDE(as_float)(WIDE(convert_uint)(bits) << 16);
}

FUNCTION Vector load_vector(global const void* base, index_t index) {
    return load_vector_of(TYPE, base, index);
}

FUNCTION void store_vector(global void* base, index_t index, Vector values) {
#if OUTPUT_TYPE == TYPE_F32
    ((global LooseVector*)((global float*)base + index))->lanes = values;
#elif OUTPUT_TYPE == TYPE_F16
    WIDE(ushort) bits;
    store_halves(values, 0, (half*)&bits);
    ((global LooseHalves*)((global ushort*)base + index))->lanes = bits;
#else
    // As float_to_bfloat() does.
    const WIDE(uint) bits = WIDE(as_uint)(values);
    const WIDE(uint) rounded = bits + 0x7fffu + ((bits >> 16) & 1u);
    const WIDE(uint) upper = (values != values ? bits | 0x400000u : rounded) >> 16;
    WIDE(vstore)(WIDE(convert_ushort)(upper), 0, (global ushort*)base + index);
#endif
}

// Writes a vector that is a whole cache line past the caches, which saves reading what it replaces.
// On x86, the locked instruction with which a driver ends a launch also drains such writes.
FUNCTION void stream_vector(global void* base, index_t index, Vector values) {
#if defined(__x86_64__) && TYPE == TYPE_F32 && WIDTH == 16
    global float* to = (global float*)base + index;
    if ((size_t)to % sizeof(Vector) == 0) {
        __builtin_nontemporal_store(values, (global Vector*)to);
        return;
    }
#endif
    store_vector(base, index, values);
}

// Lanes from `count` on get those of `filler`.
FUNCTION Vector load_some(int type, global const void* base, index_t index, int count,
                          Vector filler) {
    if (count == WIDTH) return load_vector_of(type, base, index);
    float lanes[WIDTH];
    WIDE(vstore)(filler, 0, lanes);
    NO_UNROLL
    for (int lane = 0; lane < count; ++lane) lanes[lane] = load_element(type, base, index + lane);
    return WIDE(vload)(0, lanes);
}

FUNCTION void store_some(global void* base, index_t index, int count, Vector values) {
    if (count == WIDTH) {
        store_vector(base, index, values);
        return;
    }
    float lanes[WIDTH];
    WIDE(vstore)(values, 0, lanes);
    int lane = 0;
    NO_UNROLL
    for (; lane + 4 <= count; lane += 4) {
        UNROLL
        for (int i = lane; i < lane + 4; ++i) store_element(OUTPUT_TYPE, base, index + i, lanes[i]);
    }
    NO_UNROLL
    for (; lane < count; ++lane) store_element(OUTPUT_TYPE, base, index + lane, lanes[lane]);
}

// Starts an element on its way to the cache. OpenCL's own prefetch() does nothing on PoCL.
#if defined(__x86_64__) || defined(__aarch64__)
#define PREFETCH(base, bytes, locality) \
    __builtin_prefetch((const char*)(size_t)(base) + (bytes), 0, locality)
#else
#define PREFETCH(base, bytes, locality)
#endif
#define fetch_ahead(base, index) PREFETCH(base, (index) * BYTES_OF(TYPE), 3)

#define CACHE_LINE_ELEMENTS 16

// How early to fetch the lines of a matrix that lie far apart, and so defeat the processor's own
// prefetching.
#define LINES_AHEAD 6

// Numbers from `first` on.
typedef struct {
    int first;
    int count;
} Range;

// Where a part starts, when `total` things are dealt out as evenly as can be.
FUNCTION int share_start(int part, int parts, int total) {
    return (int)((long)part * total / parts);
}

// The item's share of `total` things, which are dealt out along an axis of the grid.
FUNCTION Range own_range(int axis, int total) {
    const int first = share_start(group_id(axis), group_count(axis), total);
    return (Range){first, share_start(group_id(axis) + 1, group_count(axis), total) - first};
}
