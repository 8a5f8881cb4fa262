// How much memory lies behind a device address, as far as the runtime can tell.
//
// A framework's allocator may carve many tensors from one allocation, or map several allocations
// side by side under one tensor. So this finds only a tensor that runs into unmapped memory.
#pragma once

#include <array>

#include "backend_hip/check.hpp"

namespace tandem::hip {

class Allocations {
public:
    explicit Allocations(Context context) : context_(context) {}

    /// The bytes from `buffer` on if they are known to be fewer than needed, else SIZE_MAX. An
    /// address that had enough is not asked about again, since the runtime takes a lock to answer.
    std::size_t bytes_at(const void* buffer, std::size_t needed_bytes, hipStream_t stream);

private:
    struct Sufficient {
        const void* buffer;
        std::size_t bytes;
    };

    Context context_;
    std::array<Sufficient, 4093> sufficient_{};  ///< A prime, so aligned addresses spread evenly.
};

}  // namespace tandem::hip
