// Reading and writing tensor elements of any type.
//
// Every function takes the type as its first argument. A tuned kernel passes a macro, and the
// choice folds away; a general kernel passes a run-time value, and one program serves all types.
#pragma once

// The values of miopenDataType_t.
#define TYPE_F16 0
#define TYPE_F32 1
#define TYPE_I32 2
#define TYPE_I8 3
#define TYPE_BF16 5
#define TYPE_F64 6
#define TYPE_I64 9

#define IS_16_BIT(type) ((type) == TYPE_F16 || (type) == TYPE_BF16)
#define BYTES_OF(type)                              \
    ((type) == TYPE_F64 || (type) == TYPE_I64   ? 8 \
     : (type) == TYPE_F32 || (type) == TYPE_I32 ? 4 \
     : IS_16_BIT(type)                          ? 2 \
                                                : 1)

// The type that kernels compute in. Programs for double tensors define COMPUTE_IN_DOUBLE.
#if COMPUTE_IN_DOUBLE
typedef double real;
#define REAL(literal) literal
#else
typedef float real;
#define REAL(literal) literal##f
#endif

// An offset in elements. Programs for tensors past 2^31 elements define WIDE_INDEX.
#if WIDE_INDEX
typedef long index_t;
#else
typedef int index_t;
#endif

FUNCTION float bfloat_to_float(ushort bits) {
    return as_float((uint)bits << 16);
}

// Rounds to nearest even. A NaN is kept from rounding up into an infinity.
FUNCTION ushort float_to_bfloat(float value) {
    const uint bits = as_uint(value);
    const uint rounded = bits + 0x7fffu + ((bits >> 16) & 1u);
    return (ushort)((value != value ? bits | 0x400000u : rounded) >> 16);
}

FUNCTION float widen(int type, ushort bits) {
    return type == TYPE_F16 ? half_to_float(bits) : bfloat_to_float(bits);
}

FUNCTION ushort narrow(int type, float value) {
    return type == TYPE_F16 ? float_to_half(value) : float_to_bfloat(value);
}

// Two 16-bit elements in one word, the first in its lower half.
FUNCTION float2 widen_pair(int type, uint pair) {
    return make_float2(widen(type, (ushort)pair), widen(type, (ushort)(pair >> 16)));
}

FUNCTION uint narrow_pair(int type, float first, float second) {
#if PTX_ARCHITECTURE >= 80
    uint pair;
    if (type == TYPE_F16) {
        asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
    } else {
        asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
    }
    return pair;
#else
#ifdef __AMDGCN__
    // AMD's compiler packs a vector's halves as it rounds them.
    typedef _Float16 Halves __attribute__((vector_size(4)));
    if (type == TYPE_F16) return (uint)(Halves){(_Float16)first, (_Float16)second};
#endif
    return (uint)narrow(type, first) | (uint)narrow(type, second) << 16;
#endif
}

FUNCTION int load_integer(int type, GLOBAL const void* base, index_t index) {
    if (type == TYPE_I32) return ((GLOBAL const int*)base)[index];
    return ((GLOBAL const signed char*)base)[index];
}

FUNCTION real load_element(int type, GLOBAL const void* base, index_t index) {
#if COMPUTE_IN_DOUBLE
    if (type == TYPE_F64) return ((GLOBAL const double*)base)[index];
#endif
    if (type == TYPE_F32) return ((GLOBAL const float*)base)[index];
    if (type == TYPE_I32 || type == TYPE_I8) return (real)load_integer(type, base, index);
    return widen(type, ((GLOBAL const ushort*)base)[index]);
}

// An int8 keeps the low byte, and does not saturate.
FUNCTION void store_integer(int type, GLOBAL void* base, index_t index, int value) {
    if (type == TYPE_I32) {
        ((GLOBAL int*)base)[index] = value;
    } else {
        ((GLOBAL uchar*)base)[index] = (uchar)value;
    }
}

FUNCTION void store_element(int type, GLOBAL void* base, index_t index, real value) {
#if COMPUTE_IN_DOUBLE
    if (type == TYPE_F64) {
        ((GLOBAL double*)base)[index] = value;
        return;
    }
#endif
    if (type == TYPE_F32) {
        ((GLOBAL float*)base)[index] = (float)value;
    } else if (type == TYPE_I32 || type == TYPE_I8) {
        store_integer(type, base, index, (int)rint(value));
    } else {
        ((GLOBAL ushort*)base)[index] = narrow(type, (float)value);
    }
}
