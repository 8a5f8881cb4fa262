/** @file
 * Every operator, on views. A call queues its work on the handle that its views share, and takes
 * its workspace from that handle. The C headers give the formulas and the types.
 *
 * What a gradient needs from a forward pass goes into a buffer called `saved`, which the pass
 * enlarges if it must. Inference passes none. */
#pragma once

#include <cmath>
#include <numeric>
#include <optional>

#include <tandem/view.hpp>

namespace tandem::client {
namespace detail {

inline constexpr float one = 1;
inline constexpr float zero = 0;

/** Another handle's memory may be another device's, and its queue is not waited for. */
miopenHandle_t handle_of(const View& first, const auto&... others) {
    miopenHandle_t handle = first.handle();
    require(((others.empty() || others.handle() == handle) && ...),
            "the tensors belong to different handles");
    return handle;
}

/** Whichever is given of two views for which a C function has one descriptor. */
inline const View& either(const View& a, const View& b, const char* names) {
    require(a.empty() || b.empty() ||
                (a.type() == b.type() && a.lengths() == b.lengths() && a.strides() == b.strides() &&
                 a.offset() == b.offset()),
            names, " must agree in type, lengths, strides and offset");
    return a.empty() ? b : a;  // NOLINT(bugprone-return-const-ref-from-parameter)
}

/** The buffer of a view for which a C function has no descriptor. */
inline void* whole(const View& view, miopenDataType_t type, const char* name) {
    require(view.empty() || (view.type() == type && view.is_packed() && view.offset() == 0), name,
            " must be of the call's type, have no gaps, and start its buffer");
    return view.data();
}

/** An optional owner as the C functions take it. The plus converts an owner to its pointer. */
auto pointer(const auto& owner) {
    return owner ? +*owner : nullptr;
}

inline void* reserve(Buffer* saved, const Handle& handle, std::size_t bytes) {
    if (saved == nullptr) return nullptr;
    if (saved->size() < bytes || saved->handle() != handle) *saved = Buffer(handle, bytes);
    return saved->get();
}

/** A number as a host value of a tensor's type. */
class Scalar {
public:
    Scalar(double value, miopenDataType_t type) {
        switch (type) {
            case miopenDouble: value_.fp64 = value; break;
            case miopenFloat: value_.fp32 = static_cast<float>(value); break;
            case miopenHalf: value_.bits = rounded(value, 10, 15); break;
            case miopenBFloat16: value_.bits = rounded(value, 7, 127); break;
            default:  // On a little-endian host, a narrower integer is the start of a wider one.
                const int digits = type == miopenInt8 ? 7 : type == miopenInt32 ? 31 : 63;
                const double limit = std::ldexp(1, digits);
                require(value == std::trunc(value) && value >= -limit && value < limit, value,
                        " is no value of the tensor's integer type");
                value_.integer = static_cast<std::int64_t>(value);
        }
    }

    operator const void*() const { return &value_; }

private:
    /** The nearest 16-bit float with this many fraction bits and this exponent bias. */
    static std::uint16_t rounded(double value, int fraction, int bias) {
        if (std::isnan(value)) return 0x7fff;
        const int exponent = std::clamp(std::ilogb(value), 1 - bias, bias + 1);
        const double bits = std::ldexp(exponent + bias - 1, fraction) +
                            std::nearbyint(std::ldexp(std::abs(value), fraction - exponent));
        const double infinity = std::ldexp(2 * bias + 1, fraction);
        return static_cast<std::uint16_t>(std::min(bits, infinity) +
                                          (std::signbit(value) ? 0x8000 : 0));
    }

