// A compiled program's entry in the cache on disk. docs/tuning.md gives the format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/runtime/device_facts.hpp"

namespace tandem {

class StoredKernel {
public:
    /// The entry's key covers all that can change the binary.
    StoredKernel(const DeviceFacts& device, std::string_view source, bool uses_warpgroup_unit);

    /// The binary, if it is there and intact: a driver may crash on a damaged one.
    [[nodiscard]] std::optional<std::string> read() const;
    void write(std::string_view binary) const;

    /// Between a binary and the contents of its file.
    static std::string encode(std::uint64_t key, std::string_view binary);
    static std::optional<std::string_view> decode(std::uint64_t key, std::string_view contents);

private:
    std::uint64_t key_;
};

}  // namespace tandem
