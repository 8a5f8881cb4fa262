// A chain of operators is plain data, and fusing it is not a matter of kernels: the whole chain
// lowers to one problem of its first operator, whose kernels apply the rest as they store.
// Fusion plans and Find 2.0's problems are two ways of writing a chain down.
#pragma once

#include <span>
#include <variant>

#include "core/ops/batch_norm/problem.hpp"
#include "core/ops/convolution/problem.hpp"
#include "core/ops/mha/problem.hpp"
#include "core/ops/softmax/problem.hpp"

namespace tandem::fusion {

// Each kind of stage holds what is fixed when the chain is built. Its `Arguments` come with a run.

struct Convolution {
    convolution::Descriptor descriptor;
    /// The weights; for the weights' gradient, whose input is x, it is dy.
    Tensor operand;
    convolution::Direction direction = convolution::Direction::forward;

    struct Arguments {
        Buffer operand;
        double alpha = 1;
        double beta = 0;
    };
};

struct Bias {
    Tensor tensor;

    struct Arguments {
        Buffer tensor;
    };
};

/// The chain itself supplies the data that passes through it.
struct BatchNormArguments {
    batch_norm::Buffers buffers;
    double epsilon = 1e-5;  ///< Backward takes none, and recomputes statistics with this one.
    double average_factor = 0;
};

struct BatchNormInference {
    miopenBatchNormMode_t mode;
    Tensor parameters;

    /// The estimates are the buffers' saved statistics.
    struct Arguments : BatchNormArguments {};
};

struct BatchNormTraining {
    miopenBatchNormMode_t mode;
    Tensor parameters;
    bool has_running_statistics;

    struct Arguments : BatchNormArguments {};
};

/// The chain's input is dy, and its output dx.
struct BatchNormBackward {
    miopenBatchNormMode_t mode;
    Tensor parameters;

    struct Arguments : BatchNormArguments {};
};

struct Activation {
    miopenActivationMode_t mode;

    struct Arguments {
        double alpha = 0;
        double beta = 0;
        double gamma = 0;
    };
};

/// This stage follows batch norm's gradient in a chain, but is applied before it.
struct ActivationBackward {
    miopenActivationMode_t mode;

    struct Arguments : Activation::Arguments {};
};

/// A softmax stands alone. With a `gradient`, which is dy, the chain's input is y and its output
/// dx.
struct Softmax {
    softmax::Descriptor descriptor;
    std::optional<Tensor> gradient;

    struct Arguments {
        Buffer gradient;
    };
};

template <class... Kinds>
struct StageKinds {
    using Stage = std::variant<Kinds...>;
    using Arguments = std::variant<std::monostate, typename Kinds::Arguments...>;
};
using Kinds = StageKinds<Convolution, Bias, BatchNormInference, BatchNormTraining,
                         BatchNormBackward, Activation, ActivationBackward, Softmax>;
using Stage = Kinds::Stage;
using StageArguments = Kinds::Arguments;

struct Chain {
    Tensor input;
    Tensor output;
    std::span<const Stage> stages;
};

enum class Purpose {
    run,
    prepare,  ///< Kernels are to be chosen, timed or built, and any argument may be missing.
};

struct Arguments {
    Purpose purpose = Purpose::prepare;
    Buffer input;
    Buffer output;
    std::span<const StageArguments> stages;  ///< By position.
};

struct Lowered {
    std::variant<convolution::Problem, elementwise::Problem, batch_norm::Problem, softmax::Problem,
                 mha::Problem>
        typed_problem;
    Call call;

    [[nodiscard]] const Problem& problem() const {
        return *std::visit([](const Problem& typed) { return &typed; }, typed_problem);
    }
};

/// Fails with UnsupportedOp if the stages do not fuse, and with BadParm if a run lacks an argument.
/// Nothing is allocated.
Lowered lower(const Chain& chain, const Arguments& arguments = {});

}  // namespace tandem::fusion
