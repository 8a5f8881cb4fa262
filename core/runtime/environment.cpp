#include "core/runtime/environment.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <mutex>
#include <set>

#include "core/error.hpp"
#include "core/runtime/log.hpp"

namespace tandem::environment {
namespace {

bool is_same_word(std::string_view first, std::string_view second) {
    const auto folded = [](unsigned char letter) { return std::tolower(letter); };
    return std::ranges::equal(first, second, {}, folded, folded);
}

/// Some variables are read by every call, and one line about a mistake is enough.
void log_error_once(const std::string& message) {
    static std::mutex mutex;
    static std::set<std::string> logged;
    const std::scoped_lock lock(mutex);
    if (logged.insert(message).second) log(LogLevel::error, "{}", message);
}

}  // namespace

std::string_view text(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::optional<bool> flag(const char* name) {
    const std::string_view value = text(name);
    if (value.empty()) return std::nullopt;
    const auto is_value = [&](std::string_view word) { return is_same_word(word, value); };
    constexpr std::array yes{"1", "true", "yes", "on", "enable", "enabled"};
    constexpr std::array no{"0", "false", "no", "off", "disable", "disabled"};
    if (std::ranges::any_of(yes, is_value)) return true;
    if (std::ranges::any_of(no, is_value)) return false;
    fail(miopenStatusInvalidValue, "{} is '{}', not a switch such as 1 or 0", name, value);
}

std::optional<std::int64_t> integer(const char* name) {
    const std::string_view value = text(name);
    if (value.empty()) return std::nullopt;
    if (const auto number = parse_integer(value)) return number;
    fail(miopenStatusInvalidValue, "{} is '{}', not a whole number below 2^63", name, value);
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
    int base = text.starts_with('0') ? 8 : 10;
    if (is_same_word(text.substr(0, 2), "0x")) {
        base = 16;
        text.remove_prefix(2);
    }
    std::int64_t number = 0;
    const auto [stop, error] = std::from_chars(text.begin(), text.end(), number, base);
    if (error != std::errc{} || stop != text.end() || number < 0) return std::nullopt;
    return number;
}

std::optional<int> choice(const char* name, std::initializer_list<Choice> choices) {
    const std::string_view value = text(name);
    if (value.empty()) return std::nullopt;
    const std::optional<std::int64_t> given = parse_integer(value);
    for (const auto& [word, number] : choices) {
        if (given == number || is_same_word(word, value)) return number;
    }
    std::string words;
    for (const auto& [word, number] : choices) words += fmt::format(" {} ({})", word, number);
    log_error_once(fmt::format("ignoring {}={}, which is none of{}", name, value, words));
    return std::nullopt;
}

std::atomic<bool>& debug_flag(miopenDebugFlag_t flag) {
    static std::array<std::atomic<bool>, miopenDebugAlwaysEnableConvDirectNaive + 1> flags;
    const auto index = static_cast<std::size_t>(flag);
    require(index < flags.size(), "{} is not a debug flag", static_cast<int>(flag));
    return flags[index];
}

}  // namespace tandem::environment
