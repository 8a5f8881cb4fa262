/** @file
 * What `tandem check` does on the device. It has a part for each solver, one that describes the
 * device, and one that times it. A part is a list of steps. */
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tandem::driver::check {

constexpr std::string_view device_part = "device";
constexpr std::string_view speed_part = "speed";

struct Step {
    std::string subject;
    /** Gives any text for the report. It throws if it fails, and with the status NotImplemented if
     * it is not for this device. */
    std::function<std::string()> run;
};

/** The device is not touched until a step runs. */
std::vector<Step> steps_of(std::string_view part, const std::string& device);

}  // namespace tandem::driver::check