    union {
        double fp64;
        float fp32;
        std::uint16_t bits;
        std::int64_t integer;
    } value_{};
};

/** Most C functions read a factor as a double for double data, and otherwise as a float. */
inline Scalar factor(double value, const View& data) {
    return {value, data.type() == miopenDouble ? miopenDouble : miopenFloat};
}

}  // namespace detail

/** output = alpha * result + beta * output. With a beta of 0 the old output is not read. */
struct Blend {
    double alpha = 1;
    double beta = 0;
};

/** Sets every element to the nearest value of its type. */
inline void fill(const View& y, double value) {
    check(miopenSetTensor(y.handle(), y, y.data(), detail::Scalar(value, y.type())));
}

inline void scale(const View& y, double factor) {
    check(miopenScaleTensor(y.handle(), y, y.data(), detail::Scalar(factor, y.type())));
}

/** Copies x to y, between any two layouts. */
inline void transform(const View& x, const View& y, Blend blend = {}) {
    const auto type = x.type() == miopenInt8 && x.rank() >= 3 ? miopenFloat : x.type();
    check(miopenTransformTensor(detail::handle_of(x, y), detail::Scalar(blend.alpha, type), x,
                                x.data(), detail::Scalar(blend.beta, type), y, y.data()));
}

/** c = operation(alpha_a * a, alpha_b * b) + beta * c, where b is repeated along axes of length 1.
 */
inline void combine(miopenTensorOp_t operation, const View& a, const View& b, const View& c,
                    float alpha_a = 1, float alpha_b = 1, float beta = 0) {
    check(miopenOpTensor(detail::handle_of(a, b, c), operation, &alpha_a, a, a.data(), &alpha_b, b,
                         b.data(), &beta, c, c.data()));
}

/** A function of each element. miopenActivationMode_t says what the parameters mean. */
class Activation : public Owned<miopenActivationDescriptor, miopenDestroyActivationDescriptor> {
public:
    /** The usual form of a function that has one, in which every parameter is 1. */
    Activation(miopenActivationMode_t mode) : Activation(mode, 1) {
        detail::require(mode != miopenActivationPOWER && mode != miopenActivationCLIPPEDRELU &&
                            mode != miopenActivationLEAKYRELU && mode != miopenActivationCLAMP,
                        "this activation needs its parameters");
    }

    Activation(miopenActivationMode_t mode, double alpha, double beta = 1, double gamma = 1)
        : Owned(miopenCreateActivationDescriptor) {
        check(miopenSetActivationDescriptor(*this, mode, alpha, beta, gamma));
    }

    void forward(const View& x, const View& y) const {
        check(miopenActivationForward(detail::handle_of(x, y), *this, &detail::one, x, x.data(),
                                      &detail::zero, y, y.data()));
    }

    void backward(const View& dy, const View& x, const View& y, const View& dx) const {
        check(miopenActivationBackward(detail::handle_of(dy, x, y, dx), *this, &detail::one, y,
                                       y.data(), dy, dy.data(), x, x.data(), &detail::zero, dx,
                                       dx.data()));
    }
};

/** What a matmul does to its product: c = activation(alpha * a b + beta * c + bias + residual). */
struct Epilogue {
    View bias = {};
    View residual = {};
    std::optional<Activation> activation = {};
    double alpha = 1;
    double beta = 0;
    bool allow_tf32 = false;
};

/** Multiplies the last two axes. The batches, the bias and the residual broadcast as in NumPy. */
inline void matmul(const View& a, const View& b, const View& c, const Epilogue& epilogue = {}) {
    const auto& [bias, residual, activation, alpha, beta, allow_tf32] = epilogue;
    check(tandemMatmul(detail::handle_of(a, b, c, bias, residual), detail::factor(alpha, a), a,
                       a.data(), b, b.data(), detail::factor(beta, a), bias, bias.data(), residual,
                       residual.data(), detail::pointer(activation), allow_tf32, c, c.data()));
}

/** A convolution in two or three dimensions. */
class Convolution : public Owned<miopenConvolutionDescriptor, miopenDestroyConvolutionDescriptor> {
public:
    /** One pad for each spatial axis. No strides or dilations mean ones. */
    struct Geometry {
        Lengths pads = {0, 0};
        Lengths strides = {};
        Lengths dilations = {};
        int groups = 1;
        bool transposed = false;
        Lengths output_pads = {}; /**< Of a transposed convolution. */
    };

