// An element of any type as the low bits of a ulong. Kernels that only move elements keep them so,
// which preserves every NaN and every int64, and the others convert them here.
#pragma once

#include "kernels_cl/common/vectors.cl"

#define IS_INTEGER(type) ((type) == TYPE_I8 || (type) == TYPE_I32 || (type) == TYPE_I64)

FUNCTION ulong bits_in_lane(int type, const Vector* vector, int lane) {
    const int bytes = BYTES_OF(type);
    if (bytes == 8) return (ulong)vector->words[2 * lane + 1] << 32 | vector->words[2 * lane];
    return vector->words[lane * bytes / 4] >> 8 * (lane * bytes % 4) & lane_bits(bytes);
}

// The lane must hold zeros.
FUNCTION void put_in_lane(int type, Vector* vector, int lane, ulong bits) {
    const int bytes = BYTES_OF(type);
    vector->words[lane * bytes / 4] |= ((uint)bits & lane_bits(bytes)) << 8 * (lane * bytes % 4);
    if (bytes == 8) vector->words[2 * lane + 1] = (uint)(bits >> 32);
}

FUNCTION ulong load_bits(int type, GLOBAL const void* base, index_t index) {
    const Vector vector = load_vector(type, 1, base, index);
    return bits_in_lane(type, &vector, 0);
}

FUNCTION long integer_of(int type, ulong bits) {
    return type == TYPE_I8 ? (signed char)bits : type == TYPE_I32 ? (int)bits : (long)bits;
}

FUNCTION real real_of(int type, ulong bits) {
#if COMPUTE_IN_DOUBLE
    if (type == TYPE_F64) return as_double(bits);
#endif
    return type == TYPE_F32 ? as_float((uint)bits) : widen(type, (ushort)bits);
}

// Rounds to odd, given the nearest float and whether its magnitude is above or below the exact one.
// A 16-bit type then rounds the result as it would have rounded the exact value.
FUNCTION float rounded_to_odd(float nearest, bool is_above, bool is_below) {
    return as_float((as_uint(nearest) - (is_above ? 1u : 0u)) | (is_above || is_below ? 1u : 0u));
}

// The nearest value of a floating-point type.
FUNCTION ulong bits_of_real(int type, real value) {
#if COMPUTE_IN_DOUBLE
    if (type == TYPE_F64) return as_ulong(value);
#endif
    float single = (float)value;
    if (type == TYPE_F32) return as_uint(single);
#if COMPUTE_IN_DOUBLE
    single = rounded_to_odd(single, fabs(single) > fabs(value), fabs(single) < fabs(value));
#endif
    return narrow(type, single);
}

// The same from an integer.
FUNCTION ulong bits_of_integer(int type, long value) {
    if (type == TYPE_F32) return as_uint((float)value);
    if (type == TYPE_F64) return bits_of_real(type, (real)value);
    const ulong magnitude = value < 0 ? 0 - (ulong)value : (ulong)value;
    const float nearest = (float)magnitude;
    const float odd =
        rounded_to_odd(nearest, (ulong)nearest > magnitude, (ulong)nearest < magnitude);
    return narrow(type, value < 0 ? -odd : odd);
}

// Rounds towards 0, and saturates at the ends of an integer type. A NaN gives 0.
FUNCTION long truncated(int type, real value) {
    const ulong limit = (ulong)1 << (8 * BYTES_OF(type) - 1);
    if (value >= (real)limit) return (long)(limit - 1);
    if (value <= -(real)limit) return (long)(0 - limit);
    return value != value ? 0 : (long)value;
}

FUNCTION ulong cast_bits(int from, int to, ulong bits) {
    if (from == to) return bits;
    if (IS_INTEGER(from)) {
        const long value = integer_of(from, bits);
        return IS_INTEGER(to) ? (ulong)value : bits_of_integer(to, value);
    }
    const real value = real_of(from, bits);
    return IS_INTEGER(to) ? (ulong)truncated(to, value) : bits_of_real(to, value);
}
