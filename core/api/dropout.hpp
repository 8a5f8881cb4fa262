// The object behind miopenDropoutDescriptor_t, which a recurrent network also reads.
#pragma once

#include "core/api/door.hpp"
#include "core/ops/dropout/problem.hpp"

template <>
struct tandem::api::Object<miopenDropoutDescriptor>
    : Holding<miopenDropoutDescriptor, dropout::Descriptor> {};