    explicit Convolution(Geometry geometry) : Owned(miopenCreateConvolutionDescriptor) {
        const int axes = static_cast<int>(geometry.pads.size());
        for (Lengths* steps : {&geometry.strides, &geometry.dilations}) {
            if (steps->empty()) steps->assign(axes, 1);
            detail::require(std::ssize(*steps) == axes,
                            "pads, strides and dilations differ in number");
        }
        check(miopenInitConvolutionNdDescriptor(
            *this, axes, geometry.pads.data(), geometry.strides.data(), geometry.dilations.data(),
            geometry.transposed ? miopenTranspose : miopenConvolution));
        check(miopenSetConvolutionGroupCount(*this, geometry.groups));
        if (geometry.output_pads.empty()) return;
        check(miopenSetTransposeConvNdOutputPadding(
            *this, static_cast<int>(geometry.output_pads.size()), geometry.output_pads.data()));
    }

    Lengths output_lengths(const View& x, const View& w) const {
        Lengths lengths = x.lengths();
        int rank = 0;
        check(miopenGetConvolutionNdForwardOutputDim(*this, x, w, &rank, lengths.data()));
        return lengths;
    }

    void forward(const View& x, const View& w, const View& y, Blend blend = {}) const {
        const std::size_t bytes = workspace(miopenConvolutionForwardGetSolution, w, x, y);
        run(miopenConvolutionForward, any_forward, x, w, y, blend, bytes);
    }

    /** y = activation(conv(x, w) + bias + residual), in one pass. The bias may be empty. */
    void forward(const View& x, const View& w, const View& bias, const Activation& activation,
                 const View& y, const View* residual = nullptr) const {
        const View& z = residual != nullptr ? *residual : y;
        const std::size_t bytes = workspace(miopenConvolutionForwardGetSolution, w, x, y);
        check(miopenConvolutionBiasActivationForward(
            detail::handle_of(y, bias, z), detail::factor(1, y), x, x.data(), w, w.data(), *this,
            any_forward, y.handle().workspace(bytes), bytes,
            detail::factor(residual != nullptr ? 1 : 0, y), z, z.data(), bias, bias.data(),
            activation, y, y.data()));
    }

    /** y = conv(x, w) + bias, and y's statistics for BatchNorm::training. The bias may be empty. */
    void forward_with_statistics(const View& x, const View& w, const View& bias, const View& y,
                                 const View& statistics) const {
        const std::size_t bytes = workspace(miopenConvolutionForwardGetSolution, w, x, y);
        check(tandemConvolutionForwardStatistics(detail::handle_of(y, bias, statistics), x,
                                                 x.data(), w, w.data(), *this, bias, bias.data(), y,
                                                 y.data(), statistics, statistics.data(),
                                                 y.handle().workspace(bytes), bytes));
    }

    void backward_data(const View& dy, const View& w, const View& dx, Blend blend = {}) const {
        run(miopenConvolutionBackwardData, miopenConvolutionBwdDataAlgoImplicitGEMM, dy, w, dx,
            blend, workspace(miopenConvolutionBackwardDataGetSolution, dy, w, dx));
    }

    void backward_weights(const View& dy, const View& x, const View& dw, Blend blend = {}) const {
        run(miopenConvolutionBackwardWeights, miopenConvolutionBwdWeightsAlgoImplicitGEMM, dy, x,
            dw, blend, workspace(miopenConvolutionBackwardWeightsGetSolution, dy, x, dw));
    }

private:
    /** Without a Find before it, the library chooses, whichever algorithm is named. */
    static constexpr auto any_forward = miopenConvolutionFwdAlgoImplicitGEMM;

