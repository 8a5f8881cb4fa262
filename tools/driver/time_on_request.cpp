#include "driver/time_on_request.hpp"

#include <cstdio>
#include <iostream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "driver/operation.hpp"
#include "driver/stopwatch.hpp"
#include "driver/workload.hpp"

namespace tandem::driver {

void time_on_request(const Handle& handle) {
    std::unique_ptr<Operation> operation;
    std::string prepared;
    for (std::string line; std::getline(std::cin, line); prepared = line) {
        if (!operation || line != prepared) {
            const Workload workload = parse_workload(line, "standard input", {});
            if (workload.problems.size() > 1)
                throw UsageError(fmt::format("'{}' has several passes; choose one with -F", line));
            operation.reset();
            operation = run_once(handle, workload.problems.front().command);
        }
        const nlohmann::json answer{
            {"solver", solver_name(operation->solver())},
            {"time_ms", round_milliseconds([&] { operation->launch(); }, [&] { handle.wait(); })}};
        fmt::print("{}\n", answer.dump());
        std::fflush(stdout);
    }
}

}  // namespace tandem::driver
