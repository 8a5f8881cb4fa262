// The object behind miopenMhaDescriptor_t.
#pragma once

#include "core/api/entry_point.hpp"
#include "core/ops/mha/problem.hpp"

template <>
struct tandem::api::Object<miopenMhaDescriptor> : Holding<miopenMhaDescriptor, mha::Descriptor> {};
