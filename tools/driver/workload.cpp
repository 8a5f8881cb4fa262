#include "driver/workload.hpp"

#include <map>
#include <sstream>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "driver/text_encoding.hpp"
#include "driver/workload_line.hpp"
#include "support/files.hpp"

namespace tandem::driver {
namespace {

class Collector {
public:
    explicit Collector(const Overrides& overrides) : overrides_(overrides) {}

    void add(const WrittenCommand& written, std::size_t line) {
        const auto& [words, weight] = written;
        if (is_foreign_command(words[0])) {
            ++left_out_[fmt::format("tandem has no {} command", words[0])];
            return;
        }
        // A log repeats a few commands very often, so each is parsed once.
        const auto [entry, is_new] = passes_.try_emplace(fmt::to_string(fmt::join(words, " ")));
        if (is_new) entry->second = add_passes(overridden(Command::parse(words)), line);
        if (entry->second.empty()) ++left_out_[fmt::format("{} has no such direction", words[0])];
        for (const std::size_t position : entry->second) problems_[position].weight += weight;
    }

    Workload finish() && {
        Workload workload{std::move(problems_)};
        for (const auto& [reason, count] : left_out_) {
            workload.notes.push_back(
                fmt::format("left out {} line{}: {}", count, count == 1 ? "" : "s", reason));
        }
        if (!workload.problems.empty()) return workload;
        throw UsageError(workload.notes.empty()
                             ? "there is no command, such as `conv -n 8 -c 64 -k 64`"
                             : "there is nothing to run; " + workload.notes.front());
    }

private:
    using Positions = std::vector<std::size_t>; /**< In `problems_`. */

    Positions add_passes(const Command& command, std::size_t line) {
        Positions positions;
        for (const Command& pass : command.family().passes(command, overrides_.choices)) {
            const auto [entry, is_new] = positions_.try_emplace(pass.spelling(), problems_.size());
            if (is_new) problems_.push_back({pass, pass.family().summarize(pass), line, 0});
            positions.push_back(entry->second);
        }
        if (problems_.size() > workload_problem_limit) {
            throw UsageError(fmt::format("this is past the limit of {} different problems",
                                         workload_problem_limit));
        }
        return positions;
    }

    Command overridden(Command command) const {
        command.forget_method();
        if (overrides_.batch) command.set("batchsize", *overrides_.batch);
        if (overrides_.type) {
            command.set_type(*overrides_.type);
            if (command.has("math_type")) command.set("math_type", -1);
        }
        return command;
    }

    const Overrides& overrides_;
    std::vector<Problem> problems_;
    std::unordered_map<std::string, std::size_t> positions_; /**< In `problems_`, by spelling. */
    std::unordered_map<std::string, Positions> passes_; /**< Of each command as it was written. */
    std::map<std::string, std::size_t> left_out_;       /**< Counts of lines, by reason. */
};

}  // namespace

Workload parse_workload(std::string bytes, const std::string& name, const Overrides& overrides) {
    std::size_t line = 0;  // The first of the command that is being read, or zero for none.
    try {
        std::istringstream lines(plain_text(std::move(bytes)));
        Collector collector(overrides);
        std::size_t count = 0;
        for (std::string text; std::getline(lines, text);) {
            line = ++count;
            for (std::string next; text.ends_with(" \\") && std::getline(lines, next); ++count) {
                text.replace(text.size() - 1, 1, next);
            }
            for (const WrittenCommand& each : commands_in_line(text)) collector.add(each, line);
        }
        line = 0;
        return std::move(collector).finish();
    } catch (const std::exception& error) {
        throw UsageError(fmt::format(
            "{}{}: {}", name, line == 0 ? "" : fmt::format(", line {}", line), error.what()));
    }
}

Workload load_workload(const std::string& path, const Overrides& overrides) {
    return parse_workload(support::read_file(path, workload_size_limit),
                          path == "-" ? "standard input" : path, overrides);
}

}  // namespace tandem::driver
