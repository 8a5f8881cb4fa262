// Find 2.0's problems and solutions. A problem is steps: operators whose tensors go by ids. Nothing
// is checked until the steps are lowered, which hands each step's output to the next and makes a
// chain of them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <miopen/find.h>

#include "core/ops/fusion/chain.hpp"

namespace tandem::fusion {

using TensorId = miopenTensorArgumentId_t;
using TensorsById = std::map<TensorId, TensorDescriptor>;

struct BiasOperator {};

struct BatchNormOperator {
    miopenBatchNormMode_t mode;
    bool has_running_statistics;
};

using Operator = std::variant<convolution::Descriptor, BiasOperator, BatchNormOperator,
                              ActivationDescriptor, softmax::Descriptor, mha::Descriptor>;

struct Step {
    /// Fails unless the operator is valid and has this direction.
    static Step make(const Operator& applied, miopenProblemDirection_t direction);

    Operator applied;
    miopenProblemDirection_t direction;
    TensorsById tensors;
};

using Steps = std::vector<Step>;

/// The buffers and scalars that a caller names.
struct Supplied {
    Purpose purpose;
    std::span<const miopenTensorArgument_t> arguments;
    TensorsById tensors;  ///< The descriptors that came with them.
};

/// Fails with InvalidValue if a descriptor or an argument is missing, with NotImplemented if an
/// argument brings another descriptor than the steps have, and otherwise as a chain does.
Lowered lower(const Steps& steps, const Supplied& supplied);

/// The same for a step of attention.
Lowered lower_mha(const Step& step, const Supplied& supplied);

struct Solution {
    Steps steps;
    SolverId solver = 0;
    Config config;
    float milliseconds = 0;
    std::size_t workspace_bytes = 0;
};

/// The bytes that carry a solution to another process.
std::string save(const Solution& solution);

/// Fails with UnknownError for bytes that are damaged, with InvalidValue for those of something
/// else, and with VersionMismatch for those of another format.
Solution load(std::string_view bytes);

}  // namespace tandem::fusion
