#include "backend_hip/allocations.hpp"

#include "backend_hip/handover.hpp"

namespace tandem::hip {
namespace {

/// To the end of the allocation that holds the address; 0 if the runtime knows of none.
std::size_t rest_of_allocation(const std::byte* address) {
    void* start = nullptr;
    std::size_t bytes = 0;
    if (hipMemGetAddressRange(&start, &bytes, const_cast<std::byte*>(address)) != hipSuccess) {
        return 0;
    }
    const auto before = static_cast<std::size_t>(address - static_cast<const std::byte*>(start));
    return before < bytes ? bytes - before : 0;
}

}  // namespace

std::size_t Allocations::bytes_at(const void* buffer, std::size_t needed_bytes,
                                  hipStream_t stream) {
    Sufficient& known = sufficient_[reinterpret_cast<std::uintptr_t>(buffer) % sufficient_.size()];
    if (needed_bytes == 0 || (known.buffer == buffer && known.bytes >= needed_bytes)) {
        return SIZE_MAX;
    }
    const ContextScope scope(context_);
    // A graph's own allocations are mapped only when it is launched.
    if (capture_of(stream)) return SIZE_MAX;

    std::size_t mapped = 0;
    while (mapped < needed_bytes) {
        const std::size_t more = rest_of_allocation(static_cast<const std::byte*>(buffer) + mapped);
        if (more == 0) break;
        mapped += more;
    }
    // Some GPUs can use the host's own memory, of which the runtime knows nothing.
    if (mapped > 0 && mapped < needed_bytes) return mapped;
    known = {buffer, std::max(mapped, needed_bytes)};
    return SIZE_MAX;
}

}  // namespace tandem::hip
