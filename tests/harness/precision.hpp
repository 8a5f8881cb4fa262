// Most of Intel's GPUs and of the mobile ones have no fp64. A test that needs it is skipped there,
// and a test of several types leaves that one out.
#pragma once

#include <span>
#include <vector>

#include <gtest/gtest.h>

#include "tests/harness/support.hpp"

namespace tandem::test {

bool computes_in(const support::Handle& handle, miopenDataType_t type);

/// Those of `types` in which the handle's device computes.
std::vector<miopenDataType_t> usable(const support::Handle& handle,
                                     std::span<const miopenDataType_t> types);

}  // namespace tandem::test

#define SKIP_UNLESS_COMPUTES_IN(handle, type) \
    if (!tandem::test::computes_in(handle, type)) GTEST_SKIP() << "the device has no fp64"
