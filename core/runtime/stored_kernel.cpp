#include "core/runtime/stored_kernel.hpp"

#include "core/runtime/log.hpp"
#include "core/runtime/store.hpp"

namespace tandem {
namespace {

/// Part of the key too, so that versions which share a folder never overwrite each other's files.
constexpr std::string_view format_name = "tandem kernel 1";

std::string header_of(std::uint64_t key, std::string_view binary) {
    return fmt::format("{} {:016x} {} {:016x}\n", format_name, key, binary.size(), digest(binary));
}

}  // namespace

// The source holds the backend's prelude, and the compiler's options follow from the rest.
StoredKernel::StoredKernel(const DeviceFacts& device, std::string_view source,
                           bool uses_warpgroup_unit)
    : key_(digest(fmt::format("{}\n{}\n{}\n{}\n{}\n{}", format_name, device.model,
                              device.architecture, device.driver, uses_warpgroup_unit, source))) {}

std::optional<std::string> StoredKernel::read() const {
    const std::optional<std::string> contents = Store::kernels().read(key_);
    if (!contents) return std::nullopt;
    if (const auto binary = decode(key_, *contents)) return std::string(*binary);
    log(LogLevel::info, "the cached kernel {:016x} is damaged, and will be built again", key_);
    return std::nullopt;
}

void StoredKernel::write(std::string_view binary) const {
    Store::kernels().write(key_, encode(key_, binary));
}

std::string StoredKernel::encode(std::uint64_t key, std::string_view binary) {
    return header_of(key, binary).append(binary);
}

// The header is compared with the one that the binary should have, so no number in it is trusted.
std::optional<std::string_view> StoredKernel::decode(std::uint64_t key, std::string_view contents) {
    if (contents.size() > Store::max_kernel_bytes) return std::nullopt;
    const std::size_t line_end = contents.find('\n');
    if (line_end == std::string_view::npos) return std::nullopt;
    const std::string_view binary = contents.substr(line_end + 1);
    if (!contents.starts_with(header_of(key, binary))) return std::nullopt;
    return binary;
}

}  // namespace tandem
