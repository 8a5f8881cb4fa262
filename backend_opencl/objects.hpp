// Tells OpenCL's objects from other pointers, such as those that a program written for HIP passes.
//
// The OpenCL loader checks nothing: it calls through the dispatch table that the first word of an
// object points to. All of a driver's objects share that table, so the word identifies them.
#pragma once

#include <array>
#include <cstdint>

namespace tandem::opencl {

/// Fails with BadParm, saying what a HIP program needs, unless some driver made the object.
void require_queue(const void* queue);

/// The same for the buffers of one driver, at a cost that every call can bear.
class BufferCheck {
public:
    explicit BufferCheck(const void* object_of_driver);

    void operator()(const void* buffer);

private:
    const void* dispatch_table_;
    /// Pages that have held a buffer. Only a system call reads from any other without a risk.
    std::array<std::uintptr_t, 1024> known_pages_{};
};

}  // namespace tandem::opencl
