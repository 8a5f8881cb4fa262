// The objects behind the descriptors that more than one family of functions takes.
#pragma once

#include <memory>

#include "core/api/entry_point.hpp"
#include "core/ops/activation/descriptor.hpp"
#include "core/ops/dropout/problem.hpp"
#include "core/ops/softmax/problem.hpp"

template <>
struct tandem::api::Object<miopenActivationDescriptor>
    : Holding<miopenActivationDescriptor, ActivationDescriptor> {};

/// A recurrent network shares its dropout, and may outlive the descriptor.
template <>
struct tandem::api::Object<miopenDropoutDescriptor>
    : Holding<miopenDropoutDescriptor, std::shared_ptr<dropout::Descriptor>> {};

template <>
struct tandem::api::Object<miopenSoftmaxDescriptor>
    : Holding<miopenSoftmaxDescriptor, softmax::Descriptor> {};
