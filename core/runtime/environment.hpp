// The process's switches: environment variables, read as MIOpen reads them, and the debug flags.
// A variable that is empty counts as unset.
#pragma once

#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include <miopen/tuning.h>

namespace tandem::environment {

std::string_view text(const char* name);

/// Both fail with InvalidValue if the text is of another kind.
std::optional<bool> flag(const char* name);
std::optional<std::int64_t> integer(const char* name);

/// Decimal, hexadecimal after "0x", or octal after "0". Never negative.
std::optional<std::int64_t> parse_integer(std::string_view text);

struct Choice {
    std::string_view word;
    int number;
};

/// One of the choices, by its word in any case or by its number. Anything else counts as unset,
/// with an error in the log the first time.
std::optional<int> choice(const char* name, std::initializer_list<Choice> choices);

/// Fails with BadParm if there is no such flag.
std::atomic<bool>& debug_flag(miopenDebugFlag_t flag);

}  // namespace tandem::environment
