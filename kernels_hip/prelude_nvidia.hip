// The words of the shared kernel language that are spelled for NVIDIA's GPUs.
#pragma once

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

#define TENSOR_MAP(name) const __grid_constant__ TensorMap name
#define TENSOR_MAP_OF(name) {&(name)}
#define expect_tensor_map(handle)
#define open_tensor_map(handle) ((ulong)(handle).map)

struct TensorMapHandle {
    const TensorMap* map;
};
