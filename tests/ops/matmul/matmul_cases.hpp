// A matrix product as data, its tensors on a device, and the check that every matmul test applies.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "reference/hard_data.hpp"
#include "reference/matmul.hpp"
#include "tests/harness/on_device.hpp"
#include "tests/harness/test_tensor.hpp"

namespace tandem::test {

using reference::Lengths;

/// How a batch of matrices lies in memory.
enum class Storage {
    row_major,
    column_major,
    spread,  ///< Row-major on every second element, so that no stride is 1.
    heads,   ///< The last batch axis lies between rows and columns, as attention's heads do.
};

enum class Residual { none, separate, in_place };

struct MatmulCase {
    std::string name;
    Lengths a;
    Lengths b;
    Lengths c;  ///< Empty for the smallest that a and b broadcast to.

    miopenDataType_t type = miopenFloat;
    std::optional<miopenDataType_t> c_type;
    std::array<Storage, 3> storage{};  ///< Of a, b and c.
    /// Unused elements after each run of every axis, so that no two axes merge.
    int gap = 0;
    Placement placement = Placement::aligned;

    double alpha = 1;
    double beta = 0;
    Lengths bias;                               ///< Empty for none.
    std::optional<miopenDataType_t> bias_type;  ///< By default c's.
    Residual residual = Residual::none;
    Lengths residual_lengths;  ///< Empty for a residual that is described like c.
    std::optional<miopenDataType_t> residual_type;
    std::optional<reference::Activation> activation;

    bool allows_tf32 = false;
    bool packs_weights = false;
    Configs configs = Configs::best_guess;
};

std::ostream& operator<<(std::ostream& stream, const MatmulCase& given);

/// What a and b hold.
struct MatmulData {
    enum Kind {
        integers,  ///< Small ones, so that sums are exact. In int8 they have the whole range.
        reals,
        large_integers,  ///< From 100 to 127, with an int32 bias and old c of up to 2^30.
        hard_a,          ///< The hardship in a, and reals in b. A constant fills both.
        hard_b,
    };

    Kind kind = integers;
    reference::Hardship hardship{};
    std::uint64_t seed = 0;
};

/// The arguments of tandemMatmul, for tests that spoil one of them.
struct MatmulArguments {
    miopenHandle_t handle;
    const void* alpha;
    miopenTensorDescriptor_t a_descriptor;
    const void* a;
    miopenTensorDescriptor_t b_descriptor;
    const void* b;
    const void* beta;
    miopenTensorDescriptor_t bias_descriptor;
    const void* bias;
    miopenTensorDescriptor_t residual_descriptor;
    const void* residual;
    miopenActivationDescriptor_t activation;
    bool allows_tf32;
    miopenTensorDescriptor_t c_descriptor;
    void* c;

    [[nodiscard]] miopenStatus_t call() const;
};

class MatmulTrial {
public:
    MatmulTrial(const support::Handle& handle, MatmulCase given, MatmulData data = {});

    [[nodiscard]] MatmulArguments arguments() const;
    [[nodiscard]] const TestTensor& c() const { return *c_; }

    /// Makes the call, compares every element of c, and then resets c for the next call.
    [[nodiscard]] testing::AssertionResult run_and_compare() const;

private:
    [[nodiscard]] reference::HostTensor values_for(const reference::Description& description,
                                                   std::uint64_t seed) const;
    [[nodiscard]] reference::HostTensor operand_values(const Lengths& lengths,
                                                       std::size_t index) const;
    [[nodiscard]] reference::Matmul epilogue(const reference::HostTensor& old_c) const;
    [[nodiscard]] bool is_exact() const;
    void pack(const reference::HostTensor& weights);

    const support::Handle& handle_;
    MatmulCase given_;
    MatmulData data_;
    std::array<float, 2> float_factors_;
    std::array<double, 2> double_factors_;
    std::optional<TestTensor> a_;
    std::optional<TestTensor> b_;
    std::optional<TestTensor> c_;
    std::optional<TestTensor> bias_;
    std::optional<TestTensor> residual_;
    std::optional<support::ActivationDescriptor> activation_;
    std::shared_ptr<const void> packed_;
    reference::Expected expected_;
};

class MatmulTest : public CaseTest<MatmulCase> {
protected:
    /// Skips a case whose type the device lacks.
    void SetUp() override;

    /// Runs the case with every solver, and compares every element with the reference.
    void check_on(const MatmulCase& given, MatmulData data, std::uint64_t config_seed = 0);

    /// The same on integers and on reals.
    void check(const MatmulCase& given, std::uint64_t config_seed = 0);
};

}  // namespace tandem::test
