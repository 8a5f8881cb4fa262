// HIP's calls for streams, and for the graphs that are captured from them.

#include <span>

#include "tests/emulator/hip/release.hpp"
#include "tests/emulator/hip/stream.hpp"

using stand_in::Capture;
using stand_in::enter;
using stand_in::require;
using stand_in::Stream;

namespace {

/// Both a graph and an executable one. A launch shares the work, and may outlive them.
using Graph = std::shared_ptr<const Capture>;

const Graph& graph_of(const void* handle) {
    require(handle != nullptr);
    return *static_cast<const Graph*>(handle);
}

}  // namespace

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
    return enter([&] {
        *stream = Stream::create(flags == hipStreamNonBlocking ? Stream::Kind::non_blocking
                                                               : Stream::Kind::blocking);
    });
}

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int /*priority*/) {
    return hipStreamCreateWithFlags(stream, flags);
}

hipError_t hipStreamCreate(hipStream_t* stream) {
    return hipStreamCreateWithFlags(stream, hipStreamDefault);
}

hipError_t hipStreamDestroy(hipStream_t stream) {
    return enter([&] { Stream::destroy(stream); });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    return enter([&] {
        stand_in::refuse_while_capturing();
        Stream::of(stream).finish();
    });
}

// Nothing runs by itself, so a loop that polls would never end.
hipError_t hipStreamQuery(hipStream_t stream) {
    return hipStreamSynchronize(stream);
}

int hipGetStreamDeviceId(hipStream_t stream) {
    int device = -1;
    const hipError_t earlier = stand_in::last_error();
    static_cast<void>(enter([&] { device = Stream::of(stream).device(); }));
    stand_in::last_error() = earlier;
    return device;
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
    return enter([&] { std::swap(*mode, stand_in::capture_mode()); });
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode /*mode*/) {
    return enter([&] {
        static unsigned long long latest_id = 0;
        require(stream != nullptr && !Stream::of(stream).capture, hipErrorStreamCaptureUnsupported);
        Stream::of(stream).capture = std::make_shared<Capture>(Capture{.id = ++latest_id});
    });
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
    return enter([&] {
        *graph = nullptr;
        const std::shared_ptr<Capture> capture = Stream::of(stream).capture;
        require(capture != nullptr);
        capture->loose_ends.erase(&Stream::of(stream));
        for (const auto& joined : Stream::all()) {
            if (joined->capture == capture) joined->capture = nullptr;
        }
        require(!capture->is_spoilt, hipErrorStreamCaptureInvalidated);
        require(capture->loose_ends.empty(), hipErrorStreamCaptureUnjoined);
        *graph = reinterpret_cast<hipGraph_t>(new Graph(capture));
    });
}

hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus* status,
                                   unsigned long long* id) {
    return enter([&] {
        const Graph capture = Stream::of(stream).capture;
        *status = hipStreamCaptureStatusNone;
        if (!capture) return;
        *status =
            capture->is_spoilt ? hipStreamCaptureStatusInvalidated : hipStreamCaptureStatusActive;
        if (id != nullptr) *id = capture->id;
    });
}

hipError_t hipStreamGetCaptureInfo_v2(hipStream_t stream, hipStreamCaptureStatus* status,
                                      unsigned long long* id, hipGraph_t* graph,
                                      const hipGraphNode_t** nodes, std::size_t* node_count) {
    const hipError_t error = hipStreamGetCaptureInfo(stream, status, id);
    if (error != hipSuccess || *status != hipStreamCaptureStatusActive) return error;
    return enter([&] {
        // A graph is made only when its capture ends.
        require(graph == nullptr && nodes != nullptr && node_count != nullptr);
        *nodes = &Stream::of(stream).latest_node;
        *node_count = 1;
    });
}

hipError_t hipStreamUpdateCaptureDependencies(hipStream_t stream, hipGraphNode_t* nodes,
                                              std::size_t node_count, unsigned flags) {
    return enter([&] {
        const std::shared_ptr<Capture>& capture = Stream::of(stream).capture;
        require(capture && stand_in::release() >= stand_in::Release{5, 6}, hipErrorIllegalState);
        require(flags == hipStreamAddCaptureDependencies);
        for (const auto* node : std::span(nodes, node_count)) {
            capture->loose_ends.erase(reinterpret_cast<const Stream*>(node));
        }
    });
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
    return hipStreamGetCaptureInfo(stream, status, nullptr);
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph,
                                        unsigned long long /*flags*/) {
    return enter(
        [&] { *executable = reinterpret_cast<hipGraphExec_t>(new Graph(graph_of(graph))); });
}

hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph,
                               hipGraphNode_t* /*failed_node*/, char* /*log*/,
                               std::size_t /*log_bytes*/) {
    return hipGraphInstantiateWithFlags(executable, graph, 0);
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
    return enter([&] {
        Stream::of(stream).enqueue([graph = graph_of(executable)] {
            for (const stand_in::Work& work : graph->work) work();
        });
    });
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
    return enter([&] { delete &graph_of(graph); });
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
    return enter([&] { delete &graph_of(executable); });
}
