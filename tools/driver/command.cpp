#include "driver/command.hpp"

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include <fmt/core.h>

#include "driver/family.hpp"
#include "driver/number.hpp"

namespace tandem::driver {
namespace {

const Flag& required_flag(const Command& command, std::string_view word) {
    // A few flags have a digit for their letter, and so look like negative numbers.
    if (const Flag* flag = command.flag_spelled(word)) return *flag;
    if (!looks_like_flag(word)) throw UsageError(fmt::format("expected a flag, not '{}'", word));
    throw UsageError(
        fmt::format("{0} has no flag {1}; `tandem {0} --help` lists them", command.name(), word));
}

}  // namespace

Command::Command(const Family& family, Variant variant) : family_(&family), variant_(variant) {
    for (const Flag& flag : family.flags) values_.emplace_back(flag.fallback);
}

Command Command::parse(std::span<const std::string_view> words) {
    std::optional<Command> command = command_named(words[0]);
    if (!command)
        throw UsageError(fmt::format("unknown command '{}'; `tandem --help` lists them", words[0]));
    for (std::size_t index = 1; index < words.size(); ++index) {
        const std::string_view word = words[index];
        const std::size_t equals = word.starts_with("--") ? word.find('=') : std::string_view::npos;
        const Flag& flag = required_flag(*command, word.substr(0, equals));
        if (equals != std::string_view::npos) {
            command->set(flag.name, word.substr(equals + 1));
        } else if (index + 1 < words.size() && !looks_like_flag(words[index + 1])) {
            command->set(flag.name, words[++index]);
        } else {
            throw UsageError(fmt::format("{} needs a value", word));
        }
    }
    return *command;
}

const Flag* Command::flag_spelled(std::string_view word) const {
    for (const Flag& flag : family_->flags) {
        const bool by_name = word.starts_with("--") && word.substr(2) == flag.name;
        const bool by_letter = word.size() == 2 && word[0] == '-' &&
                               flag.letters.find(word[1]) != std::string_view::npos;
        if (by_name || by_letter) return &flag;
    }
    return nullptr;
}

bool Command::has(std::string_view flag) const {
    return std::ranges::count(family_->flags, flag, &Flag::name) > 0;
}

std::size_t Command::position(std::string_view flag) const {
    const auto found = std::ranges::find(family_->flags, flag, &Flag::name);
    if (found == family_->flags.end())
        throw std::logic_error(fmt::format("{} has no flag --{}", name(), flag));
    return found - family_->flags.begin();
}

const Flag& Command::declaration(std::string_view flag) const {
    return family_->flags[position(flag)];
}

bool Command::is_default(std::string_view flag) const {
    return text(flag) == declaration(flag).fallback;
}

const std::string& Command::text(std::string_view flag) const {
    return values_[position(flag)];
}

std::int64_t Command::integer(std::string_view flag) const {
    return parse_number<std::int64_t>(text(flag)).value_or(0);
}

double Command::real(std::string_view flag) const {
    return parse_number<double>(text(flag)).value_or(0);
}

void Command::set(std::string_view flag, std::string_view value) {
    const std::size_t index = position(flag);
    values_[index] = family_->flags[index].canonical(value);
}

void Command::set_type(miopenDataType_t type) {
    const auto found = std::ranges::find(family_->variants, type, &Variant::type);
    if (found == family_->variants.end()) {
        throw UsageError(fmt::format("{} has no {} form", family_->name(), type_name(type)));
    }
    variant_ = *found;
}

void Command::forget_method() {
    for (const Flag& flag : family_->flags) {
        if (flag.role == Role::method) set(flag.name, flag.fallback);
    }
    if (has("solution")) set("solution", 0);
}

std::string Command::spelling() const {
    std::string line(name());
    for (const Flag& flag : family_->flags) {
        if (!is_default(flag.name)) line += fmt::format(" {} {}", flag.spelling(), text(flag.name));
    }
    return line;
}

bool looks_like_flag(std::string_view word) {
    if (word.size() < 2 || word[0] != '-' || word == "--") return false;
    return std::isdigit(static_cast<unsigned char>(word[1])) == 0 && word[1] != '.';
}

std::string_view type_name(miopenDataType_t type) {
    switch (type) {
        case miopenFloat: return "fp32";
        case miopenHalf: return "fp16";
        case miopenBFloat16: return "bf16";
        case miopenDouble: return "fp64";
        case miopenInt8: return "int8";
        case miopenInt32: return "int32";
        case miopenInt64: return "int64";
        default: return "unnamed";
    }
}

}  // namespace tandem::driver
