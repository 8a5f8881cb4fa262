// The object behind miopenHandle_t: a queue, the executor on it, and the selector above that.
#pragma once

#include <memory>

#include "core/api/door.hpp"
#include "core/api/in_place.hpp"
#include "core/solver/selector.hpp"

namespace tandem::api {

class Handle : public miopenHandle {
public:
    struct Settings : ExecutorSettings, SelectorSettings {};

    explicit Handle(DeviceChoice device);
    Handle(const Backend& backend, void* native_queue);
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;

    Queue& queue() { return on_device_->queue; }
    Executor& executor() { return on_device_->executor; }
    Selector& selector() { return on_device_->selector; }
    Settings& settings() { return settings_; }

    /// A queue of another context or device leaves behind all that was prepared for the old one.
    void set_queue(void* native_queue);

private:
    struct OnDevice {
        template <class... Source>
        explicit OnDevice(const Settings& settings, const Source&... source)
            : queue(source...), executor(queue, settings), selector(executor, settings) {}

        Queue queue;
        Executor executor;
        Selector selector;
    };

    static Settings settings_from_environment();

    Settings settings_ = settings_from_environment();
    std::unique_ptr<OnDevice> on_device_;
};

inline Handle& handle_of(miopenHandle_t handle) {
    return *static_cast<Handle*>(not_null(handle, "handle"));
}

/// The last step of most entry points.
inline void run(miopenHandle_t handle, const Problem& problem, const Call& call) {
    require_alike_if_in_place(problem, call);
    handle_of(handle).selector().run(problem, call);
}

}  // namespace tandem::api
