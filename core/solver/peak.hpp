// A device's peak in plain fp32 arithmetic. No driver reports it, so it is measured.
#pragma once

#include "core/runtime/executor.hpp"

namespace tandem {

/// In operations a second, of which a multiply-add is two. It waits for the device.
double measure_peak(Executor& executor);

}  // namespace tandem
