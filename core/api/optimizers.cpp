// The optimisers. A call in place is the call with outputs, on the same buffers.
#include <miopen/optimizers.h>

#include "core/api/handle.hpp"
#include "core/ops/misc/problems.hpp"

using namespace tandem;
using namespace tandem::api;
using misc::Adam;

namespace {

/// The tensors that a step reads and then writes.
struct State {
    Described param;
    Described mean;
    Described square;
    Described step;
    Described most_square;
};

struct Step {
    Adam::Method method;
    kernel::Hyperparameters hyperparameters;
    bool is_amsgrad = false;
    State in;
    State out = in;
    Described half;
    Described grad;
    Described scale;
    Described found_inf;
};

constexpr float computed_step_size = -1;

Adam::Method fused_method(bool maximize, bool adamw) {
    return {.decay = adamw ? DECAY_BEFORE_UPDATE : DECAY_IN_GRADIENT, .maximizes = maximize};
}

void take(miopenHandle_t handle, const Step& step) {
    const State& in = step.in;
    const State& out = step.out;
    const std::array<Described, Adam::slots> given{
        in.param,  in.mean,   in.square,  in.most_square,   //
        out.param, out.mean,  out.square, out.most_square,  //
        step.grad, step.half, in.step,    out.step,        step.scale, step.found_inf};
    std::array<const Tensor*, Adam::slots> tensors{};
    Call call;
    for (Slot slot = 0; slot < Adam::slots; ++slot) {
        const auto [described, memory] = given[slot];
        const bool is_maximum =
            slot == Adam::most_square_slot || slot == Adam::most_square_out_slot;
        const bool is_optional = slot > Adam::grad_slot;
        if (is_maximum ? !step.is_amsgrad : is_optional && memory == nullptr) continue;
        call.buffers[slot] = buffer(described, memory, Adam::names[slot]);
        require(described != nullptr, "the descriptor of {} is null", Adam::names[slot]);
        tensors[slot] = &tensor(described, Adam::names[slot]);
    }
    const bool has_step_size =
        step.method.decay == DECAY_AFTER_UPDATE && step.hyperparameters.step_size >= 0;
    if (step.method.corrects_bias && !has_step_size && tensors[Adam::step_slot] == nullptr)
        require(step.hyperparameters.step > 0, "state_step is 0, but the first step is 1");
    call.set_scalars(step.hyperparameters);
    const bool is_mixed = step.scale.descriptor != nullptr || step.found_inf.descriptor != nullptr;
    run(handle, Adam(step.method, tensors, is_mixed), call);
}

}  // namespace

miopenStatus_t miopenFusedAdam(miopenHandle_t handle, miopenTensorDescriptor_t paramDesc,
                               void* param, miopenTensorDescriptor_t gradDesc, const void* grad,
                               miopenTensorDescriptor_t expAvgDesc, void* expAvg,
                               miopenTensorDescriptor_t expAvgSqDesc, void* expAvgSq,
                               miopenTensorDescriptor_t maxExpAvgSqDesc, void* maxExpAvgSq,
                               miopenTensorDescriptor_t stateStepDesc, void* stateStep,
                               unsigned int state_step, float lr, float beta1, float beta2,
                               float weight_decay, float eps, bool amsgrad, bool maximize,
                               bool adamw, miopenTensorDescriptor_t gradScaleDesc,
                               const void* gradScale, miopenTensorDescriptor_t foundInfDesc,
                               const void* foundInf) {
    return guard(__func__, [&] {
        take(handle, {.method = fused_method(maximize, adamw),
                      .hyperparameters = {lr, beta1, beta2, weight_decay, eps,
                                          static_cast<double>(state_step)},
                      .is_amsgrad = amsgrad,
                      .in = {{paramDesc, param},
                             {expAvgDesc, expAvg},
                             {expAvgSqDesc, expAvgSq},
                             {stateStepDesc, stateStep},
                             {maxExpAvgSqDesc, maxExpAvgSq}},
                      .grad = {gradDesc, grad},
                      .scale = {gradScaleDesc, gradScale},
                      .found_inf = {foundInfDesc, foundInf}});
    });
}

