// The operators of tandem.hpp, on Python's arrays. The caller supplies every output, and gets the
// call, which a plan can repeat. tandem/_native.pyi has the signatures.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "tools/python/native/session.hpp"

namespace tandem::python {

namespace nb = nanobind;
using namespace nb::literals;
using namespace client;
using Object = nb::handle;

void define_convolution(nb::module_& module);
void define_norms(nb::module_& module);
void define_pooling(nb::module_& module);
void define_others(nb::module_& module);

/// The value that a table has for a name. `what` is for the message if it has none.
template <class Value>
Value named(const char* what, std::string_view name,
            std::initializer_list<std::pair<std::string_view, Value>> table) {
    std::string known;
    for (const auto& [candidate, value] : table) {
        if (candidate == name) return value;
        known.append(known.empty() ? "" : ", ").append(candidate);
    }
    throw Error(miopenStatusBadParm, std::string("there is no ") + what + " '" + std::string(name) +
                                         "'; the names are " + known);
}

/// One of tandem.Activation.
using ActivationName = std::optional<std::string>;

std::optional<Activation> activation_of(const ActivationName& name);

/// The library's images have at least two axes, so 1-D data becomes an image of one row.
Array as_image(Array array);

/// The same for a list with a value for each spatial axis.
Lengths with_row(Lengths values, int of_row);

/// A list with one value for each channel of x, given as many axes as x has.
Array per_channel(Array values, const Array& x);

}  // namespace tandem::python
