#include "driver/solvers.hpp"

#include <cstdio>
#include <vector>

#include <fmt/core.h>
#include <tandem/solvers.h>

#include "driver/operation.hpp"
#include "driver/run.hpp"

namespace tandem::driver {
namespace {

constexpr int name_width = 24;

Result run_with(std::uint64_t solver, const char* device, const Problem& problem, bool verify,
                Progress& progress) {
    const Handle handle(device);
    client::check(tandemSetOnlySolver(handle, solver));
    return run_problem(handle, problem, verify, progress);
}

bool list_for_pass(const Handle& handle, const Problem& problem, bool verify) {
    const Summary& summary = problem.summary;
    const auto solvers = run_once(handle, problem.command)->considered();
    fmt::print("\n{} {}, {}, {} {}\n", problem.command.family().name(), summary.shape,
               summary.direction, problem.type(), summary.layout);
    fmt::print("  {:>4} {:{}} {:>11} {:>9} {:>7}  check\n", "id", "solver", name_width, "ms",
               "GFLOP/s", "GB/s");
    Progress progress(solvers.size());
    bool passed = true;
    for (const auto& [id, need] : solvers) {
        std::string outcome = "needs " + need;
        if (need.empty()) {
            const Result result = run_with(id, handle.device().name, problem, verify, progress);
            outcome = fmt::format(
                "{}  {}{}", speed_columns(result.milliseconds, summary.flops, summary.bytes),
                result.verdict(), result.failure.empty() ? "" : ": " + result.failure);
            passed = passed && result.failure.empty();
        }
        progress.finish_item();
        fmt::print("{} {:4} {:{}} {}\n", id == solvers.front().id ? '*' : ' ', id, solver_name(id),
                   name_width, outcome);
        std::fflush(stdout);
    }
    return passed;
}

}  // namespace

bool list_solvers(std::span<const std::string_view> words) {
    if (words.empty()) throw UsageError("solvers needs a command, such as `conv -n 8 -c 64 -k 64`");
    const Command typed = Command::parse(words);
    Command command = typed;
    command.forget_method();
    std::vector<Problem> problems;
    for (const Command& pass : command.family().passes(command, {})) {
        problems.push_back({pass, pass.family().summarize(pass), 1, 1});
    }

    const Handle handle(typed.text("device"));
    fmt::print("Device: {}\n", device_text(handle.device()));
    bool passed = true;
    for (const Problem& problem : problems) {
        passed = list_for_pass(handle, problem, typed.integer("verify") != 0) && passed;
    }
    fmt::print("\n* is the library's choice.\n");
    return passed;
}

}  // namespace tandem::driver
