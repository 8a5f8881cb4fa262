/** @file
 * A few typical layers, timed against the device's arithmetic peak and a copy's bandwidth. */
#pragma once

#include "driver/check/parts.hpp"

namespace tandem::driver::check {

/** Each gives lines of one table. */
std::vector<Step> speed_steps(const std::string& device);

}  // namespace tandem::driver::check
