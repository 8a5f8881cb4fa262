/** @file
 * The flags that describe a convolution, which `conv` and `CBAInfer` share, and what they mean. */
#pragma once

#include <cstdint>
#include <string>

#include "driver/family.hpp"
#include "driver/operation.hpp"
#include "reference/convolution.hpp"

namespace tandem::driver {

/** `CBAInfer` has other defaults, and gives some of the letters other meanings. */
Flags convolution_flags(bool fused);

/** Rewrites those flags for the axes that there are, and for the layout and precision that `run`
 * asks for. */
void apply_choices(Command& command, const Choices& choices);

/** The input tensor alone, for chains that have no convolution. */
reference::Description input_of(const Command& command);

struct ConvolutionShape {
    explicit ConvolutionShape(const Command& command);

    Summary summary(std::string_view direction) const;

    client::Convolution descriptor() const;

    /** One value for each channel of y. */
    reference::Description bias() const;

    /** Weights that keep y about as large as x, as a network's do. */
    Fill weight_fill() const;

    /** The geometry, with the rounding that the math type and the solver's algorithm allow. */
    reference::Convolution as_computed_by(std::uint64_t solver) const;

    reference::Convolution geometry;
    reference::Description x;
    reference::Description w;
    reference::Description y;
    int math_type; /**< A miopenMathType_t, or -1 to leave the descriptor's own. */
};

}  // namespace tandem::driver
