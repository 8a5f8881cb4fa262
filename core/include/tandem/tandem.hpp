/** @file
 * A thin C++20 layer over the C API: owners, tensors that hold their data, and exceptions. Its
 * objects convert to what the C functions take, so any operator that it lacks is one `check` away:
 *
 *     tandem::check(miopenSoftmaxForward(handle, &one, x, x.data(), &zero, y, y.data()));
 */
#pragma once

#include <ranges>
#include <type_traits>

#include <tandem/owners.hpp>

namespace tandem::client {

/** A packed tensor and its elements, on a handle's device. */
class Tensor : public Owned<miopenTensorDescriptor, miopenDestroyTensorDescriptor> {
public:
    /** Leaves the elements uninitialised. The last axis is the innermost. */
    Tensor(const SharedHandle& handle, miopenDataType_t type, const std::vector<int>& lengths)
        : Owned(miopenCreateTensorDescriptor), type_(type), lengths_(lengths) {
        check(miopenSetTensorDescriptor(*this, type, rank(), lengths.data(), nullptr));
        allocate(handle);
    }

    /** The lengths are in the order N, C, (D,) H, W, whatever the layout. */
    Tensor(const SharedHandle& handle, miopenDataType_t type, const std::vector<int>& lengths,
           miopenTensorLayout_t layout)
        : Owned(miopenCreateTensorDescriptor), type_(type), lengths_(lengths) {
        check(miopenSetNdTensorDescriptorWithLayout(*this, type, layout, lengths.data(), rank()));
        allocate(handle);
    }

    miopenDataType_t type() const { return type_; }
    const std::vector<int>& lengths() const { return lengths_; }
    int rank() const { return static_cast<int>(lengths_.size()); }
    const Buffer& buffer() const { return buffer_; }
    void* data() const { return buffer_.get(); }

    /** The number of elements. */
    std::size_t size() const {
        std::size_t count = 1;
        for (const int length : lengths_) count *= static_cast<std::size_t>(length);
        return count;
    }

    /** Sets every element, in the order of memory. Nothing is converted: give 16-bit floats as
     * their bits, or in any type of that size. */
    template <std::ranges::contiguous_range Values>
    void write(const Values& values) const {
        require_element<std::ranges::range_value_t<Values>>();
        if (std::ranges::size(values) != size()) {
            throw Error(miopenStatusBadParm, std::to_string(std::ranges::size(values)) +
                                                 " values were given for a tensor of " +
                                                 std::to_string(size()));
        }
        buffer_.write(std::as_bytes(std::span(values)));
    }

    /** Waits for the queued work, and gives every element as `write` takes them. */
    template <class Element>
    std::vector<Element> read() const {
        require_element<Element>();
        std::vector<Element> values(size());
        buffer_.read(std::as_writable_bytes(std::span(values)));
        return values;
    }

private:
    void allocate(const SharedHandle& handle) {
        std::size_t bytes = 0;
        check(miopenGetTensorNumBytes(*this, &bytes));
        buffer_ = Buffer(handle, bytes);
    }

    template <class Element>
    void require_element() const {
        static_assert(std::is_trivially_copyable_v<Element>);
        const bool host_has_the_type = type_ == miopenFloat || type_ == miopenDouble;
        const bool is_host_float = std::is_floating_point_v<Element> && sizeof(Element) >= 4;
        if (sizeof(Element) * size() != buffer_.size() || is_host_float != host_has_the_type) {
            throw Error(miopenStatusBadParm, "the values are not of the tensor's element type");
        }
    }

    miopenDataType_t type_;
    std::vector<int> lengths_;
    Buffer buffer_;
};

/** A function of each element. miopenActivationMode_t says what the parameters mean. */
class Activation : public Owned<miopenActivationDescriptor, miopenDestroyActivationDescriptor> {
public:
    /** The usual form of a function that has one, in which every parameter is 1. */
    Activation(miopenActivationMode_t mode) : Activation(mode, 1) {
        if (mode == miopenActivationPOWER || mode == miopenActivationCLIPPEDRELU ||
            mode == miopenActivationLEAKYRELU || mode == miopenActivationCLAMP) {
            throw Error(miopenStatusBadParm, "this activation needs its parameters");
        }
    }

