/** @file
 * `tandem check`: verifies every solver on a device, and prints a report that can be made public.
 */
#pragma once

#include <string>

namespace tandem::driver::check {

struct Options {
    std::string device;
    std::string only; /**< If given, only the parts whose names hold this text. */
    int patience_seconds = 90;
};

/** Says whether all that applies to the device was checked, and was right. */
bool check_device(const Options& options);

}  // namespace tandem::driver::check
