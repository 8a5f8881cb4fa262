#include "tools/python/native/array.hpp"

#include <unordered_map>

#include <fmt/core.h>

namespace tandem::python {
namespace {

namespace nb = nanobind;
using client::detail::require;

miopenDataType_t type_of(const char* name, nb::dlpack::dtype given) {
    using enum nb::dlpack::dtype_code;
    struct Known {
        nb::dlpack::dtype_code code;
        int bits;
        miopenDataType_t type;
    };
    constexpr std::array<Known, 7> known{{{Float, 32, miopenFloat},
                                          {Float, 16, miopenHalf},
                                          {Bfloat, 16, miopenBFloat16},
                                          {Float, 64, miopenDouble},
                                          {Int, 8, miopenInt8},
                                          {Int, 32, miopenInt32},
                                          {Int, 64, miopenInt64}}};
    for (const auto& [code, bits, type] : known) {
        if (given.code == static_cast<int>(code) && given.bits == bits && given.lanes == 1)
            return type;
    }
    throw nb::type_error(
        fmt::format("{} must hold real floats of 16 to 64 bits, or signed integers of 8, 32 or 64",
                    name)
            .c_str());
}

const dlpack::Exchange* find_exchange(nb::handle type) {
    const nb::object capsule = nb::getattr(type, dlpack::exchange_attribute, nb::none());
    if (PyCapsule_IsValid(capsule.ptr(), dlpack::exchange_capsule) == 0) return nullptr;
    const auto* exchange = static_cast<const dlpack::Exchange*>(
        PyCapsule_GetPointer(capsule.ptr(), dlpack::exchange_capsule));
    while (exchange != nullptr && exchange->version.major != nb::dlpack::major_version)
        exchange = exchange->earlier;
    return exchange != nullptr && exchange->describe != nullptr ? exchange : nullptr;
}

/// The C functions of an object's library, if it has them. A type that has them is kept for good.
const dlpack::Exchange* exchange_of(nb::handle object) {
    static std::unordered_map<PyObject*, const dlpack::Exchange*> by_type;
    const nb::handle type = object.type();
    if (const auto known = by_type.find(type.ptr()); known != by_type.end()) return known->second;
    const dlpack::Exchange* exchange = find_exchange(type);
    if (exchange != nullptr) by_type.emplace(type.inc_ref().ptr(), exchange);
    return exchange;
}

}  // namespace

std::optional<dlpack::Tensor> describe(nb::handle object) {
    const dlpack::Exchange* exchange = exchange_of(object);
    dlpack::Tensor tensor;
    if (exchange != nullptr && exchange->describe(object.ptr(), &tensor) == 0) return tensor;
    PyErr_Clear();
    return std::nullopt;
}

Array::Array(const char* its_name, nb::handle object, Access its_access)
    : name(its_name), source(object), access(its_access) {
    if (object.is_none()) return;
    const dlpack::Tensor tensor = borrow(object);
    require(is_writable || access == Access::read, name, " is read-only");
    device = tensor.device;
    type = type_of(name, tensor.dtype);
    element_bytes = tensor.dtype.bits / CHAR_BIT;
    lengths.assign(std::max(tensor.ndim, 1), 1);
    strides.assign(lengths.size(), 1);
    if (std::find(tensor.shape, tensor.shape + tensor.ndim, 0) != tensor.shape + tensor.ndim)
        return;

    std::size_t reach = 1;
    for (int axis = 0; axis < tensor.ndim; ++axis) {
        const std::int64_t length = tensor.shape[axis];
        require(length <= INT_MAX, name, " has an axis of ", length, ", but the most is ", INT_MAX);
        require(length == 1 || tensor.strides[axis] > 0, name,
                " has a stride that is not positive");
        lengths[axis] = static_cast<int>(length);
        strides[axis] = std::max<std::int64_t>(tensor.strides[axis], 1);
        reach += (length - 1) * strides[axis];
    }
    memory = {start_of(tensor), reach * element_bytes};
}

dlpack::Tensor Array::borrow(nb::handle object) {
    dlpack::Tensor tensor;
    exchange = exchange_of(object);
    if (exchange != nullptr) {
        if (exchange->describe(object.ptr(), &tensor) != 0) throw nb::python_error();
        return tensor;
    }
    nb::ndarray<> writable;
    is_writable = nb::try_cast(object, writable, false);
    if (is_writable) {
        owner_ = nb::ndarray<nb::ro>(writable);
    } else if (!nb::try_cast(object, owner_, false)) {
        throw nb::type_error(
            fmt::format("{} is no array of numbers that DLPack can describe", name).c_str());
    }
    return {.data = const_cast<void*>(owner_.data()),
            .device = {owner_.device_type(), owner_.device_id()},
            .ndim = static_cast<int>(owner_.ndim()),
            .dtype = owner_.dtype(),
            .shape = const_cast<std::int64_t*>(owner_.shape_ptr()),
            .strides = const_cast<std::int64_t*>(owner_.stride_ptr())};
}

bool Array::is_on_host() const {
    constexpr std::array kinds{nb::device::cpu::value, nb::device::cuda_host::value,
                               nb::device::rocm_host::value};
    return std::ranges::count(kinds, device.device_type) > 0;
}

bool Array::is_replaced() const {
    const std::size_t bytes =
        std::accumulate(lengths.begin(), lengths.end(), element_bytes, std::multiplies());
    return access == Access::write && bytes == memory.size();
}

Array Array::outline() const {
    Array copy = *this;
    copy.owner_ = {};
    return copy;
}

client::View Array::view(const client::Handle& handle, void* buffer, std::size_t offset) const {
    if (is_absent()) return {};
    require(offset % element_bytes == 0, name, " is not aligned with an array that it overlaps");
    if (latest_view_.empty() || latest_view_.offset() * element_bytes != offset)
        latest_view_ = {handle, nullptr, type, lengths, strides, offset / element_bytes};
    return latest_view_.in(buffer);
}

}  // namespace tandem::python
