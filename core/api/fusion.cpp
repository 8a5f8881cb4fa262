// Fusion plans: building one operator by operator, compiling it and executing it. The operators'
// arguments are stored by position, and most buffers that are missing show only in an execution.
#include <miopen/fusion.h>
#include <atomic>
#include <deque>
#include <vector>
#include "core/api/convolution.hpp"
#include "core/ops/fusion/chain.hpp"
#include "core/tensor/layout.hpp"

using namespace tandem;
using namespace tandem::api;

/// All that setting an operator's arguments needs to know, which may happen before the plan is
/// complete.
struct FusionOperator {
    std::size_t position;
    fusion::Stage stage;
    int64_t offset = 0;  ///< In bytes, of the descriptor that it was made with, if any.
};

template <>
struct api::Object<miopenFusionOpDescriptor> : Holding<miopenFusionOpDescriptor, FusionOperator> {};

/// A plan holds no handle and no kernel, so it runs on any handle, and from many threads at once.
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
struct api::Object<miopenFusionPlanDescriptor> : Holding<miopenFusionPlanDescriptor, FusionPlan> {};

template <>
struct api::Object<miopenOperatorArgs>
    : Holding<miopenOperatorArgs, std::vector<fusion::StageArguments>> {};

namespace {

FusionPlan& plan_of(miopenFusionPlanDescriptor_t plan) {
    return object(plan, "fusePlanDesc");
}

void append(FusionPlan& plan, miopenFusionOpDescriptor_t* created, const fusion::Stage& stage,
            miopenTensorDescriptor_t described = nullptr) {
    miopenFusionOpDescriptor_t& target = result(created, "the pointer for the operator");
    plan.stages.reserve(plan.stages.size() + 1);
    const int64_t offset = described != nullptr ? object(described, "").byte_offset() : 0;
    plan.operators.push_back({{{}, {plan.stages.size(), stage, offset}}});
    plan.stages.push_back(stage);
    plan.is_compiled() = false;
    target = &plan.operators.back();
}

/// A stage's own tensor, which must broadcast to the data at the end of the plan.
const Tensor& parameter(const FusionPlan& plan, miopenTensorDescriptor_t given,
                        std::string_view name) {
    const Tensor& value = tensor(given, name);
    const Tensor& data = plan.output.tensor();
    require(value.broadcasts_to(data), "{} ({}) does not fit the data ({})", name, value.lengths,
            data.lengths);
    return value;
}

/// The strides of axes of length 1 can leave a tensor with no layout of its own, although it fits
/// one. That must not refuse a plan.
TensorDescriptor labelled(const TensorDescriptor& x) {
    const std::optional<Layout> layout = reported_layout(x);
    return own_layout(x) || !layout ? x : TensorDescriptor(x.type(), x.tensor().lengths, layout);
}

/// An input of one channel or one position is in both layouts, and so may its output be.
bool is_output_of(const fusion::Chain& chain, const Tensor& given) {
    const bool either_layout =
        chain.input.is_packed_channels_first() && chain.input.is_packed_channels_last();
    const bool is_alike = given.type == chain.output.type &&
                          given.lengths == chain.output.lengths &&
                          (given.is_packed_channels_first() || given.is_packed_channels_last());
    return given == chain.output || (either_layout && is_alike);
}

void require_same(bool same, std::string_view name, const Tensor& given, const Tensor& planned) {
    require(same, "{} ({} {}, strides {}) is not the plan's ({} {}, strides {})", name,
            name_of(given.type), given.lengths, given.strides, name_of(planned.type),
            planned.lengths, planned.strides);
}

void execute(miopenHandle_t handle, const FusionPlan& plan, Described input, Described output,
             miopenOperatorArgs_t arguments, void* workspace, std::size_t workspace_bytes) {
    require(plan.is_compiled(), "the plan has not been compiled");
    fusion::Chain chain = plan.chain();
    const Tensor& given_input = tensor(input.descriptor, "inputDesc");
    const Tensor& given_output = tensor(output.descriptor, "outputDesc");
    require_same(given_input == chain.input, "inputDesc", given_input, chain.input);
    require_same(is_output_of(chain, given_output), "outputDesc", given_output, chain.output);
    chain.output = given_output;

    fusion::Lowered lowered = fusion::lower(
        chain, {fusion::Purpose::run, optional_buffer(input.descriptor, input.memory),
                optional_buffer(output.descriptor, output.memory), object(arguments, "args")});
    lowered.call.workspace = workspace;
    lowered.call.workspace_bytes = workspace_bytes;
    run(handle, lowered.problem(), lowered.call);
}

template <class Kind>
const Kind& stage_of(miopenFusionOpDescriptor_t given) {
    const FusionOperator& target = object(given, "the operator");
    const Kind* stage = std::get_if<Kind>(&target.stage);
    if (stage == nullptr) {
        fail(miopenStatusUnknownError, "operator {} is of another kind", target.position);
    }
    return *stage;
}

Buffer placed(miopenFusionOpDescriptor_t target, const void* memory) {
    return Buffer(memory) + object(target, "the operator").offset;
}

template <class Kind>
void store(miopenOperatorArgs_t args, miopenFusionOpDescriptor_t target,
           const typename Kind::Arguments& values) {
    auto& stored = object(args, "args");
    stage_of<Kind>(target);
    const std::size_t position = object(target, "the operator").position;
    if (stored.size() <= position) stored.resize(position + 1);
    stored[position] = values;
}

}  // namespace

