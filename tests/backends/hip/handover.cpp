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

    /// Makes `later` wait for `earlier`, which also forks a capture or joins it.
    void order(const Stream& earlier, const Stream& later) const {
        const hip::Event event = hip::create_event(context, hipEventDisableTiming);
        hip::check(hipEventRecord(event.get(), earlier.get()), "record an event");
        hip::check(hipStreamWaitEvent(later.get(), event.get(), 0), "wait for an event");
    }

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

TEST_F(Handover, LetsTheHostWaitForAStreamThatWasDestroyed) {
    fill_scratch();
    use_scratch();
    first.reset();
    queue.await_mark();
    Queue bystander{Backend::get(tandemBackendHIP), second.get()};
    std::byte value{};
    bystander.read(result.get(), 0, {&value, 1});
    EXPECT_EQ(value, message);
}

TEST_F(Handover, WaitsForEarlierWorkOfAStreamThatIsNowBeingCaptured) {
    fill_scratch();
    const Graph graph = capture(first, [&] {
        move_to(second);
        use_scratch();
    });
    EXPECT_EQ(received(), message);
}

TEST_F(Handover, EndsAfterTheStreamThatItTimed) {
    queue.start_clock();
    fill_scratch();
    EXPECT_GE(queue.stop_clock(), 0);
    first.reset();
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
    const Graph graph = capture(first, [&] {
        order(first, second);
        fill_scratch();
        move_to(second);
        use_scratch();
        move_to(first);
    });
    replay(graph, first);
    EXPECT_EQ(received(), message);
}

#ifdef __HIP_PLATFORM_AMD__
// No runtime promises that a capture survives this, so it is not asked of a GPU.
class StandInHandover : public Handover {};

TEST_F(StandInHandover, FollowsACaptureFromAStreamThatWasDestroyed) {
    const Graph graph = capture(first, [&] {
        order(first, second);
        move_to(second);
        fill_scratch();
        order(second, first);
        second.reset();
        move_to(first);
        use_scratch();
    });
    replay(graph, first);
    EXPECT_EQ(received(), message);
}
#endif

TEST_F(Handover, ForgetsTheMarksOfACaptureThatEnded) {
    const Graph graph = capture(first, [&] { fill_scratch(); });
    move_to(second);
    replay(graph, second);
    use_scratch();
    EXPECT_EQ(received(), message);
}

}  // namespace
}  // namespace tandem::test
