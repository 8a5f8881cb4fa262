#include "driver/report.hpp"

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>

namespace tandem::driver {
namespace {

std::string problem_text(const Problem& problem) {
    return fmt::format("{} {}", problem.command.family().name(), problem.summary.shape);
}

}  // namespace

std::string_view Result::verdict() const {
    if (!failure.empty()) return "FAILED";
    return verified ? "ok" : "-";
}

Totals::Totals(std::span<const Result> results) {
    for (const Result& result : results) {
        if (!result.failure.empty()) ++failures;
        if (result.milliseconds == 0) continue;
        const auto weight = static_cast<double>(result.problem->weight);
        milliseconds += weight * result.milliseconds;
        flops += weight * result.problem->summary.flops;
        bytes += weight * result.problem->summary.bytes;
    }
}

ProblemColumns::ProblemColumns(const Workload& workload)
    : layout_width_(std::string_view("layout").size()) {
    for (const Problem& problem : workload.problems) {
        shape_width_ = std::max(shape_width_, problem_text(problem).size());
        layout_width_ = std::max(layout_width_, problem.summary.layout.size());
    }
}

std::string ProblemColumns::heading() const {
    return fmt::format("{:{}}  pass  type {:{}} count", "problem", shape_width_, "layout",
                       layout_width_);
}

std::string ProblemColumns::row(const Problem& problem) const {
    return fmt::format("{:{}}  {:5} {:4} {:{}} {:5}", problem_text(problem), shape_width_,
                       problem.summary.direction, problem.type(), problem.summary.layout,
                       layout_width_, problem.weight);
}

std::string ProblemColumns::label(std::string_view text) const {
    return fmt::format("{:{}}", text, heading().size());
}

std::string speed_columns(double milliseconds, double flops, double bytes) {
    const auto rate = [&](double amount) {
        return amount > 0 && milliseconds > 0 ? fmt::format("{:.1f}", amount / milliseconds / 1e6)
                                              : "-";
    };
    return fmt::format("{:11.4f} {:>9} {:>7}", milliseconds, rate(flops), rate(bytes));
}

std::string device_text(const tandemDevice_t& device) {
    return fmt::format("{} ({})", device.name, device.model);
}

void print_heading(const ProblemColumns& columns, const tandemDevice_t& device) {
    fmt::print("Device: {}\n\n{} {:>11} {:>9} {:>7}  check   solver\n", device_text(device),
               columns.heading(), "ms", "GFLOP/s", "GB/s");
    std::fflush(stdout);
}

void print_row(const ProblemColumns& columns, const Result& result) {
    const Problem& problem = *result.problem;
    fmt::print("{} {}  {:6}  {}\n", columns.row(problem),
               speed_columns(result.milliseconds, problem.summary.flops, problem.summary.bytes),
               result.verdict(), result.solver);
    std::fflush(stdout);
}

void print_totals(const ProblemColumns& columns, std::span<const Result> results) {
    const Totals totals(results);
    fmt::print("{} {}\n\n", columns.label("total, weighted by count"),
               speed_columns(totals.milliseconds, totals.flops, totals.bytes));
    print_summary(results);
}

void print_summary(std::span<const Result> results) {
    if (const std::size_t failures = Totals(results).failures; failures > 0) {
        fmt::print("FAILED: {} of {}.\n", failures, results.size());
    } else if (results.front().verified) {
        fmt::print("Verified against the reference: {0} of {0}.\n", results.size());
    } else {
        fmt::print("Results were not verified.\n");
    }
}

}  // namespace tandem::driver