    /** The best solver's need. The workspace query would also cover solvers that never run. */
    std::size_t workspace(decltype(&miopenConvolutionForwardGetSolution) list, const View& a,
                          const View& b, const View& c) const {
        miopenHandle_t handle = detail::handle_of(a, b, c);
        if (c.handle().has_pool()) return 0;
        std::size_t count = 0;
        return detail::query<miopenConvSolution_t>(list, handle, a, b, *this, c, 1, &count)
            .workspace_size;
    }

    void run(auto function, auto algorithm, const View& a, const View& b, const View& c,
             Blend blend, std::size_t bytes) const {
        check(function(c.handle(), detail::factor(blend.alpha, c), a, a.data(), b, b.data(), *this,
                       algorithm, detail::factor(blend.beta, c), c, c.data(),
                       c.handle().workspace(bytes), bytes));
    }
};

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

/** The maximum or mean of a window. */
class Pooling : public Owned<miopenPoolingDescriptor, miopenDestroyPoolingDescriptor> {
public:
    Pooling(miopenPoolingMode_t mode, const Lengths& window, const Lengths& pads,
            const Lengths& strides)
        : Owned(miopenCreatePoolingDescriptor) {
        detail::require(pads.size() == window.size() && strides.size() == window.size(),
                        "the window, pads and strides differ in number");
        check(miopenSetNdPoolingDescriptor(*this, mode, static_cast<int>(window.size()),
                                           window.data(), pads.data(), strides.data()));
        check(miopenSetPoolingWorkSpaceIndexMode(*this, miopenPoolingWorkspaceIndexMask));
        if (std::accumulate(window.begin(), window.end(), 1.0, std::multiplies()) >= UINT8_MAX)
            check(miopenSetPoolingIndexType(*this, miopenIndexUint32));
    }

    Lengths output_lengths(const View& x) const {
        Lengths lengths = x.lengths();
        check(miopenGetPoolingNdForwardOutputDim(*this, x, x.rank(), lengths.data()));
        return lengths;
    }

    void forward(const View& x, const View& y, Buffer* saved = nullptr) const {
        const auto bytes =
            saved ? detail::query<std::size_t>(miopenPoolingGetWorkSpaceSizeV2, *this, y) : 0;
        check(miopenPoolingForward(detail::handle_of(x, y), *this, &detail::one, x, x.data(),
                                   &detail::zero, y, y.data(), saved != nullptr,
                                   detail::reserve(saved, y.handle(), bytes), bytes));
    }

    /** The saved indices lie as y does, whose elements are not read. */
    void backward(const View& dy, const View& y, const View& dx, const Buffer& saved = {}) const {
        check(miopenPoolingBackward(detail::handle_of(dy, y, dx), *this, &detail::one, y, nullptr,
                                    dy, dy.data(), dx, nullptr, &detail::zero, dx, dx.data(),
                                    saved.get()));
    }
};

/** Softmax along one axis. The C functions take axis 1, so any other is exchanged with it. */
struct Softmax {
    int axis = -1;
    miopenSoftmaxAlgorithm_t algorithm = MIOPEN_SOFTMAX_ACCURATE;
    miopenSoftmaxMode_t mode = MIOPEN_SOFTMAX_MODE_CHANNEL; /**< INSTANCE wants an axis of 1. */
    float alpha = 1;                                        /**< As in Blend. */
    float beta = 0;

    void forward(const View& x, const View& y) const {
        if (axis != 1)
            return Softmax{1, algorithm, mode, alpha, beta}.forward(turned(x), turned(y));
        check(miopenSoftmaxForward_V2(detail::handle_of(x, y), &alpha, x, x.data(), &beta, y,
                                      y.data(), algorithm, mode));
    }

