// The words of the shared kernel language that are spelled for AMD's GPUs.
#pragma once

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

// From CDNA 2 on, an instruction takes two floats at once.
#if defined(__gfx90a__) || defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__) || \
    defined(__gfx950__)
#define HAS_PAIRED_FLOATS 1
#endif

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
