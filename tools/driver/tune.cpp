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
    const Handle handle(device);
    client::check(miopenSetTuningPolicy(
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
        Result result = run_problem(Handle(device), problem, options.verify, progress);
        if (result.choice == tandemChoiceGuessed && result.failure.empty()) {
            result.failure =
                "nothing was stored: the search gave up, or its record cannot be written or is a "
                "later version's";
        }
        return result;
    } catch (const std::exception& error) {
        return {.problem = &problem, .failure = error.what()};
    }
}

/** Without a search, a gain would be noise. */
std::string before_and_after(double before, double after, bool was_searched) {
    const bool has_gain = was_searched && before > 0 && after > 0;
    return fmt::format("{:11.4f} {:11.4f} {:>7}", before, after,
                       has_gain ? fmt::format("{:.2f}x", before / after) : "-");
}

std::string_view record_of(const Result& result, bool was_searched) {
    if (result.choice != tandemChoiceTuned) return "none";
    return was_searched ? "new" : "kept";
}

}  // namespace

bool tune_workload(const Handle& handle, const Workload& workload, const TuneOptions& options) {
    require_writable_records();
    const ProblemColumns columns(workload);
    fmt::print("Device: {}\nEach row is stored as it is printed, so Ctrl-C keeps them.\n\n",
               device_text(handle.device()));
    fmt::print("{} {:>11} {:>11} {:>7}  record  check   solver\n", columns.heading(), "ms before",
               "ms after", "gain");
    std::fflush(stdout);
    Progress progress(workload.problems.size());
    progress.show("building", "kernels");
    warm_up(handle, workload);

    std::vector<Result> before;
    std::vector<Result> after;
    int searched = 0;
    int kept = 0;
    for (const Problem& problem : workload.problems) {
        const Result& old = before.emplace_back(run_problem(handle, problem, false, progress));
        const bool is_kept = old.choice == tandemChoiceTuned && !options.again;
        const Result& tuned =
            after.emplace_back(tune_problem(handle.device().name, problem, options, progress));
        const bool was_searched = tuned.choice == tandemChoiceTuned && !is_kept;
        searched += was_searched ? 1 : 0;
        kept += is_kept ? 1 : 0;
        progress.finish_item();
        fmt::print("{} {}  {:6}  {:6}  {}\n", columns.row(problem),
                   before_and_after(old.milliseconds, tuned.milliseconds, was_searched),
                   record_of(tuned, was_searched), tuned.verdict(), tuned.solver);
        std::fflush(stdout);
        report_failure(tuned, handle.device());
        // The totals compare like with like.
        if (tuned.milliseconds == 0) before.pop_back();
    }
    fmt::print(
        "{} {}\n\n", columns.label("total, weighted by count"),
        before_and_after(Totals(before).milliseconds, Totals(after).milliseconds, searched > 0));
    if (kept > 0) fmt::print("{} had a record already; --again searches those too.\n", kept);
    print_summary(after);
    return Totals(after).failures == 0;
}

}  // namespace tandem::driver