    void backward(const View& dy, const View& y, const View& dx) const {
        if (axis != 1)
            return Softmax{1, algorithm, mode, alpha, beta}.backward(turned(dy), turned(y),
                                                                     turned(dx));
        check(miopenSoftmaxBackward_V2(detail::handle_of(dy, y, dx), &alpha, y, y.data(), dy,
                                       dy.data(), &beta, dx, dx.data(), algorithm, mode));
    }

private:
    View turned(const View& view) const {
        const int index = view.index_of(axis);
        return view.rank() == 1 ? view.reshape({1, -1}) : view.transpose(1, index);
    }
};

/** Local response normalisation. */
class Lrn : public Owned<miopenLRNDescriptor, miopenDestroyLRNDescriptor> {
public:
    Lrn(miopenLRNMode_t mode, unsigned window, double alpha, double beta, double k)
        : Owned(miopenCreateLRNDescriptor) {
        check(miopenSetLRNDescriptor(*this, mode, window, alpha, beta, k));
    }

    void forward(const View& x, const View& y, Buffer* saved = nullptr) const {
        check(miopenLRNForward(detail::handle_of(x, y), *this, nullptr, x, x.data(), nullptr, y,
                               y.data(), saved != nullptr,
                               detail::reserve(saved, y.handle(), y.bytes())));
    }

    void backward(const View& dy, const View& x, const View& y, const View& dx,
                  const Buffer& saved) const {
        check(miopenLRNBackward(detail::handle_of(dy, x, y, dx), *this, nullptr, y, y.data(), dy,
                                dy.data(), x, x.data(), nullptr, dx, dx.data(), saved.get()));
    }
};

/** A sum, product, norm or extreme along some axes. */
class Reduction : public Owned<miopenReduceTensorDescriptor, miopenDestroyReduceTensorDescriptor> {
public:
    /** An `indexed` extreme also gives its position. */
    explicit Reduction(miopenReduceTensorOp_t operation, bool indexed = false,
                       miopenNanPropagation_t nan = MIOPEN_PROPAGATE_NAN,
                       miopenDataType_t computing_type = miopenFloat)
        : Owned(miopenCreateReduceTensorDescriptor) {
        check(miopenSetReduceTensorDescriptor(
            *this, operation, computing_type, nan,
            indexed ? MIOPEN_REDUCE_TENSOR_FLATTENED_INDICES : MIOPEN_REDUCE_TENSOR_NO_INDICES,
            MIOPEN_32BIT_INDICES));
    }

    /** Reduces the axes on which y has length 1. The int32 indices lie as y's elements do. */
    void forward(const View& x, const View& y, const View& indices = {}, Blend blend = {}) const {
        check(miopenReduceTensor(
            detail::handle_of(x, y, indices), *this, detail::whole(indices, miopenInt32, "indices"),
            indices.empty() ? 0 : indices.bytes(), nullptr, 0, detail::factor(blend.alpha, x), x,
            x.data(), detail::factor(blend.beta, x), y, y.data()));
    }
};

/** Dropout and its generator. The saved mask is a byte for each element, 1 where it is kept. */
class Dropout : public Owned<miopenDropoutDescriptor, miopenDestroyDropoutDescriptor> {
public:
    /** Unless the generator `advances`, each pass draws the same mask. With `reads_mask`, a forward
     * pass draws none and applies the saved one. */
    Dropout(const Handle& handle, float probability, std::uint64_t seed, bool advances = true,
            bool reads_mask = false)
        : Owned(miopenCreateDropoutDescriptor),
          states_(handle, detail::query<std::size_t>(miopenDropoutGetStatesSize, handle)),
          reads_mask_(reads_mask) {
        check(miopenSetDropoutDescriptor(*this, handle, probability, states_.get(), states_.size(),
                                         seed, reads_mask, advances, MIOPEN_RNG_PSEUDO_XORWOW));
    }

    const Buffer& states() const { return states_; }

    void forward(const View& x, const View& y, Buffer* saved = nullptr) const {
        if (!reads_mask_) detail::reserve(saved, x.handle(), x.size());
        check(miopenDropoutForward(detail::handle_of(x, y), *this, nullptr, x, x.data(), y,
                                   y.data(), saved ? saved->get() : nullptr,
                                   saved ? saved->size() : 0));
    }

