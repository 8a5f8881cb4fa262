/** @file
 * Only workers touch the device. Each is a process that runs one part, so a driver that crashes or
 * hangs costs one step. A worker prints a line of JSON after each step, among the lines of the
 * library's log, which say which kernel is at work. */
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tandem::driver::check {

struct Finding {
    enum class Outcome : std::uint8_t { right, inapplicable, failed, hung, left_out };

    std::string subject;
    Outcome outcome;
    std::string text; /**< What the step gave, or why it did not. */
};

/** In a worker: runs the part's steps from `first` on. */
void work(std::string_view part, const std::string& device, std::size_t first);

/** In the parent: runs a part in workers, and gives a finding for each step. After a crash, a new
 * worker takes up the next step. After a step that exceeds `patience`, the rest are left out. */
std::vector<Finding> supervise(std::string_view part, const std::string& device,
                               std::chrono::seconds patience);

}  // namespace tandem::driver::check
