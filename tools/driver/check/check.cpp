#include "driver/check/check.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <cstdio>
#include <future>
#include <mutex>
#include <thread>

#include <fmt/format.h>
#include <tandem/tandem.h>

#include "driver/check/anonymous.hpp"
#include "driver/check/cases.hpp"
#include "driver/check/parts.hpp"
#include "driver/check/worker.hpp"
#include "driver/printable.hpp"
#include "driver/progress.hpp"

namespace tandem::driver::check {
namespace {

using Outcome = Finding::Outcome;

struct Part {
    std::string_view name;
    std::vector<Finding> findings; /**< None if it was left out. */

    std::ptrdiff_t count(Outcome outcome) const {
        return std::ranges::count(findings, outcome, &Finding::outcome);
    }
    std::ptrdiff_t failures() const { return count(Outcome::failed) + count(Outcome::hung); }
};

void print_line(const std::string& text) {
    fmt::print("{}\n", printable(without_paths(text)));
    std::fflush(stdout);
}

Part run(std::string_view name, const Options& options) {
    return {name, supervise(name, options.device, std::chrono::seconds(options.patience_seconds))};
}

/** Most of the time goes into compiling, so several workers run at once. Says whether the device
 * still answers: one that has hung again and again is given no more parts. */
bool run_side_by_side(std::vector<Part>& parts, const Options& options) {
    constexpr unsigned most_workers = 8;
    constexpr int most_hangs = 4;
    std::atomic<std::size_t> next = 0;
    std::atomic<std::ptrdiff_t> hangs = 0;
    std::mutex mutex;
    Progress progress(parts.size());
    const auto take_parts = [&] {
        for (std::size_t index = next++; index < parts.size() && hangs < most_hangs;
             index = next++) {
            Part& part = parts[index];
            {
                const std::scoped_lock lock(mutex);
                if (index > 0) progress.finish_item();
                progress.show("checking", part.name);
            }
            part = run(part.name, options);
            hangs += part.count(Outcome::hung);
        }
    };
    std::vector<std::future<void>> threads(
        std::clamp(std::thread::hardware_concurrency(), 1U, most_workers));
    std::ranges::generate(threads, [&] { return std::async(std::launch::async, take_parts); });
    for (std::future<void>& thread : threads) thread.get();
    progress.finish_item();
    return hangs < most_hangs;
}

void print_texts(const Part& part) {
    for (const Finding& finding : part.findings) {
        if (finding.outcome == Outcome::right) print_line(finding.text);
    }
}

void print_table(const std::vector<Part>& solvers) {
    std::vector<std::string_view> for_other_devices;
    print_line(fmt::format("\n{:24} {:>5} {:>6}", "solver", "right", "failed"));
    for (const Part& part : solvers) {
        if (part.findings.empty()) {
            print_line(fmt::format("{:24} not checked, after the device had hung", part.name));
        } else if (part.count(Outcome::inapplicable) == std::ssize(part.findings)) {
            for_other_devices.push_back(part.name);
        } else {
            print_line(fmt::format("{:24} {:5} {:6}{}", part.name, part.count(Outcome::right),
                                   part.failures(), part.failures() > 0 ? "  FAILED" : ""));
        }
    }
    if (for_other_devices.empty()) return;
    print_line(fmt::format("\nNot for this device: {}.", fmt::join(for_other_devices, ", ")));
}

/** Gives their number. */
std::ptrdiff_t print_failures(const std::vector<Part>& parts) {
    constexpr std::size_t longest_text = 1000;
    std::ptrdiff_t count = 0;
    for (const Part& part : parts) {
        for (const auto& [subject, outcome, text] : part.findings) {
            if (outcome != Outcome::failed && outcome != Outcome::hung) continue;
            print_line(fmt::format("\nFAILED: {}, {}\n  {}", part.name, subject,
                                   text.substr(0, longest_text)));
            ++count;
        }
    }
    return count;
}

}  // namespace

bool check_device(const Options& options) {
    const auto is_wanted = [&](std::string_view name) {
        const auto lower = [](unsigned char letter) { return std::tolower(letter); };
        return options.only.empty() ||
               !std::ranges::search(name, options.only, {}, lower, lower).empty();
    };
    std::vector<Part> parts;
    for (const std::string_view solver : checked_solvers()) {
        if (is_wanted(solver)) parts.push_back({solver, {}});
    }
    if (parts.empty() && !is_wanted(speed_part)) {
        throw UsageError(fmt::format("no solver has \"{}\" in its name", options.only));
    }

    const Stopwatch stopwatch;
    utsname system{};
    uname(&system);
    print_line(
        fmt::format("Tandem {} on {} {}", tandemGetVersion(), system.sysname, system.machine));
    const Part device = run(device_part, options);
    print_texts(device);
    if (print_failures({device}) > 0) return false;

    const bool answers = run_side_by_side(parts, options);
    if (!parts.empty()) print_table(parts);
    std::ptrdiff_t right = 0;
    for (const Part& part : parts) right += part.count(Outcome::right);
    if (answers && is_wanted(speed_part)) {
        print_line("");
        print_texts(parts.emplace_back(run(speed_part, options)));
    }
    const std::ptrdiff_t failures = print_failures(parts);
    const bool passed = failures == 0 && (right > 0 || is_wanted(speed_part));
    print_line(fmt::format("\n{}: {} right and {} failed, in {:.0f} s.",
                           passed ? "Passed" : "FAILED", right, failures,
                           stopwatch.milliseconds() / 1000));
    return passed;
}

}  // namespace tandem::driver::check
