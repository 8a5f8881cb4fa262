#include "driver/flag.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "driver/number.hpp"

namespace tandem::driver {
namespace {

bool equal_in_any_case(std::string_view a, std::string_view b) {
    const auto lower = [](unsigned char letter) { return std::tolower(letter); };
    return std::ranges::equal(a, b, {}, lower, lower);
}

struct Canonical {
    const Flag& flag;
    std::string_view value;

    std::string_view without_plus() const { return value.substr(value.starts_with('+') ? 1 : 0); }

    [[noreturn]] void expect(std::string_view what) const {
        throw UsageError(fmt::format("--{} takes {}, not '{}'", flag.name, what, value));
    }

    std::string operator()(Integer range) const {
        const auto number = parse_number<std::int64_t>(without_plus());
        if (!number || *number < range.least || *number > range.most) {
            if (range.least == range.most) expect(fmt::format("only {}", range.least));
            expect(fmt::format("a whole number from {} to {}", range.least, range.most));
        }
        return std::to_string(*number);
    }

    std::string operator()(Real /*any*/) const {
        const auto number = parse_number<double>(without_plus());
        if (!number || !std::isfinite(*number)) expect("a finite number");
        return fmt::to_string(*number);
    }

    std::string operator()(Text /*any*/) const { return std::string(value); }

    std::string operator()(const Word& word) const {
        for (const std::string_view choice : word.choices) {
            if (equal_in_any_case(choice, value)) return std::string(choice);
        }
        const auto position = parse_number<std::size_t>(value);
        if (word.numbered && position && *position < word.choices.size())
            return std::string(word.choices[*position]);
        expect(fmt::format("one of {}", fmt::join(word.choices, ", ")));
    }

    std::string operator()(Refused /*any*/) const {
        if (flag.role == Role::problem) flag.require_supported(value);
        return std::string(value);
    }
};

}  // namespace

std::string Flag::canonical(std::string_view value) const {
    if (value == fallback) return std::string(value);
    return std::visit(Canonical{*this, value}, values);
}

void Flag::require_supported(std::string_view value) const {
    const auto* refused = std::get_if<Refused>(&values);
    if (refused == nullptr || value == fallback) return;
    throw UsageError(fmt::format("--{} {} is not supported: {}", name, value, refused->reason));
}

std::string Flag::spelling() const {
    const bool plain =
        !letters.empty() && std::isalpha(static_cast<unsigned char>(letters[0])) != 0;
    return plain ? fmt::format("-{}", letters[0]) : fmt::format("--{}", name);
}

Flags operator+(Flags first, const Flags& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

Flags common_flags(std::string_view default_iterations) {
    return {
        {"iter", "i", default_iterations, positive, "number of runs", Role::method},
        {"verify", "V", "1", boolean, "compare with the reference", Role::method},
        {"time", "t", "0", boolean, "print the kernels' time", Role::method},
        {"wall", "w", "0", Integer{0, 2}, "with -t 1, the host's too; 2 warms up first",
         Role::method},
        {"device", "", "", Text{}, "a name from `tandem devices`", Role::method},
    };
}

Flags device_flags() {
    return {
        {"tuning_policy", "&", "0", Integer{0, 5}, "a miopenTuningPolicy_t, or 0 for the default",
         Role::method},
        {"gpubuffer_check", "~", "0", Refused{"buffers have no guard pages"}, "", Role::method},
        {"use_hip_graph", "JQ", "0", boolean, "time runs back to back, on HIP from a graph",
         Role::method},
    };
}

}  // namespace tandem::driver
