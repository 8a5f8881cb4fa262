// The hard data that the operators with sums are tested on.
#pragma once

#include <functional>

#include "reference/host_tensor.hpp"

namespace tandem::test {

enum class Role {
    data,
    /// Leaves out the values near overflow, whose products with the data would be out of range.
    gradient,
};

/// Calls `check` with each hardship. Outliers come first and last, NaN and both infinities come
/// alone and together, and one outlier stands on a mean far from zero.
void for_each_hard_input(const reference::Description& description, Role role,
                         const std::function<void(const reference::HostTensor&)>& check);

}  // namespace tandem::test
