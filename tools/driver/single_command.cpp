#include "driver/single_command.hpp"

#include <algorithm>
#include <cstdio>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "driver/family.hpp"
#include "driver/operation.hpp"
#include "driver/printable.hpp"

namespace tandem::driver {
namespace {

std::string help_for(const Flag& flag) {
    if (const auto* refused = std::get_if<Refused>(&flag.values)) {
        return fmt::format("not supported: {}", refused->reason);
    }
    if (const auto* word = std::get_if<Word>(&flag.values)) {
        return fmt::format("{}: {}", flag.help, fmt::join(word->choices, ", "));
    }
    return std::string(flag.help);
}

void print_help(const Command& command) {
    fmt::print("{}\nUsage: tandem {} [FLAG VALUE]...\n\n", command.family().help, command.name());
    std::size_t name_width = 0;
    std::size_t default_width = std::string_view("default").size();
    for (const Flag& flag : command.family().flags) {
        name_width = std::max(name_width, flag.name.size());
        default_width = std::max(default_width, flag.fallback.size());
    }
    const auto print_row = [&](std::string_view flag, std::string_view fallback,
                               std::string_view meaning) {
        fmt::print("  {:{}}  {:{}}  {}\n", flag, std::string_view("-x, --").size() + name_width,
                   fallback, default_width, meaning);
    };
    print_row("flag", "default", "meaning");
    for (const Flag& flag : command.family().flags) {
        const std::string letter = flag.letters.empty() ? "" : fmt::format("-{},", flag.letters[0]);
        print_row(fmt::format("{:4}--{}", letter, flag.name), flag.fallback, help_for(flag));
    }
}

/** For the flags that only some families have. */
bool is_set(const Command& command, std::string_view flag) {
    return command.has(flag) && command.integer(flag) != 0;
}

bool run_pass(const Handle& handle, const Command& pass) {
    const std::unique_ptr<Operation> operation = pass.family().prepare(handle, pass);
    Times times = operation->profile(1);
    const auto checks = pass.integer("verify") != 0 ? operation->verify() : std::vector<Check>();
    if (is_set(pass, "dump_output")) operation->dump();

    // The first launch may build kernels, so it counts only if it is the only one.
    const std::int64_t further = pass.integer("iter") - (pass.integer("wall") == 2 ? 0 : 1);
    if (is_set(pass, "use_hip_graph")) {
        const double each = operation->benchmark();
        times = {each, each, each, pass.integer("iter")};
    } else if (further > 0) {
        times = operation->profile(further);
    }
    if (pass.integer("time") != 0) operation->print_times(times);

    for (const Check& check : checks) {
        operation->print_verdict(check);
        if (!check.comparison.passed())
            fmt::print("{}: {}\n", check.what, check.comparison.message);
    }
    std::fflush(stdout);
    return std::ranges::all_of(checks, &reference::Comparison::passed, &Check::comparison);
}

}  // namespace

bool asks_for_help(std::string_view word) {
    return word == "-h" || word == "--help" || word == "-?";
}

bool run_single_command(std::span<const std::string_view> words) {
    if (std::ranges::any_of(words, asks_for_help)) {
        print_help(Command::parse(words.first(1)));
        return true;
    }
    const Command command = Command::parse(words);
    for (const Flag& flag : command.family().flags) flag.require_supported(command.text(flag.name));
    if (command.integer("wall") != 0 && command.integer("time") == 0)
        throw UsageError("--wall needs --time 1");
    const std::vector<Command> passes = command.family().passes(command, {});
    for (const Command& pass : passes) pass.family().summarize(pass);

    fmt::print("MIOpenDriver {}\n", printable(fmt::to_string(fmt::join(words, " "))));
    std::fflush(stdout);
    const Handle handle(command.text("device"));
    if (is_set(command, "tuning_policy")) {
        client::check(miopenSetTuningPolicy(
            handle, static_cast<miopenTuningPolicy_t>(command.integer("tuning_policy"))));
    }
    bool passed = true;
    for (const Command& pass : passes) passed = run_pass(handle, pass) && passed;
    return passed;
}

}  // namespace tandem::driver
