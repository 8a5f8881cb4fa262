// What hipRTC gives a kernel, as host C++. It is no more generous than NVRTC: vectors have no
// operators, so a kernel that would build on only one platform fails here too.
#pragma once

#include "machine.h"

// The compiler finds kernels by this mark in the preprocessed text.
#define __global__ [[stand_in::kernel]]
#define __device__
#define __launch_bounds__(...)
// Forced inlining makes a build several times as long.
#define __forceinline__ inline
// One group runs at a time.
#define __shared__ __attribute__((section("local_memory"))) static

#define threadIdx (stand_in::machine->thread)
#define blockIdx (stand_in::machine->group)
#define blockDim (stand_in::machine->group_size)
#define gridDim (stand_in::machine->group_count)
#define __syncthreads() stand_in::machine->barrier()
#define __threadfence() ((void)0)

typedef unsigned long size_t;

#define STAND_IN_VECTORS(name, Field)                                   \
    struct alignas(2 * sizeof(Field)) name##2 {                         \
        Field x, y;                                                     \
    };                                                                  \
    struct alignas(4 * sizeof(Field)) name##4 {                         \
        Field x, y, z, w;                                               \
    };                                                                  \
    inline name##2 make_##name##2(Field x, Field y) {                   \
        return {x, y};                                                  \
    }                                                                   \
    inline name##4 make_##name##4(Field x, Field y, Field z, Field w) { \
        return {x, y, z, w};                                            \
    }

STAND_IN_VECTORS(float, float)
STAND_IN_VECTORS(double, double)
STAND_IN_VECTORS(int, int)
STAND_IN_VECTORS(uint, unsigned)
STAND_IN_VECTORS(ushort, unsigned short)
STAND_IN_VECTORS(uchar, unsigned char)

#define STAND_IN_UNARY(name)           \
    inline float name(float x) {       \
        return __builtin_##name##f(x); \
    }                                  \
    inline double name(double x) {     \
        return __builtin_##name(x);    \
    }
#define STAND_IN_BINARY(name)                \
    inline float name(float x, float y) {    \
        return __builtin_##name##f(x, y);    \
    }                                        \
    inline double name(double x, double y) { \
        return __builtin_##name(x, y);       \
    }

STAND_IN_UNARY(ceil)
STAND_IN_UNARY(cos)
STAND_IN_UNARY(erf)
STAND_IN_UNARY(erfc)
STAND_IN_UNARY(exp)
STAND_IN_UNARY(exp2)
STAND_IN_UNARY(expm1)
STAND_IN_UNARY(fabs)
STAND_IN_UNARY(floor)
STAND_IN_UNARY(log)
STAND_IN_UNARY(log1p)
STAND_IN_UNARY(log2)
STAND_IN_UNARY(rint)
STAND_IN_UNARY(sin)
STAND_IN_UNARY(sqrt)
STAND_IN_UNARY(tanh)
STAND_IN_UNARY(trunc)
STAND_IN_BINARY(copysign)
STAND_IN_BINARY(fmax)
STAND_IN_BINARY(fmin)
STAND_IN_BINARY(pow)

inline float fma(float x, float y, float z) {
    return __builtin_fmaf(x, y, z);
}
inline double fma(double x, double y, double z) {
    return __builtin_fma(x, y, z);
}
inline float rsqrtf(float x) {
    return 1 / sqrt(x);
}
inline double rsqrt(double x) {
    return 1 / sqrt(x);
}
inline bool isnan(double x) {
    return __builtin_isnan(x);
}
inline bool isinf(double x) {
    return __builtin_isinf(x);
}
inline bool isfinite(double x) {
    return __builtin_isfinite(x);
}
inline unsigned __umulhi(unsigned x, unsigned y) {
    return (unsigned long)x * y >> 32;
}

template <class Number>
Number min(Number x, Number y) {
    return y < x ? y : x;
}

template <class Number>
Number max(Number x, Number y) {
    return x < y ? y : x;
}

template <class Number>
Number abs(Number x) {
    return x < 0 ? -x : x;
}

template <class Number>
Number atomicAdd(Number* total, Number addend) {
    const Number before = *total;
    *total += addend;
    return before;
}

// The linker defines these where the section exists.
extern "C" __attribute__((weak)) char __start_local_memory[], __stop_local_memory[];

namespace stand_in {

static const Machine* machine;

inline unsigned lane() {
    return machine->thread.x % machine->wave_width;
}

template <class Value>
Value shuffle(Value value, unsigned source_lane) {
    unsigned long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(value));
    bits = machine->shuffle(bits, source_lane);
    __builtin_memcpy(&value, &bits, sizeof(value));
    return value;
}

inline bool any(bool holds) {
    for (unsigned mask = 1; mask < machine->wave_width; mask *= 2)
        holds |= shuffle(holds, lane() ^ mask);
    return holds;
}

// The builtin's signature is checked here, as the real compiler would.
template <int operand_bytes, class A, class B, class Sums>
Sums multiply(MatrixUnit unit, OperandType type, A a, B b, Sums sums) {
    static_assert(sizeof(a) == operand_bytes);
    machine->multiply({unit, type, sizeof(a), &a, &b, &sums});
    return sums;
}

