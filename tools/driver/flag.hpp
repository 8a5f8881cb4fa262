/** @file
 * MIOpenDriver's flags, declared as data. One declaration gives a flag's parsing, checking, help
 * and spelling. CLI11 cannot parse them, because it takes no letters such as `-!` and `-#`. */
#pragma once

#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace tandem::driver {

/** A fault in what the user typed. */
class UsageError : public std::runtime_error {
public:
    using runtime_error::runtime_error;
};

struct Integer {
    std::int64_t least = 0;
    std::int64_t most = std::numeric_limits<int>::max();
};
constexpr Integer positive{1};
constexpr Integer boolean{0, 1};

struct Real {};

struct Text {};

/** One of a list of words, typed in any case. */
struct Word {
    std::vector<std::string_view> choices;
    bool numbered = false; /**< A word's position stands for it too. */
};

/** A flag of MIOpenDriver that Tandem cannot honour, so that only its default is accepted. A
 * workload ignores one of `Role::method`, as it does the others of that role. */
struct Refused {
    std::string_view reason;
};

enum class Role : std::uint8_t {
    problem, /**< It says what is computed. */
    method,  /**< It says how to run or report that, which for a workload `run` decides. */
};

struct Flag {
    std::string_view name;
    std::string_view letters; /**< Today's first, then those of other releases. */
    std::string_view fallback;
    std::variant<Integer, Real, Text, Word, Refused> values;
    std::string_view help;
    Role role = Role::problem;

    /** Checks a value, and gives the one spelling that all its equals share. */
    std::string canonical(std::string_view value) const;

    /** Refuses any value but the default of a `Refused` flag. */
    void require_supported(std::string_view value) const;

    /** `-n`, or the long name where the letter would need quoting in a shell. */
    std::string spelling() const;
};

using Flags = std::vector<Flag>;

Flags operator+(Flags first, const Flags& second);

/** The flags of every command. */
Flags common_flags(std::string_view default_iterations);

/** The further flags that MIOpenDriver gives to `conv` and `bnorm`. */
Flags device_flags();

}  // namespace tandem::driver
