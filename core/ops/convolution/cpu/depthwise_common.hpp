// What the two depthwise solvers for CPUs share. One fills its vectors with channels, and the other
// with a plane's positions.
#pragma once

#include "core/ops/convolution/cpu/common.hpp"

namespace tandem::convolution::cpu {

Refusal depthwise_refusal(const Problem& problem, const DeviceFacts& device);

/// Whether the channels come last, and fill a vector.
bool has_vectors_of_channels(const Problem& problem, const DeviceFacts& device);

/// The weight gradient, from a launch whose first axis splits the sums. It is given the room for
/// its partial sums as a last argument.
Plan plan_depthwise_gradient(const Problem& problem, const DeviceFacts& device, Launch launch);

}  // namespace tandem::convolution::cpu
