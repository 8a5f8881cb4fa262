#include "driver/workload.hpp"

#include <sstream>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "driver/command_name.hpp"
#include "driver/files.hpp"
#include "driver/logged_command.hpp"
#include "driver/text_encoding.hpp"
#include "driver/workload_line.hpp"

namespace tandem::driver {
namespace {

class Collector {
public:
    explicit Collector(const Overrides& overrides) : overrides_(overrides) {}

    void add(const WrittenCommand& written, std::size_t line) {
        // A log repeats a few commands very often, so each is read once.
        const auto [entry, is_new] = readings_.try_emplace(
            fmt::format("{} {}", static_cast<int>(written.origin), fmt::join(written.words, "\n")));
        Reading& reading = entry->second;
        if (is_new) reading = read(written, line);
        if (workload_.problems.size() > workload_problem_limit) {
            throw UsageError(fmt::format("this is past the limit of {} different problems",
                                         workload_problem_limit));
        }
        for (const std::size_t position : reading.passes)
            workload_.problems[position].weight += written.weight;
        if (!reading.passes.empty()) return;
        const auto [reason, is_first] =
            reasons_.try_emplace(reading.refusal, workload_.left_out.size());
        if (is_first) workload_.left_out.push_back({reading.refusal, line});
        ++workload_.left_out[reason->second].count;
    }

    Workload finish() && {
        if (!workload_.problems.empty()) return std::move(workload_);
        throw UsageError(workload_.left_out.empty()
                             ? "there is no command, such as `conv -n 8 -c 64 -k 64`"
                             : "there is nothing to run; " + workload_.left_out.front().text());
    }

private:
    using Positions = std::vector<std::size_t>; /**< Among the workload's problems. */

    struct Reading {
        Positions passes;
        std::string refusal; /**< Why a command has no passes. */
    };

    Reading read(const WrittenCommand& written, std::size_t line) {
        const std::string_view name = written.words.empty() ? "" : written.words[0];
        if (is_foreign_command(name))
            return {.refusal = fmt::format("tandem has no {} command", name)};
        const bool by_hand = written.origin == Origin::hand;
        try {
            const Command command =
                by_hand ? Command::parse(written.words) : logged_command(written);
            if (Positions passes = add_passes(overridden(command), line); !passes.empty())
                return {std::move(passes)};
            return {.refusal = fmt::format("{} has no such direction", command.name())};
        } catch (const std::exception& error) {
            if (by_hand) throw;
            return {.refusal = error.what()};
        }
    }

    /** Adds all of a command's passes, or none if one is refused. */
    Positions add_passes(const Command& command, std::size_t line) {
        std::vector<Problem> passes;
        for (const Command& pass : command.family().passes(command, overrides_.choices))
            passes.push_back({pass, pass.family().summarize(pass), line, 0});
        Positions positions;
        for (Problem& pass : passes) {
            const auto [entry, is_new] =
                positions_.try_emplace(pass.command.spelling(), workload_.problems.size());
            if (is_new) workload_.problems.push_back(std::move(pass));
            positions.push_back(entry->second);
        }
        return positions;
    }

    Command overridden(Command command) const {
        command.forget_method();
        if (overrides_.batch)
            command.set(command.has("batch_count") ? "batch_count" : "batchsize",
                        *overrides_.batch);
        if (overrides_.packs_weights && command.has("pack_weights")) command.set("pack_weights", 1);
        if (overrides_.type) {
            command.set_type(*overrides_.type);
            if (command.has("math_type")) command.set("math_type", -1);
        }
        return command;
    }

    const Overrides& overrides_;
    Workload workload_;
    std::unordered_map<std::string, std::size_t> positions_; /**< Of the problems, by spelling. */
    std::unordered_map<std::string, std::size_t>
        reasons_;                                       /**< Positions among the lines left out. */
    std::unordered_map<std::string, Reading> readings_; /**< Of each command as it was written. */
};

}  // namespace

std::string LeftOut::text() const {
    if (count == 1) return fmt::format("left out 1 line: {} (line {})", reason, line);
    return fmt::format("left out {} lines: {} (first at line {})", count, reason, line);
}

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
            if (text.find('\0') != std::string::npos) {
                throw UsageError(
                    "there is a NUL byte, so this is neither UTF-8 nor UTF-16 with a byte-order "
                    "mark");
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
    return parse_workload(read_file(path, workload_size_limit),
                          path == "-" ? "standard input" : path, overrides);
}

}  // namespace tandem::driver