miopenStatus_t miopenCreateFusionPlan(miopenFusionPlanDescriptor_t* fusePlanDesc,
                                      miopenFusionDirection_t fuseDirection,
                                      miopenTensorDescriptor_t inputDesc) {
    return guard(__func__, [&] {
        // MIOpen treats a horizontal plan as a vertical one too.
        up_to(miopenHorizontalFusion, fuseDirection, "fuseDirection");
        const TensorDescriptor& input = descriptor(inputDesc, "inputDesc");
        create(fusePlanDesc, "fusePlanDesc", {.input = input, .output = input});
    });
}

miopenStatus_t miopenDestroyFusionPlan(miopenFusionPlanDescriptor_t fusePlanDesc) {
    return guard(__func__, [&] { destroy(fusePlanDesc); });
}

miopenStatus_t miopenCreateOpConvForward(miopenFusionPlanDescriptor_t fusePlanDesc,
                                         miopenFusionOpDescriptor_t* convOp,
                                         miopenConvolutionDescriptor_t convDesc,
                                         miopenTensorDescriptor_t wDesc) {
    return guard(__func__, [&] {
        FusionPlan& plan = plan_of(fusePlanDesc);
        const convolution::Descriptor& geometry = object(convDesc, "convDesc");
        const TensorDescriptor& w = descriptor(wDesc, "wDesc");
        const TensorDescriptor output = derive_output(geometry, labelled(plan.output), w);
        append(plan, convOp, fusion::Convolution{geometry, w.tensor()}, wDesc);
        plan.output = output;
    });
}

miopenStatus_t miopenCreateOpBiasForward(miopenFusionPlanDescriptor_t fusePlanDesc,
                                         miopenFusionOpDescriptor_t* biasOp,
                                         miopenTensorDescriptor_t bDesc) {
    return guard(__func__, [&] {
        FusionPlan& plan = plan_of(fusePlanDesc);
        append(plan, biasOp, fusion::Bias{parameter(plan, bDesc, "bDesc")}, bDesc);
    });
}

miopenStatus_t miopenCreateOpBatchNormInference(miopenFusionPlanDescriptor_t fusePlanDesc,
                                                miopenFusionOpDescriptor_t* bnOp,
                                                miopenBatchNormMode_t bn_mode,
                                                miopenTensorDescriptor_t bnScaleBiasMeanVarDesc) {
    return guard(__func__, [&] {
        FusionPlan& plan = plan_of(fusePlanDesc);
        batch_norm::require_valid(bn_mode);
        append(plan, bnOp,
               fusion::BatchNormInference{
                   bn_mode, parameter(plan, bnScaleBiasMeanVarDesc, "bnScaleBiasMeanVarDesc")},
               bnScaleBiasMeanVarDesc);
    });
}

miopenStatus_t miopenCreateOpBatchNormForward(miopenFusionPlanDescriptor_t fusePlanDesc,
                                              miopenFusionOpDescriptor_t* bnFwdOp,
                                              miopenBatchNormMode_t bn_mode,
                                              bool runningMeanVariance) {
    return guard(__func__, [&] {
        FusionPlan& plan = plan_of(fusePlanDesc);
        const Tensor parameters = batch_norm::derive_parameters(bn_mode, plan.output.tensor());
        append(plan, bnFwdOp, fusion::BatchNormTraining{bn_mode, parameters, runningMeanVariance});
    });
}

miopenStatus_t miopenCreateOpBatchNormBackward(miopenFusionPlanDescriptor_t fusePlanDesc,
                                               miopenFusionOpDescriptor_t* bnBwdOp,
                                               miopenBatchNormMode_t bn_mode) {
    return guard(__func__, [&] {
        FusionPlan& plan = plan_of(fusePlanDesc);
        const Tensor parameters = batch_norm::derive_parameters(bn_mode, plan.output.tensor());
        append(plan, bnBwdOp, fusion::BatchNormBackward{bn_mode, parameters});
    });
}

