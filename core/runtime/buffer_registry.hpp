// The process's buffers that are more than plain memory: packed weights, which cannot change, and
// wrapped host memory. Any handle of their device may use or free them, so none owns the list.
#pragma once

#include <optional>

#include "core/runtime/backend.hpp"

namespace tandem {

struct RegisteredBuffer {
    /// The buffer that an address or a region lies in. Neither allocates.
    static std::optional<RegisteredBuffer> at(const void* address);
    static std::optional<RegisteredBuffer> at(const backend::Region& region);
    /// The entry whose `buffer` this is, by a slower search.
    static std::optional<RegisteredBuffer> of(const void* buffer);

    [[nodiscard]] bool overlaps_another() const;
    void add();
    void remove() const;

    /// Whether the entry has not been removed since this copy was taken.
    [[nodiscard]] bool is_live() const;
    [[nodiscard]] bool is_packed() const { return host.empty(); }

    std::string_view backend;  ///< The backend's name.
    void* buffer;
    const void* start;  ///< The addresses that stand for it. A `cl_mem` is its own one address.
    std::size_t reach;
    std::span<std::byte> host;  ///< What a wrapped buffer wraps.
    void* pinned = nullptr;     ///< See backend::Table::wrap.
    std::uint64_t serial = 0;   ///< Unlike an address, it is never used again.
};

/// Whether the buffer is from tandemPackWeights.
bool is_packed(Buffer buffer);
bool is_packed(const backend::Region& region);

}  // namespace tandem
