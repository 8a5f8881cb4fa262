#include "driver/tune.hpp"

#include <cstdio>
#include <vector>

#include <fmt/core.h>

#include "driver/cache.hpp"
#include "driver/operation.hpp"
#include "driver/run.hpp"
#include "driver/warm_up.hpp"

namespace tandem::driver {
namespace {

void search(const char* device, Command pass, bool again) {
    const support::Handle handle(device);
    support::check(miopenSetTuningPolicy(
        handle, again ? miopenTuningPolicySearchDbUpdate : miopenTuningPolicySearch));
    // Only Find is given a workspace that suits every solver.
    if (pass.has("solution")) pass.set("solution", -1);
    run_once(handle, pass);
}

/** The result is from a new handle, which like a user's program knows only what was stored. */
Result tune_problem(const char* device, const Problem& problem, const TuneOptions& options,
                    Progress& progress) {
    try {
        progress.show("tuning", problem.summary.shape);
        search(device, problem.command, options.again);
        return run_problem(support::Handle(device), problem, options.verify, progress);
    } catch (const std::exception& error) {
        return {.problem = &problem, .failure = error.what()};
    }
}

std::string before_and_after(double before, double after) {
    const std::string gain = before > 0 && after > 0 ? fmt::format("{:.2f}x", before / after) : "-";
    return fmt::format("{:11.4f} {:11.4f} {:>7}", before, after, gain);
}

}  // namespace

bool tune_workload(const support::Handle& handle, const Workload& workload,
                   const TuneOptions& options) {
    require_writable_records();
    const ProblemColumns columns(workload);
    fmt::print("Device: {}\nEach row is stored as it is printed, so Ctrl-C keeps them.\n\n",
               device_text(handle.device()));
    fmt::print("{} {:>11} {:>11} {:>7}  check   solver\n", columns.heading(), "ms before",
               "ms after", "gain");
    std::fflush(stdout);
    Progress progress(workload.problems.size());
    progress.show("building", "kernels");
    warm_up(handle, workload);

    std::vector<Result> before;
    std::vector<Result> after;
    for (const Problem& problem : workload.problems) {
        before.push_back(run_problem(handle, problem, false, progress));
        const Result& tuned =
            after.emplace_back(tune_problem(handle.device().name, problem, options, progress));
        progress.finish_item();
        fmt::print("{} {}  {:6}  {}\n", columns.row(problem),
                   before_and_after(before.back().milliseconds, tuned.milliseconds),
                   tuned.verdict(), tuned.solver);
        std::fflush(stdout);
        report_failure(tuned, handle.device());
        // The totals compare like with like.
        if (tuned.milliseconds == 0) before.pop_back();
    }
    fmt::print("{} {}\n\n", columns.label("total, weighted by count"),
               before_and_after(Totals(before).milliseconds, Totals(after).milliseconds));
    print_summary(after);
    return Totals(after).failures == 0;
}

}  // namespace tandem::driver
