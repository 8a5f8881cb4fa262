// Backends that fail, devices that no table lists, and long lives.
#include <malloc.h>

#include "core/runtime/embedded_files.hpp"
#include "core/runtime/store.hpp"
#include "tests/ops/convolution/trial.hpp"
#include "tests/tuning/spy.hpp"
#include "tests/tuning/surroundings.hpp"

namespace tandem::test {
namespace {

using reference::filled;
using reference::packed;
using support::check;

const ConvolutionCase small{.x = {2, 5, 9, 7}, .w = {7, 5, 3, 3}, .pads = {1}};
constexpr int always = 1'000'000;

class Failures : public DeviceTest {
protected:
    Failures() { check(miopenSetDebugFlag(miopenDebugLoggingQuiet, true)); }
    ~Failures() override { miopenSetDebugFlag(miopenDebugLoggingQuiet, false); }

    /// Fails the entry at one moment after another of a call that searches.
    void sweep(Spy::Entry& entry, int times) {
        const Variable limit("MIOPEN_DEBUG_TUNING_ITERATIONS_MAX", "1");
        for (int after = 0;; after += 1 + after / 2) {
            SCOPED_TRACE(after);
            check(miopenSetTuningPolicy(handle, miopenTuningPolicySearchDbUpdate));
            entry.fail(after, times);
            const miopenStatus_t status = trial.calls().convolve();
            const bool was_reached = entry.failures_left.exchange(0) < times;
            if (status == miopenStatusSuccess) {
                EXPECT_TRUE(trial.is_right());
            } else {
                EXPECT_TRUE(std::string_view(tandemGetLastError()).ends_with("injected"));
            }
            expect_recovery();
            if (!was_reached) {
                EXPECT_GT(after, 0);
                return;
            }
        }
    }

    void expect_recovery() {
        trial.run();
        EXPECT_TRUE(trial.is_right());
        spy.reopen();
        EXPECT_EQ(spy.allocate.successes, spy.release.successes);
        EXPECT_EQ(spy.prepare.successes, spy.kernels_destroyed);
    }

    Trial trial{handle, small};
    Spy spy{handle};
};

TEST_P(Failures, OfAllocationLeakNothing) {
    sweep(spy.allocate, 1);
    sweep(spy.allocate, always);
}

TEST_P(Failures, OfLaunchesLeakNothing) {
    sweep(spy.launch, 1);
    sweep(spy.launch, always);
}

TEST_P(Failures, OfMakingAKernelLeakNothing) {
    sweep(spy.prepare, 1);
}

TEST_P(Failures, OfTheClockCostOnlyTheSearch) {
    sweep(spy.stop_clock, 1);
}

TEST_P(Failures, OfOneBuildCostOnlySpeed) {
    const std::uint64_t best = trial.calls().solutions().front().solution_id;
    spy.load.fail(0, always);
    spy.compile.fail(0);
    trial.run();
    EXPECT_TRUE(trial.is_right());
    EXPECT_NE(handle.last_solver(), best);
    expect_recovery();
}

TEST_P(Failures, OfEveryBuildGiveAStatus) {
    spy.load.fail(0, always);
    spy.compile.fail(0, always);
    EXPECT_TRUE(
        fails_with(miopenStatusUnknownError, "injected", [&] { return trial.calls().convolve(); }));
    EXPECT_TRUE(trial.output().is_unchanged());
    spy.load.fail(0, 0);
    spy.compile.fail(0, 0);
    expect_recovery();
}

TANDEM_SUITE(Smoke, Failures);

/// A convolution of ones, on buffers that are large enough for any of a test's shapes.
class Ones {
public:
    Ones(const support::Handle& handle, const Lengths& largest_x, const Lengths& w)
        : handle_(handle),
          x_(handle, filled(packed(miopenFloat, largest_x), 1)),
          w_(handle, filled(packed(miopenFloat, w), 1)),
          y_(handle, output_for(largest_x)) {}

    void convolve(const Lengths& x, int times = 1) const {
        const support::TensorDescriptor x_shape(packed(miopenFloat, x));
        const support::TensorDescriptor y_shape(output_for(x));
        const ConvolutionCalls calls{handle_,
                                     Direction::forward,
                                     descriptor_,
                                     {x_shape, x_.data()},
                                     {w_.descriptor, w_.data()},
                                     {y_shape, y_.data()}};
        for (int call = 0; call < times; ++call) check(calls.convolve());
    }

    [[nodiscard]] std::vector<double> output() const { return y_.read().values; }

private:
    [[nodiscard]] reference::Description output_for(const Lengths& x) const {
        const Lengths& w = w_.description.lengths;
        return packed(miopenFloat, {x[0], w[0], x[2] - w[2] + 1, x[3] - w[3] + 1});
    }

