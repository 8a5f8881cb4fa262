#include "tools/python/native/keys.hpp"

#include <unordered_map>

#include "tools/python/native/array.hpp"

namespace tandem::python {
namespace {

namespace nb = nanobind;

template <class Value>
void append_all(std::string& key, std::span<Value> values) {
    key.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

void append(std::string& key, const auto&... values) {
    (append_all(key, std::span(&values, 1)), ...);
}

bool append_array(std::string& key, nb::handle object) {
    const dlpack::Exchange* exchange = exchange_of(object);
    if (exchange == nullptr) return false;
    dlpack::Tensor tensor;
    if (exchange->describe(object.ptr(), &tensor) != 0) {
        PyErr_Clear();
        return false;
    }
    append(key, 'a', tensor.device, tensor.dtype, tensor.ndim);
    append_all(key, std::span(tensor.shape, tensor.ndim));
    append_all(key, std::span(tensor.strides, tensor.ndim));
    return true;
}

bool append_object(std::string& key, nb::handle object) {
    if (object.is_none()) {
        append(key, 'n');
    } else if (nb::isinstance<nb::int_>(object)) {
        append(key, 'i', PyLong_AsLongLong(object.ptr()));
    } else if (nb::isinstance<nb::float_>(object)) {
        append(key, 'f', PyFloat_AsDouble(object.ptr()));
    } else if (nb::isinstance<nb::str>(object)) {
        key.append("s").append(nb::borrow<nb::str>(object).c_str()).push_back('\0');
    } else if (nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object)) {
        append(key, '[');
        for (const nb::handle each : object) {
            if (!append_object(key, each)) return false;
        }
        append(key, ']');
    } else {
        return append_array(key, object);
    }
    return true;
}

}  // namespace

nb::object signature_of(const nb::tuple& arguments) {
    thread_local std::string key;
    key.clear();
    if (!append_object(key, arguments)) return nb::none();
    return nb::bytes(key.data(), key.size());
}

client::View recalled_view(const client::Handle& handle, void* buffer, miopenDataType_t type,
                           std::span<const int> lengths, std::span<const std::size_t> strides,
                           std::size_t offset) {
    constexpr std::size_t most_views = 4096;
    thread_local std::unordered_map<std::string, client::View> views;
    thread_local std::string key;
    key.clear();
    append(key, reinterpret_cast<std::uintptr_t>(+handle), type, offset);
    append_all(key, lengths);
    append_all(key, strides);
    if (const auto known = views.find(key); known != views.end()) return known->second.in(buffer);
    if (views.size() >= most_views) views.clear();
    const client::View made(handle, buffer, type, {lengths.begin(), lengths.end()},
                            {strides.begin(), strides.end()}, offset);
    return views[key] = made;
}

}  // namespace tandem::python
