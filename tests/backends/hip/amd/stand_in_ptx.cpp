// The mistakes that Hopper's asynchronous instructions invite must fail on the stand-in every time.

#include "tests/backends/hip/amd/one_group.hpp"

namespace tandem::test {
namespace {

/// The body has 8 KB of `storage` at the aligned address `start`, and an `mbarrier`'s address.
Values run_ptx(std::string_view body) {
    constexpr std::string_view opening = R"(
        extern __shared__ int dynamic[];
        const unsigned mbarrier = __cvta_generic_to_shared(dynamic);
        const unsigned start = (mbarrier + 8 + 1023) / 1024 * 1024;
        int* const storage = dynamic + (start - mbarrier) / 4;
    )";
    return run(descending_wave_32, fmt::format("{}{}", opening, body), "sm_90");
}

Values all(int value) {
    Values values{};
    values.fill(value);
    return values;
}

constexpr int garbage = -1;

class StandInPtx : public HipTest {};

TEST_F(StandInPtx, ACopySpoilsItsDestinationUntilItIsAwaited) {
    const auto copy = [](std::string_view before_reading, std::string_view afterwards) {
        return run_ptx(fmt::format(R"(
            storage[2 * id] = 0;
            asm("cp.async.ca.shared.global [%0], [%1], 8, 0;" : : "r"(start + 8 * id), "l"(results));
            {}; const int read = storage[2 * id + 1]; {};
            __syncthreads();
            result = read;)",
                                   before_reading, afterwards));
    };
    constexpr std::string_view wait = R"(asm("cp.async.wait_all;"))";
    EXPECT_EQ(copy(wait, ""), all(1));
    EXPECT_EQ(copy("", wait), all(garbage));
    EXPECT_DEATH(copy("", ""), "ends before its copies");
}

TEST_F(StandInPtx, APhaseThatCannotCompleteIsAFault) {
    const auto meet = [](int arrivals) {
        return run_ptx(fmt::format(R"(
            if (id == 0) asm("mbarrier.init.shared::cta.b64 [%0], {};" : : "r"(mbarrier));
            __syncthreads();
            storage[id] = 2 * id;
            asm("mbarrier.arrive.shared::cta.b64 _, [%0];" : : "r"(mbarrier));
            asm("mbarrier.try_wait.parity.shared::cta.b64 _, [%0], 0;" : : "r"(mbarrier));
            result = storage[127 - id];)",
                                   arrivals));
    };
    EXPECT_EQ(meet(threads), for_each_thread([](int id) { return 2 * (127 - id); }));
    EXPECT_DEATH(meet(threads + 1), "will never come");
}

/// Multiplies matrices of ones, 16 deep, and does something else before it waits. A sum that is NaN
/// gives garbage.
Values multiply_ones(std::string_view meanwhile) {
    return run_ptx(fmt::format(R"(
        for (int word = id; word < 2048; word += 128) storage[word] = 0x3c003c00;
        __syncthreads();
        const unsigned long ones = start / 16 | 1024ul / 16 << 32 | 1ul << 62;
        float sums[4] = {{}};
        const float* sum = sums;
        asm("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {{%0, %1, %2, %3}}, %4, %4, 1, 1, 1, 0, 0;"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) : "l"(ones));
        asm("wgmma.commit_group.sync.aligned;");
        {};
        asm("wgmma.wait_group.sync.aligned 0;");
        result = isnan(*sum) ? -1 : *sum;)",
                               meanwhile));
}

TEST_F(StandInPtx, AProductTakesUntilItIsAwaited) {
    EXPECT_EQ(multiply_ones(""), all(16));
    EXPECT_EQ(multiply_ones("const float early = sums[0]; sum = &early"), all(0));
    EXPECT_EQ(multiply_ones("__syncthreads(); storage[id * 16] = 0; __syncthreads()")[0], garbage);
}

TEST_F(StandInPtx, ABadAddressIsAFault) {
    const auto load = [](std::string_view address) {
        return run_ptx(
            fmt::format(R"(asm("ld.shared.b32 %0, [%1];" : "=r"(result) : "r"({}));)", address));
    };
    EXPECT_EQ(load("start"), all(garbage));
    EXPECT_DEATH(load("start + 2"), "misaligned");
    EXPECT_DEATH(load("start + 16384"), "outside local memory");
    EXPECT_DEATH(run_ptx(R"(asm("cp.async.cg.shared.global [%0], [%1], 16, 0;"
                                : : "r"(start), "l"(results + 128));)"),
                 "outside every buffer");
}

TEST_F(StandInPtx, AWaveMustReachItsInstructionsTogether) {
    EXPECT_DEATH(run_ptx(R"(if (id % 2) asm("wgmma.fence.sync.aligned;");)"), "a lane is missing");
}

TEST_F(StandInPtx, ThreadsCanTakeOnlyTheRegistersThatOthersGaveUp) {
    // So few threads start with 512 each.
    const auto hand_over = [](int kept) {
        return run_ptx(fmt::format(R"(
            if (id < 64) asm("setmaxnreg.dec.sync.aligned.u32 {};");
            else asm("setmaxnreg.inc.sync.aligned.u32 544;");
            result = 1;)",
                                   kept));
    };
    EXPECT_EQ(hand_over(480), all(1));
    EXPECT_DEATH(hand_over(488), "will never come");
}

TEST_F(StandInPtx, AKernelWaitsForThePreviousBeforeItReleasesTheNext) {
    constexpr std::string_view wait = R"(asm("griddepcontrol.wait;");)";
    constexpr std::string_view release = R"(asm("griddepcontrol.launch_dependents;");)";
    EXPECT_EQ(run_ptx(fmt::format("{}{} result = 1;", wait, release)), all(1));
    EXPECT_DEATH(run_ptx(fmt::format("{}{}", release, wait)), "could still be running");
}

TEST_F(StandInPtx, AnUnknownInstructionIsNamed) {
    EXPECT_DEATH(run_ptx(R"(asm("nanosleep.u32 1;");)"), "nanosleep.u32 is unknown");
}

}  // namespace
}  // namespace tandem::test
