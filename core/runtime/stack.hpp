// Drivers compile on the stack of the thread that asks, and CPU drivers run kernels on threads of
// the process's default size. Either may be far too small, and an overflow kills the process.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <future>

namespace tandem {

/// Enough for a compiler, and for the private arrays of any kernel's group.
inline constexpr std::size_t ample_stack_bytes = std::size_t{1536} << 10U;

/// Makes sure that threads which start from now on have an ample stack, unless they ask for less.
/// A larger default costs only address space.
inline void raise_default_stack() {
    constexpr std::size_t usual_bytes = std::size_t{8} << 20U;
    pthread_attr_t defaults;
    if (pthread_getattr_default_np(&defaults) != 0) return;
    std::size_t bytes = 0;
    pthread_attr_getstacksize(&defaults, &bytes);
    if (bytes <= ample_stack_bytes) {
        pthread_attr_setstacksize(&defaults, usual_bytes);
        pthread_setattr_default_np(&defaults);
    }
    pthread_attr_destroy(&defaults);
}

/// What the calling thread has left; 0 on a fiber, whose stack is unknown.
inline std::size_t free_stack_bytes() {
    struct Stack {
        void* lowest = nullptr;
        std::size_t bytes = 0;
    };
    thread_local const Stack stack = [] {
        Stack found;
        pthread_attr_t attributes;
        if (pthread_getattr_np(pthread_self(), &attributes) != 0) return found;
        pthread_attr_getstack(&attributes, &found.lowest, &found.bytes);
        pthread_attr_destroy(&attributes);
        return found;
    }();
    const std::size_t left = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) -
                             reinterpret_cast<std::uintptr_t>(stack.lowest);
    return left <= stack.bytes ? left : 0;
}

/// Does the work on this thread if its stack is ample, and else waits for a new one to do it.
template <class Work>
auto on_ample_stack(const Work& work) {
    if (free_stack_bytes() >= ample_stack_bytes) return work();
    raise_default_stack();
    return std::async(std::launch::async, work).get();
}

}  // namespace tandem
