// The objects behind a fusion plan, its operators and its arguments.
#pragma once

#include <atomic>
#include <deque>
#include <vector>

#include <miopen/fusion.h>

#include "core/api/door.hpp"
#include "core/ops/fusion/chain.hpp"

namespace tandem::api {

/// All that setting an operator's arguments needs to know, which may happen before the plan is
/// complete.
struct FusionOperator {
    std::size_t position;
    fusion::Stage stage;
    int64_t offset = 0;  ///< In bytes, of the descriptor that it was made with, if any.
};

template <>
struct Object<miopenFusionOpDescriptor> : Holding<miopenFusionOpDescriptor, FusionOperator> {};

/// It holds no handle and no kernel, so it runs on any handle, and from many threads at once.
struct FusionPlan {
    TensorDescriptor input;
    TensorDescriptor output;
    std::vector<fusion::Stage> stages;
    std::deque<Object<miopenFusionOpDescriptor>> operators;  ///< Clients hold their addresses.
    /// Clients compile a shared plan once for each handle, while other threads execute it.
    mutable bool compiled = false;

    [[nodiscard]] std::atomic_ref<bool> is_compiled() const { return std::atomic_ref(compiled); }

    [[nodiscard]] fusion::Chain chain() const { return {input.tensor(), output.tensor(), stages}; }
};

template <>
struct Object<miopenFusionPlanDescriptor> : Holding<miopenFusionPlanDescriptor, FusionPlan> {};

template <>
struct Object<miopenOperatorArgs>
    : Holding<miopenOperatorArgs, std::vector<fusion::StageArguments>> {};

}  // namespace tandem::api
