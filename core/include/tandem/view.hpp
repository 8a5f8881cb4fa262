/** @file
 * Views, which say where a tensor's elements lie in a buffer, and the owners that are views.
 * A view makes its descriptor once, so passing or copying one allocates nothing. */
#pragma once

#include <climits>
#include <ranges>
#include <type_traits>
#include <utility>

#include <tandem/owners.hpp>

namespace tandem::client {

/** One length an axis, in the order N, C, (D,) H, W for images, whatever their layout. */
using Lengths = std::vector<int>;

/** The distance in elements between neighbours on each axis. */
using Strides = std::vector<std::size_t>;

/** A tensor in a buffer that something else owns. Negative axes count from the last. */
class View {
public:
    /** An empty view, which leaves out an optional operand. */
    View() = default;

    /** `buffer` is a `cl_mem` or a device pointer. No strides mean packed, with the last axis
     * innermost. */
    View(const Handle& handle, void* buffer, miopenDataType_t type, const Lengths& lengths,
         const Strides& strides = {}, std::size_t offset = 0)
        : View(Shape{handle, type, lengths, offset}, buffer, [&](miopenTensorDescriptor_t made) {
              const int axes = static_cast<int>(lengths.size());
              if (strides.empty())
                  return miopenSetTensorDescriptor(made, type, axes, lengths.data(), nullptr);
              detail::require(strides.size() == lengths.size(), axes, " lengths were given with ",
                              strides.size(), " strides");
              const Strides wide(lengths.begin(), lengths.end());
              return miopenSetTensorDescriptorV2(made, type, axes, wide.data(), strides.data());
          }) {}

    View(const Handle& handle, void* buffer, miopenDataType_t type, const Lengths& lengths,
         miopenTensorLayout_t layout)
        : View(Shape{handle, type, lengths}, buffer, [&](miopenTensorDescriptor_t made) {
              return miopenSetNdTensorDescriptorWithLayout(made, type, layout, lengths.data(),
                                                           static_cast<int>(lengths.size()));
          }) {}

    /** The descriptor, which holds the offset, and the buffer, as the C functions take them. */
    operator miopenTensorDescriptor_t() const { return shape_ ? descriptor_ : nullptr; }
    void* data() const { return data_; }

    bool empty() const { return !shape_; }
    const Handle& handle() const { return shape().handle; }
    miopenDataType_t type() const { return shape().type; }
    const Lengths& lengths() const { return shape().lengths; }
    const Strides& strides() const { return shape().strides; }
    std::size_t offset() const { return shape().offset; }
    int rank() const { return static_cast<int>(lengths().size()); }
    int length(int axis) const { return lengths()[index_of(axis)]; }

    /** The number of elements. */
    std::size_t size() const {
        std::size_t count = 1;
        for (const int each : lengths()) count *= static_cast<std::size_t>(each);
        return count;
    }

    /** Whether there are no gaps, in whatever order the axes lie. */
    bool is_packed() const { return detail::query<bool>(miopenIsTensorPacked, *this); }

    /** The same shape and offset in another buffer. */
    View in(void* buffer) const {
        View moved = *this;
        moved.data_ = buffer;
        return moved;
    }

    /** An axis as a number from 0. */
    int index_of(int axis) const {
        detail::require(axis >= -rank() && axis < rank(), "a view of rank ", rank(),
                        " has no axis ", axis);
        return axis < 0 ? axis + rank() : axis;
    }

    /** Every `step`th position from `begin` up to `end` on one axis. */
    View slice(int axis, int begin, int end, int step = 1) const {
        axis = index_of(axis);
        detail::require(begin >= 0 && begin < end && end <= length(axis) && step > 0, begin, ":",
                        end, ":", step, " is no slice of an axis of length ", length(axis));
        Lengths kept = lengths();
        Strides steps = strides();
        kept[axis] = (end - begin - 1) / step + 1;
        steps[axis] *= step;
        return derived(kept, steps, offset() + begin * strides()[axis]);
    }

    /** One position of an axis, without that axis unless it is the only one. */
    View select(int axis, int position) const {
        detail::require(position >= 0 && position < length(axis), "an axis of length ",
                        length(axis), " has no position ", position);
        Lengths kept = lengths();
        kept.erase(kept.begin() + index_of(axis));
        return slice(axis, position, position + 1).reshape(kept.empty() ? Lengths{1} : kept);
    }

    /** Axis i of the result is axis `order[i]` of this view. */
    View permute(const std::vector<int>& order) const {
        Lengths moved;
        Strides steps;
        unsigned seen = 0;
        for (const int axis : order) {
            moved.push_back(length(axis));
            steps.push_back(strides()[index_of(axis)]);
            seen |= 1U << index_of(axis);
        }
        detail::require(std::ssize(order) == rank() && seen + 1 == 1U << rank(),
                        "a permutation must name each of the ", rank(), " axes once");
        return derived(moved, steps, offset());
    }

    /** Exchanges two axes, by default those of a matrix. */
    View transpose(int first = -2, int second = -1) const {
        Lengths moved = lengths();
        Strides steps = strides();
        std::swap(moved[index_of(first)], moved[index_of(second)]);
        std::swap(steps[index_of(first)], steps[index_of(second)]);
        return derived(moved, steps, offset());
    }