miopenStatus_t miopenCreateOpActivationBackward(miopenFusionPlanDescriptor_t fusePlanDesc,
                                                miopenFusionOpDescriptor_t* activBwdOp,
                                                miopenActivationMode_t mode) {
    return guard(__func__, [&] {
        require_valid(mode);
        append(plan_of(fusePlanDesc), activBwdOp, fusion::ActivationBackward{mode});
    });
}

miopenStatus_t miopenCreateOpActivationForward(miopenFusionPlanDescriptor_t fusePlanDesc,
                                               miopenFusionOpDescriptor_t* activFwdOp,
                                               miopenActivationMode_t mode) {
    return guard(__func__, [&] {
        require_valid(mode);
        append(plan_of(fusePlanDesc), activFwdOp, fusion::Activation{mode});
    });
}

miopenStatus_t miopenFusionPlanGetOp(miopenFusionPlanDescriptor_t fusePlanDesc, int op_idx,
                                     miopenFusionOpDescriptor_t* op) {
    return guard(__func__, [&] {
        auto& operators = plan_of(fusePlanDesc).operators;
        require(op_idx >= 0 && op_idx < std::ssize(operators),
                "op_idx is {}, but the plan has {} operator(s)", op_idx, operators.size());
        result(op, "op") = &operators[op_idx];
    });
}

miopenStatus_t miopenFusionPlanConvolutionGetAlgo(miopenFusionPlanDescriptor_t fusePlanDesc,
                                                  int requestAlgoCount, int* returnedAlgoCount,
                                                  miopenConvFwdAlgorithm_t* returnedAlgos) {
    return guard(__func__, [&] {
        constexpr std::array listed{miopenConvolutionFwdAlgoDirect,
                                    miopenConvolutionFwdAlgoWinograd};
        plan_of(fusePlanDesc);
        require(requestAlgoCount >= 1, "requestAlgoCount is {}, but must be at least 1",
                requestAlgoCount);
        not_null(returnedAlgos, "returnedAlgos");
        int& count = result(returnedAlgoCount, "returnedAlgoCount");
        count = std::min<int>(requestAlgoCount, listed.size());
        std::copy_n(listed.begin(), count, returnedAlgos);
    });
}

miopenStatus_t miopenFusionPlanConvolutionSetAlgo(miopenFusionPlanDescriptor_t fusePlanDesc,
                                                  miopenConvFwdAlgorithm_t /*algo*/) {
    return guard(__func__, [&] { plan_of(fusePlanDesc); });
}

miopenStatus_t miopenFusionPlanGetWorkSpaceSize(miopenHandle_t handle,
                                                miopenFusionPlanDescriptor_t fusePlanDesc,
                                                size_t* workSpaceSize,
                                                miopenConvFwdAlgorithm_t /*algo*/) {
    return guard(__func__, [&] {
        size_t& bytes = result(workSpaceSize, "workSpaceSize");
        const fusion::Lowered lowered = fusion::lower(plan_of(fusePlanDesc).chain());
        bytes = handle_of(handle).selector().shortlist(lowered.problem()).workspace_bytes();
    });
}

miopenStatus_t miopenCompileFusionPlan(miopenHandle_t handle,
                                       miopenFusionPlanDescriptor_t fusePlanDesc) {
    return guard(__func__, [&] {
        FusionPlan& plan = plan_of(fusePlanDesc);
        Selector& selector = handle_of(handle).selector();
        selector.prepare(fusion::lower(plan.chain()).problem());
        plan.is_compiled() = true;
    });
}

miopenStatus_t miopenExecuteFusionPlan(miopenHandle_t handle,
                                       miopenFusionPlanDescriptor_t fusePlanDesc,
                                       miopenTensorDescriptor_t inputDesc, const void* input,
                                       miopenTensorDescriptor_t outputDesc, void* output,
                                       miopenOperatorArgs_t args) {
    return guard(__func__, [&] {
        execute(handle, plan_of(fusePlanDesc), {inputDesc, input}, {outputDesc, output}, args,
                nullptr, 0);
    });
}

miopenStatus_t miopenExecuteFusionPlan_v2(miopenHandle_t handle,
                                          miopenFusionPlanDescriptor_t fusePlanDesc,
                                          miopenTensorDescriptor_t inputDesc, const void* input,
                                          miopenTensorDescriptor_t outputDesc, void* output,
                                          miopenOperatorArgs_t args, void* workspace,
                                          size_t workspaceSize) {
    return guard(__func__, [&] {
        execute(handle, plan_of(fusePlanDesc), {inputDesc, input}, {outputDesc, output}, args,
                workspace, workspaceSize);
    });
}

miopenStatus_t miopenCreateOperatorArgs(miopenOperatorArgs_t* args) {
    return guard(__func__, [&] { create(args, "args"); });
}

