// One direction of a case: its tensors on the host and on the device, the call, and the verdict.
#pragma once

#include <deque>
#include <map>
#include <variant>

#include "core/solver/solver.hpp"
#include "reference/hard_data.hpp"
#include "tests/harness/support.hpp"
#include "tests/ops/convolution/convolution_cases.hpp"

namespace tandem::test {

enum class Data {
    integers,  ///< Small ones, so that results are exact where the algorithm allows.
    reals,
};

/// Hard values in one of the two tensors that are multiplied, and random reals in the other. A
/// constant fills both.
struct HardData {
    reference::Hardship hardship;
    bool in_weights = false;  ///< In w, or in dy for a weight gradient.
    std::uint64_t seed = 0;

    friend std::ostream& operator<<(std::ostream& stream, const HardData& data) {
        return stream << name_of(data.hardship) << (data.in_weights ? " weights" : " input")
                      << " from the seed " << data.seed;
    }
};

using Values = std::variant<Data, HardData>;

/// Those that tell something about this case.
std::vector<Data> kinds_of_data(const ConvolutionCase& given);

struct PlanWithArguments {
    support::FusionPlan plan;
    support::OperatorArgs args;

    miopenStatus_t execute(miopenHandle_t handle, TensorArgument input,
                           TensorArgument output) const {
        return miopenExecuteFusionPlan(handle, plan, input.shape, input.data, output.shape,
                                       output.data, args);
    }
};

class Trial {
public:
    enum Index : std::size_t { x, w, y, bias, residual, scale, shift, mean, variance };
    static constexpr double epsilon = 1e-3;

    Trial(const support::Handle& handle, ConvolutionCase given,
          Direction direction = Direction::forward, Values data = Data::integers);

    [[nodiscard]] const ConvolutionCase& given() const { return given_; }
    [[nodiscard]] const TestTensor& operator[](Index index) const { return on_device_[index]; }
    [[nodiscard]] const HostTensor& on_host(Index index) const { return on_host_[index]; }
    [[nodiscard]] const TestTensor& output() const { return on_device_[output_index()]; }
    [[nodiscard]] const support::ConvolutionDescriptor& descriptor() const { return descriptor_; }

    [[nodiscard]] ConvolutionCalls calls() const;

    /// The case's fusion with its arguments set, not yet compiled.
    [[nodiscard]] PlanWithArguments plan() const { return plan(on_device_[x]); }
    [[nodiscard]] PlanWithArguments plan(const TestTensor& input) const;

    /// Runs the plan if the case has a fusion, and otherwise the plain call.
    void run() const;

    /// The convolution alone, before any scaling or fusion.
    [[nodiscard]] reference::Expected sums() const { return sums(given_.geometry()); }

    /// Compares every element of the output, allowing only for what the solver that ran last on the
    /// handle must round, and then resets the output for the next call.
    [[nodiscard]] testing::AssertionResult is_right(miopenHandle_t ran_on = nullptr) const;

private:
    [[nodiscard]] Index output_index() const;
    [[nodiscard]] reference::Expected sums(const reference::Convolution& geometry) const;
    [[nodiscard]] const reference::Expected& expected(
        const reference::Convolution& convolution) const;
    [[nodiscard]] reference::Expected expected_on_hard_data(reference::Convolution convolution,
                                                            const Solver& solver) const;
    [[nodiscard]] HostTensor values_for(const reference::Description& description) const;
    [[nodiscard]] int next_step() const;
    void add(HostTensor contents);
    void add(const reference::Description& description, bool is_output);
    void add_fused_operands(const reference::Description& output);

    const support::Handle& handle_;
    ConvolutionCase given_;
    Direction direction_;
    Data data_;
    std::optional<HardData> hard_;
    support::ConvolutionDescriptor descriptor_;
    std::vector<HostTensor> on_host_;
    std::deque<TestTensor> on_device_;
    mutable std::map<std::tuple<double, double, bool>, reference::Expected> expected_by_arithmetic_;
};

}  // namespace tandem::test
