// Buffers on the host's memory. Each test keeps to the rules for when the host may use it, so it
// holds on a device with a copy of its own too.
#include <numeric>

#include "tests/ops/common/arrangement.hpp"

namespace tandem::test {
namespace {

class WrappedMemory : public DeviceTest {
protected:
    static constexpr std::size_t count = 40'000;

    WrappedMemory() { std::iota(host.begin(), host.end(), 0.0F); }

    /// `count` floats, which need not be aligned to anything larger.
    void* wrap(std::size_t first) {
        void* buffer = nullptr;
        support::check(tandemWrapHostMemory(handle, &host[first], count * sizeof(float), &buffer));
        return buffer;
    }

    miopenStatus_t twice(const void* x, void* y) {
        const float two = 2;
        return miopenTransformTensor(handle, &two, shape, x, &zero, shape, y);
    }

    std::vector<float> host = std::vector<float>(2 * count + 2);
    support::TensorDescriptor shape{reference::packed(miopenFloat, {count})};
};

TEST_P(WrappedMemory, PassesBetweenHostAndDeviceAtEachWait) {
    void* x = wrap(1);
    void* y = wrap(count + 1);
    for (const float first : {-1.0F, -2.0F}) {
        host[1] = first;
        ASSERT_SUCCESS(twice(x, y));
        ASSERT_SUCCESS(tandemWait(handle));
        EXPECT_EQ(host[count + 1], 2 * first);
        EXPECT_EQ(host[2 * count], 2 * count);
    }
    ASSERT_SUCCESS(twice(y, x));
    ASSERT_SUCCESS(tandemFree(handle, x));
    EXPECT_EQ(host[1], -8);
    ASSERT_SUCCESS(tandemFree(handle, y));
    EXPECT_EQ(host.front(), 0);
    EXPECT_EQ(host.back(), 2 * count + 1);
}

TEST_P(WrappedMemory, IsABufferLikeAnyOther) {
    void* wrapped = wrap(0);
    const support::Buffer plain(handle, count * sizeof(float));
    ASSERT_SUCCESS(tandemWrite(handle, wrapped, sizeof(float), &zero, sizeof(float)));
    ASSERT_SUCCESS(tandemWait(handle));
    EXPECT_EQ(host[1], 0);
    host[2] = 7;
    ASSERT_SUCCESS(tandemCopy(handle, plain.get(), wrapped, count * sizeof(float)));
    ASSERT_SUCCESS(twice(plain.get(), wrapped));
    float third = 0;
    ASSERT_SUCCESS(tandemRead(handle, wrapped, 2 * sizeof(float), &third, sizeof(float)));
    EXPECT_EQ(third, 14);
    const support::Handle second(GetParam().name);
    ASSERT_SUCCESS(tandemFree(second, wrapped));
}

TEST_P(WrappedMemory, IsWrappedOnceAtATime) {
    void* buffer = wrap(0);
    void* other = nullptr;
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "overlaps", [&] {
        return tandemWrapHostMemory(handle, &host[count - 1], 8, &other);
    }));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "host is null",
                           [&] { return tandemWrapHostMemory(handle, nullptr, 8, &other); }));
    ASSERT_SUCCESS(tandemFree(handle, buffer));
    ASSERT_SUCCESS(tandemFree(handle, wrap(1)));
    ASSERT_SUCCESS(tandemWrapHostMemory(handle, nullptr, 0, &buffer));
    EXPECT_EQ(buffer, nullptr);
}

TANDEM_SUITE(Smoke, WrappedMemory);

}  // namespace
}  // namespace tandem::test
