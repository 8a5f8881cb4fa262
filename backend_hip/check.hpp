// Turns HIP's error codes into exceptions, and gives its objects owners.
#pragma once

#include <memory>
#include <type_traits>

#include "backend_hip/platform.hpp"
#include "core/error.hpp"

namespace tandem::hip {

/// `action` completes the words "could not".
inline void check(hipError_t error, std::string_view action) {
    if (error == hipSuccess) return;
    fail(error == hipErrorOutOfMemory ? miopenStatusAllocFailed : miopenStatusUnknownError,
         "HIP could not {}: {}", action, hipGetErrorName(error));
}

/// Destroys an object on its own device. A destructor has nobody to report a failure to.
template <auto destroy>
struct Destroyer {
    Context context{};

    void operator()(auto* object) const noexcept {
        const ContextScope scope(context);
        static_cast<void>(destroy(object));
    }
};

template <class Handle, auto destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<destroy>>;

using Stream = Owned<hipStream_t, hipStreamDestroy>;

/// ROCm 5.6 destroys an event through its latest stream, which the caller may have destroyed first.
/// So an event ends on the relay stream, if there is one.
struct EventDestroyer {
    Context context{};
    hipStream_t relay = nullptr;

    void operator()(hipEvent_t event) const noexcept {
        const ContextScope scope(context);
        if (relay != nullptr) static_cast<void>(hipEventRecord(event, relay));
        static_cast<void>(hipEventDestroy(event));
    }
};

using Event = std::unique_ptr<std::remove_pointer_t<hipEvent_t>, EventDestroyer>;

inline Event create_event(Context context, unsigned flags, hipStream_t relay = nullptr) {
    const ContextScope scope(context);
    hipEvent_t event = nullptr;
    check(hipEventCreateWithFlags(&event, flags), "create an event");
    return {event, {context, relay}};
}

}  // namespace tandem::hip
