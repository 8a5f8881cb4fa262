// The buffers of all devices.
#pragma once

#include <cstdint>
#include <map>

namespace stand_in {

/// The size of each, by its start.
inline auto& allocations() {
    static auto& sizes = *new std::map<std::uintptr_t, std::size_t>;
    return sizes;
}

/// Whether one buffer holds all the bytes.
inline bool is_on_device(const void* pointer, std::size_t bytes) {
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    const auto after = allocations().upper_bound(address);
    if (after == allocations().begin()) return false;
    const auto [start, size] = *std::prev(after);
    return bytes <= size && address - start <= size - bytes;
}

}  // namespace stand_in
