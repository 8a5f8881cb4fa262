// What the forward and backward entry points of batch norm share.
#pragma once

#include "core/api/activation.hpp"
#include "core/api/handle.hpp"
#include "core/ops/batch_norm/problem.hpp"

namespace tandem::api {

/// A null descriptor means no activation.
inline ActivationDescriptor function_of(miopenActivationDescriptor_t descriptor) {
    return descriptor != nullptr ? object(descriptor, "activDesc") : ActivationDescriptor{};
}

inline void perform(miopenHandle_t handle, batch_norm::Problem problem,
                    const batch_norm::Buffers& buffers, const batch_norm::Settings& settings) {
    problem.note_optional(buffers);
    run(handle, problem, make_call(buffers, settings));
}

}  // namespace tandem::api
