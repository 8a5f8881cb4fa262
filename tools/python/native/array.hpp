// An array of any Python library, borrowed for one call.
#pragma once

#include <tandem/tandem.hpp>

#include "tools/python/native/dlpack.hpp"

namespace tandem::python {

enum class Access : std::uint8_t { read, write, update };

/// Nothing unless the object's library has DLPack's C functions, and those can describe it.
std::optional<dlpack::Tensor> describe(nanobind::handle object);

inline std::byte* start_of(const dlpack::Tensor& tensor) {
    return static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
}

/// Made and destroyed with the GIL held. In between it touches no Python object.
class Array {
public:
    /// None gives an absent array. `name` is for messages.
    Array(const char* name, nanobind::handle object, Access access);

    [[nodiscard]] bool is_absent() const { return lengths.empty(); }
    [[nodiscard]] bool is_on_host() const;
    [[nodiscard]] bool has_elements() const { return !memory.empty(); }

    /// Whether a call writes every byte of `memory`, and reads none.
    [[nodiscard]] bool is_replaced() const;

    /// A copy that keeps no Python object alive, and whose memory must not be used.
    [[nodiscard]] Array outline() const;

    /// The array as it lies in a buffer, so many bytes from the start. The descriptor is kept for
    /// the next call, which must have the same handle.
    [[nodiscard]] client::View view(const client::Handle& handle, void* buffer,
                                    std::size_t offset = 0) const;

    const char* name;
    nanobind::handle source;  ///< Not owned, and only for telling arrays apart.
    Access access;
    bool is_writable = true;
    dlpack::Device device;
    const dlpack::Exchange* exchange = nullptr;  ///< Its library's, if that has one.
    miopenDataType_t type = miopenFloat;
    std::size_t element_bytes = 0;
    client::Lengths lengths;
    client::Strides strides;
    std::span<std::byte> memory;  ///< From the first element to the last, on its device.

private:
    dlpack::Tensor borrow(nanobind::handle object);

    nanobind::ndarray<nanobind::ro> owner_;
    mutable client::View latest_view_;
};

inline Array input(const char* name, nanobind::handle object) {
    return {name, object, Access::read};
}

inline Array output(const char* name, nanobind::handle object) {
    return {name, object, Access::write};
}

inline Array updated(const char* name, nanobind::handle object) {
    return {name, object, Access::update};
}

}  // namespace tandem::python
