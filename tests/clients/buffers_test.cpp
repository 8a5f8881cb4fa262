// Buffers as clients really pass them: parts of one allocation, too small, on the host's own
// memory, or of the wrong API.
#include <sys/mman.h>

#include <numeric>

#include "tests/harness/support.hpp"
#include "tests/ops/convolution/trial.hpp"

#ifdef TANDEM_OPENCL
#include <CL/cl.h>
#endif

namespace tandem::test {
namespace {

using reference::packed;
using support::TensorDescriptor;

class Buffers : public DeviceTest {
protected:
    static constexpr std::size_t count = 40'000;
    /// In floats. Any device can start a sub-buffer at a multiple of it.
    static constexpr std::size_t step = 1024;

    Buffers() {
        std::iota(numbers.begin(), numbers.end(), 0.0F);
        whole.write(std::as_bytes(std::span(numbers)));
    }

    bool is_opencl() const { return handle.device().backend == tandemBackendOpenCL; }

    /// The rest of the allocation from an element on: a pointer, or a new sub-buffer.
    void* from(std::size_t first) {
        if (!is_opencl()) return static_cast<float*>(whole.get()) + first;
#ifdef TANDEM_OPENCL
        const cl_buffer_region region{first * sizeof(float), (count - first) * sizeof(float)};
        made.emplace_back(clCreateSubBuffer(static_cast<cl_mem>(whole.get()), 0,
                                            CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr),
                          clReleaseMemObject);
#endif
        return made.back().get();
    }

    std::vector<float> contents() const {
        std::vector<float> values(count);
        whole.read(std::as_writable_bytes(std::span(values)));
        return values;
    }

    void expect_refusal(std::string_view cause, const std::function<miopenStatus_t()>& call) {
        EXPECT_TRUE(fails_with(miopenStatusBadParm, cause, call));
        EXPECT_TRUE(contents() == numbers);
    }

    /// Each way into a convolution from x to y.
    void expect_no_convolution(std::string_view cause, void* x, void* y) {
        const Trial trial(handle, {.x = {1, 8, 16, 16}, .w = {8, 8, 1, 1}});
        ConvolutionCalls calls = trial.calls();
        calls.x.data = x;
        calls.y.data = y;
        int found = 0;
        miopenConvAlgoPerf_t best{};
        expect_refusal(cause, [&] { return calls.convolve(); });
        expect_refusal(cause, [&] { return calls.immediate(1); });
        expect_refusal(cause, [&] { return calls.find(1, &found, &best); });
        const PlanWithArguments fused = trial.plan();
        ASSERT_SUCCESS(miopenCompileFusionPlan(handle, fused.plan));
        expect_refusal(cause, [&] { return fused.execute(handle, calls.x, calls.y); });
    }

    miopenStatus_t copy(const TensorDescriptor& shape, void* x, void* y, std::size_t x_offset = 0,
                        std::size_t y_offset = 0) {
        return tandemTransformTensorAt(handle, &one, shape, x, &zero, shape, y, x_offset, y_offset);
    }

