#include "driver/run.hpp"

#include <cstdio>
#include <vector>

#include <fmt/core.h>

#include "driver/operation.hpp"
#include "driver/warm_up.hpp"

namespace tandem::driver {
namespace {

std::string first_mismatch(const std::vector<Check>& checks) {
    for (const Check& check : checks) {
        if (!check.comparison.passed()) return check.what + ": " + check.comparison.message;
    }
    return {};
}

}  // namespace

Result run_problem(const Handle& handle, const Problem& problem, bool verify, Progress& progress) {
    Result result{&problem};
    try {
        progress.show("preparing", problem.summary.shape);
        const auto operation = problem.command.family().prepare(handle, problem.command);
        operation->launch();
        result.solver = solver_name(operation->solver());
        result.choice = operation->choice();
        if (verify) {
            progress.show("verifying", problem.summary.shape);
            result.failure = first_mismatch(operation->verify());
            result.verified = result.failure.empty();
        }
        progress.show("timing", problem.summary.shape);
        result.milliseconds = operation->benchmark();
    } catch (const std::exception& error) {
        result.failure = error.what();
    }
    return result;
}

void report_failure(const Result& result, const tandemDevice_t& device) {
    if (result.failure.empty()) return;
    fmt::print(stderr, "tandem: line {}: {}\n  to rerun it: tandem {} --device {}\n",
               result.problem->line, result.failure, result.problem->command.spelling(),
               device.name);
}

bool run_workload(const Handle& handle, const Workload& workload, const RunOptions& options) {
    const ProblemColumns columns(workload);
    if (!options.json) print_heading(columns, handle.device());
    Progress progress(workload.problems.size());
    progress.show("building", "kernels");
    warm_up(handle, workload);
    std::vector<Result> results;
    for (const Problem& problem : workload.problems) {
        const Result& result =
            results.emplace_back(run_problem(handle, problem, options.verify, progress));
        progress.finish_item();
        if (!options.json) print_row(columns, result);
        report_failure(result, handle.device());
    }
    if (options.json) {
        print_json(handle.device(), results, workload.left_out);
    } else {
        print_totals(columns, results);
    }
    return Totals(results).failures == 0;
}

}  // namespace tandem::driver
