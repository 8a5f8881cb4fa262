// Handles, statuses and the version.
#include "core/api/handle.hpp"

#include <charconv>
#include <sstream>

#include <miopen/handle.h>
#include <miopen/version.h>

#include "core/ops/registry.hpp"
#include "core/runtime/environment.hpp"

using namespace tandem;
using namespace tandem::api;

Handle::Handle(DeviceChoice device)
    : backend_(*device.backend), on_device_(std::make_unique<OnDevice>(settings_, device)) {}

Handle::Handle(const Backend& backend, void* native_queue)
    : backend_(backend), on_device_(std::make_unique<OnDevice>(settings_, backend, native_queue)) {}

void Handle::acquire() {
    // Before the lock, which a thread that did not survive the fork may hold.
    static_cast<void>(backend_.require_present());
    Entrance::hold(mutex_);
}

Handle::Settings Handle::settings_from_environment() {
    Settings settings;
    std::istringstream names{std::string(environment::text("MIOPEN_DEBUG_FIND_ONLY_SOLVER"))};
    for (std::string name; std::getline(names, name, ';');) {
        if (name.empty()) continue;
        const std::optional<int64_t> id = environment::parse_integer(name);
        const Solver* solver = id ? find_solver(static_cast<SolverId>(*id)) : find_solver(name);
        require(solver != nullptr, "MIOPEN_DEBUG_FIND_ONLY_SOLVER names '{}', which is no solver",
                name);
        settings.only_solvers.push_back(solver->id);
    }
    return settings;
}

void Handle::set_queue(void* native_queue) {
    if (queue().move_to(native_queue)) return;
    on_device_ = std::make_unique<OnDevice>(settings_, backend_, native_queue);
}

void api::check_buffers(miopenHandle_t handle, const Problem& problem, const Call& call) {
    LocatedCall located(handle_of(handle).queue(), call);
    BufferRules(problem).check(problem, located);
}

namespace {

using Version = backend::MiopenVersion;

/// Reads "3.4" or "3.4.1".
Version parse_version(std::string_view text) {
    Version version{};
    const char* next = text.data();
    const char* const end = next + text.size();
    for (std::size_t part = 0; part < version.size(); ++part) {
        const auto [stop, error] = std::from_chars(next, end, version[part]);
        if (error != std::errc{}) break;
        if (stop == end && part > 0) return version;
        if (stop == end || *stop != '.') break;
        next = stop + 1;
    }
    fail(miopenStatusInvalidValue, "TANDEM_MIOPEN_VERSION is '{}', not a version such as 3.4.0",
         text);
}

/// PyTorch refuses any version but the one that it was compiled with. For a program that was built
/// for ROCm, that is the MIOpen of the release whose runtime it loads.
Version reported_version() {
    const std::string_view text = environment::text("TANDEM_MIOPEN_VERSION");
    if (!text.empty()) return parse_version(text);
    return bundled_miopen_version().value_or(
        Version{MIOPEN_VERSION_MAJOR, MIOPEN_VERSION_MINOR, MIOPEN_VERSION_PATCH});
}

}  // namespace

const char* miopenGetErrorString(miopenStatus_t error) {
    switch (error) {
        case miopenStatusSuccess: return "miopenStatusSuccess";
        case miopenStatusNotInitialized: return "miopenStatusNotInitialized";
        case miopenStatusInvalidValue: return "miopenStatusInvalidValue";
        case miopenStatusBadParm: return "miopenStatusBadParm";
        case miopenStatusAllocFailed: return "miopenStatusAllocFailed";
        case miopenStatusInternalError: return "miopenStatusInternalError";
        case miopenStatusNotImplemented: return "miopenStatusNotImplemented";
        case miopenStatusUnknownError: return "miopenStatusUnknownError";
        case miopenStatusUnsupportedOp: return "miopenStatusUnsupportedOp";
        case miopenStatusGpuOperationsSkipped: return "miopenStatusGpuOperationsSkipped";
        case miopenStatusVersionMismatch: return "miopenStatusVersionMismatch";
    }
    return "Unknown error status";
}

miopenStatus_t miopenGetVersion(size_t* major, size_t* minor, size_t* patch) {
    return guard(__func__, [&] {
        const Version version = reported_version();
        set_if_wanted(major, version[0]);
        set_if_wanted(minor, version[1]);
        set_if_wanted(patch, version[2]);
    });
}

miopenStatus_t miopenCreate(miopenHandle_t* handle) {
    return guard(__func__, [&] {
        miopenHandle_t& created = result(handle, "handle");
        created = new Handle(choose_device_within(miopen_backend()));
    });
}

miopenStatus_t miopenCreateWithStream(miopenHandle_t* handle, miopenAcceleratorQueue_t stream) {
    return guard(__func__, [&] {
        miopenHandle_t& created = result(handle, "handle");
        created = new Handle(Backend::get(miopen_backend()), stream);
    });
}

miopenStatus_t miopenDestroy(miopenHandle_t handle) {
    return guard(__func__, [&] {
        if (!leaves_freeing_to_parent(handle)) delete static_cast<Handle*>(handle);
    });
}

miopenStatus_t miopenSetStream(miopenHandle_t handle, miopenAcceleratorQueue_t streamID) {
    return guard(__func__, [&] { handle_of(handle).set_queue(streamID); });
}

miopenStatus_t miopenGetStream(miopenHandle_t handle, miopenAcceleratorQueue_t* streamID) {
    return guard(__func__, [&] {
        void* native_queue = handle_of(handle).queue().native_queue();
        result(streamID, "streamID") = static_cast<miopenAcceleratorQueue_t>(native_queue);
    });
}

miopenStatus_t miopenSetAllocator(miopenHandle_t handle, miopenAllocatorFunction allocator,
                                  miopenDeallocatorFunction deallocator, void* allocatorContext) {
    return guard(__func__, [&] {
        require(allocator != nullptr || allocatorContext == nullptr,
                "allocatorContext is given without an allocator");
        handle_of(handle).settings().allocator = {allocator, deallocator, allocatorContext};
    });
}

miopenStatus_t miopenEnableProfiling(miopenHandle_t handle, bool enable) {
    return guard(__func__, [&] { handle_of(handle).settings().profiling = enable; });
}

miopenStatus_t miopenGetKernelTime(miopenHandle_t handle, float* time) {
    return guard(__func__, [&] {
        result(time, "time") = handle_of(handle).executor().kernel_milliseconds();
    });
}
