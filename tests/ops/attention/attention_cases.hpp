// Cases of attention as data, and the check of both passes with every solver.
#pragma once

#include "reference/attention.hpp"
#include "tests/harness/on_device.hpp"
#include "tests/harness/test_tensor.hpp"

namespace tandem::test {

/// The order of the axes in memory: batch, head, position (S) and element (D).
enum class Order { bshd, bhsd, bhds, bhsd_with_gaps };

struct AttentionCase {
    std::string_view name;
    miopenDataType_t type = miopenFloat;
    std::int64_t batch = 1;
    std::int64_t heads = 2;
    std::int64_t key_heads = heads;
    std::int64_t queries = 1;
    std::int64_t keys = 1;
    std::int64_t key_size = 32;
    std::int64_t value_size = key_size;
    Order order = Order::bshd;
    tandemCausal_t causal = tandemCausalNone;
    reference::Lengths bias = {};
    miopenDataType_t bias_type = type;
    reference::Lengths key_lengths = {};
    float dropout = 0;
    float scale = 0;  ///< By default 1 / sqrt(key_size).
    Placement placement = Placement::aligned;
    bool has_gradient = true;
    Configs configs = Configs::best_guess;

    friend std::ostream& operator<<(std::ostream& stream, const AttentionCase& given) {
        return stream << given.name;
    }
};

/// A case's values, which a test may change before it checks them.
struct AttentionData {
    explicit AttentionData(const AttentionCase& of_case);

    AttentionCase given;
    reference::Attention options;
    reference::AttentionInputs inputs;
    reference::HostTensor d_o;
};

/// A case's inputs on a device.
class AttentionCall {
public:
    AttentionCall(const support::Handle& handle, const AttentionData& data);

    [[nodiscard]] miopenStatus_t forward(const TestTensor& o, const TestTensor* lse) const;
    [[nodiscard]] miopenStatus_t backward(const TestTensor& o, const TestTensor& lse,
                                          const TestTensor& dq, const TestTensor& dk,
                                          const TestTensor& dv) const;

    TestTensor q, k, v, d_o;
    tandemAttentionOptions_t options;

private:
    const support::Handle& handle_;
    std::optional<TestTensor> bias_, key_lengths_, seed_;
};

using SolverLoop = std::function<void(const std::function<void()>&)>;
void check_attention(const support::Handle& handle, const AttentionData& data,
                     const SolverLoop& for_each_solver);

/// `Base` is DeviceTest or a CaseTest.
template <class Base>
class AttentionTest : public Base {
protected:
    void check(const AttentionData& data) {
        check_attention(this->handle, data, [&](const std::function<void()>& one) {
            this->for_each_solver(one, data.given.configs);
        });
    }
};

}  // namespace tandem::test