    /** Without a saved mask, applies the latest that was drawn. */
    void backward(const View& dy, const View& dx, const Buffer& saved = {}) const {
        check(miopenDropoutBackward(detail::handle_of(dy, dx), *this, nullptr, dy, dy.data(), dx,
                                    dx.data(), saved.get(), saved.size()));
    }

private:
    Buffer states_;
    bool reads_mask_;
};

/** The loss of connectionist temporal classification. */
class Ctc : public Owned<miopenCTCLossDescriptor, miopenDestroyCTCLossDescriptor> {
public:
    explicit Ctc(miopenDataType_t type, int blank = 0, bool takes_logits = true)
        : Owned(miopenCreateCTCLossDescriptor) {
        check(miopenSetCTCLossDescriptor(*this, type, blank, takes_logits));
    }

    /** The axes of x are time, batch and class. The samples' labels are joined in one list. */
    void loss(const View& x, const std::vector<int>& labels, const Lengths& label_lengths,
              const Lengths& input_lengths, const View& losses, const View& dx = {}) const {
        const auto batch = static_cast<std::size_t>(x.length(1));
        detail::require(label_lengths.size() == batch && input_lengths.size() == batch &&
                            losses.size() == batch,
                        "each of the ", batch,
                        " samples needs a label length, an input length and a loss");
        detail::require(std::reduce(label_lengths.begin(), label_lengths.end(), std::int64_t{}) ==
                            std::ssize(labels),
                        "the label lengths do not add up to ", labels.size());
        const auto algorithm = MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC;
        const auto bytes = detail::query<std::size_t>(
            miopenGetCTCLossWorkspaceSize, detail::handle_of(x, losses, dx), x, dx, labels.data(),
            label_lengths.data(), input_lengths.data(), algorithm, *this);
        check(miopenCTCLoss(x.handle(), x, x.data(), labels.data(), label_lengths.data(),
                            input_lengths.data(), detail::whole(losses, x.type(), "losses"), dx,
                            dx.data(), algorithm, *this, x.handle().workspace(bytes), bytes));
    }
};

/** A plain recurrent network, LSTM or GRU. miopen/rnn_descriptor.h gives the order of its weights.
 * Sequences have the axes step, sample and element, and either of the first two may be outermost.
 */
class Rnn : public Owned<miopenRNNDescriptor, miopenDestroyRNNDescriptor> {
public:
    struct Network {
        miopenRNNMode_t cell = miopenLSTM;
        int hidden_size = 0;
        int layers = 1;
        bool bidirectional = false;
        bool has_biases = true;
        bool skips_input = false;
        std::optional<Dropout> dropout = {};
    };

    /** The states, or their gradients, before the first step and after the last. All are optional.
     */
    struct States {
        View hx = {};
        View cx = {};
        View hy = {};
        View cy = {};
    };

    /** The gradients' workspace carries results between two calls, so the handle's cannot serve. */
    struct Saved {
        Buffer reserve;
        Buffer workspace;
        Lengths lengths;
    };

    Rnn(miopenDataType_t type, const Network& network)
        : Owned(miopenCreateRNNDescriptor), dropout_(network.dropout) {
        check(miopenSetRNNDescriptor_V2(
            *this, network.hidden_size, network.layers, detail::pointer(dropout_),
            network.skips_input ? miopenRNNskip : miopenRNNlinear,
            network.bidirectional ? miopenRNNbidirection : miopenRNNunidirection, network.cell,
            network.has_biases ? miopenRNNwithBias : miopenRNNNoBias, miopenRNNdefault, type));
    }

    /** The one axis of the weights, for input like x. */
    Lengths weight_lengths(const View& x) const {
        const View step(x.handle(), nullptr, x.type(), {1, x.length(-1)});
        std::size_t bytes = 0;
        check(miopenGetRNNParamsSize(x.handle(), *this, step, &bytes, x.type()));
        const std::size_t count = bytes / (step.bytes() / step.size());
        detail::require(count <= INT_MAX, count, " weights are too many for one axis");
        return {static_cast<int>(count)};
    }

