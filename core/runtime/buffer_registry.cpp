#include "core/runtime/buffer_registry.hpp"

#include <map>
#include <mutex>

namespace tandem {
namespace {

struct Registry {
    std::mutex mutex;
    std::map<std::uintptr_t, RegisteredBuffer> by_start;
    std::uint64_t latest_serial = 0;

    /// A buffer that has an address from `first` to `last`. The mutex is held.
    [[nodiscard]] std::optional<RegisteredBuffer> within(std::uintptr_t first,
                                                         std::uintptr_t last) const {
        const auto after = by_start.upper_bound(last);
        if (after == by_start.begin()) return std::nullopt;
        const auto& [start, entry] = *std::prev(after);
        return first < start + entry.reach ? std::optional(entry) : std::nullopt;
    }
};

/// Never destroyed, because handles may still be in use while the process exits.
Registry& registry() {
    static Registry& instance = *new Registry;
    return instance;
}

std::uintptr_t number_of(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address);
}

}  // namespace

std::optional<RegisteredBuffer> RegisteredBuffer::at(const void* address) {
    return at(backend::Region{.start = number_of(address)});
}

std::optional<RegisteredBuffer> RegisteredBuffer::at(const backend::Region& region) {
    const std::uintptr_t address = region.base != nullptr ? number_of(region.base) : region.start;
    const std::scoped_lock lock(registry().mutex);
    return registry().within(address, address);
}

std::optional<RegisteredBuffer> RegisteredBuffer::of(const void* buffer) {
    const std::scoped_lock lock(registry().mutex);
    for (const auto& [start, entry] : registry().by_start) {
        if (entry.buffer == buffer) return entry;
    }
    return std::nullopt;
}

bool RegisteredBuffer::overlaps_another() const {
    const std::scoped_lock lock(registry().mutex);
    return registry().within(number_of(start), number_of(start) + reach - 1).has_value();
}

void RegisteredBuffer::add() {
    const std::scoped_lock lock(registry().mutex);
    serial = ++registry().latest_serial;
    registry().by_start.insert_or_assign(number_of(start), *this);
}

void RegisteredBuffer::remove() const {
    const std::scoped_lock lock(registry().mutex);
    registry().by_start.erase(number_of(start));
}

bool RegisteredBuffer::is_live() const {
    const auto known = at(start);
    return known && known->serial == serial;
}

bool is_packed(Buffer buffer) {
    return is_packed(backend::Region{.start = number_of(buffer.memory)});
}

bool is_packed(const backend::Region& region) {
    const auto known = RegisteredBuffer::at(region);
    return known && known->is_packed();
}

}  // namespace tandem
