// Two checks that the doors of many operators make.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

#include "core/error.hpp"

namespace tandem::api {

/// An argument of an enumeration whose values run from 0 to `last`.
template <class Enumeration>
Enumeration up_to(Enumeration last, const Enumeration& value, std::string_view name) {
    // A C caller may pass any int, which C++ may not read as the enumeration.
    int number = 0;
    std::memcpy(&number, &value, sizeof(number));
    require(number >= 0 && number <= static_cast<int>(last), "{} is {}, which has no meaning", name,
            number);
    return value;
}

/// Fails with `refusal` unless a buffer of the caller's holds the bytes that are needed, if any.
inline void require_room(miopenStatus_t refusal, std::string_view name, const void* buffer,
                         std::size_t bytes, std::int64_t needed) {
    if (needed == 0) return;
    if (buffer == nullptr) fail(refusal, "{} is null, but {} bytes are needed", name, needed);
    if (std::cmp_less(bytes, needed)) {
        fail(refusal, "{} has {} bytes, but {} are needed", name, bytes, needed);
    }
}

}  // namespace tandem::api
