#include "driver/workload_line.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <span>

#include <fmt/core.h>

#include "driver/family.hpp"

namespace tandem::driver {
namespace {

using Words = std::span<const std::string_view>;

constexpr std::string_view blanks = " \t\v\f";
constexpr std::int64_t weight_limit = 1'000'000'000;

std::vector<std::string_view> split(std::string_view text) {
    constexpr std::string_view quotes = "\"'`";
    std::vector<std::string_view> words;
    for (std::size_t start = text.find_first_not_of(blanks); start != std::string_view::npos;) {
        const std::size_t end = text.find_first_of(blanks, start);
        std::string_view word = text.substr(start, end - start);
        word.remove_prefix(std::min(word.find_first_not_of(quotes), word.size()));
        words.push_back(word.substr(0, word.find_last_not_of(quotes) + 1));
        start = text.find_first_not_of(blanks, end);
    }
    return words;
}

/** Where the comment starts. The `#` of the flag `-#` starts none, nor that of a root's prompt. */
std::size_t comment_start(std::string_view line) {
    for (std::size_t at = line.find('#'); at != std::string_view::npos;
         at = line.find('#', at + 1)) {
        const bool after_blank = at == 0 || blanks.find(line[at - 1]) != std::string_view::npos;
        if (after_blank || line.substr(at).starts_with("#x") || line.substr(at).starts_with("# x"))
            return at;
    }
    return line.size();
}

std::int64_t weight_in(std::string_view comment) {
    const std::vector<std::string_view> words = split(comment);
    if (words.empty() || words[0].size() < 2 ||
        std::tolower(static_cast<unsigned char>(words[0][0])) != 'x')
        return 1;
    const std::string_view number = words[0].substr(1, words[0].find_last_not_of(",;:."));
    if (number.find_first_not_of("0123456789+-.,") != std::string_view::npos) return 1;  // Prose.
    std::int64_t weight = 0;
    const auto [end, error] = std::from_chars(number.begin(), number.end(), weight);
    if (error != std::errc() || end != number.end() || weight < 1 || weight > weight_limit) {
        throw UsageError(
            fmt::format("a weight is a whole number from 1 to {}, not '{}'", weight_limit, number));
    }
    return weight;
}

bool names_the_driver(std::string_view word) {
    if (word.ends_with(".exe") || word.ends_with(".EXE")) word.remove_suffix(4);
    return word.ends_with("MIOpenDriver");
}

/** Says whether words end as a command's do, in flags with numbers, whatever its name. */
bool has_numeric_flags(Words words) {
    const auto is_pair = [&](std::size_t at) {
        return looks_like_flag(words[at]) && !words[at + 1].empty() &&
               words[at + 1].find_first_not_of("0123456789") == std::string_view::npos;
    };
    return words.size() >= 5 && is_pair(1) && is_pair(3);
}

/** Programs print operators' names too: `dropout = 0.1`, `conv -> relu`, `--model rnn --lr 1`. */
bool is_other_output(Words words, std::size_t at) {
    if (at > 0 && names_the_driver(words[at - 1])) return false;
    if (at > 0 && words[at - 1].starts_with("--") && words[at - 1].size() > 2 &&
        std::isalpha(static_cast<unsigned char>(words[at - 1][2])) != 0)
        return true;
    const Words rest = words.subspan(at + 1);
    if (rest.empty()) return false;
    return rest[0] == "->" || (rest[0].find_first_of("=:0123456789") == 0 &&
                               std::ranges::none_of(rest, looks_like_flag));
}

bool starts_command(Words words, std::size_t at) {
    const bool opens = at == 0 || names_the_driver(words[at - 1]);
    const bool before_flag = at + 1 < words.size() && looks_like_flag(words[at + 1]);
    if ((!opens && !before_flag) || is_other_output(words, at)) return false;
    if (command_named(words[at])) return true;
    if (is_foreign_command(words[at])) return before_flag;
    // A misspelt name is taken as a command, so that it is reported and not passed over.
    if (at > 0) return opens && before_flag;
    return !names_the_driver(words[at]) && has_numeric_flags(words);
}

bool is_shell_operator(std::string_view word) {
    return word.starts_with("2>") ||
           (!word.empty() && std::string_view("|>&;").find(word[0]) != std::string_view::npos);
}

}  // namespace

WorkloadLine parse_line(std::string_view line) {
    const std::size_t comment = comment_start(line);
    const std::vector<std::string_view> words = split(line.substr(0, comment));
    for (std::size_t at = 0; at < words.size(); ++at) {
        if (!starts_command(words, at)) continue;
        const Words rest = Words(words).subspan(at);
        return {{rest.begin(), std::ranges::find_if(rest, is_shell_operator)},
                weight_in(line.substr(std::min(comment + 1, line.size())))};
    }
    return {};
}

bool is_foreign_command(std::string_view name) {
    constexpr std::array operators{"adam",
                                   "adamw",
                                   "ampadam",
                                   "ampadamw",
                                   "cat",
                                   "gemm",
                                   "getitem",
                                   "glu",
                                   "kthvalue",
                                   "multimarginloss",
                                   "prelu",
                                   "reducecalculation",
                                   "reduceextreme",
                                   "rnn_seq",
                                   "rope",
                                   "softmarginloss",
                                   "sum",
                                   "transformersadamw",
                                   "transformersampadamw"};
    for (const std::string_view suffix : {"fp32", "fp64", "bfp16", "fp16"}) {
        if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
    }
    return std::ranges::find(operators, name) != operators.end();
}

}  // namespace tandem::driver
