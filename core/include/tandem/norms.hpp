/** @file
 * The layer norms and batch norm, on views, in the manner of operators.hpp. */
#pragma once

#include <tandem/operators.hpp>

namespace tandem::client {

/** The layer norms: y = weight * (x - mean) * rstd + bias. The weight and bias may be empty. A
 * forward pass writes the statistics that are given, and the gradient reads them. */
struct Norm {
    View weight = {};
    View bias = {};
    float epsilon = 1e-5F;
    View mean = {};
    View rstd = {}; /**< 1 / sqrt(variance + epsilon). */

    /** Layer norm, over the axes from `axis` on. */
    void layer(const View& x, const View& y, int axis = -1) const {
        check(miopenLayerNormForward(handle(x, y), mode(MIOPEN_ELEMENTWISE_AFFINE), x, x.data(),
                                     weight, weight.data(), bias, bias.data(), epsilon,
                                     x.index_of(axis), y, y.data(), mean, mean.data(), rstd,
                                     rstd.data()));
    }

    /** The layer norm of x + x2. */
    void add_layer(const View& x, const View& x2, const View& y, int axis = -1) const {
        check(miopenAddLayerNormForward(handle(x, x2, y), mode(MIOPEN_ELEMENTWISE_AFFINE_FUSED_ADD),
                                        x, x.data(), x2, x2.data(), weight, weight.data(), bias,
                                        bias.data(), epsilon, x.index_of(axis), y, y.data(), mean,
                                        mean.data(), rstd, rstd.data()));
    }

    /** Group norm, with a weight and a bias for each channel. */
    void group(const View& x, const View& y, int groups) const {
        check(miopenGroupNormForward(handle(x, y), mode(MIOPEN_ELEMENTWISE_AFFINE), x, x.data(),
                                     weight, weight.data(), bias, bias.data(), groups, epsilon, y,
                                     y.data(), mean, mean.data(), rstd, rstd.data()));
    }

    /** RMS norm, or T5's, over the last axis. */
    void rms(const View& x, const View& y) const {
        detail::require(bias.empty() && mean.empty(), "an RMS norm has no bias and no mean");
        check(miopenT5LayerNormForward(handle(x, y), mode(MIOPEN_ELEMENTWISE_AFFINE_T5), x,
                                       x.data(), weight, weight.data(), epsilon, y, y.data(), rstd,
                                       rstd.data()));
    }

    void layer_backward(const View& dy, const View& x, const View& dx, const View& dweight = {},
                        const View& dbias = {}, int axis = -1) const {
        const auto bytes = detail::query<std::size_t>(
            miopenGetLayerNormBackwardWorkspaceSize, handle(dy, x, dx, dweight, dbias),
            mode(MIOPEN_ELEMENTWISE_AFFINE), dy, x, weight, mean, rstd, x.index_of(axis), dx,
            dweight, dbias);
        check(miopenLayerNormBackward(
            x.handle(), mode(MIOPEN_ELEMENTWISE_AFFINE), x.handle().workspace(bytes), bytes, dy,
            dy.data(), x, x.data(), weight, weight.data(), mean, mean.data(), rstd, rstd.data(),
            x.index_of(axis), dx, dx.data(), dweight, dweight.data(), dbias, dbias.data()));
    }

    void rms_backward(const View& dy, const View& x, const View& dx,
                      const View& dweight = {}) const {
        const auto bytes = detail::query<std::size_t>(
            miopenGetT5LayerNormBackwardWorkspaceSize, handle(dy, x, dx, dweight),
            mode(MIOPEN_ELEMENTWISE_AFFINE_T5), dy, x, weight, rstd, dx, dweight);
        check(miopenT5LayerNormBackward(x.handle(), mode(MIOPEN_ELEMENTWISE_AFFINE_T5),
                                        x.handle().workspace(bytes), bytes, dy, dy.data(), x,
                                        x.data(), weight, weight.data(), rstd, rstd.data(), dx,
                                        dx.data(), dweight, dweight.data()));
    }

private:
    miopenHandle_t handle(const auto&... data) const {
        return detail::handle_of(data..., weight, bias, mean, rstd);
    }

