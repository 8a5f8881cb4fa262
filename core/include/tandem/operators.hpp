/** @file
 * The operators on views, but for those of norms.hpp and sequences.hpp. A call queues its work on
 * the handle that its views share, and takes its workspace from that handle. The C headers give the
 * formulas and the types.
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

/** Converts x to y's type. Here and in the next three, inputs broadcast to the output. */
inline void cast(const View& x, const View& y) {
    check(tandemCast(detail::handle_of(x, y), x, x.data(), y, y.data()));
}

inline void unary(tandemUnaryOp_t operation, const View& x, const View& y) {
    check(tandemUnary(detail::handle_of(x, y), operation, x, x.data(), y, y.data()));
}

inline void binary(tandemBinaryOp_t operation, const View& a, const View& b, const View& c) {
    check(
        tandemBinary(detail::handle_of(a, b, c), operation, a, a.data(), b, b.data(), c, c.data()));
}

/** c = condition ? a : b. */
inline void where(const View& condition, const View& a, const View& b, const View& c) {
    check(tandemWhere(detail::handle_of(condition, a, b, c), condition, condition.data(), a,
                      a.data(), b, b.data(), c, c.data()));
}

/** Takes the slices of x at the given positions of one axis, such as an embedding's rows. */
inline void gather(const View& x, const View& indices, const View& y, int axis = 0) {
    check(tandemGather(detail::handle_of(x, indices, y), axis, x, x.data(), indices, indices.data(),
                       y, y.data()));
}

/** Pads x to y's lengths, with `before` elements at the start of each axis. */
inline void pad(const View& x, const View& y, const std::vector<std::int64_t>& before,
                tandemPadMode_t mode = tandemPadConstant, double value = 0) {
    detail::require(std::ssize(before) == x.rank(), before.size(), " pads were given for ",
                    x.rank(), " axes");
    check(tandemPad(detail::handle_of(x, y), mode, before.data(), detail::Scalar(value, x.type()),
                    x, x.data(), y, y.data()));
}

/** Resizes x to y's lengths. No scales mean the ratios of the lengths. */
inline void resize(const View& x, const View& y, tandemResizeMode_t mode = tandemResizeLinear,
                   tandemResizeCoordinates_t coordinates = tandemResizeHalfPixel,
                   const std::vector<float>& scales = {}) {
    detail::require(scales.empty() || std::ssize(scales) == x.rank(), scales.size(),
                    " scales were given for ", x.rank(), " axes");
    check(tandemResize(detail::handle_of(x, y), mode, coordinates,
                       scales.empty() ? nullptr : scales.data(), x, x.data(), y, y.data()));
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

}  // namespace tandem::client
