/** @file
 * `tandem devices`. */
#pragma once

namespace tandem::driver {

/** Lists the devices, and says what each backend that has none is missing. Gives false if there
 * is no device at all. */
bool list_devices();

}  // namespace tandem::driver
