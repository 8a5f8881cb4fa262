// A client's own streams. The corpus knows neither runtime, so other handles lend theirs.
#pragma once

#include "core/runtime/devices.hpp"
#include "tests/harness/support.hpp"

namespace tandem::test {

using ClientHandle = support::Owned<miopenHandle, miopenDestroy>;

inline miopenAcceleratorQueue_t stream_of(miopenHandle_t handle) {
    miopenAcceleratorQueue_t stream = nullptr;
    support::check(miopenGetStream(handle, &stream));
    return stream;
}

/// Through MIOpen's function where that serves the owner's backend.
inline ClientHandle handle_on_stream_of(const support::Handle& owner) {
    const tandemBackend_t backend = owner.device().backend;
    if (backend == miopen_backend()) {
        return ClientHandle(miopenCreateWithStream, stream_of(owner));
    }
    return ClientHandle(tandemCreateWithQueue, backend, stream_of(owner));
}

}  // namespace tandem::test
