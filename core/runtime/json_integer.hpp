// Whole numbers in stored JSON. The JSON library's own conversions would wrap or truncate, and are
// undefined for a real that does not fit.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include "core/error.hpp"

namespace tandem {

/// An enumeration takes any value that a C program could pass, and is left to be checked alike.
template <class Integer>
Integer json_integer(const nlohmann::json& value) {
    using Range =
        typename std::conditional_t<std::is_enum_v<Integer>, std::underlying_type<Integer>,
                                    std::type_identity<Integer>>::type;
    const bool fits =
        value.is_number_unsigned()
            ? std::in_range<Range>(value.get<std::uint64_t>())
            : value.is_number_integer() && std::in_range<Range>(value.get<std::int64_t>());
    if (!fits)
        fail(miopenStatusUnknownError, "the stored data is damaged: a number is out of range");
    return static_cast<Integer>(value.get<Range>());
}

template <class Integer>
std::vector<Integer> json_integers(const nlohmann::json& list) {
    std::vector<Integer> values;
    for (const auto& value : list.get_ref<const nlohmann::json::array_t&>()) {
        values.push_back(json_integer<Integer>(value));
    }
    return values;
}

}  // namespace tandem
