// A made-up operator whose first solver has a set-up, for the tests of packed weights.
#pragma once

#include "core/ops/tensor_ops/problems.hpp"
#include "core/solver/solver.hpp"

namespace tandem::test {

/// y = w. Problems of different `number` have the same set-up.
struct Copying final : Problem {
    explicit Copying(int of_number = 0) : number(of_number) {}

    [[nodiscard]] std::span<const Solver* const> solvers() const override;
    void describe(Key& key) const override {
        key.operation("copying");
        key.field("number", number);
    }
    [[nodiscard]] std::vector<Operand> operands() const override {
        return {{0, "y", row, Access::write}, {weights_slot, "w", row, Access::read}};
    }
    [[nodiscard]] std::unique_ptr<Problem> resized(const Extents& /*lengths*/) const override {
        return std::make_unique<Copying>();
    }

    static constexpr int64_t count = 500;
    int number;
    Tensor row = Tensor::packed(miopenFloat, {count});
};

inline void append_scaling(Plan& plan, const Copying& problem, const DeviceFacts& device,
                           double factor, const Plan::Bindings& to_and_from) {
    const auto [scaling, call] =
        tensor_ops::transform({{{"x", problem.row}}, factor}, {{{"y", problem.row}}, 0});
    plan.append(scaling.solvers().back()->plan(scaling, device, {}), to_and_from, &call);
}

/// Its form of the weights is a multiple of them.
struct ThroughAForm {
    struct Config {
        int factor;
    };

    static Refusal refusal(const Copying& /*problem*/, const DeviceFacts& /*device*/) { return {}; }
    static std::vector<Config> configs(const Copying& /*problem*/, const DeviceFacts& /*device*/) {
        return {{2}, {4}, {8}};
    }
    static Plan plan(const Copying& problem, const DeviceFacts& device, const Config& config) {
        Plan plan{.packed_bytes = problem.row.bytes()};
        append_scaling(plan, problem, device, config.factor, {{packed_slot}, {weights_slot}});
        plan.launches.back().is_set_up = true;
        append_scaling(plan, problem, device, 1.0 / config.factor, {{0}, {packed_slot}});
        return plan;
    }
};

struct Directly {
    static Refusal refusal(const Copying& /*problem*/, const DeviceFacts& /*device*/) { return {}; }
    static Plan plan(const Copying& problem, const DeviceFacts& device) {
        Plan plan;
        append_scaling(plan, problem, device, 1, {{0}, {weights_slot}});
        return plan;
    }
};

inline constexpr Solver form_solver = make_solver<ThroughAForm>({1, "ThroughAForm"});
inline constexpr Solver direct_solver = make_solver<Directly>({2, "Directly"});

inline std::span<const Solver* const> Copying::solvers() const {
    static constexpr std::array all{&form_solver, &direct_solver};
    return all;
}

}  // namespace tandem::test
