// What a client's process may do around the library: share a handle among threads, fork, and run
// short of stack or of address space.
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "tests/harness/new_process.hpp"
#include "tests/ops/convolution/trial.hpp"

namespace tandem::test {
namespace {

class Hosts : public DeviceTest {};

TEST_P(Hosts, MayShareAHandleAndAPlanAmongThreads) {
    const Trial shared(handle, ordinary);
    const PlanWithArguments fused = shared.plan();
    const auto work = [&](int index) {
        const Trial own(handle, ordinary);
        ASSERT_SUCCESS(miopenCompileFusionPlan(handle, fused.plan));
        ASSERT_SUCCESS(fused.execute(handle, shared[Trial::x], own.output()));
        EXPECT_TRUE(own.is_right());

        constexpr int most = 150;
        const support::Buffer buffer(handle, most * sizeof(float));
        for (int length = most; length > 0; --length) {
            const support::TensorDescriptor shape(reference::packed(miopenFloat, {length}));
            const auto value = static_cast<float>(index * most + length);
            ASSERT_SUCCESS(miopenSetTensor(handle, shape, buffer.get(), &value));
        }
        std::vector<float> values(most);
        buffer.read(std::as_writable_bytes(std::span(values)));
        for (int length = 1; length <= most; ++length) {
            ASSERT_EQ(values[length - 1], static_cast<float>(index * most + length));
        }
    };
    std::array<std::jthread, 8> threads;
    for (int index = 0; std::jthread& thread : threads) thread = std::jthread(work, index++);
}

TEST_P(Hosts, AreToldThatAForkLeavesTheDriverBehind) {
    const Trial trial(handle, ordinary);
    const support::Buffer buffer(handle, 4);
    const pid_t child = fork();
    if (child == 0) {
        alarm(30);
        const auto is_refused = [](const std::function<miopenStatus_t()>& call) -> bool {
            return fails_with(miopenStatusNotInitialized, "forked", call);
        };
        miopenHandle_t created = nullptr;
        const bool is_right =
            is_refused([&] { return trial.calls().convolve(); }) &&
            is_refused([&] { return tandemWait(handle); }) &&
            is_refused([&] { return tandemCreate(&created, GetParam().name.c_str()); }) &&
            tandemFree(handle, buffer.get()) == miopenStatusSuccess &&
            miopenDestroy(handle) == miopenStatusSuccess;
        _exit(is_right ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    trial.run();
    EXPECT_TRUE(trial.is_right());
}

TANDEM_SUITE(Smoke, Hosts);

/// These change their process for good, so each runs in a new one.
class ProcessesOfHosts : public DeviceTest {
protected:
    static void in_new_process(const std::function<void()>& test) {
        if (message_from_parent()) {
            test();
        } else {
            EXPECT_TRUE(passes_in_new_process("alone"));
        }
    }
};

TEST_P(ProcessesOfHosts, MayCompileFromAThreadWithASmallStack) {
    in_new_process([&] {
        Trial trial(handle, ordinary);
        pthread_attr_t small;
        pthread_attr_init(&small);
        pthread_attr_setstacksize(&small, std::size_t{32} << 10U);
        const auto convolve = [](void* given) -> void* {
            EXPECT_EQ(static_cast<Trial*>(given)->calls().convolve(), miopenStatusSuccess);
            return nullptr;
        };
        pthread_t thread{};
        ASSERT_EQ(pthread_create(&thread, &small, convolve, &trial), 0);
        pthread_join(thread, nullptr);
        pthread_attr_destroy(&small);
        EXPECT_TRUE(trial.is_right());
    });
}

TEST_P(ProcessesOfHosts, LearnAtOnceThatTheirAddressSpaceIsSpent) {
    if (handle.device().isGpu) GTEST_SKIP() << "a GPU's memory is its own";
    in_new_process([&] {
        rlim_t pages = 0;
        std::ifstream("/proc/self/statm") >> pages;
        const rlim_t bytes = pages * getpagesize() + (rlim_t{128} << 20U);
        const rlimit limit{bytes, bytes};
        ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
        void* buffer = nullptr;
        EXPECT_TRUE(fails_with(miopenStatusAllocFailed, "allocate 268435456 bytes",
                               [&] { return tandemAllocate(handle, 256 << 20U, &buffer); }));
    });
}

TANDEM_SUITE(Smoke, ProcessesOfHosts);

}  // namespace
}  // namespace tandem::test
