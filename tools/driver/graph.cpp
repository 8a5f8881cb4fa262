/** @file
 * The program links to no vendor's runtime, so that it starts on any machine. The few calls that
 * it needs are looked up in the runtime that the HIP backend has already loaded. */
#include "driver/graph.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

#include <fmt/core.h>

namespace tandem::driver {
namespace {

/** HIP's runtime, or the CUDA driver under it, whose calls for graphs differ only in name. */
class Runtime {
public:
    Runtime() {
        // NVIDIA's OpenCL driver loads libcuda too, so its presence says the least.
        for (const char* name : {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                 "libamdhip64.so", "libcuda.so.1"}) {
            library_ = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
            if (library_ != nullptr) return;
        }
    }

    bool is_loaded() const { return library_ != nullptr; }
    bool is_cuda() const { return dlsym(library_, "cuInit") != nullptr; }

    /** @param name without its `hip` or `cu`. */
    template <class... Arguments>
    int try_to(const std::string& name, Arguments... arguments) const {
        void* function = dlsym(library_, ((is_cuda() ? "cu" : "hip") + name).c_str());
        return function == nullptr
                   ? -1
                   : reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
    }

    template <class... Arguments>
    void call(const std::string& name, Arguments... arguments) const {
        if (const int status = try_to(name, arguments...); status != 0) {
            throw std::runtime_error(fmt::format("{} failed with status {}", name, status));
        }
    }

private:
    void* library_ = nullptr;
};

const Runtime& runtime() {
    static const Runtime loaded;
    return loaded;
}

void* stream_of(const Handle& handle) {
    miopenAcceleratorQueue_t stream = nullptr;
    client::check(miopenGetStream(handle, &stream));
    return stream;
}

std::shared_ptr<void> capture(void* stream, const std::function<void()>& launch) {
    constexpr int this_thread_only = 1;
    runtime().call(runtime().is_cuda() ? "StreamBeginCapture_v2" : "StreamBeginCapture", stream,
                   this_thread_only);
    void* graph = nullptr;
    try {
        launch();
    } catch (...) {
        // A stream that is left capturing would fail every later problem.
        if (runtime().try_to("StreamEndCapture", stream, &graph) == 0)
            runtime().try_to("GraphDestroy", graph);
        throw;
    }
    runtime().call("StreamEndCapture", stream, &graph);
    return {graph, [](void* captured) { runtime().try_to("GraphDestroy", captured); }};
}

}  // namespace

bool Graph::is_possible_on(const Handle& handle) {
    return handle.device().backend == tandemBackendHIP && runtime().is_loaded();
}

Graph::Graph(const Handle& handle, const std::function<void()>& launch)
    : stream_(stream_of(handle)) {
    if (runtime().is_cuda()) {
        void* context = nullptr;
        runtime().call("StreamGetCtx", stream_, &context);
        runtime().call("CtxSetCurrent", context);
    }
    void* executable = nullptr;
    runtime().call("GraphInstantiateWithFlags", &executable, capture(stream_, launch).get(), 0ULL);
    executable_ = {executable, [](void* made) { runtime().try_to("GraphExecDestroy", made); }};
}

void Graph::replay() const {
    runtime().call("GraphLaunch", executable_.get(), stream_);
}

}  // namespace tandem::driver
