// The object behind miopenHandle_t: a queue, the executor on it, and the selector above that.
#pragma once

#include <memory>

#include "core/api/entry_point.hpp"
#include "core/solver/selector.hpp"

namespace tandem::api {

class Handle : public miopenHandle {
public:
    struct Settings : ExecutorSettings, SelectorSettings {};

    explicit Handle(DeviceChoice device);
    Handle(const Backend& backend, void* native_queue);
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;

    /// Gives the calling thread sole use of the handle until its entry point returns. Fails in a
    /// forked process.
    void acquire();

    /// Whether the handle came through a fork, which leaves all that it owns to the parent.
    [[nodiscard]] bool is_inherited() const { return backend_.is_inherited(); }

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

    const Backend& backend_;
    std::recursive_mutex mutex_;
    Settings settings_ = settings_from_environment();
    std::unique_ptr<OnDevice> on_device_;
};

inline Handle& handle_of(miopenHandle_t handle) {
    Handle& given = *static_cast<Handle*>(not_null(handle, "handle"));
    given.acquire();
    return given;
}

/// Whether there is nothing to do for a call that frees the handle or one of its buffers. A forked
/// process makes such calls as it exits.
inline bool leaves_freeing_to_parent(miopenHandle_t handle) {
    return handle != nullptr && static_cast<Handle*>(handle)->is_inherited();
}

/// `run` checks the buffers by itself. This is for an entry point that writes to one before that.
void check_buffers(miopenHandle_t handle, const Problem& problem, const Call& call);

/// The last step of most entry points.
inline void run(miopenHandle_t handle, const Problem& problem, const Call& call) {
    handle_of(handle).selector().run(problem, call);
}

}  // namespace tandem::api
