// How a kernel on an atom declares itself, its accumulators and its local memory.
//
// Defined by the solver: LARGE_LOCAL_BYTES, which is 0 unless the kernel needs such storage.
#pragma once

#ifndef TILE_KERNEL
#define TILE_KERNEL KERNEL
#endif

#ifndef ZERO_ACCUMULATORS
#define ZERO_ACCUMULATORS \
    {                     \
        {{0}}             \
    }
#endif

// Declares a pointer to all of a kernel's local memory.
#if LARGE_LOCAL_BYTES
#define TILE_MEMORY(Type, name)                                                            \
    STATIC_ASSERT(sizeof(Type) <= LARGE_LOCAL_BYTES, "the host must allow for all of it"); \
    __attribute__((aligned(128))) LARGE_LOCAL_STORAGE(name##_storage, LARGE_LOCAL_BYTES);  \
    LOCAL Type* name = (LOCAL Type*)name##_storage
#else
#define TILE_MEMORY(Type, name)        \
    LOCAL_STORAGE Type name##_storage; \
    LOCAL Type* name = &name##_storage
#endif
