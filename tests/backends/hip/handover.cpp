// A change of stream waits for the work that used the handle's own memory. Copies play that work.

#include "core/runtime/queue.hpp"
#include "tests/backends/hip/streams.hpp"

namespace tandem::test {
namespace {

class Handover : public HipTest {
protected:
    /// Large, so that a GPU is still copying when the next stream starts.
    static constexpr std::size_t bytes = std::size_t{32} << 20U;
    static constexpr std::byte message{42};

    Handover() {
        queue.write(source.get(), bytes - 1, {&message, 1});
        for (const DeviceBuffer& buffer : {scratch, result}) {
            queue.write(buffer.get(), bytes - 1, std::array{std::byte{}});
        }
    }

    void fill_scratch() {
        queue.copy(scratch.get(), source.get(), bytes);
        queue.mark();
    }

    void use_scratch() {
        queue.copy(result.get(), static_cast<const std::byte*>(scratch.get()) + bytes - 1, 1);
        queue.mark();
    }

    void move_to(const Stream& stream) { ASSERT_TRUE(queue.move_to(stream.get())); }

    std::byte received() {
        std::byte value{};
        queue.read(result.get(), 0, {&value, 1});
        return value;
    }

    Stream first = create_stream();
    Stream second = create_stream();
    Queue queue{Backend::get(tandemBackendHIP), first.get()};
    DeviceBuffer source = queue.allocate_owned(bytes);
    DeviceBuffer scratch = queue.allocate_owned(bytes);
    DeviceBuffer result = queue.allocate_owned(bytes);
};

TEST_F(Handover, WaitsForAStreamThatWasDestroyed) {
    fill_scratch();
    first.reset();
    move_to(second);
    use_scratch();
    EXPECT_EQ(received(), message);
}

TEST_F(Handover, WaitsThroughAStreamThatDidNothing) {
    const Stream idle = create_stream();
    fill_scratch();
    move_to(idle);
    move_to(second);
    use_scratch();
    EXPECT_EQ(received(), message);
}

TEST_F(Handover, KeepsAnEarlierMarkOutOfACapture) {
    fill_scratch();
    const Graph graph = capture(second, [&] {
        move_to(second);
        use_scratch();
    });
    move_to(first);
    replay(graph, first);
    EXPECT_EQ(received(), message);
}

TEST_F(Handover, FollowsACaptureOntoAnotherStreamAndBack) {
    const hip::Event fork = hip::create_event(context, hipEventDisableTiming);
    const Graph graph = capture(first, [&] {
        hip::check(hipEventRecord(fork.get(), first.get()), "fork a capture");
        hip::check(hipStreamWaitEvent(second.get(), fork.get(), 0), "fork a capture");
        fill_scratch();
        move_to(second);
        use_scratch();
        move_to(first);
    });
    replay(graph, first);
    EXPECT_EQ(received(), message);
}

TEST_F(Handover, ForgetsTheMarksOfACaptureThatEnded) {
    const Graph graph = capture(first, [&] { fill_scratch(); });
    move_to(second);
    replay(graph, second);
    use_scratch();
    EXPECT_EQ(received(), message);
}

}  // namespace
}  // namespace tandem::test
