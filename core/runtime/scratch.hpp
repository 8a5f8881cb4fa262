// The handle's own temporary memory, for plans that need a little: partial sums, packed weights.
//
// The arena grows only while a plan is prepared, so warm calls never allocate. An outgrown block is
// kept if a captured graph may still use it; blocks double, so all total under twice the last.
#pragma once

#include <vector>

#include <miopen/handle.h>

#include "core/runtime/queue.hpp"

namespace tandem {

/// What any kernel may assume of temporary memory, in bytes.
inline constexpr int temporary_alignment = 16;

/// The caller's own way to allocate device memory. Null functions mean the backend's.
struct Allocator {
    miopenAllocatorFunction allocate = nullptr;
    miopenDeallocatorFunction deallocate = nullptr;
    void* context = nullptr;
};

/// The buffer must not outlive the queue.
DeviceBuffer allocate_with(const Allocator& allocator, Queue& queue, std::size_t bytes);

class Scratch {
public:
    void reserve(const Allocator& allocator, Queue& queue, int64_t bytes);

    /// At least as large as anything reserved so far.
    [[nodiscard]] void* buffer() const { return blocks_.back().get(); }

private:
    std::vector<DeviceBuffer> blocks_;
    int64_t capacity_ = 0;
};

}  // namespace tandem
