// The shared kernel language for hipRTC and NVRTC: the macros of kernels_cl/common/prelude.cl, and
// the types and built-in functions of OpenCL C that kernels use and these compilers lack.
#pragma once

#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads) void
#define FUNCTION __device__ __forceinline__
#define OUT_OF_LINE static __device__ __attribute__((noinline))
#define INTRINSIC __device__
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
// The words that are spelled for NVIDIA's GPUs.
#define UNROLL _Pragma("unroll")

#define PRIVATE

// The launch gives the size.
#define LARGE_LOCAL_STORAGE(name, bytes) extern __shared__ uint4 name[]

// Programmatic dependent launch: waits for the previous kernel, then lets the next one start. The
// wait comes first because another library's kernel may read, before its own wait, whatever this
// kernel does not write, such as the previous kernel's output. A kernel whose groups leave room on
// a multiprocessor defines HOLDS_BACK_NEXT, or the next one's groups would crowd in there.
FUNCTION void await_earlier_kernels() {
#if PTX_ARCHITECTURE >= 90
    asm volatile("griddepcontrol.wait;" : : : "memory");
#ifndef HOLDS_BACK_NEXT
    asm volatile("griddepcontrol.launch_dependents;");
#endif
#endif
}

// NVRTC has no half type without headers.
FUNCTION float half_to_float(ushort bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

FUNCTION ushort float_to_half(float value) {
    ushort bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

// NVRTC targets sm_90a itself, so its instructions need no disguise.
#define SM_90A ""

FUNCTION uint local_address(const void* pointer) {
    return (uint)__cvta_generic_to_shared(pointer);
}

// The host encodes a tensor map, and TMA reads it among the kernel's parameters.
struct alignas(128) TensorMap {
    ulong words[16];
};

#define SOLE_KERNEL(threads) extern "C" __global__ __launch_bounds__(threads, 1) void
#if RESIDENT_GROUPS
#undef KERNEL
#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads, RESIDENT_GROUPS) void
#endif

#define TENSOR_MAP(name) const __grid_constant__ TensorMap name
#define TENSOR_MAP_OF(name) {&(name)}
#define open_tensor_map(handle)
#define address_of_tensor_map(handle) ((ulong)(handle).map)

struct TensorMapHandle {
    const TensorMap* map;
};
#else
// The words that are spelled for AMD's GPUs.
#define IS_AMD 1

// A count may become known only when a function is inlined. Given a plain `unroll`, ROCm 5 unrolls
// such a loop in part before that, and the arrays that it indexes never reach registers.
#define UNROLL _Pragma("clang loop unroll(full)")

// The compiler infers no address space for a volatile access. It would keep a 64-bit address for
// each element of an array, and spill them.
#ifdef __AMDGCN__
#define PRIVATE __attribute__((address_space(5)))
#else
#define PRIVATE
#endif

#define LARGE_LOCAL_STORAGE(name, bytes) __shared__ uint4 name[(bytes) / 16]

// AMD has no programmatic dependent launch.
#define await_earlier_kernels()

FUNCTION float half_to_float(ushort bits) {
    return (float)reinterpret<_Float16>(bits);
}
FUNCTION ushort float_to_half(float value) {
    return reinterpret<ushort>((_Float16)value);
}

// AMD's compiler already gives a group the registers that it needs.
#define SOLE_KERNEL(threads) KERNEL(threads)
#endif
