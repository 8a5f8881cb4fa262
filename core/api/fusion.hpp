// The objects behind a fusion plan, its operators and its arguments.
#pragma once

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
};

template <>
struct Object<miopenFusionOpDescriptor> : Holding<miopenFusionOpDescriptor, FusionOperator> {};

/// It holds no handle and no kernel, so it runs on any handle, and from many threads at once.
struct FusionPlan {
    TensorDescriptor input;
    TensorDescriptor output;
    std::vector<fusion::Stage> stages;
    std::deque<Object<miopenFusionOpDescriptor>> operators;  ///< Clients hold their addresses.
    bool is_compiled = false;

    [[nodiscard]] fusion::Chain chain() const { return {input.tensor(), output.tensor(), stages}; }
};

template <>
struct Object<miopenFusionPlanDescriptor> : Holding<miopenFusionPlanDescriptor, FusionPlan> {};

template <>
struct Object<miopenOperatorArgs>
    : Holding<miopenOperatorArgs, std::vector<fusion::StageArguments>> {};

}  // namespace tandem::api
