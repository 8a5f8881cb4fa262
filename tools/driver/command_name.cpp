#include "driver/command_name.hpp"

#include <algorithm>
#include <cctype>
#include <regex>

#include "driver/family.hpp"

namespace tandem::driver {
namespace {

bool is_flag(std::string_view word) {
    return looks_like_flag(word) && !word.ends_with("->") && word != "--help";
}

bool is_size_or_layout(std::string_view word) {
    return word.find_first_of("0123456789") == 0 || word.find("HW") < word.size();
}

/** Says whether two names differ by no more than case, the order of letters, and one letter. */
bool resembles(std::string_view word, std::string_view name) {
    const std::size_t longest = std::max({word.size(), name.size(), std::size_t{4}});
    std::string missing(name);
    for (const unsigned char letter : word.substr(0, name.size() + 1)) {
        const std::size_t at =
            std::min(missing.find(std::tolower(letter)), missing.find(std::toupper(letter)));
        missing.erase(std::min(at, missing.size()), 1);
    }
    return name.size() - missing.size() + 1 >= longest;
}

}  // namespace

bool names_the_driver(std::string_view word) {
    if (word.ends_with(".exe") || word.ends_with(".EXE")) word.remove_suffix(4);
    return word.ends_with("MIOpenDriver") || word.ends_with("MIOpenDriver:");
}

bool starts_command(std::string_view previous, std::span<const std::string_view> words) {
    if (names_the_driver(previous)) return true;
    const std::string_view word = words.front();
    const bool before_flag = words.size() > 1 && is_flag(words[1]);
    // Programs print operators' names too: `pool size is 4`, `conv -> relu`, `--model rnn --lr 1`.
    if (is_flag(previous) || !(previous.empty() || before_flag)) return false;
    const bool opens = previous.empty() || previous.ends_with("tandem");
    const auto rest = words.subspan(1, opens ? words.size() - 1 : 1);
    const auto flags = std::ranges::count_if(words.first(1 + rest.size()), is_flag);
    if (const std::optional<Command> named = command_named(word)) {
        // A script's `cat`, with no flag or with one of its own, is the system's.
        if (word == "cat") return !rest.empty() && named->flag_spelled(rest[0]) != nullptr;
        return rest.empty() || flags > 0 || named->flag_spelled(rest[0]) ||
               named->flag_spelled("-" + std::string(rest[0]));
    }
    const bool is_lone_name = rest.empty() && word.find("fp") < word.size();
    if (flags == 0 && !is_lone_name) return false;
    if (is_foreign_command(word)) return before_flag;

    // Whatever their name, flags with sizes and nothing else are a command. A path is a program.
    const bool is_paired = flags == std::ssize(words) / 2 && word.find_first_of("./") > word.size();
    if (is_paired && std::ranges::count_if(rest, is_size_or_layout) >= 2) return true;
    return std::ranges::any_of(families(), [&](const Family* family) {
        const auto is_near = [&](Variant each) {
            return resembles(word, each.name) || (opens && word.starts_with(each.name));
        };
        if (std::ranges::none_of(family->variants, is_near)) return false;
        const Command command(*family, family->variants.front());
        const auto is_its = [&](auto each) {
            return command.flag_spelled(each.substr(0, each.find('=')));
        };
        return is_lone_name || std::ranges::any_of(rest, is_its);
    });
}

bool is_foreign_command(std::string_view name) {
    static const std::regex names("(rnn_seq|sum)(b?fp16|fp32|fp64|f16)?");
    return std::regex_match(name.begin(), name.end(), names);
}

}  // namespace tandem::driver
