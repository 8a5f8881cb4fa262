#include "driver/workload_line.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include <fmt/core.h>

#include "driver/family.hpp"
#include "driver/number.hpp"

namespace tandem::driver {
namespace {

using Words = std::span<const std::string_view>;

constexpr std::string_view blanks = " \t\v\f";
constexpr std::string_view digits = "0123456789";
constexpr std::string_view log_marker = "Command ";
constexpr std::int64_t weight_limit = 1'000'000'000;

bool is_number(std::string_view word) {
    return !word.empty() && word.find_first_not_of(digits) == std::string_view::npos;
}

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

/** `docker build` opens each line of a step's output with its number and age, as `#12 0.532`. */
bool is_build_stamp(std::string_view comment) {
    const std::vector<std::string_view> words = split(comment);
    if (words.size() < 2 || !is_number(words[0].substr(1))) return false;
    const std::size_t point = words[1].find('.');
    return point != std::string_view::npos && is_number(words[1].substr(0, point)) &&
           is_number(words[1].substr(point + 1));
}

/** Says whether a line opens with a `#` that numbers nothing, as that of `#12` does. */
bool is_commented_out(std::string_view line) {
    line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
    return line.starts_with('#') && !is_number(line.substr(1, 1));
}

std::int64_t weight_in(std::string_view comment) {
    const std::vector<std::string_view> words = split(comment);
    if (words.empty() || words[0].size() < 2 ||
        std::tolower(static_cast<unsigned char>(words[0][0])) != 'x')
        return 1;
    const std::string_view number = words[0].substr(1, words[0].find_last_not_of(",;:."));
    if (number.find_first_not_of("0123456789+-.,") != std::string_view::npos) return 1;  // Prose.
    const std::int64_t weight = parse_number<std::int64_t>(number).value_or(0);
    if (weight < 1 || weight > weight_limit) {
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
        return looks_like_flag(words[at]) && is_number(words[at + 1]);
    };
    return words.size() >= 5 && is_pair(1) && is_pair(3);
}

/** Programs print operators' names too: `pool size is 4`, `conv -> relu`, `--model rnn --lr 1`. */
bool is_other_output(Words words, std::size_t at) {
    if (at > 0 && names_the_driver(words[at - 1])) return false;
    if (at > 0 && words[at - 1].starts_with("--") && words[at - 1].size() > 2 &&
        std::isalpha(static_cast<unsigned char>(words[at - 1][2])) != 0)
        return true;
    const Words rest = words.subspan(at + 1);
    if (rest.empty()) return false;
    if (rest[0] == "->") return true;
    const std::optional<Command> command = command_named(words[at]);
    const bool lacks_a_dash =
        command && command->flag_spelled(fmt::format("-{}", rest[0])) != nullptr;
    return !lacks_a_dash && std::ranges::none_of(rest, looks_like_flag);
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

/** From the command's name to the end of the text or of the shell's command. None if it has none.
 */
std::vector<std::string_view> command_words(std::string_view text) {
    const std::vector<std::string_view> words = split(text);
    for (std::size_t at = 0; at < words.size(); ++at) {
        if (!starts_command(words, at)) continue;
        // In prose, a command ends with its closing backtick.
        const std::string_view from_name = text.substr(words[at].data() - text.data());
        const std::vector<std::string_view> rest = split(from_name.substr(0, from_name.find('`')));
        if (std::ranges::count(rest, "--help") > 0) continue;
        return {rest.begin(), std::ranges::find_if(rest, is_shell_operator)};
    }
    return {};
}

/** The start of `word` that is the value of a closing flag, or nothing. Only the flags that close
 * logged commands qualify: after any other, the command itself may have been cut short. */
std::string_view closing_value(const Flag& flag, std::string_view word, bool is_logged) {
    const bool closes = flag.role == Role::method ||
                        (is_logged && (flag.name == "layout" || flag.name == "math_type"));
    const bool is_free_text = std::holds_alternative<Text>(flag.values) && flag.name != "solution";
    if (!closes || is_free_text) return {};
    if (const auto* values = std::get_if<Word>(&flag.values)) {
        for (const std::string_view choice : values->choices) {
            if (word.starts_with(choice)) return word.substr(0, choice.size());
        }
    }
    // One digit serves, because a workload ignores the flags here that may have more.
    return is_number(word.substr(0, 1)) ? word.substr(0, 1) : std::string_view();
}

/** Cuts off what another writer put after a whole command, as in `-t 1Epoch 3: 45%`. In a command
 * that a person may have typed, words after a sound value stay, to be reported as faults. Says
 * whether it cut anything. */
bool cut_other_output(std::vector<std::string_view>& words, bool is_logged) {
    std::size_t value = 2;
    while (value + 2 < words.size() && looks_like_flag(words[value + 1])) value += 2;
    if (value >= words.size() || (!is_logged && is_number(words[value]))) return false;
    if (value + 1 < words.size() && looks_like_flag(words[value + 1])) return false;

    const std::optional<Command> command = command_named(words[0]);
    const Flag* flag = command ? command->flag_spelled(words[value - 1]) : nullptr;
    if (flag == nullptr) return false;
    const std::string_view kept = closing_value(*flag, words[value], is_logged);
    if (kept.empty()) return false;
    const bool is_cut =
        value + 1 < words.size() || !(is_number(words[value]) || words[value] == kept);
    words.resize(value + 1);
    words.back() = kept;
    return is_cut;
}

/** Splits a line before each command that the library logged. */
std::vector<std::string_view> log_entries(std::string_view line) {
    const std::size_t last = line.rfind("MIOpenDriver");
    const std::string_view marked = line.substr(0, last == std::string_view::npos ? 0 : last);
    std::vector<std::string_view> entries;
    for (std::size_t start = 0; start != std::string_view::npos;) {
        const std::size_t end = marked.find(log_marker, start + 1);
        entries.push_back(line.substr(start, end - start));
        start = end;
    }
    return entries;
}

}  // namespace

std::vector<WrittenCommand> commands_in_line(std::string_view line) {
    std::vector<WrittenCommand> commands;
    if (is_commented_out(line)) return commands;
    for (std::string_view entry : log_entries(line)) {
        std::size_t comment = comment_start(entry);
        std::vector<std::string_view> words = command_words(entry.substr(0, comment));
        if (words.empty() && is_build_stamp(entry.substr(comment))) {
            entry.remove_prefix(comment + 1);
            comment = comment_start(entry);
            words = command_words(entry.substr(0, comment));
        }
        if (words.empty()) continue;

        const bool is_cut = cut_other_output(words, entry.starts_with(log_marker));
        // A `#` among another writer's words, as in a progress bar, is theirs.
        const bool has_comment = comment < entry.size() && !is_cut;
        commands.push_back(
            {std::move(words), has_comment ? weight_in(entry.substr(comment + 1)) : 1});
        if (has_comment) break;
    }
    return commands;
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