    const support::Handle& handle_;
    support::ConvolutionDescriptor descriptor_;
    support::DeviceTensor x_;
    support::DeviceTensor w_;
    support::DeviceTensor y_;
};

// OpenCL C 1.2 forbids variadic macros. NVIDIA's compiler enforces that, but Clang does not.
TEST(KernelSources, HaveNoVariadicMacro) {
    for (const auto& [path, text] : embedded_files()) {
        if (!path.starts_with("kernels_cl/")) continue;
        EXPECT_EQ(text.find("__VA_ARGS__"), std::string_view::npos) << path;
    }
}

class FirstUse : public DeviceTest {};

TEST_P(FirstUse, NeedsNoHeaderOfTheSystem) {
    for (const auto& [path, text] : embedded_files()) {
        EXPECT_EQ(text.find("#include <"), std::string_view::npos) << path;
    }
    const Ones ones(handle, {1, 3, 8, 8}, {8, 3, 3, 3});
    ones.convolve({1, 3, 8, 8});
    EXPECT_EQ(ones.output(), std::vector<double>(std::size_t{8} * 6 * 6, 27));
}

TEST_P(FirstUse, FindsARecordOfVersion1ByItsName) {
    const Spy spy(handle, [](DeviceFacts& device) {
        device.model = "Example GPU";
        device.architecture = "";
        device.compute_units = 16;
    });
    std::filesystem::create_directories(own_folder());
    std::filesystem::copy(data_path("stored/v1"), own_folder() / "tandem");
    const Trial trial(handle, {.x = {1, 3, 8, 8}, .w = {8, 3, 3, 3}});
    const bool is_for_this_backend = handle.device().backend == tandemBackendOpenCL;
    EXPECT_EQ(std::ranges::count(trial.calls().solutions(), 1.5F, &miopenConvSolution_t::time),
              is_for_this_backend ? 1 : 0);
}

TANDEM_SUITE(Smoke, FirstUse);

struct Life {
    std::string name;
    int calls_a_shape;
    int handles;
};

std::ostream& operator<<(std::ostream& stream, const Life& life) {
    return stream << life.name;
}

class Bounded : public CaseTest<Life> {
protected:
    struct Holdings {
        std::size_t heap_bytes = mallinfo2().uordblks + mallinfo2().hblkhd;
        std::size_t open_files = files_in("/proc/self/fd").size();
        Store::Usage kernels = Store::kernels().usage();
        Store::Usage records = Store::records().usage();
    };

    static void expect_no_growth_since(const Holdings& before) {
        constexpr std::size_t slack_bytes = 512 << 10;
        const Holdings now;
        EXPECT_LT(now.heap_bytes, before.heap_bytes + slack_bytes);
        EXPECT_EQ(now.open_files, before.open_files);
        EXPECT_EQ(now.kernels.bytes, before.kernels.bytes);
        EXPECT_EQ(now.records.bytes, before.records.bytes);
    }

    /// Of 5,000 different ones. The first and the second half are much alike.
    static Lengths shape(int index) {
        return {1 + index % 20, 1, 1 + index / 20 % 10, 1 + index / 200};
    }

    Variable cache{"MIOPEN_CUSTOM_CACHE_DIR", (own_folder() / "kernels").c_str()};
    Ones ones{handle, {20, 1, 10, 25}, {1, 1, 1, 1}};
};

TEST_P(Bounded, OverThousandsOfShapes) {
    constexpr int shapes = 5000;
    const Spy spy(handle);
    std::optional<Holdings> halfway;
    for (int step = 0; step < shapes; ++step) {
        if (step == shapes / 2) halfway.emplace();
        ones.convolve(shape(step * 2003 % shapes), given().calls_a_shape);
        if (step % 50 == 49) handle.wait();
    }
    expect_no_growth_since(halfway.value_or(Holdings{}));
    EXPECT_LE(spy.compile.successes + spy.load.successes, 16);
    EXPECT_LE(spy.allocate.successes - spy.allocations_of_self_checks, 2);
    EXPECT_LE(spy.allocate.successes - spy.release.successes, 2);
}

TEST_P(Bounded, OverManyHandles) {
    const auto use_handles = [&](int count) {
        for (int made = 0; made < count; ++made) {
            reopen(handle);
            ones.convolve(shape(0));
        }
        handle.wait();
    };
    use_handles(10);
    const Holdings before;
    use_handles(given().handles);
    expect_no_growth_since(before);
}

const std::vector<Life> short_life{{"Short", 1, 1000}};
const std::vector<Life> long_life{{"Long", 20, 5000}};
TANDEM_CASES(Smoke, Bounded, short_life);
TANDEM_CASES(Full, Bounded, long_life);

}  // namespace
}  // namespace tandem::test
