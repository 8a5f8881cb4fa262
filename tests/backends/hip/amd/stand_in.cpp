// The stand-in is worth having only if wrong code fails on it. These tests give it wrong code.

#include "tests/backends/hip/amd/one_group.hpp"

namespace tandem::test {
namespace {

class StandIn : public HipTest {};

TEST_F(StandIn, AMissingBarrierFailsInOneOrder) {
    const Values previous = for_each_thread([](int id) { return std::max(id - 1, 0); });
    const auto read_previous = [](std::string_view barrier) {
        return fmt::format("shared[id] = id; {}; result = shared[max(id - 1, 0)];", barrier);
    };
    EXPECT_EQ(run(ascending_wave_64, read_previous("__syncthreads()")), previous);
    EXPECT_EQ(run(descending_wave_32, read_previous("__syncthreads()")), previous);
    EXPECT_EQ(run(ascending_wave_64, read_previous("")), previous);
    EXPECT_NE(run(descending_wave_32, read_previous("")), previous);
}

TEST_F(StandIn, LocalMemoryStartsAsGarbage) {
    EXPECT_EQ(run(ascending_wave_64, "result = shared[id]; shared[id] = 0;"),
              for_each_thread([](int /*id*/) { return -1; }));
}

TEST_F(StandIn, ShufflesStayWithinAWave) {
    constexpr std::string_view body = "result = __shfl(id, 1);";
    EXPECT_EQ(run(ascending_wave_64, body),
              for_each_thread([](int id) { return id / 64 * 64 + 1; }));
    EXPECT_EQ(run(descending_wave_32, body),
              for_each_thread([](int id) { return id / 32 * 32 + 1; }));
}

TEST_F(StandIn, AShuffleOfALaneThatLeftIsAFault) {
    EXPECT_DEATH(run(ascending_wave_64, "if (id % 2) result = __shfl_xor(id, 1);"),
                 "takes no part");
}

TEST_F(StandIn, AFailedBuildGivesTheCompilersWords) {
    try {
        run(ascending_wave_64, "result = undeclared_name;");
        FAIL() << "it was built";
    } catch (const Error& error) {
        EXPECT_NE(std::string_view(error.what()).find("undeclared_name"), std::string_view::npos);
    }
}

TEST_F(StandIn, WorkWaitsUntilItIsWaitedFor) {
    const Stream stream = create_stream();
    const int sent = 7;
    int received = 0;
    ASSERT_EQ(hipMemcpyAsync(&received, &sent, sizeof(int), hipMemcpyHostToHost, stream.get()),
              hipSuccess);
    ASSERT_EQ(hipStreamSynchronize(nullptr), hipSuccess);
    EXPECT_EQ(received, 0);
    ASSERT_EQ(hipStreamSynchronize(stream.get()), hipSuccess);
    EXPECT_EQ(received, sent);
}

TEST_F(StandIn, CopiesInEachNamedDirection) {
    std::array<void*, 2> buffers{};
    for (void*& buffer : buffers) ASSERT_EQ(hipMalloc(&buffer, sizeof(int)), hipSuccess);
    int sent = 7;
    int received = 0;
    EXPECT_EQ(hipMemcpyHtoD(buffers[0], &sent, sizeof(int)), hipSuccess);
    EXPECT_EQ(hipMemcpyDtoD(buffers[1], buffers[0], sizeof(int)), hipSuccess);
    EXPECT_EQ(hipMemcpyDtoH(&received, buffers[1], sizeof(int)), hipSuccess);
    EXPECT_EQ(received, sent);
    for (void* buffer : buffers) EXPECT_EQ(hipFree(buffer), hipSuccess);
}

TEST_F(StandIn, AnErrorStaysUntilItIsRead) {
    void* buffer = nullptr;
    ASSERT_EQ(::hipMalloc(&buffer, SIZE_MAX), hipErrorOutOfMemory);
    ASSERT_EQ(::hipDeviceSynchronize(), hipSuccess);
    EXPECT_EQ(hipGetLastError(), hipErrorOutOfMemory);
    EXPECT_EQ(hipGetLastError(), hipSuccess);
}

TEST_F(StandIn, AnEventIsNoUseWithoutItsStream) {
    Stream stream = create_stream();
    const hip::Event event = hip::create_event(context, hipEventDisableTiming);
    ASSERT_EQ(hipEventRecord(event.get(), stream.get()), hipSuccess);
    const Stream other = create_stream();
    const auto wait = [&] { return hipStreamWaitEvent(other.get(), event.get(), 0); };
    const Graph graph = capture(stream, [&] { EXPECT_EQ(wait(), hipErrorStreamCaptureIsolation); });

    stream.reset();
    EXPECT_DEATH(static_cast<void>(wait()), "outlived its stream");
    EXPECT_DEATH(static_cast<void>(hipEventSynchronize(event.get())), "outlived its stream");
}

TEST_F(StandIn, AllocatingPollingOrWaitingSpoilsACapture) {
    const Stream stream = create_stream();
    void* buffer = nullptr;
    const std::vector<std::function<hipError_t()>> calls{
        [&] { return hipMalloc(&buffer, 1); },
        [&] { return hipStreamQuery(stream.get()); },
        [&] { return hipStreamSynchronize(stream.get()); },
        hipDeviceSynchronize,
    };
    for (const auto& call : calls) {
        const auto make_call = [&] { EXPECT_EQ(call(), hipErrorStreamCaptureUnsupported); };
        EXPECT_THROW(static_cast<void>(capture(stream, make_call)), Error);
    }
}

}  // namespace
}  // namespace tandem::test
