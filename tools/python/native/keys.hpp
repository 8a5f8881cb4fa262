// What lets a call find the work of an earlier one like it. At batch 1 the host's time is all that
// counts.
#pragma once

#include <tandem/tandem.hpp>

#include <nanobind/nanobind.h>

namespace tandem::python {

/// Bytes that are equal for two lists of arguments if those differ only in their arrays' memory. It
/// is None if there is anything but DLPack's arrays, None, numbers, text, and lists of these.
nanobind::object signature_of(const nanobind::tuple& arguments);

/// As View's constructor, but each thread keeps the descriptors that it has made lately. The handle
/// must last as long as the process.
client::View recalled_view(const client::Handle& handle, void* buffer, miopenDataType_t type,
                           std::span<const int> lengths, std::span<const std::size_t> strides,
                           std::size_t offset);

}  // namespace tandem::python
