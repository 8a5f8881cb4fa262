// The shared kernel language for hipRTC and NVRTC: the macros of kernels_cl/common/prelude.cl, and
// the types and built-in functions of OpenCL C that kernels use and these compilers lack.
#pragma once

#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads) void
#define FUNCTION __device__ __forceinline__
#define OUT_OF_LINE static __device__ __attribute__((noinline))
#define STATIC_ASSERT static_assert
#define NO_UNROLL _Pragma("unroll 1")

// A pointer's type does not say what it points into.
#define GLOBAL
#define LOCAL
#define LOCAL_STORAGE __shared__

// The host has added a buffer's offset already.
#define BUFFER(type, name) type* name##_memory
#define START_OF(name) name##_memory

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

FUNCTION int local_id() {
    return (int)threadIdx.x;
}

FUNCTION int group_id(int axis) {
    return axis == 0 ? (int)blockIdx.x : axis == 1 ? (int)blockIdx.y : (int)blockIdx.z;
}

FUNCTION int group_count(int axis) {
    return axis == 0 ? (int)gridDim.x : axis == 1 ? (int)gridDim.y : (int)gridDim.z;
}

#define group_barrier() __syncthreads()

template <class To, class From>
FUNCTION To reinterpret(From from) {
    static_assert(sizeof(To) == sizeof(From), "only the type may change");
    To to;
#if PTX_ARCHITECTURE
    memcpy(&to, &from, sizeof(to));
#else
    __builtin_memcpy(&to, &from, sizeof(to));
#endif
    return to;
}

#define as_float reinterpret<float>
#define as_uint reinterpret<uint>
#define as_double reinterpret<double>
#define as_ulong reinterpret<ulong>

FUNCTION uint mul_hi(uint first, uint second) {
    return __umulhi(first, second);
}

template <class Number>
FUNCTION Number clamp(Number value, Number lowest, Number highest) {
    return min(max(value, lowest), highest);
}

// hipRTC's rsqrt takes a float as a double.
FUNCTION float reciprocal_root(float value) {
    return rsqrtf(value);
}
FUNCTION double reciprocal_root(double value) {
    return rsqrt(value);
}
#define rsqrt reciprocal_root

#ifndef INFINITY
#define INFINITY as_float(0x7f800000u)
#endif
#ifndef NAN
#define NAN as_float(0x7fc00000u)
#endif
#ifndef FLT_MAX
#define FLT_MAX 3.402823466e+38f
#endif
#ifndef INT_MAX
#define INT_MAX 2147483647
#endif

#if PTX_ARCHITECTURE
#include "kernels_hip/prelude_nvidia.hip"
#else
#include "kernels_hip/prelude_amd.hip"
#endif
