// The layer, group and T5 norms.
#include <miopen/layer_norm.h>

#include "core/api/handle.hpp"
#include "core/ops/layer_norm/problem.hpp"

using namespace tandem;
using namespace tandem::api;
using layer_norm::Kind;
using layer_norm::Tensors;
namespace slot = layer_norm::slot;

namespace {

struct Forward {
    Described x, weight, bias, y, mean, rstd;
    std::optional<Described> x2;
};

/// Gathers the tensors of a call and their buffers. A query has descriptors alone.
class Arguments {
public:
    enum class Use { call, query };

    /// `plain` is the first of the two modes that the function takes.
    Arguments(const miopenNormMode_t& mode, miopenNormMode_t plain, Use use = Use::call)
        : is_affine_(up_to(MIOPEN_WEIGHT_BIAS_T5, mode, "mode") == plain + 1), use_(use) {
        require(is_affine_ || mode == plain, "mode is {}, but this function takes {} or {}",
                static_cast<int>(mode), static_cast<int>(plain), plain + 1);
    }

    Tensor required(Slot slot, std::string_view name, Described given) {
        if (use_ == Use::call) call_.buffers[slot] = buffer(given.descriptor, given.memory, name);
        require(given.descriptor != nullptr, "{}Desc is null", name);
        return tensor(given.descriptor, name);
    }

    Tensors::Optional optional(Slot slot, std::string_view name, Described given) {
        if (use_ == Use::call ? given.memory == nullptr : given.descriptor == nullptr)
            return std::nullopt;
        return required(slot, name, given);
    }

    Tensors::Optional parameter(Slot slot, std::string_view name, Described given) {
        if (!is_affine_) return std::nullopt;
        return required(slot, name, given);
    }

    /// A T5 norm has no `split`.
    void run_forward(miopenHandle_t handle, Kind kind, std::optional<int64_t> split, float epsilon,
                     const Forward& given) {
        Tensors tensors{.x = required(slot::x, "x", given.x),
                        .output = required(slot::output, "y", given.y),
                        .weight = parameter(slot::weight, "weight", given.weight),
                        .mean = optional(slot::mean, "mean", given.mean),
                        .rstd = optional(slot::rstd, "rstd", given.rstd)};
        if (kind != Kind::t5) tensors.bias = parameter(slot::bias, "bias", given.bias);
        if (given.x2) tensors.second = required(slot::second, "x2", *given.x2);
        require(epsilon >= 0, "epsilon is {}, and must not be negative", epsilon);
        call_.scalars[0] = epsilon;
        run(handle, layer_norm::Problem(kind, false, split.value_or(tensors.x.rank() - 1), tensors),
            call_);
    }

    void run_backward(miopenHandle_t handle, const layer_norm::Problem& problem, void* workspace,
                      size_t bytes) {
        require_room(miopenStatusBadParm, "workspace", workspace, bytes,
                     workspace_of(handle, problem));
        call_.workspace = workspace;
        call_.workspace_bytes = bytes;
        run(handle, problem, call_);
    }

    static int64_t workspace_of(miopenHandle_t handle, const layer_norm::Problem& problem) {
        return static_cast<int64_t>(
            handle_of(handle).selector().shortlist(problem).workspace_bytes());
    }

private:
    bool is_affine_;
    Use use_;
    Call call_;
};

struct Backward {
    Described dy, x, weight, mean, rstd, dx, dw, db;
};

/// A T5 norm has no `first_axis`.
layer_norm::Problem gather(Arguments& arguments, std::optional<int> first_axis,
                           const Backward& given) {
    Tensors tensors{.x = arguments.required(slot::x, "x", given.x),
                    .output = arguments.required(slot::output, "dx", given.dx),
                    .second = arguments.required(slot::second, "dy", given.dy),
                    .weight = arguments.parameter(slot::weight, "weight", given.weight),
                    .rstd = arguments.required(slot::rstd, "rstd", given.rstd),
                    .weight_gradient = arguments.optional(slot::weight_gradient, "dw", given.dw),
                    .bias_gradient = arguments.optional(slot::bias_gradient, "db", given.db)};
    if (first_axis) tensors.mean = arguments.required(slot::mean, "mean", given.mean);
    return {first_axis ? Kind::layer : Kind::t5, true, first_axis.value_or(tensors.x.rank() - 1),
            tensors};
}

}  // namespace

