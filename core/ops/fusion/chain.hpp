// A chain of operators is plain data, and fusing it is not a matter of kernels: the whole chain
// lowers to one problem of its first operator, whose kernels apply the rest as they store.
// Fusion plans and Find 2.0's problems are two ways of writing a chain down.
#pragma once

#include <span>
#include <variant>

#include <miopen/batch_norm.h>

#include "core/ops/convolution/problem.hpp"

namespace tandem::fusion {

// Each kind of stage holds what is fixed when the chain is built. Its `Arguments` come with a run.

struct Convolution {
    convolution::Descriptor descriptor;
    /// The weights; for the weights' gradient, whose input is x, it is dy.
    Tensor operand;
    convolution::Direction direction = convolution::Direction::forward;

    struct Arguments {
        const void* operand = nullptr;
        double alpha = 1;
        double beta = 0;
    };
};

struct Bias {
    Tensor tensor;

    struct Arguments {
        const void* tensor = nullptr;
    };
};

struct BatchNormInference {
    Tensor parameters;

    struct Arguments {
        const void* scale = nullptr;
        const void* shift = nullptr;
        const void* mean = nullptr;
        const void* variance = nullptr;
        double epsilon = 0;
    };
};

struct Activation {
    miopenActivationMode_t mode;

    struct Arguments {
        double alpha = 0;
        double beta = 0;
        double gamma = 0;
    };
};

template <class... Kinds>
struct StageKinds {
    using Stage = std::variant<Kinds...>;
    using Arguments = std::variant<std::monostate, typename Kinds::Arguments...>;
};
using Kinds = StageKinds<Convolution, Bias, BatchNormInference, Activation>;
using Stage = Kinds::Stage;
using StageArguments = Kinds::Arguments;

struct Chain {
    Tensor input;
    Tensor output;
    std::span<const Stage> stages;
};

struct Arguments {
    const void* input = nullptr;
    const void* output = nullptr;
    std::span<const StageArguments> stages;  ///< By position.
};

struct Lowered {
    std::variant<convolution::Problem> typed_problem;
    Call call;

    [[nodiscard]] const Problem& problem() const {
        return std::visit([](const Problem& typed) -> const Problem& { return typed; },
                          typed_problem);
    }
};

/// Fails with UnsupportedOp if the stages do not fuse, and with BadParm if an argument is missing.
/// With no arguments, the result serves to build kernels and not to run. Nothing is allocated.
Lowered lower(const Chain& chain, const std::optional<Arguments>& arguments = {});

}  // namespace tandem::fusion
