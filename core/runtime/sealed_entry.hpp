// An entry of a store behind a header line that shows any damage: a driver may crash on a damaged
// binary. docs/tuning.md gives the format.
#pragma once

#include "core/runtime/store.hpp"

namespace tandem {

struct SealedEntry {
    static constexpr std::string_view kernel_format = "tandem kernel 1";
    static constexpr std::string_view verdict_format = "tandem verdict 1";

    /// The payload, if it is there and intact.
    [[nodiscard]] std::optional<std::string> read(const Store& store) const;
    void write(const Store& store, std::string_view payload) const;

    /// Between a payload and the contents of its file.
    [[nodiscard]] std::string encode(std::string_view payload) const;
    [[nodiscard]] std::optional<std::string_view> decode(std::string_view contents) const;

    std::string_view format;
    std::uint64_t key;
};

}  // namespace tandem
