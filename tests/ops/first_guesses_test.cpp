// The solver and configuration that each made-up GPU guesses first for the workloads' layers. Speed
// cannot be tested without the hardware, so this table shows when a change has moved a choice.
#include <filesystem>
#include <fstream>

#include <fmt/ranges.h>

#include "core/solver/shortlist.hpp"
#include "tests/compile/layers.hpp"
#include "tests/compile/targets.hpp"
#include "tests/harness/on_device.hpp"

namespace tandem::test {
namespace {

/// A row for each pass, with a solver's id and its configuration for each GPU.
std::vector<std::string> table_of_guesses() {
    const std::vector<DeviceFacts> devices = made_up_gpus();
    std::vector<std::string> rows{"layer\tpass"};
    for (const DeviceFacts& device : devices) rows.front() += "\t" + device.model;
    for (const std::string workload : {"resnet50", "resnet50-bn", "mobilenet_v2", "sd-vae"}) {
        for (const Pass& pass : passes_of_workload(data_path(workload + ".txt"))) {
            const std::string key = pass.problem->text();
            std::string row = fmt::format("{}:{}\t{}, {}", workload, pass.line,
                                          key.substr(0, key.find(':')), pass.use);
            for (const DeviceFacts& device : devices) {
                const Shortlist shortlist = Shortlist::guess(*pass.problem, device);
                const Candidate& first = shortlist.candidates.front();
                row += fmt::format("\t{}:{}", first.solver->id, fmt::join(first.config, ","));
            }
            rows.push_back(row);
        }
    }
    return rows;
}

TEST(FirstGuesses, AreThoseOfTheTable) {
    std::vector<std::string> stored;
    std::ifstream file(data_path("first_guesses.tsv"));
    for (std::string row; std::getline(file, row);) stored.push_back(row);

    const std::vector<std::string> rows = table_of_guesses();
    const auto [row, stored_row] = std::ranges::mismatch(rows, stored);
    if (row == rows.end() && stored_row == stored.end()) return;
    const auto fresh = std::filesystem::absolute("first_guesses.tsv");
    std::ofstream(fresh) << fmt::format("{}\n", fmt::join(rows, "\n"));
    FAIL() << "Row " << row - rows.begin() + 1 << " differs. If that is meant, copy " << fresh
           << " to tests/data.";
}

}  // namespace
}  // namespace tandem::test
