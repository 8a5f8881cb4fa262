// A convolution as data, and the one check that every convolution test applies to it.
#pragma once

#include <string>

#include "reference/activation.hpp"
#include "reference/convolution.hpp"
#include "tests/harness/on_device.hpp"
#include "tests/ops/convolution/calls.hpp"

namespace tandem::test {

using reference::HostTensor;
using reference::Lengths;

/// What follows the convolution in a fusion plan. With none of it, the plain call is made.
struct Fusion {
    bool bias = false;
    bool residual = false;
    std::optional<miopenBatchNormMode_t> batch_norm;
    std::optional<reference::Activation> activation;

    [[nodiscard]] bool any() const { return bias || residual || batch_norm || activation; }

    /// Whether nothing after the sum rounds, given small integers.
    [[nodiscard]] bool keeps_integers() const {
        return !batch_norm && (!activation || activation->mode == miopenActivationRELU);
    }
};

inline constexpr reference::Activation relu{miopenActivationRELU};
inline constexpr Fusion bias_relu{.bias = true, .activation = relu};
inline constexpr Fusion residual_relu{.bias = true, .residual = true, .activation = relu};

struct ConvolutionCase {
    std::string name;
    Lengths x;
    Lengths w;
    /// One value serves all the spatial axes.
    Lengths pads{0};
    Lengths strides{1};
    Lengths dilations{1};
    int groups = 1;
    bool transposed = false;
    Lengths output_pads{0};

    miopenDataType_t type = miopenFloat;
    std::optional<miopenDataType_t> y_type;
    /// Of x, w and y; one value serves all three. NCHW and NHWC stand for their 3-D forms too.
    std::vector<miopenTensorLayout_t> layouts{miopenTensorNCHW};
    int gap = 0;  ///< Unused elements after each run of a tensor's innermost axis.
    Placement placement = Placement::aligned;
    bool has_offsets = false;  ///< Each descriptor has one of its own, as when it is unaligned.

    std::vector<Direction> directions{Direction::forward};
    double alpha = 1;
    double beta = 0;
    Fusion fusion;
    bool allows_tf32 = false;
    Configs configs = Configs::best_guess;

    [[nodiscard]] reference::Convolution geometry() const;
    [[nodiscard]] convolution::ForwardNames<reference::Description> descriptions() const;
    /// For asking solvers about it without a device's buffers.
    [[nodiscard]] convolution::Problem problem(Direction direction) const;
    [[nodiscard]] convolution::Problem problem() const { return problem(directions.front()); }
};

std::ostream& operator<<(std::ostream& stream, const ConvolutionCase& given);

/// Tests of the API share these few cases, and so the programs that they need.
inline const ConvolutionCase ordinary{.x = {2, 5, 9, 7}, .w = {7, 5, 3, 3}, .pads = {1}};
ConvolutionCase ordinary_with(const Fusion& fusion);

class ConvolutionTest : public CaseTest<ConvolutionCase> {
protected:
    /// Skips a case whose type the device lacks.
    void SetUp() override;

    /// Runs each direction with every solver, on small integers (exactly, where the algorithm
    /// allows) and on random reals, and compares every element with the reference.
    void check(const ConvolutionCase& given, std::uint64_t config_seed = 0);
};

}  // namespace tandem::test
