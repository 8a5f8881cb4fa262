// The arguments of a fusion plan's operators. They are stored here by position; most buffers that
// are missing are reported only when the plan is executed.
#include "core/api/fusion.hpp"

using namespace tandem;
using namespace tandem::api;

namespace {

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
        store<fusion::BatchNormInference>(
            args, bnOp,
            {placed(bnOp, bnScale), placed(bnOp, bnBias), placed(bnOp, estimatedMean),
             placed(bnOp, estimatedVariance), epsilon});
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
        store<fusion::BatchNormTraining>(args, bnOp,
                                         {bnScale, bnBias, savedMean, savedInvVariance, runningMean,
                                          runningVariance, expAvgFactor, epsilon});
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
        store<fusion::BatchNormBackward>(
            args, bnOp,
            {x, bnScale, bnBias, resultBnScaleDiff, resultBnBiasDiff, savedMean, savedInvVariance});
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
