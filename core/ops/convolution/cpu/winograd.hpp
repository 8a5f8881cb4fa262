// The weight gradient of ConvCpuWinograd (kernels_cl/cpu/convolution/winograd_wgrad.cl), and the
// costs that it shares with the other passes.
#pragma once

#include "core/ops/convolution/cpu/own_kernel.hpp"

namespace tandem::kernel {
#include "kernels_cl/cpu/convolution/winograd.h"
}

namespace tandem::convolution::cpu_winograd {

/// Costs are in one core's multiply-adds, as measured with AVX2. These three are those of
/// transforming a tile, for one channel or filter.
inline constexpr double input_cost = 150;
inline constexpr double output_cost = 130;
inline constexpr double gradient_cost = 90;

/// What the weight gradient needs beyond the other passes.
Refusal refusal_of_wgrad(const Problem& problem);

double cost_of_wgrad(const Problem& problem, const DeviceFacts& device);
Plan plan_of_wgrad(const Problem& problem, const DeviceFacts& device);

}  // namespace tandem::convolution::cpu_winograd
