// The words of the shared kernel language, for OpenCL C 1.2. The HIP backend has a prelude with the
// same words, so a kernel that keeps to them is written once. docs/kernels.md has the rules.
#pragma once

#if DEVICE_HAS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define KERNEL(threads) kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
// A kernel whose group has a compute unit's registers to itself. OpenCL C has no word for that, so
// the backend says it in the PTX of every sm_90a program. RESIDENT_GROUPS is added likewise.
#define SOLE_KERNEL(threads) KERNEL(threads)
#define FUNCTION static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline))
#define INTRINSIC
#define STATIC_ASSERT _Static_assert
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

#ifdef __AMDGCN__
#define IS_AMD 1
#endif

// What a pointer points into.
#define GLOBAL global
#define LOCAL local
#define PRIVATE private

// A kernel's parameter for a buffer, and the pointer that it stands for. A cl_mem allows no pointer
// arithmetic on the host, so each comes with an offset in bytes.
#define BUFFER(type, name) GLOBAL type *name##_memory, const long name##_offset
#define START_OF(name) ((GLOBAL void*)((GLOBAL char*)name##_memory + name##_offset))

// Local memory is declared at a kernel's top level. CUDA gives more than 48 KB only at launch, so
// large storage has a form of its own, whose size the plan repeats in Launch::large_local_bytes.
#define LOCAL_STORAGE local
#define LARGE_LOCAL_STORAGE(name, bytes) local uint4 name[(bytes) / 16]

#define make_float2(x, y) ((float2)(x, y))
#define make_float4(x, y, z, w) ((float4)(x, y, z, w))
#define make_uint2(x, y) ((uint2)(x, y))
#define make_uint4(x, y, z, w) ((uint4)(x, y, z, w))

FUNCTION int local_id() {
    return (int)get_local_id(0);
}
FUNCTION int group_id(int axis) {
    return (int)get_group_id(axis);
}
FUNCTION int group_count(int axis) {
    return (int)get_num_groups(axis);
}

// Waits for the whole group, and makes its writes to local memory visible.
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE)

// See Launch::is_dependent_launch. OpenCL never starts a kernel early.
#define await_earlier_kernels()

// Both conversions work without cl_khr_fp16, which most devices lack.
FUNCTION float half_to_float(ushort bits) {
    return vload_half(0, (const half*)&bits);
}

FUNCTION ushort float_to_half(float value) {
    ushort bits;
    vstore_half_rte(value, 0, (half*)&bits);
    return bits;
}

#if PTX_ARCHITECTURE
#define asm __asm__

// NVIDIA's OpenCL compiler would otherwise add a buffer's offset again in every access.
FUNCTION GLOBAL void* add_offset(GLOBAL const void* memory, long offset) {
    asm("add.s64 %0, %0, %1;" : "+l"(offset) : "l"((ulong)memory));
    return (GLOBAL void*)offset;
}
#undef START_OF
#define START_OF(name) add_offset(name##_memory, name##_offset)

// NVIDIA's driver never targets sm_90a. Instructions that need it are emitted as comments, which
// the backend uncomments in the PTX (backend_opencl/program.cpp).
#define SM_90A "//sm_90a "

FUNCTION uint local_address(LOCAL const void* pointer) {
    return (uint)(size_t)pointer;
}

// A cl_mem has no address on the host, so a tensor map arrives with the buffer that it describes
// and is pointed at it here, on the device (backend_opencl/tensor_map.cl).
#define TENSOR_MAP(name) GLOBAL volatile ulong *name, BUFFER(const char, name##_tensor)
#define TENSOR_MAP_OF(name) {name, (ulong)START_OF(name##_tensor)}

typedef struct {
    GLOBAL volatile ulong* words;
    ulong address;
} TensorMapHandle;

enum { MAP_BOUND_WORD = 16, MAP_FIRST_NOTE = 32, MAP_NOTED_UNITS = 224 };

FUNCTION uint own_multiprocessor() {
    uint unit;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(unit));
    return unit;
}

#define address_of_tensor_map(handle) ((ulong)(handle).words)

// Points a map at its buffer, for the calling thread to use. Groups may race to do so, but all
// write the same values.
//
// A multiprocessor caches maps, and the fence that refreshes its copy takes 2 us on an H100. So
// each notes the buffer for which it last did that, and in a loop over the same buffers nothing is
// written or fenced at all.
FUNCTION void open_tensor_map(TensorMapHandle handle) {
    GLOBAL volatile ulong* map = handle.words;
    const uint unit = own_multiprocessor();
    const bool is_noted = unit < MAP_NOTED_UNITS;
    GLOBAL volatile ulong* note = map + MAP_FIRST_NOTE + unit % MAP_NOTED_UNITS;
    const ulong bound = map[MAP_BOUND_WORD];
    const ulong fenced = *note;
    if (bound != handle.address) {
        asm volatile(SM_90A "tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;"
                     :
                     : "l"((ulong)map), "l"(handle.address)
                     : "memory");
        asm volatile("fence.proxy.tensormap::generic.release.gpu;" : : : "memory");
        asm volatile("fence.acq_rel.gpu;" : : : "memory");
        map[MAP_BOUND_WORD] = handle.address;
    }
    if (bound != handle.address || fenced != handle.address || !is_noted) {
        asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;"
                     :
                     : "l"((ulong)map)
                     : "memory");
        if (is_noted) *note = handle.address;
    }
}
#endif
