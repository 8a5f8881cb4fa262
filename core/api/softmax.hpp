// The object behind miopenSoftmaxDescriptor_t, which a Find 2.0 problem also reads.
#pragma once

#include "core/api/door.hpp"
#include "core/ops/softmax/problem.hpp"

template <>
struct tandem::api::Object<miopenSoftmaxDescriptor>
    : Holding<miopenSoftmaxDescriptor, softmax::Descriptor> {};
