#include "driver/check/worker.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <span>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "driver/check/child.hpp"
#include "driver/check/parts.hpp"
#include "driver/library.hpp"

namespace tandem::driver::check {
namespace {

using Outcome = Finding::Outcome;

constexpr std::string_view finding_mark = "tandem finding ";

/** The user's switches would change which solvers run, and what the log says. */
void set_switches() {
    std::vector<std::string> names;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view variable = *entry;
        const std::string_view name = variable.substr(0, variable.find('='));
        const bool is_of_cache = name.find("CACHE") != std::string_view::npos;
        if (name.starts_with("MIOPEN_") && !is_of_cache && !name.ends_with("_PATH"))
            names.emplace_back(name);
    }
    for (const std::string& name : names) unsetenv(name.c_str());
    setenv("MIOPEN_FIND_MODE", "FAST", 1);
    setenv("MIOPEN_LOG_LEVEL", "6", 1);
    // With one build at a time, the latest line of the log names the program of a crash.
    setenv("MIOPEN_COMPILE_PARALLEL_LEVEL", "1", 1);
}

std::pair<Outcome, std::string> outcome_of(const Step& step) {
    try {
        return {Outcome::right, step.run()};
    } catch (const client::Error& error) {
        const bool applies =
            error.status() != miopenStatusNotImplemented ||
            std::string_view(error.what()).find(" needs ") == std::string_view::npos;
        return {applies ? Outcome::failed : Outcome::inapplicable, error.what()};
    } catch (const std::exception& error) {
        return {Outcome::failed, error.what()};
    }
}

/** What a worker's output has said during one step. */
class Clues {
public:
    void note(const std::string& line) {
        const bool is_logged = line.starts_with("MIOpen");
        const std::string message = is_logged ? line.substr(line.find(": ") + 2) : line;
        if (!is_logged && !line.empty()) drivers_words_ = line;
        if (message.starts_with("passing over ")) rejection_ = message;
        if (message.starts_with("compiling ") || message.starts_with("loading "))
            place_ = "while " + message;
        if (message.starts_with("prepared ")) place_ = "in" + message.substr(message.find(' '));
    }

    /** A kernel that the library passed over has failed, even if the step went on without it. */
    Finding finding(const Step& step, Outcome outcome, const std::string& text) const {
        if (!rejection_.empty()) return {step.subject, Outcome::failed, rejection_};
        const bool has_failed = outcome == Outcome::failed || outcome == Outcome::hung;
        return {step.subject, outcome, has_failed && !place_.empty() ? text + ", " + place_ : text};
    }

    Finding crash(const Step& step, const std::string& ending) const {
        const std::string words = drivers_words_.empty() ? "" : " after \"" + drivers_words_ + '"';
        return finding(step, Outcome::failed, fmt::format("crashed ({}){}", ending, words));
    }

private:
    std::string place_;
    std::string rejection_;
    std::string drivers_words_;
};

/** Adds a finding for each step that one worker reaches, and for the one at which it stops. */
void follow(Child& worker, std::span<const Step> steps, std::chrono::seconds patience,
            std::vector<Finding>& findings) {
    for (const Step& step : steps.subspan(findings.size())) {
        const auto deadline = std::chrono::steady_clock::now() + patience;
        Clues clues;
        std::optional<std::string> line;
        while ((line = worker.next_line(deadline)) && !line->starts_with(finding_mark)) {
            clues.note(*line);
        }
        if (!line) {
            const std::optional<std::string> ending = worker.ending();
            findings.push_back(ending
                                   ? clues.crash(step, *ending)
                                   : clues.finding(step, Outcome::hung,
                                                   fmt::format("hung for {} s", patience.count())));
            return;
        }
        const auto [outcome, text] = nlohmann::json::parse(line->substr(finding_mark.size()))
                                         .get<std::pair<Outcome, std::string>>();
        findings.push_back(clues.finding(step, outcome, text));
        // A device may be unusable to a process after a fault.
        if (outcome == Outcome::failed) return;
    }
}

}  // namespace

void work(std::string_view part, const std::string& device, std::size_t first) {
    // A worker that hangs must not outlive a parent that is killed.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    set_switches();
    const rlimit no_core_files{};
    setrlimit(RLIMIT_CORE, &no_core_files);
    const std::vector<Step> steps = steps_of(part, device);
    for (std::size_t index = first; index < steps.size(); ++index) {
        const nlohmann::json finding = outcome_of(steps[index]);
        fmt::print("\n{}{}\n", finding_mark,
                   finding.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
        std::fflush(stdout);
    }
}

std::vector<Finding> supervise(std::string_view part, const std::string& device,
                               std::chrono::seconds patience) {
    const std::vector<Step> steps = steps_of(part, device);
    std::vector<Finding> findings;
    while (findings.size() < steps.size()) {
        if (!findings.empty() && findings.back().outcome >= Outcome::hung) {
            findings.push_back({steps[findings.size()].subject, Outcome::left_out, {}});
            continue;
        }
        Child worker({"check", "--device", device, "--work", std::string(part), "--from",
                      std::to_string(findings.size())});
        follow(worker, steps, patience, findings);
    }
    return findings;
}

}  // namespace tandem::driver::check