miopenStatus_t miopenFusedAdamWithOutput(
    miopenHandle_t handle, miopenTensorDescriptor_t paramInDesc, void* paramIn,
    miopenTensorDescriptor_t paramOutDesc, void* paramOut,
    miopenTensorDescriptor_t paramOutFloat16Desc, void* paramOutFloat16,
    miopenTensorDescriptor_t gradInDesc, const void* gradIn, miopenTensorDescriptor_t expAvgInDesc,
    void* expAvgIn, miopenTensorDescriptor_t expAvgOutDesc, void* expAvgOut,
    miopenTensorDescriptor_t expAvgSqInDesc, void* expAvgSqIn,
    miopenTensorDescriptor_t expAvgSqOutDesc, void* expAvgSqOut,
    miopenTensorDescriptor_t maxExpAvgSqInDesc, void* maxExpAvgSqIn,
    miopenTensorDescriptor_t maxExpAvgSqOutDesc, void* maxExpAvgSqOut,
    miopenTensorDescriptor_t stateStepInDesc, void* stateStepIn,
    miopenTensorDescriptor_t stateStepOutDesc, void* stateStepOut, unsigned int state_step,
    float lr, float beta1, float beta2, float weight_decay, float eps, bool amsgrad, bool maximize,
    bool adamw, miopenTensorDescriptor_t gradScaleDesc, const void* gradScale,
    miopenTensorDescriptor_t foundInfDesc, const void* foundInf) {
    return guard(__func__, [&] {
        take(handle, {.method = fused_method(maximize, adamw),
                      .hyperparameters = {lr, beta1, beta2, weight_decay, eps,
                                          static_cast<double>(state_step)},
                      .is_amsgrad = amsgrad,
                      .in = {{paramInDesc, paramIn},
                             {expAvgInDesc, expAvgIn},
                             {expAvgSqInDesc, expAvgSqIn},
                             {stateStepInDesc, stateStepIn},
                             {maxExpAvgSqInDesc, maxExpAvgSqIn}},
                      .out = {{paramOutDesc, paramOut},
                              {expAvgOutDesc, expAvgOut},
                              {expAvgSqOutDesc, expAvgSqOut},
                              {stateStepOutDesc, stateStepOut},
                              {maxExpAvgSqOutDesc, maxExpAvgSqOut}},
                      .half = {paramOutFloat16Desc, paramOutFloat16},
                      .grad = {gradInDesc, gradIn},
                      .scale = {gradScaleDesc, gradScale},
                      .found_inf = {foundInfDesc, foundInf}});
    });
}

miopenStatus_t miopenTransformersAdamW(miopenHandle_t handle, miopenTensorDescriptor_t paramDesc,
                                       void* param, miopenTensorDescriptor_t gradDesc,
                                       const void* grad, miopenTensorDescriptor_t expAvgDesc,
                                       void* expAvg, miopenTensorDescriptor_t expAvgSqDesc,
                                       void* expAvgSq, miopenTensorDescriptor_t stateStepDesc,
                                       void* stateStep, unsigned int state_step, float lr,
                                       float beta1, float beta2, float weight_decay, float eps,
                                       bool correct_bias, miopenTensorDescriptor_t gradScaleDesc,
                                       const void* gradScale, miopenTensorDescriptor_t foundInfDesc,
                                       const void* foundInf) {
    return guard(__func__, [&] {
        take(handle, {.method = {DECAY_AFTER_UPDATE, correct_bias},
                      .hyperparameters = {lr, beta1, beta2, weight_decay, eps,
                                          static_cast<double>(state_step), computed_step_size},
                      .in = {{paramDesc, param},
                             {expAvgDesc, expAvg},
                             {expAvgSqDesc, expAvgSq},
                             {stateStepDesc, stateStep}},
                      .grad = {gradDesc, grad},
                      .scale = {gradScaleDesc, gradScale},
                      .found_inf = {foundInfDesc, foundInf}});
    });
}

miopenStatus_t miopenTransformersAdamWWithOutput(
    miopenHandle_t handle, miopenTensorDescriptor_t paramInDesc, void* paramIn,
    miopenTensorDescriptor_t paramOutDesc, void* paramOut,
    miopenTensorDescriptor_t paramOutFloat16Desc, void* paramOutFloat16,
    miopenTensorDescriptor_t gradInDesc, const void* gradIn, miopenTensorDescriptor_t expAvgInDesc,
    void* expAvgIn, miopenTensorDescriptor_t expAvgOutDesc, void* expAvgOut,
    miopenTensorDescriptor_t expAvgSqInDesc, void* expAvgSqIn,
    miopenTensorDescriptor_t expAvgSqOutDesc, void* expAvgSqOut,
    miopenTensorDescriptor_t stateStepInDesc, void* stateStepIn,
    miopenTensorDescriptor_t stateStepOutDesc, void* stateStepOut, unsigned int state_step,
    float lr, float beta1, float beta2, float weight_decay, float eps, float step_size,
    bool correct_bias, miopenTensorDescriptor_t gradScaleDesc, const void* gradScale,
    miopenTensorDescriptor_t foundInfDesc, const void* foundInf) {
    return guard(__func__, [&] {
        take(handle, {.method = {DECAY_AFTER_UPDATE, correct_bias},
                      .hyperparameters = {lr, beta1, beta2, weight_decay, eps,
                                          static_cast<double>(state_step), step_size},
                      .in = {{paramInDesc, paramIn},
                             {expAvgInDesc, expAvgIn},
                             {expAvgSqInDesc, expAvgSqIn},
                             {stateStepInDesc, stateStepIn}},
                      .out = {{paramOutDesc, paramOut},
                              {expAvgOutDesc, expAvgOut},
                              {expAvgSqOutDesc, expAvgSqOut},
                              {stateStepOutDesc, stateStepOut}},
                      .half = {paramOutFloat16Desc, paramOutFloat16},
                      .grad = {gradInDesc, gradIn},
                      .scale = {gradScaleDesc, gradScale},
                      .found_inf = {foundInfDesc, foundInf}});
    });
}
