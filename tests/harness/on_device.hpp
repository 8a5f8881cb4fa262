// The base of every test that needs a device. A test runs once on each device present, through the
// public API, and can repeat a call with every solver that applies to it.
//
// Names end in the device, as in Smoke/Pooling.Max/opencl0_cpu, so --gtest_filter can pick one.
// `Smoke` suites are small and cover options pairwise; `Full` ones are for GPUs.
#pragma once

#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include <gtest/gtest.h>

#include "tests/harness/support.hpp"

namespace tandem::test {

struct Device {
    std::string name;   ///< Such as "opencl:0".
    std::string label;  ///< Such as "opencl0_cpu".

    friend std::ostream& operator<<(std::ostream& stream, const Device& device) {
        return stream << device.name;
    }
};

/// Those whose label contains TANDEM_TEST_DEVICES ("gpu", "hip", "opencl1"), or all of them.
const std::vector<Device>& devices();

enum class Configs {
    best_guess,
    sampled,  ///< The best guess, and one other that a seed picks.
    all,
};

class OnDevice : public testing::Test {
protected:
    explicit OnDevice(const Device& device) : handle(device.name), device_(device) {}

    /// Runs `check` with the library's own choice, then with each solver that applies to the
    /// problem which it met. So `check` should reset its outputs, make one call, and compare.
    void for_each_solver(const std::function<void()>& check, Configs configs = Configs::best_guess,
                         std::uint64_t seed = 0);

    support::Handle handle;

private:
    Device device_;
};

/// `class Pooling : public DeviceTest {}; TEST_P(Pooling, Max) {...} TANDEM_SUITE(Smoke, Pooling);`
class DeviceTest : public OnDevice, public testing::WithParamInterface<Device> {
protected:
    DeviceTest() : OnDevice(GetParam()) {}
};

/// The same for cases as data. A Case has a `name`, and prints with `operator<<`.
template <class Case>
class CaseTest : public OnDevice, public testing::WithParamInterface<std::tuple<Case, Device>> {
protected:
    CaseTest() : OnDevice(std::get<Device>(this->GetParam())) {}

    static const Case& given() { return std::get<Case>(CaseTest::GetParam()); }
};

struct NameWithDevice {
    std::string operator()(const testing::TestParamInfo<Device>& info) const {
        return info.param.label;
    }

    template <class Case>
    std::string operator()(const testing::TestParamInfo<std::tuple<Case, Device>>& info) const {
        return std::string(std::get<Case>(info.param).name) + "_" +
               std::get<Device>(info.param).label;
    }
};

/// Whether a call failed with this status, and wrote one line to stderr that contains `cause`.
testing::AssertionResult fails_with(miopenStatus_t status, std::string_view cause,
                                    const std::function<miopenStatus_t()>& call);

/// The path of a file in tests/data.
std::string data_path(std::string_view name);

}  // namespace tandem::test

#define TANDEM_SUITE(level, Suite)                                                     \
    INSTANTIATE_TEST_SUITE_P(level, Suite, testing::ValuesIn(tandem::test::devices()), \
                             tandem::test::NameWithDevice{})

#define TANDEM_CASES(level, Suite, cases)                                                       \
    INSTANTIATE_TEST_SUITE_P(                                                                   \
        level, Suite,                                                                           \
        testing::Combine(testing::ValuesIn(cases), testing::ValuesIn(tandem::test::devices())), \
        tandem::test::NameWithDevice{})

#define ASSERT_SUCCESS(call) ASSERT_EQ(call, miopenStatusSuccess) << tandemGetLastError()