miopenStatus_t miopenDestroyOperatorArgs(miopenOperatorArgs_t args) {
    return guard(__func__, [&] { destroy(args); });
}

miopenStatus_t miopenSetOpArgsConvForward(miopenOperatorArgs_t args,
                                          miopenFusionOpDescriptor_t convOp, const void* alpha,
                                          const void* beta, const void* w) {
    return guard(__func__, [&] {
        const DataType type = stage_of<fusion::Convolution>(convOp).operand.type;
        store<fusion::Convolution>(
            args, convOp, {placed(convOp, w), factor_or(1, alpha, type), factor_or(0, beta, type)});
    });
}

miopenStatus_t miopenSetOpArgsBiasForward(miopenOperatorArgs_t args,
                                          miopenFusionOpDescriptor_t biasOp, const void* /*alpha*/,
                                          const void* /*beta*/, const void* bias) {
    return guard(__func__, [&] { store<fusion::Bias>(args, biasOp, {placed(biasOp, bias)}); });
}

miopenStatus_t miopenSetOpArgsBatchNormInference(miopenOperatorArgs_t args,
                                                 miopenFusionOpDescriptor_t bnOp,
                                                 const void* /*alpha*/, const void* /*beta*/,
                                                 const void* bnScale, const void* bnBias,
                                                 const void* estimatedMean,
                                                 const void* estimatedVariance, double epsilon) {
    return guard(__func__, [&] {
        const batch_norm::Buffers buffers{.scale = placed(bnOp, bnScale),
                                          .bias = placed(bnOp, bnBias),
                                          .saved_mean = placed(bnOp, estimatedMean),
                                          .saved_inverse = placed(bnOp, estimatedVariance)};
        store<fusion::BatchNormInference>(args, bnOp, {{buffers, epsilon}});
    });
}

miopenStatus_t miopenSetOpArgsActivForward(miopenOperatorArgs_t args,
                                           miopenFusionOpDescriptor_t activFwdOp,
                                           const void* /*alpha*/, const void* /*beta*/,
                                           double activAlpha, double activBeta, double activGamma) {
    return guard(__func__, [&] {
        store<fusion::Activation>(args, activFwdOp, {activAlpha, activBeta, activGamma});
    });
}

miopenStatus_t miopenSetOpArgsBatchNormForward(miopenOperatorArgs_t args,
                                               miopenFusionOpDescriptor_t bnOp,
                                               const void* /*alpha*/, const void* /*beta*/,
                                               const void* bnScale, const void* bnBias,
                                               void* savedMean, void* savedInvVariance,
                                               void* runningMean, void* runningVariance,
                                               double expAvgFactor, double epsilon) {
    return guard(__func__, [&] {
        require(!stage_of<fusion::BatchNormTraining>(bnOp).has_running_statistics ||
                    (runningMean != nullptr && runningVariance != nullptr),
                "the operator has running statistics, but runningMean or runningVariance is null");
        const batch_norm::Buffers buffers{.scale = bnScale,
                                          .bias = bnBias,
                                          .saved_mean = savedMean,
                                          .saved_inverse = savedInvVariance,
                                          .old_mean = runningMean,
                                          .old_variance = runningVariance};
        store<fusion::BatchNormTraining>(args, bnOp, {{buffers, epsilon, expAvgFactor}});
    });
}

miopenStatus_t miopenSetOpArgsBatchNormBackward(miopenOperatorArgs_t args,
                                                miopenFusionOpDescriptor_t bnOp,
                                                const void* /*alpha*/, const void* /*beta*/,
                                                const void* x, const void* bnScale,
                                                const void* bnBias, void* resultBnScaleDiff,
                                                void* resultBnBiasDiff, const void* savedMean,
                                                const void* savedInvVariance) {
    return guard(__func__, [&] {
        const batch_norm::Buffers buffers{.x = x,
                                          .scale = bnScale,
                                          .bias = bnBias,
                                          .saved_mean = savedMean,
                                          .saved_inverse = savedInvVariance,
                                          .scale_gradient = resultBnScaleDiff,
                                          .bias_gradient = resultBnBiasDiff};
        store<fusion::BatchNormBackward>(args, bnOp, {{buffers}});
    });
}

miopenStatus_t miopenSetOpArgsActivBackward(miopenOperatorArgs_t args,
                                            miopenFusionOpDescriptor_t activBwdOp,
                                            const void* /*alpha*/, const void* /*beta*/,
                                            const void* /*y*/, const void* /*reserved*/,
                                            double activAlpha, double activBeta,
                                            double activGamma) {
    return guard(__func__, [&] {
        store<fusion::ActivationBackward>(args, activBwdOp, {{activAlpha, activBeta, activGamma}});
    });
}
