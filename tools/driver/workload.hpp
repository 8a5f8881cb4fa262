/** @file
 * A workload is the driver commands in a file, which may be a list or a pasted log. Lines that
 * hold no command are passed over. A faulty command is an error if a person wrote it, who can mend
 * it. If its line names MIOpenDriver it is a log's, and is left out while the others run. */
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/family.hpp"

namespace tandem::driver {

/** Over a million logged commands. */
constexpr std::size_t workload_size_limit = std::size_t{256} << 20;

/** A large network has a few hundred. */
constexpr std::size_t workload_problem_limit = 100'000;

/** What replaces the settings of every command. */
struct Overrides {
    std::optional<std::int64_t> batch;
    std::optional<miopenDataType_t> type;
    Choices choices;
    bool packs_weights = false;
};

/** One pass, and how often the workload holds it. */
struct Problem {
    Command command;
    Summary summary;
    std::size_t line; /**< Where it first occurs. */
    std::int64_t weight;

    /** The data type's name, or "tf32". */
    std::string_view type() const { return summary.tf32 ? "tf32" : type_name(command.type()); }
};

/** The commands that do not run for one reason. */
struct LeftOut {
    std::string reason;
    std::size_t line; /**< The first one's. */
    std::size_t count = 0;

    std::string text() const;
};

struct Workload {
    std::vector<Problem> problems; /**< At least one, and all different. */
    std::vector<LeftOut> left_out;
};

/** @param name what errors call the file. */
Workload parse_workload(std::string bytes, const std::string& name, const Overrides& overrides);

/** @param path a file, or "-" for standard input. */
Workload load_workload(const std::string& path, const Overrides& overrides);

}  // namespace tandem::driver