miopenStatus_t miopenLayerNormForward(miopenHandle_t handle, miopenNormMode_t mode,
                                      miopenTensorDescriptor_t xDesc, const void* x,
                                      miopenTensorDescriptor_t weightDesc, const void* weight,
                                      miopenTensorDescriptor_t biasDesc, const void* bias,
                                      float epsilon, int32_t normalized_dim,
                                      miopenTensorDescriptor_t yDesc, void* y,
                                      miopenTensorDescriptor_t meanDesc, void* mean,
                                      miopenTensorDescriptor_t rstdDesc, void* rstd) {
    return guard(__func__, [&] {
        Arguments arguments(mode, MIOPEN_ELEMENTWISE_AFFINE);
        const Forward given{{xDesc, x}, {weightDesc, weight}, {biasDesc, bias},
                            {yDesc, y}, {meanDesc, mean},     {rstdDesc, rstd}};
        arguments.run_forward(handle, Kind::layer, normalized_dim, epsilon, given);
    });
}

miopenStatus_t miopenAddLayerNormForward(
    miopenHandle_t handle, miopenNormMode_t mode, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t x2Desc, const void* x2, miopenTensorDescriptor_t weightDesc,
    const void* weight, miopenTensorDescriptor_t biasDesc, const void* bias, float epsilon,
    int32_t normalized_dim, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t meanDesc, void* mean, miopenTensorDescriptor_t rstdDesc, void* rstd) {
    return guard(__func__, [&] {
        Arguments arguments(mode, MIOPEN_ELEMENTWISE_AFFINE_FUSED_ADD);
        const Forward given{{xDesc, x},           {weightDesc, weight}, {biasDesc, bias},
                            {yDesc, y},           {meanDesc, mean},     {rstdDesc, rstd},
                            Described{x2Desc, x2}};
        arguments.run_forward(handle, Kind::layer, normalized_dim, epsilon, given);
    });
}

miopenStatus_t miopenGroupNormForward(
    miopenHandle_t handle, miopenNormMode_t mode, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t weightDesc, const void* weight, miopenTensorDescriptor_t biasDesc,
    const void* bias, uint64_t num_groups, float epsilon, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t meanDesc, void* mean, miopenTensorDescriptor_t rstdDesc, void* rstd) {
    return guard(__func__, [&] {
        Arguments arguments(mode, MIOPEN_ELEMENTWISE_AFFINE);
        const Forward given{{xDesc, x}, {weightDesc, weight}, {biasDesc, bias},
                            {yDesc, y}, {meanDesc, mean},     {rstdDesc, rstd}};
        arguments.run_forward(handle, Kind::group, static_cast<int64_t>(num_groups), epsilon,
                              given);
    });
}

miopenStatus_t miopenT5LayerNormForward(miopenHandle_t handle, miopenNormMode_t mode,
                                        miopenTensorDescriptor_t xDesc, const void* x,
                                        miopenTensorDescriptor_t weightDesc, const void* weight,
                                        float epsilon, miopenTensorDescriptor_t yDesc, void* y,
                                        miopenTensorDescriptor_t rstdDesc, void* rstd) {
    return guard(__func__, [&] {
        Arguments arguments(mode, MIOPEN_ELEMENTWISE_AFFINE_T5);
        const Forward given{.x = {xDesc, x},
                            .weight = {weightDesc, weight},
                            .y = {yDesc, y},
                            .rstd = {rstdDesc, rstd}};
        arguments.run_forward(handle, Kind::t5, std::nullopt, epsilon, given);
    });
}

