/** @file
 * `tandem time`: times commands as they arrive on standard input, so that another program decides
 * when each measurement is taken. tools/bench uses it to take turns with a peer on the CPU. */
#pragma once

#include "driver/library.hpp"

namespace tandem::driver {

/** Answers each line with a line of JSON, until the input ends. A repeated line reuses its buffers.
 */
void time_on_request(const Handle& handle);

}  // namespace tandem::driver
