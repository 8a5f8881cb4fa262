// The object behind miopenActivationDescriptor_t, which other families' functions take too.
#pragma once

#include "core/api/door.hpp"
#include "core/ops/activation/descriptor.hpp"

namespace tandem::api {

template <>
struct Object<miopenActivationDescriptor>
    : Holding<miopenActivationDescriptor, ActivationDescriptor> {};

}  // namespace tandem::api
