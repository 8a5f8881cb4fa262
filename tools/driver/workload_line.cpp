#include "driver/workload_line.hpp"

#include <algorithm>
#include <regex>

#include "driver/command_name.hpp"
#include "driver/family.hpp"
#include "driver/number.hpp"

namespace tandem::driver {
namespace {

using Words = std::vector<std::string_view>;
constexpr std::size_t none = std::string_view::npos;

/** Matches at the start of `text`. std::regex recurses on each character, so it sees only a few. */
std::cmatch match_start(std::string_view text, const std::regex& pattern) {
    std::cmatch match;
    std::regex_search(text.begin(), text.substr(0, 64).end(), match, pattern,
                      std::regex_constants::match_continuous);
    return match;
}

/** Quotes join words, unless a flag is among them. A backtick ends a command, as `;` does. */
Words split(std::string_view text) {
    Words words;
    for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
        std::size_t close = text[at] == '"' || text[at] == '\'' ? text.find(text[at], at + 1) : at;
        if (close == none || text.substr(at, close - at).find(" -") != none) close = at;
        end = std::min(text.find_first_of(" ;`", close), text.size());
        std::string_view word = text.substr(at, end - at);
        word.remove_prefix(std::min(word.find_first_not_of("\"'"), word.size()));
        if (end > at) words.push_back(word.substr(0, word.find_last_not_of("\"'") + 1));
        if (end < text.size() && text[end] != ' ' && !words.empty()) words.emplace_back(";");
    }
    return words;
}

/** A comment that only resembles a weight is refused, or its command would count once. */
std::int64_t weight_in(std::string_view comment) {
    static const std::string by = R"(([xX*]|times|×|\xd7|х|ｘ|✕|✖))";  // The second × is Latin-1's.
    static const std::regex alike(R"([(\[]?()" + by + R"( *[-+]?\d|\d+ ?(times|)" + by +
                                  R"(\W*$)))");
    static const std::regex sound(R"([xX]0*([1-9]\d{0,8}|1000000000)[,;:.]?( |$))");
    comment.remove_prefix(std::min(comment.find_first_not_of(" #"), comment.size()));
    if (comment.empty() || match_start(comment, alike).empty()) return 1;
    if (const auto weight = parse_number<int>(match_start(comment, sound).str(1))) return *weight;
    throw UsageError("a weight is a whole number from 1 to 1000000000, as in `# x3`, not '" +
                     std::string(comment) + "'");
}

/** Cuts off what another writer put after a whole command, as in `-t 1Epoch 3: 45%`, and says
 * whether there was any. Only the flags that close logged commands qualify: after any other, the
 * command may have been cut short. Unless a logger wrote it, words after a sound value stay. */
bool cut_other_output(Words& words, bool is_logged) {
    std::size_t last = 2;
    while (last + 1 < words.size() && looks_like_flag(words[last + 1])) last += 2;
    if (last >= words.size() || (last + 1 == words.size() && words[last].size() == 1)) return false;
    const bool is_sound =
        parse_number<int>(words[last].substr(0, words[last].find('#'))).has_value();
    const std::optional<Command> command = command_named(words[0]);
    const Flag* flag = command ? command->flag_spelled(words[last - 1]) : nullptr;
    if (flag == nullptr || (is_sound && !is_logged)) return false;
    const bool is_ignored =
        flag->role == Role::method && !flag->fallback.empty();  // No file's name.
    if (!is_ignored && !(is_logged && (flag->name == "math_type" || flag->name == "layout")))
        return false;

    // One digit serves, because a workload ignores the flags here that may have more.
    static const std::regex value(R"(\d|NCD?HW|ND?HWC|CHWN)");
    const std::string_view kept = words[last].substr(0, match_start(words[last], value).length());
    if (kept.empty()) return false;
    const bool is_cut = last + 1 < words.size() || !(is_sound || kept == words[last]);
    words.resize(last);
    words.push_back(kept);
    return is_cut;
}

/** Adds the commands of one logger's entry, or of a script's line. Says whether a comment on them
 * takes the rest of the line. */
bool add_commands(std::string_view entry, std::vector<WrittenCommand>& commands) {
    const auto is_operator = [](auto word) {
        return word.starts_with("2>") || word.find_first_of("|>&;") == 0;
    };
    const std::size_t comment =
        std::min({entry.find(" #"), entry.find("#x"), entry.find("# x"), entry.size()});
    const std::string_view code = entry.substr(0, entry.starts_with('#') ? 0 : comment);
    const Words words = split(code);
    const std::size_t before = commands.size();
    for (auto name = words.begin(), end = name; name != words.end(); ++name) {
        if (end <= name) end = std::find_if(name, words.end(), is_operator);
        const std::string_view previous = name == words.begin() ? "" : name[-1];
        if (name == end || !starts_command(previous, {name, end})) continue;
        WrittenCommand& written = commands.emplace_back(WrittenCommand{{name, end}});
        if (!names_the_driver(previous))
            written.origin = Origin::hand;
        else if (entry.starts_with("Command ["))
            written.origin = Origin::miopen_logger;
        // A `#` among another writer's words, as in a progress bar, is theirs unless it is a
        // weight.
        const bool is_cut = cut_other_output(written.words, entry.starts_with("Command "));
        if (is_cut && entry.find_first_not_of(" #xX0123456789", comment) != none) return false;
        written.weight = weight_in(entry.substr(comment));
        name = std::find_if(end, words.end(), [](auto at) { return at == ";" || at == "&&"; }) - 1;
    }
    if (commands.size() > before) return comment < entry.size();
    if (code.find("MIOpenDriver") != none) commands.emplace_back();
    return false;
}

}  // namespace

std::vector<WrittenCommand> commands_in_line(std::string_view line) {
    static const std::regex docker_stamp(R"(#\d+ \d+\.\d+ )");
    if (const std::size_t hash = line.find('#'); hash < line.find(" -")) {
        const std::cmatch stamp = match_start(line.substr(hash), docker_stamp);
        if (!stamp.empty()) line.remove_prefix(hash + stamp.length());
    }
    std::vector<WrittenCommand> commands;
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    // A `#` with a number, such as a rank's, may be a prefix to a logger's entry.
    if (line.starts_with('#') && !parse_number<int>(line.substr(1, 1))) return commands;
    const std::size_t last = line.rfind("MIOpenDriver");
    for (std::size_t start = 0, end = 0; start != none; start = end) {
        end = line.substr(0, last == none ? 0 : last).find("Command ", start + 1);
        if (add_commands(line.substr(start, end - start), commands)) break;
    }
    return commands;
}

}  // namespace tandem::driver