    /** Each C function has a pair of modes: without parameters, and with. */
    miopenNormMode_t mode(miopenNormMode_t plain) const {
        return static_cast<miopenNormMode_t>(plain + (weight.empty() && bias.empty() ? 0 : 1));
    }
};

/** Batch norm and an activation. Each view has length 1 on the axes that the mode averages over. */
struct BatchNorm {
    View weight;
    View bias;
    View running_mean = {}; /**< Inference reads these two, and training updates them if given. */
    View running_variance = {};
    View mean = {}; /**< Training writes these two if given, which spares the gradient a pass. */
    View rstd = {};
    double epsilon = 1e-5;
    double momentum = 0.1; /**< The batch's share of the new running statistics. */
    std::optional<Activation> activation = {};
    miopenBatchNormMode_t mode = miopenBNSpatial;
    /** In int8, a bit for each element. With ReLU it spares a residual's gradient the residual. */
    View mask = {};

    void inference(const View& x, const View& y) const {
        float alpha = 1;
        float beta = 0;
        check(miopenBatchNormForwardInferenceActivation(
            handle(x, y), mode, &alpha, &beta, x, x.data(), y, y.data(), weight, bias, running_mean,
            running_variance, weight.data(), bias.data(), running_mean.data(),
            running_variance.data(), epsilon, detail::pointer(activation)));
    }

    /** Inference that also writes `mean` and `rstd`, from the running statistics. */
    void inference_saving(const View& x, const View& y) const {
        check(tandemBatchNormInferenceSaving(
            handle(x, y), mode, x, x.data(), y, y.data(), weight, bias,
            detail::either(mean, running_mean, "mean and running_mean"),
            detail::either(rstd, running_variance, "rstd and running_variance"), weight.data(),
            bias.data(), running_mean.data(), running_variance.data(), epsilon, mean.data(),
            rstd.data(), detail::pointer(activation)));
    }

    /** A residual is added before the activation, and lies as x does. The statistics are x's, from
     * the convolution that made it. */
    void training(const View& x, const View& y, const View& residual = {},
                  const View& statistics = {}) const {
        check(tandemBatchNormAddForward(
            handle(x, y, residual, statistics), mode, x, x.data(), residual, residual.data(),
            statistics, statistics.data(), y, y.data(), weight, bias,
            or_weight(detail::either(mean, running_mean, "mean and running_mean")),
            or_weight(detail::either(rstd, running_variance, "rstd and running_variance")),
            weight.data(), bias.data(), momentum, running_mean.data(), running_variance.data(),
            epsilon, mean.data(), rstd.data(), detail::pointer(activation), mask_for(x)));
    }

    /** A residual's gradient lies as dy does. */
    void backward(const View& dy, const View& x, const View& dx, const View& dweight,
                  const View& dbias, const View& residual = {}, const View& dresidual = {}) const {
        const auto call = [&](auto function, auto... front) {
            const char* names = "bias, dweight and dbias";
            check(function(
                handle(dy, x, dx, dweight, dbias, residual, dresidual), mode, front..., weight,
                detail::either(bias, detail::either(dweight, dbias, names), names), or_weight(mean),
                or_weight(rstd), weight.data(), bias.data(), dweight.data(), dbias.data(), epsilon,
                mean.data(), rstd.data(), detail::pointer(activation)));
        };
        if (!residual.empty() || !dresidual.empty()) {
            const auto masked = [&](const auto&... most) {
                return tandemBatchNormAddBackward(most..., mask_for(x));
            };
            return call(masked, +x, x.data(), +residual, residual.data(), +dy, dy.data(), +dx,
                        dx.data(), +dresidual, dresidual.data());
        }
        call(miopenBatchNormBackwardActivation, &detail::one, &detail::zero, &detail::one,
             &detail::zero, +x, x.data(), +dy, dy.data(), +dx, dx.data());
    }

private:
    miopenHandle_t handle(const auto&... data) const {
        detail::require(
            mean.empty() == rstd.empty() && running_mean.empty() == running_variance.empty(),
            "a batch norm's statistics come in pairs");
        return detail::handle_of(data..., weight, bias, running_mean, running_variance, mean, rstd,
                                 mask);
    }

    void* mask_for(const View& x) const {
        detail::require(mask.empty() || mask.size() * CHAR_BIT >= x.size(),
                        "the mask is too short");
        return detail::whole(mask, miopenInt8, "the mask");
    }

    /** The C functions want a descriptor even for statistics that are left out. */
    miopenTensorDescriptor_t or_weight(const View& view) const {
        return view.empty() ? weight : view;
    }
};

}  // namespace tandem::client