    Activation(miopenActivationMode_t mode, double alpha, double beta = 1, double gamma = 1)
        : Owned(miopenCreateActivationDescriptor) {
        check(miopenSetActivationDescriptor(*this, mode, alpha, beta, gamma));
    }
};

/** A convolution. It queues its work on the handle that its tensors share. */
class Convolution : public Owned<miopenConvolutionDescriptor, miopenDestroyConvolutionDescriptor> {
public:
    /** One pad for each spatial axis. No strides or dilations mean ones. */
    struct Geometry {
        std::vector<int> pads = {0, 0};
        std::vector<int> strides = {};
        std::vector<int> dilations = {};
        int groups = 1;
    };

    explicit Convolution(Geometry geometry) : Owned(miopenCreateConvolutionDescriptor) {
        const std::size_t axes = geometry.pads.size();
        for (std::vector<int>* steps : {&geometry.strides, &geometry.dilations}) {
            if (steps->empty()) steps->assign(axes, 1);
            if (steps->size() != axes) {
                throw Error(miopenStatusBadParm, "pads, strides and dilations differ in number");
            }
        }
        check(miopenInitConvolutionNdDescriptor(*this, static_cast<int>(axes), geometry.pads.data(),
                                                geometry.strides.data(), geometry.dilations.data(),
                                                miopenConvolution));
        check(miopenSetConvolutionGroupCount(*this, geometry.groups));
    }

    std::vector<int> output_lengths(const Tensor& x, const Tensor& w) const {
        std::vector<int> lengths = x.lengths();
        int rank = 0;
        check(miopenGetConvolutionNdForwardOutputDim(*this, x, w, &rank, lengths.data()));
        return lengths;
    }

    /** y = conv(x, w). */
    void forward(const Tensor& x, const Tensor& w, const Tensor& y) const {
        check(miopenConvolutionForward(handle_of(x, w, y), factor<1>(y), x, x.data(), w, w.data(),
                                       *this, any_algorithm, factor<0>(y), y, y.data(), nullptr,
                                       0));
    }

    /** y = activation(conv(x, w) + bias + residual), in one pass. */
    void forward(const Tensor& x, const Tensor& w, const Tensor& bias, const Activation& activation,
                 const Tensor& y, const Tensor* residual = nullptr) const {
        const Tensor& z = residual != nullptr ? *residual : y;
        check(miopenConvolutionBiasActivationForward(
            handle_of(x, w, bias, z, y), factor<1>(y), x, x.data(), w, w.data(), *this,
            any_algorithm, nullptr, 0, residual != nullptr ? factor<1>(y) : factor<0>(y), z,
            z.data(), bias, bias.data(), activation, y, y.data()));
    }

    /** The gradient with respect to x. */
    void backward_data(const Tensor& dy, const Tensor& w, const Tensor& dx) const {
        check(miopenConvolutionBackwardData(
            handle_of(dy, w, dx), factor<1>(dx), dy, dy.data(), w, w.data(), *this,
            miopenConvolutionBwdDataAlgoImplicitGEMM, factor<0>(dx), dx, dx.data(), nullptr, 0));
    }

    /** The gradient with respect to w. */
    void backward_weights(const Tensor& dy, const Tensor& x, const Tensor& dw) const {
        check(miopenConvolutionBackwardWeights(
            handle_of(dy, x, dw), factor<1>(dw), dy, dy.data(), x, x.data(), *this,
            miopenConvolutionBwdWeightsAlgoImplicitGEMM, factor<0>(dw), dw, dw.data(), nullptr, 0));
    }

private:
    /** Without a Find before it, the library chooses, whichever algorithm is named. */
    static constexpr auto any_algorithm = miopenConvolutionFwdAlgoImplicitGEMM;

    /** Another handle's memory may be another device's, and its queue is not waited for. */
    static miopenHandle_t handle_of(const Tensor& first, const auto&... others) {
        miopenHandle_t handle = first.buffer().handle();
        if (((others.buffer().handle() != handle) || ...)) {
            throw Error(miopenStatusBadParm, "the tensors belong to different handles");
        }
        return handle;
    }

    /** The C API reads a factor as a double for double data, and otherwise as a float. */
    template <int value>
    static const void* factor(const Tensor& scaled) {
        static constexpr float as_float = value;
        static constexpr double as_double = value;
        if (scaled.type() == miopenDouble) return &as_double;
        return &as_float;
    }
};

}  // namespace tandem::client

namespace tandem {
using namespace client;
}  // namespace tandem
