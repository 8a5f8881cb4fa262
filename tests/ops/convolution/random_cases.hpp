// Convolutions drawn at random. A seed gives the same case on every machine.
//
// Building a program takes far longer than running a small problem, and programs differ by type,
// layout and epilogue. So those are fixed for a whole family of cases, and the rest is drawn.
#pragma once

#include "tests/ops/convolution/convolution_cases.hpp"

namespace tandem::test {

/// Takes the type, layouts, fusion, TF32 and configurations from `family`. If it has no layouts,
/// they are drawn too, for each tensor apart. So is the direction, unless it names a gradient.
ConvolutionCase random_case(const ConvolutionCase& family, std::uint64_t seed);

}  // namespace tandem::test
