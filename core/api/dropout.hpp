// The object behind miopenDropoutDescriptor_t. A recurrent network shares it, and may outlive it.
#pragma once

#include <memory>

#include "core/api/door.hpp"
#include "core/ops/dropout/problem.hpp"

template <>
struct tandem::api::Object<miopenDropoutDescriptor>
    : Holding<miopenDropoutDescriptor, std::shared_ptr<dropout::Descriptor>> {};