miopenStatus_t miopenGetLayerNormBackwardWorkspaceSize(
    miopenHandle_t handle, miopenNormMode_t mode, miopenTensorDescriptor_t dyDesc,
    miopenTensorDescriptor_t xDesc, miopenTensorDescriptor_t weightDesc,
    miopenTensorDescriptor_t meanDesc, miopenTensorDescriptor_t rstdDesc, int32_t normalized_dim,
    miopenTensorDescriptor_t dxDesc, miopenTensorDescriptor_t dwDesc,
    miopenTensorDescriptor_t dbDesc, size_t* sizeInBytes) {
    return guard(__func__, [&] {
        Arguments arguments(mode, MIOPEN_ELEMENTWISE_AFFINE, Arguments::Use::query);
        const Backward given{{dyDesc},   {xDesc},  {weightDesc}, {meanDesc},
                             {rstdDesc}, {dxDesc}, {dwDesc},     {dbDesc}};
        result(sizeInBytes, "sizeInBytes") =
            Arguments::workspace_of(handle, gather(arguments, normalized_dim, given));
    });
}

miopenStatus_t miopenLayerNormBackward(
    miopenHandle_t handle, miopenNormMode_t mode, void* workspace, size_t workspaceSizeInBytes,
    miopenTensorDescriptor_t dyDesc, const void* dy, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t weightDesc, const void* weight, miopenTensorDescriptor_t meanDesc,
    const void* mean, miopenTensorDescriptor_t rstdDesc, const void* rstd, int32_t normalized_dim,
    miopenTensorDescriptor_t dxDesc, void* dx, miopenTensorDescriptor_t dwDesc, void* dw,
    miopenTensorDescriptor_t dbDesc, void* db) {
    return guard(__func__, [&] {
        Arguments arguments(mode, MIOPEN_ELEMENTWISE_AFFINE);
        const Backward given{{dyDesc, dy},     {xDesc, x},   {weightDesc, weight}, {meanDesc, mean},
                             {rstdDesc, rstd}, {dxDesc, dx}, {dwDesc, dw},         {dbDesc, db}};
        arguments.run_backward(handle, gather(arguments, normalized_dim, given), workspace,
                               workspaceSizeInBytes);
    });
}

miopenStatus_t miopenGetT5LayerNormBackwardWorkspaceSize(
    miopenHandle_t handle, miopenNormMode_t mode, miopenTensorDescriptor_t dyDesc,
    miopenTensorDescriptor_t xDesc, miopenTensorDescriptor_t weightDesc,
    miopenTensorDescriptor_t rstdDesc, miopenTensorDescriptor_t dxDesc,
    miopenTensorDescriptor_t dwDesc, size_t* sizeInBytes) {
    return guard(__func__, [&] {
        Arguments arguments(mode, MIOPEN_ELEMENTWISE_AFFINE_T5, Arguments::Use::query);
        const Backward given{.dy = {dyDesc},
                             .x = {xDesc},
                             .weight = {weightDesc},
                             .rstd = {rstdDesc},
                             .dx = {dxDesc},
                             .dw = {dwDesc}};
        result(sizeInBytes, "sizeInBytes") =
            Arguments::workspace_of(handle, gather(arguments, std::nullopt, given));
    });
}

miopenStatus_t miopenT5LayerNormBackward(miopenHandle_t handle, miopenNormMode_t mode,
                                         void* workspace, size_t workspaceSizeInBytes,
                                         miopenTensorDescriptor_t dyDesc, const void* dy,
                                         miopenTensorDescriptor_t xDesc, const void* x,
                                         miopenTensorDescriptor_t weightDesc, const void* weight,
                                         miopenTensorDescriptor_t rstdDesc, const void* rstd,
                                         miopenTensorDescriptor_t dxDesc, void* dx,
                                         miopenTensorDescriptor_t dwDesc, void* dw) {
    return guard(__func__, [&] {
        Arguments arguments(mode, MIOPEN_ELEMENTWISE_AFFINE_T5);
        const Backward given{.dy = {dyDesc, dy},
                             .x = {xDesc, x},
                             .weight = {weightDesc, weight},
                             .rstd = {rstdDesc, rstd},
                             .dx = {dxDesc, dx},
                             .dw = {dwDesc, dw}};
        arguments.run_backward(handle, gather(arguments, std::nullopt, given), workspace,
                               workspaceSizeInBytes);
    });
}