    /** `lengths` has each sample's number of steps, or is empty if all have every step. */
    void forward(const View& x, const View& w, const View& y, const States& states,
                 const Lengths& lengths = {}, Saved* saved = nullptr) const {
        const auto& [hx, cx, hy, cy] = states;
        miopenHandle_t handle = detail::handle_of(x, w, y, hx, cx, hy, cy);
        const Sequences in(x, lengths);
        const auto mode = saved ? miopenRNNTraining : miopenRNNInference;
        std::size_t bytes = 0;
        std::size_t reserve = 0;
        check(miopenGetRNNTempSpaceSizes(handle, *this, in, mode, &bytes, &reserve));
        check(miopenRNNForward(
            handle, *this, mode, in, x.data(), detail::either(hx, hy, "hx and hy"), hx.data(),
            hy.data(), detail::either(cx, cy, "cx and cy"), cx.data(), cy.data(),
            Sequences(y, lengths), y.data(), detail::whole(w, x.type(), "w"), w.bytes(),
            x.handle().workspace(bytes), bytes,
            saved ? detail::reserve(&saved->reserve, x.handle(), reserve) : nullptr, reserve));
        if (saved) saved->lengths = lengths;
    }

    /** From dy and the gradients of hy and cy, to dx, those of hx and cx, and the optional dw. */
    void backward(const View& dy, const View& w, const View& dx, const View& dw,
                  const States& gradients, Saved& saved) const {
        const auto& [hx, cx, hy, cy] = gradients;
        miopenHandle_t handle = detail::handle_of(dy, w, dx, dw, hx, cx, hy, cy);
        const Sequences in(dx, saved.lengths);
        const Sequences out(dy, saved.lengths);
        detail::require(dw.empty() || dw.size() == w.size(), "dw and w differ in size");
        void* weight_gradient = detail::whole(dw, dy.type(), "dw");
        std::size_t bytes = 0;
        check(miopenGetRNNTempSpaceSizes(handle, *this, in, miopenRNNTraining, &bytes, nullptr));
        void* workspace = detail::reserve(&saved.workspace, dy.handle(), bytes);
        check(miopenRNNBackwardSeqData(
            handle, *this, out, nullptr, dy.data(), detail::either(hx, hy, "hx and hy"), nullptr,
            hy.data(), hx.data(), detail::either(cx, cy, "cx and cy"), nullptr, cy.data(),
            cx.data(), in, dx.data(), detail::whole(w, dy.type(), "w"), w.bytes(), workspace, bytes,
            saved.reserve.get(), saved.reserve.size()));
        if (dw.empty()) return;
        check(miopenRNNBackwardWeightsSeqTensor(handle, *this, in, nullptr, nullptr, nullptr, out,
                                                nullptr, weight_gradient, dw.bytes(), workspace,
                                                bytes, saved.reserve.get(), saved.reserve.size()));
    }

private:
    struct Sequences : Owned<miopenSeqTensorDescriptor, miopenDestroySeqTensorDescriptor> {
        Sequences(const View& view, Lengths lengths) : Owned(miopenCreateSeqTensorDescriptor) {
            detail::whole(view, view.type(), "a batch of sequences");
            detail::require(view.rank() == 3 && (view.length(2) == 1 || view.strides()[2] == 1),
                            "sequences must have three axes, with the last innermost");
            if (lengths.empty()) lengths.assign(view.length(1), view.length(0));
            detail::require(std::ssize(lengths) == view.length(1), "each of the ", view.length(1),
                            " sequences needs a length");
            const bool step_major =
                view.length(0) == 1 || view.length(1) == 1 || view.strides()[0] > view.strides()[1];
            check(miopenSetRNNDataSeqTensorDescriptor(
                *this, view.type(),
                step_major ? miopenRNNDataSeqMajorPadded : miopenRNNDataBatchMajorPadded,
                view.length(0), view.length(1), view.length(2), lengths.data(), nullptr));
        }
    };

    std::optional<Dropout> dropout_;
};

}  // namespace tandem::client