    /** The same elements in the same row-major order. One length may be -1, for what remains.
     * Nothing is copied, so axes can be joined only if their elements are evenly spaced. */
    View reshape(Lengths wanted) const {
        const auto free = std::ranges::find(wanted, -1);
        if (free != wanted.end()) *free = 1;
        std::size_t rest = size();
        for (const int each : wanted) rest = each > 0 && rest % each == 0 ? rest / each : 0;
        if (free != wanted.end() && rest <= INT_MAX)
            *free = static_cast<int>(std::exchange(rest, 1));
        detail::require(rest == 1 && std::ranges::count(wanted, 0) == 0,
                        "the new lengths do not hold the view's ", size(), " elements");

        // From the innermost axis out, old axes join a run of evenly spaced elements, and new axes
        // are cut from that run.
        Strides steps(wanted.size());
        std::size_t run = 1;
        std::size_t stride = 1;
        for (int old = rank(), axis = static_cast<int>(wanted.size()) - 1; axis >= 0; --axis) {
            while (run % wanted[axis] != 0) {
                if (length(--old) == 1) continue;
                if (run == 1) stride = strides()[old];
                detail::require(strides()[old] == stride * run, "axis ", old,
                                " cannot be joined to the next without a copy");
                run *= length(old);
            }
            steps[axis] = stride;
            stride *= wanted[axis];
            run /= wanted[axis];
        }
        return derived(wanted, steps, offset());
    }

    /** Sets every element of a packed view, in the order of memory. Nothing is converted: give
     * 16-bit floats as their bits, or in any type of that size. */
    template <std::ranges::contiguous_range Values>
    void write(const Values& values) const {
        const std::size_t bytes = element_size<std::ranges::range_value_t<Values>>();
        detail::require(std::ranges::size(values) == size(), std::ranges::size(values),
                        " values were given for a tensor of ", size());
        check(tandemWrite(handle(), data(), offset() * bytes, std::ranges::data(values),
                          size() * bytes));
    }

    /** Waits for the queued work, and gives every element as `write` takes them. */
    template <class Element>
    std::vector<Element> read() const {
        const std::size_t bytes = element_size<Element>();
        std::vector<Element> values(size());
        check(tandemRead(handle(), data(), offset() * bytes, values.data(), size() * bytes));
        return values;
    }

    /** From the first element to the last, gaps included. */
    std::size_t bytes() const { return shape().bytes; }

protected:
    void* data_ = nullptr;

private:
    struct Shape {
        Handle handle;
        miopenDataType_t type;
        Lengths lengths;
        std::size_t offset = 0;
        std::size_t bytes = 0;
        Strides strides = Strides(lengths.size());
        Owned<miopenTensorDescriptor, miopenDestroyTensorDescriptor> descriptor{
            miopenCreateTensorDescriptor};
    };

    template <class Describe>
    View(Shape made, void* buffer, const Describe& describe)
        : data_(buffer), descriptor_(made.descriptor) {
        check(describe(descriptor_));
        check(miopenGetTensorDescriptorV2(descriptor_, nullptr, nullptr, made.strides.data()));
        check(miopenGetTensorNumBytes(descriptor_, &made.bytes));
        check(tandemSetTensorOffset(descriptor_, made.offset));
        shape_ = std::make_shared<const Shape>(std::move(made));
    }

    const Shape& shape() const {
        const Shape* held = shape_.get();
        if (held == nullptr) throw Error(miopenStatusBadParm, "a required view is empty");
        return *held;
    }

    View derived(const Lengths& kept, const Strides& steps, std::size_t start) const {
        detail::require(detail::query<std::size_t>(miopenGetTensorVectorLength, *this) == 1,
                        "a vectorised layout cannot be sliced or rearranged");
        return {handle(), data_, type(), kept, steps, start};
    }

    template <class Element>
    std::size_t element_size() const {
        static_assert(std::is_trivially_copyable_v<Element>);
        detail::require(is_packed(), "the view has gaps; transform it into a packed tensor");
        const bool host_has_the_type = type() == miopenFloat || type() == miopenDouble;
        const bool is_host_float = std::is_floating_point_v<Element> && sizeof(Element) >= 4;
        detail::require(sizeof(Element) * size() == bytes() && is_host_float == host_has_the_type,
                        "the values are not of the tensor's element type");
        return sizeof(Element);
    }

    miopenTensorDescriptor_t descriptor_ = nullptr;
    std::shared_ptr<const Shape> shape_;
};

/** A view that owns its buffer. Copies share the elements. */
class Tensor : public View {
public:
    /** Leaves the elements uninitialised. */
    Tensor(const Handle& handle, miopenDataType_t type, const Lengths& lengths,
           const Strides& strides = {})
        : View(handle, nullptr, type, lengths, strides), buffer_(handle, bytes()) {
        data_ = buffer_.get();
    }

    Tensor(const Handle& handle, miopenDataType_t type, const Lengths& lengths,
           miopenTensorLayout_t layout)
        : View(handle, nullptr, type, lengths, layout), buffer_(handle, bytes()) {
        data_ = buffer_.get();
    }

    /** A tensor over host memory, as Buffer::wrap takes it. */
    Tensor(const Handle& handle, std::span<std::byte> host, miopenDataType_t type,
           const Lengths& lengths, const Strides& strides = {})
        : View(handle, nullptr, type, lengths, strides), buffer_(Buffer::wrap(handle, host)) {
        detail::require(bytes() <= host.size(), "the tensor needs ", bytes(), " bytes, but has ",
                        host.size());
        data_ = buffer_.get();
    }

    const Buffer& buffer() const { return buffer_; }

private:
    Buffer buffer_;
};

/** A read-only copy of a convolution's w or a matmul's b, which kernels rearrange only once. */
class PackedWeights : public View {
public:
    explicit PackedWeights(const View& w)
        : View(w.offset() == 0 ? w : View(w.handle(), nullptr, w.type(), w.lengths(), w.strides())),
          packed_(handle().own(tandemFreePackedWeights, tandemPackWeights, w, w.data())) {
        data_ = const_cast<void*>(packed_.get());
    }

private:
    std::shared_ptr<const void> packed_;
};

}  // namespace tandem::client
