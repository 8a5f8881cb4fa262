// What a HIP program does around the library: it owns streams, and captures graphs from them.
#pragma once

#include <functional>

#include <gtest/gtest.h>

#include "backend_hip/check.hpp"

namespace tandem::test {

using hip::Stream;
using Graph = hip::Owned<hipGraphExec_t, hipGraphExecDestroy>;

/// A test with the first device current.
class HipTest : public testing::Test {
protected:
    static void SetUpTestSuite() {
        int count = 0;
        ASSERT_EQ(hipGetDeviceCount(&count), hipSuccess) << "there is no HIP device";
    }

    /// It has no order with the null stream, so nothing but the library's own waits can help.
    [[nodiscard]] Stream create_stream() const {
        hipStream_t stream = nullptr;
        hip::check(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), "create a stream");
        return {stream, {context}};
    }

    /// Fails if `calls` allocate, poll or wait.
    [[nodiscard]] Graph capture(const Stream& stream, const std::function<void()>& calls) const {
        hip::check(hipStreamBeginCapture(stream.get(), hipStreamCaptureModeGlobal), "capture");
        EXPECT_NO_THROW(calls());
        hipGraph_t captured = nullptr;
        hip::check(hipStreamEndCapture(stream.get(), &captured), "end a capture");
        const hip::Owned<hipGraph_t, hipGraphDestroy> owner(captured, {context});
        hipGraphExec_t graph = nullptr;
        hip::check(hipGraphInstantiateWithFlags(&graph, captured, 0), "instantiate a graph");
        return {graph, {context}};
    }

    static void replay(const Graph& graph, const Stream& stream) {
        hip::check(hipGraphLaunch(graph.get(), stream.get()), "replay a graph");
    }

    hip::Context context = hip::context_of(0);
    hip::ContextScope scope{context};
};

}  // namespace tandem::test
