// Weights packed once: when their forms are made, how long they stay, and what may not touch them.
#include "core/api/handle.hpp"
#include "tests/ops/convolution/trial.hpp"
#include "tests/tuning/copying.hpp"
#include "tests/tuning/spy.hpp"

namespace tandem::test {
namespace {

using support::check;

constexpr int64_t count = Copying::count;

class PackedWeights : public DeviceTest {
protected:
    using Packed = std::shared_ptr<const void>;

    Packed pack(const TestTensor& weights) {
        const void* copy = nullptr;
        check(tandemPackWeights(handle, weights.descriptor, weights.data(), &copy));
        return {copy, [this](const void* made) { check(tandemFreePackedWeights(handle, made)); }};
    }

    testing::AssertionResult copies(miopenHandle_t on, const Packed& from,
                                    const TestTensor& original, int number = 0) {
        y.reset();
        api::handle_of(on).selector().run(Copying(number), {.buffers = {y.data(), from.get()}});
        check(tandemWait(on));
        EXPECT_EQ(api::handle_of(on).selector().latest_solver(), &form_solver);
        return y.matches(exactly(original.values()), reference::Match::exact);
    }

    static std::size_t forms_of(miopenHandle_t on) {
        return api::handle_of(on).executor().form_count();
    }

    reference::Description row = reference::packed(miopenFloat, {count});
    TestTensor w{handle, reference::random_reals(row, 1), Placement::unaligned, 1};
    TestTensor other{handle, reference::random_reals(row, 2)};
    TestTensor y{handle, row};
};

TEST_P(PackedWeights, HaveEachFormMadeOnce) {
    Spy spy(handle);
    Packed first = pack(w);
    const Packed second = pack(other);
    EXPECT_TRUE(copies(handle, first, w));
    EXPECT_TRUE(copies(handle, second, other));
    EXPECT_TRUE(copies(handle, first, w, 1));
    EXPECT_EQ(forms_of(handle), 2U);

    const int launches = spy.launch.successes;
    const int allocations = spy.allocate.successes;
    EXPECT_TRUE(copies(handle, first, w));
    EXPECT_EQ(spy.launch.successes, launches + 1);
    EXPECT_EQ(spy.allocate.successes, allocations);

    const int releases = spy.release.successes;
    first.reset();
    EXPECT_EQ(spy.release.successes, releases + 2);
    EXPECT_TRUE(copies(handle, second, other));
}

TEST_P(PackedWeights, KeepNoFormFromASearchWhoseTimesLeaveOutTheSetUp) {
    Spy spy(handle);
    spy.clock_counts_launches = true;
    const Packed packed = pack(w);
    Selector& selector = api::handle_of(handle).selector();
    for (const bool tunes : {false, true}) {
        const Shortlist& list =
            selector.find(Copying(), {.buffers = {y.data(), packed.get()}},
                          {.mode = miopenConvolutionFindModeNormal, .tunes = tunes});
        EXPECT_FLOAT_EQ(list.candidates.front().milliseconds.value_or(0), 0.001F);
        EXPECT_EQ(forms_of(handle), 0U);
    }
    EXPECT_TRUE(copies(handle, packed, w));
}

TEST_P(PackedWeights, ServeAnyHandleAndLeaveNoStaleForm) {
    const support::Handle second(GetParam().name);
    // A buffer that was freed often lends its address to the next.
    for (const TestTensor* original : {&w, &other, &w}) {
        EXPECT_TRUE(copies(second, pack(*original), *original));
        EXPECT_EQ(forms_of(second), 1U);
    }
    ASSERT_SUCCESS(tandemFreePackedWeights(second, nullptr));
    EXPECT_EQ(forms_of(second), 0U);
}

TEST_P(PackedWeights, AreReadOnly) {
    const Packed packed = pack(other);
    void* target = const_cast<void*>(packed.get());
    const auto refuses = [](std::string_view cause, const std::function<miopenStatus_t()>& call) {
        EXPECT_TRUE(fails_with(miopenStatusBadParm, cause, call));
    };
    refuses("y is packed weights",
            [&] { return miopenSetTensor(handle, y.descriptor, target, &one); });
    refuses("read-only", [&] { return tandemWrite(handle, target, 4, &one, sizeof(one)); });
    refuses("read-only", [&] { return tandemCopy(handle, target, y.data(), y.size()); });
    refuses("tandemFreePackedWeights frees", [&] { return tandemFree(handle, target); });
    refuses("not from tandemPackWeights",
            [&] { return tandemFreePackedWeights(handle, y.data()); });
    const support::TensorDescriptor large(reference::packed(miopenFloat, {100 * count}));
    const void* none = nullptr;
    refuses("w needs 200000 bytes",
            [&] { return tandemPackWeights(handle, large, y.data(), &none); });
    EXPECT_TRUE(copies(handle, packed, other));
}

TEST_P(PackedWeights, StandForAConvolutionsWithEverySolver) {
    // A layer of this width reaches solvers that have set-up launches.
    const bool has_matrix_unit =
        api::handle_of(handle).queue().device().matrix_unit != MatrixUnit::none;
    const ConvolutionCase wide{.x = {2, 32, 14, 14},
                               .w = {48, 32, 3, 3},
                               .pads = {1},
                               .type = has_matrix_unit ? miopenHalf : miopenFloat};
    for (const Direction direction : {Direction::forward, Direction::backward_data}) {
        const Trial trial(handle, wide, direction);
        const Packed packed = pack(trial[Trial::w]);
        ConvolutionCalls calls = trial.calls();
        calls.w.data = const_cast<void*>(packed.get());
        const GuardedBuffer workspace(handle, calls.workspace_bytes());
        for_each_solver([&] {
            ASSERT_SUCCESS(calls.convolve(0, workspace));
            EXPECT_TRUE(trial.is_right());
        });
    }
}

TEST_P(PackedWeights, MakeAnotherProblemInAFusionPlanToo) {
    const Trial trial(handle, ordinary_with(bias_relu));
    const PlanWithArguments fused = trial.plan();
    ASSERT_SUCCESS(miopenCompileFusionPlan(handle, fused.plan));
    Selector& selector = api::handle_of(handle).selector();
    const Shortlist* plain = selector.latest_shortlist();
    const Packed packed = pack(trial[Trial::w]);
    miopenFusionOpDescriptor_t convolution = nullptr;
    check(miopenFusionPlanGetOp(fused.plan, 0, &convolution));
    check(miopenSetOpArgsConvForward(fused.args, convolution, nullptr, nullptr, packed.get()));
    ASSERT_SUCCESS(fused.execute(handle, trial[Trial::x], trial.output()));
    EXPECT_TRUE(trial.is_right());
    EXPECT_NE(selector.latest_shortlist(), plain);
}

TANDEM_SUITE(Smoke, PackedWeights);

}  // namespace
}  // namespace tandem::test
