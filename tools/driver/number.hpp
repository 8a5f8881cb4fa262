/** @file
 * Numbers as flags and workloads spell them, whatever the locale. */
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace tandem::driver {

/** Gives nothing unless all of the text is one number that fits the type. */
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
    Number number{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end()) return std::nullopt;
    return number;
}

}  // namespace tandem::driver
