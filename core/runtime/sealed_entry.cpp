#include "core/runtime/sealed_entry.hpp"

#include "core/runtime/log.hpp"

namespace tandem {
namespace {

std::string header_of(const SealedEntry& entry, std::string_view payload) {
    return fmt::format("{} {:016x} {} {:016x}\n", entry.format, entry.key, payload.size(),
                       digest(payload));
}

}  // namespace

std::optional<std::string> SealedEntry::read(const Store& store) const {
    const std::optional<std::string> contents = store.read(key);
    if (!contents) return std::nullopt;
    if (const auto payload = decode(*contents)) return std::string(*payload);
    log(LogLevel::info, "the cache's entry {:016x} is damaged, and will be made again", key);
    return std::nullopt;
}

void SealedEntry::write(const Store& store, std::string_view payload) const {
    store.write(key, encode(payload));
}

std::string SealedEntry::encode(std::string_view payload) const {
    return header_of(*this, payload).append(payload);
}

// The header is compared with the one that the payload should have, so no number in it is trusted.
std::optional<std::string_view> SealedEntry::decode(std::string_view contents) const {
    if (contents.size() > Store::max_kernel_bytes) return std::nullopt;
    const std::size_t line_end = contents.find('\n');
    if (line_end == std::string_view::npos) return std::nullopt;
    const std::string_view payload = contents.substr(line_end + 1);
    if (!contents.starts_with(header_of(*this, payload))) return std::nullopt;
    return payload;
}

}  // namespace tandem