template <auto kernel>
struct Signature;

template <class... Parameters, void (*kernel)(Parameters...)>
struct Signature<kernel> {
    static constexpr unsigned sizes[] = {sizeof(Parameters)..., 0};

    Signature(Parameters... values) { kernel(values...); }

    // Braces take the arguments in order, which a call need not.
    static void run(const Machine* running, void** arguments) {
        machine = running;
        Signature{*(Parameters*)*arguments++...};
    }

    static constexpr Entry entry{run, sizes, __start_local_memory, __stop_local_memory};
};

}  // namespace stand_in

#include "buffer_loads.hip"

#if defined(__xe8__) || defined(__xe16__)
typedef short short8 __attribute__((vector_size(16)));
typedef int int8 __attribute__((vector_size(32)));
typedef float float8 __attribute__((vector_size(32)));
#endif

#if defined(__sm_80__) || defined(__sm_90__)
#include "inline_ptx.hip"
#endif

// What follows is macros alone, which leave no trace in a kernel that does not use them. Devices
// then share its build.

#define __shfl(value, source) stand_in::shuffle(value, source)
#define __shfl_xor(value, mask) stand_in::shuffle(value, stand_in::lane() ^ (mask))
#define __builtin_amdgcn_ds_bpermute(address, value) stand_in::shuffle(value, (address) / 4)
#define __builtin_amdgcn_uicmp(value, other, is_unequal) stand_in::any((value) != (other))
#define __bf16 short

#define STAND_IN_MULTIPLY(unit, type, bytes, a, b, sums, ...) \
    stand_in::multiply<bytes>(stand_in::MatrixUnit::unit, stand_in::OperandType::type, a, b, sums)
#define STAND_IN_MFMA(...) STAND_IN_MULTIPLY(mfma, __VA_ARGS__)
#define STAND_IN_SIGNED(unit, bytes, a_is_signed, a, b_is_signed, b, sums, saturates)           \
    STAND_IN_MULTIPLY(unit, int8, (a_is_signed && b_is_signed && !saturates ? bytes : 0), a, b, \
                      sums)

// clang-format off
#if defined(__gfx908__)
#define __builtin_amdgcn_mfma_f32_16x16x16f16(...) STAND_IN_MFMA(f16, 8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x8bf16(...) STAND_IN_MFMA(bf16, 4, __VA_ARGS__)
#define __builtin_amdgcn_mfma_i32_16x16x16i8(...) STAND_IN_MFMA(int8, 4, __VA_ARGS__)
#elif defined(__gfx90a__)
#define __builtin_amdgcn_mfma_f32_16x16x16f16(...) STAND_IN_MFMA(flushing_f16, 8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(...) STAND_IN_MFMA(flushing_bf16, 8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_i32_16x16x16i8(...) STAND_IN_MFMA(int8, 4, __VA_ARGS__)
#elif defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__)
#define __builtin_amdgcn_mfma_f32_16x16x16f16(...) STAND_IN_MFMA(f16, 8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(...) STAND_IN_MFMA(bf16, 8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x8_xf32(...) STAND_IN_MFMA(tf32, 8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_i32_16x16x32_i8(...) STAND_IN_MFMA(int8, 8, __VA_ARGS__)
#elif defined(__gfx950__)
#define __builtin_amdgcn_mfma_f32_16x16x32_f16(...) STAND_IN_MFMA(f16, 16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x32_bf16(...) STAND_IN_MFMA(bf16, 16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_i32_16x16x64_i8(...) STAND_IN_MFMA(int8, 16, __VA_ARGS__)
#elif defined(__GFX11__)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(...) STAND_IN_MULTIPLY(wmma_rdna3, f16, 32, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(...) STAND_IN_MULTIPLY(wmma_rdna3, bf16, 32, __VA_ARGS__)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(...) STAND_IN_SIGNED(wmma_rdna3, 16, __VA_ARGS__)
#elif defined(__GFX12__)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(...) STAND_IN_MULTIPLY(wmma_rdna4, f16, 16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(...) STAND_IN_MULTIPLY(wmma_rdna4, bf16, 16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(...) STAND_IN_SIGNED(wmma_rdna4, 8, __VA_ARGS__)
#endif
#define __builtin_amdgcn_mfma_f32_16x16x4f32(...) STAND_IN_MFMA(f32, 4, __VA_ARGS__)

#define intel_sub_group_f16_f16_matrix_mad_k16(...) STAND_IN_MULTIPLY(dpas, f16, 256 / WAVE_WIDTH, __VA_ARGS__)
#define intel_sub_group_bf16_bf16_matrix_mad_k16(...) STAND_IN_MULTIPLY(dpas, bf16, 256 / WAVE_WIDTH, __VA_ARGS__)
#define intel_sub_group_i8_i8_matrix_mad_k32(...) STAND_IN_MULTIPLY(dpas, int8, 256 / WAVE_WIDTH, __VA_ARGS__)
// clang-format on
