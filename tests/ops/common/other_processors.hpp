// The CPU's kernels as other processors would have them: a compiler splits or joins vectors of any
// width, so one processor can check them all.
#pragma once

#include <gtest/gtest.h>

#include "core/api/handle.hpp"
#include "tests/harness/support.hpp"
#include "tests/tuning/surroundings.hpp"

namespace tandem::test {

/// Runs `check` on a handle that must have made no plan yet, and only with a CPU's own solvers.
inline void as_another_processor(const support::Handle& handle, int vector_width, int cores,
                                 const std::function<void()>& check) {
    const Variable only("TANDEM_TEST_SOLVERS", "Cpu");
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
    auto& device = const_cast<DeviceFacts&>(api::handle_of(handle).queue().device());
    if (device.is_gpu) GTEST_SKIP() << "only a CPU has these kernels";
    device.vector_width = vector_width;
    device.compute_units = cores;
    check();
}

}  // namespace tandem::test
