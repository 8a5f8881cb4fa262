/** @file
 * The JSON report. It gives every flag of each problem, so that tools/bench can pose the same
 * problem to a peer without parsing workloads itself. */
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "driver/report.hpp"

namespace tandem::driver {
namespace {

using Json = nlohmann::ordered_json;

Json flags_of(const Command& command) {
    Json flags;
    for (const Flag& flag : command.family().flags) {
        if (flag.role != Role::problem || std::holds_alternative<Refused>(flag.values)) continue;
        Json& value = flags[std::string(flag.name)] = command.text(flag.name);
        if (std::holds_alternative<Integer>(flag.values)) value = command.integer(flag.name);
        if (std::holds_alternative<Real>(flag.values)) value = command.real(flag.name);
    }
    return flags;
}

Json to_json(const Result& result) {
    const Problem& problem = *result.problem;
    const bool ran = result.milliseconds > 0;
    return {
        {"command", problem.command.spelling()},
        {"family", problem.command.family().name()},
        {"line", problem.line},
        {"weight", problem.weight},
        {"shape", problem.summary.shape},
        {"direction", problem.summary.direction},
        {"type", problem.type()},
        {"layout", problem.summary.layout},
        {"flops", problem.summary.flops},
        {"bytes", problem.summary.bytes},
        {"solver", ran ? Json(result.solver) : Json()},
        {"time_ms", ran ? Json(result.milliseconds) : Json()},
        {"verified", result.verified},
        {"error", result.failure.empty() ? Json() : Json(result.failure)},
        {"flags", flags_of(problem.command)},
    };
}

}  // namespace

void print_json(const tandemDevice_t& device, std::span<const Result> results,
                std::span<const LeftOut> left_out) {
    const Totals totals(results);
    Json report{{"device", device.name},       {"model", device.model},
                {"gpu", device.isGpu},         {"time_ms", totals.milliseconds},
                {"failures", totals.failures}, {"left_out", Json::array()}};
    for (const auto& [reason, line, count] : left_out)
        report["left_out"].push_back({{"reason", reason}, {"line", line}, {"count", count}});
    for (const Result& result : results) report["problems"].push_back(to_json(result));
    fmt::print("{}\n", report.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace tandem::driver