    std::vector<float> numbers = std::vector<float>(count);
    support::Buffer whole{handle, count * sizeof(float)};
    std::vector<std::shared_ptr<void>> made;
    TensorDescriptor row{packed(miopenFloat, {1, 1, 1, 2 * step})};
};

TEST_P(Buffers, ThatOverlapInPartAreRefused) {
    expect_refusal("y overlaps x in part", [&] { return copy(row, from(0), from(0), 0, 1); });
    expect_refusal("y overlaps x in part", [&] { return copy(row, from(step), whole.get()); });
    expect_refusal("overlap their destination",
                   [&] { return tandemCopy(handle, from(step), from(0), 8 * step); });
    expect_no_convolution("output overlaps input", from(0), from(step));
}

TEST_P(Buffers, OnTheSameElementsAreInPlace) {
    ASSERT_SUCCESS(copy(row, from(step), whole.get(), 0, step));
    EXPECT_TRUE(contents() == numbers);
    expect_no_convolution("cannot work in place", from(step), from(step));
}

TEST_P(Buffers, ThatInterleaveOrTouchAreAccepted) {
    const TensorDescriptor halves({.type = miopenFloat, .lengths = {100, 3}, .strides = {6, 1}});
    ASSERT_SUCCESS(copy(halves, whole.get(), whole.get(), 0, 3));
    ASSERT_SUCCESS(copy(row, from(step), from(3 * step)));
    for (std::size_t index = 0; index < 600; ++index) {
        if (index % 6 >= 3) numbers[index] = numbers[index - 3];
    }
    std::copy_n(&numbers[step], 2 * step, &numbers[3 * step]);
    EXPECT_TRUE(contents() == numbers);
    expect_refusal("overlaps", [&] { return copy(halves, whole.get(), whole.get(), 0, 4); });
}

TEST_P(Buffers, OfOutputsMayNotOverlap) {
    const TensorDescriptor folded({.type = miopenFloat, .lengths = {4, 4}, .strides = {2, 1}});
    expect_refusal("the elements of y overlap", [&] { return copy(folded, from(0), from(step)); });

    const TensorDescriptor single(packed(miopenFloat, {1}));
    expect_refusal("is written too", [&] {
        return miopenLayerNormForward(handle, MIOPEN_ELEMENTWISE_AFFINE, row, from(0), nullptr,
                                      nullptr, nullptr, nullptr, 1e-5F, 1, row, from(2 * step),
                                      single, from(5 * step), single, from(5 * step));
    });
}

TEST_P(Buffers, OfAWorkspaceOrReserveSpaceMayNotOverlapTheData) {
    const support::DropoutDescriptor dropout(handle, 0.5, 1);
    expect_refusal("overlaps", [&] {
        return miopenDropoutForward(handle, dropout, nullptr, row, from(0), row, from(2 * step),
                                    from(step), 2 * step);
    });

    const support::CtcDescriptor ctc(miopenFloat, {});
    const TensorDescriptor probabilities(packed(miopenFloat, {4, 1, 512}));
    const int label = 1;
    const int steps = 4;
    expect_refusal("workspace overlaps probs", [&] {
        return miopenCTCLoss(handle, probabilities, from(0), &label, &label, &steps,
                             from(30 * step), nullptr, nullptr, MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC,
                             ctc, from(step), 16 * step);
    });
}

TEST_P(Buffers, ThatAreTooSmallAreRefused) {
    const TensorDescriptor large(packed(miopenFloat, {1, 1, 1024, 1024}));
    expect_refusal("y needs 4194304 bytes, but its buffer has 160000",
                   [&] { return miopenSetTensor(handle, large, whole.get(), &one); });
    expect_refusal("y needs",
                   [&] { return tandemSetTensorAt(handle, row, whole.get(), &one, count - step); });
    expect_no_convolution("input needs", from(38 * step), from(0));
}

TEST_P(Buffers, OutliveTheOwnerOfTheirHandle) {
    auto owner = std::make_unique<support::Handle>(GetParam().name);
    const support::Buffer buffer(*owner, reference::Bytes(8, std::byte{7}));
    owner.reset();
    EXPECT_EQ(buffer.read(), reference::Bytes(8, std::byte{7}));
}

TANDEM_SUITE(Smoke, Buffers);

#ifdef TANDEM_OPENCL
class OpenclBuffers : public Buffers {
protected:
    void* on_host(float* first, std::size_t floats) {
        cl_context context = nullptr;
        clGetMemObjectInfo(static_cast<cl_mem>(whole.get()), CL_MEM_CONTEXT, sizeof(cl_context),
                           static_cast<void*>(&context), nullptr);
        return made
            .emplace_back(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, floats * sizeof(float),
                                         first, nullptr),
                          clReleaseMemObject)
            .get();
    }
};

TEST_P(OpenclBuffers, MayLieAnywhereInTheHostsMemory) {
    constexpr int floats = 1 << 18;
    const TensorDescriptor shape(packed(miopenFloat, {1, 1, 1, floats}));
    const support::ActivationDescriptor relu({miopenActivationRELU});
    std::vector<float> host(2 * floats + 1, -1);
    host[1] = 5;
    void* x = on_host(&host[1], floats);
    void* y = on_host(&host[1 + floats], floats);
    ASSERT_SUCCESS(miopenActivationForward(handle, relu, &one, shape, x, &zero, shape, y));
    std::vector<float> result(floats);
    ASSERT_SUCCESS(tandemRead(handle, y, 0, result.data(), floats * sizeof(float)));
    EXPECT_EQ(result.front(), 5);
    EXPECT_EQ(std::ranges::count(result, 0), floats - 1);

    expect_refusal("overlaps", [&] { return copy(row, x, on_host(&host[2], floats)); });
    made.clear();
}

TEST_P(OpenclBuffers, OfAHipProgramAreRefused) {
    // The host can read the addresses of some GPUs, and not of others.
    void* unreadable = mmap(nullptr, step, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (void* pointer : {unreadable, static_cast<void*>(&numbers[1])}) {
        constexpr std::string_view cure = "-DMIOPEN_BACKEND=HIP";
        miopenHandle_t created = nullptr;
        expect_refusal(cure, [&] { return miopenSetTensor(handle, row, pointer, &one); });
        expect_refusal(cure, [&] { return tandemWrite(handle, pointer, 0, &one, sizeof(one)); });
        expect_refusal(cure, [&] { return tandemFree(handle, pointer); });
        expect_refusal(cure, [&] { return miopenSetStream(handle, pointer); });
        expect_refusal(
            cure, [&] { return tandemCreateWithQueue(&created, tandemBackendOpenCL, pointer); });
    }
    munmap(unreadable, step);
}

std::vector<Device> opencl_devices() {
    std::vector<Device> found = devices();
    std::erase_if(found, [](const Device& device) { return !device.name.starts_with("opencl"); });
    return found;
}

INSTANTIATE_TEST_SUITE_P(Smoke, OpenclBuffers, testing::ValuesIn(opencl_devices()),
                         NameWithDevice{});
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(OpenclBuffers);
#endif

}  // namespace
}  // namespace tandem::test
