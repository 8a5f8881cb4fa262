/** @file
 * The `activ` commands: an activation function and its gradient. */
#include <fmt/core.h>

#include "driver/families/families.hpp"
#include "driver/families/parts/one_tensor.hpp"
#include "driver/families/parts/plain.hpp"
#include "reference/activation.hpp"

namespace tandem::driver {
namespace {

class ActivationOperation final : public Operation {
public:
    ActivationOperation(const Handle& handle, const Command& command)
        : Operation(handle, command),
          function_{static_cast<miopenActivationMode_t>(command.integer("mode")),
                    command.real("alpha"), command.real("beta"), command.real("gamma")},
          activation_(function_.mode, function_.alpha, function_.beta, function_.gamma),
          x_(input("x", tensor_of(command), {-2, 2})),
          y_(output("y", x_.description)) {
        if (!is_backward(command)) return;
        dy_ = &input("dy", x_.description);
        dx_ = &output("dx", x_.description);
        activation_.forward(x_, y_);
    }

    void launch() override {
        if (dy_ == nullptr) {
            activation_.forward(x_, y_);
        } else {
            activation_.backward(*dy_, x_, y_, *dx_);
        }
        record_call();
    }

    std::vector<Check> verify() const override {
        if (dy_ != nullptr) {
            return {check_output(
                name(), *dx_,
                activation_backward(function_, x_.initial(), y_.values(), dy_->initial()))};
        }
        reference::Expected y = exactly(x_.initial());
        reference::activate(y, function_);
        return {check_output(name(), y_, y)};
    }

    void print_times(const Times& times) const override {
        print_least_and_average(command(), times, name(), name());
        print_traffic(command(), times, dy_ == nullptr ? "fwd-activ" : "bwd-activ");
    }

    void print_verdict(const Check& check) const override {
        fmt::print("{} {}\n", check.what,
                   check.comparison.passed() ? "Verifies on CPU and GPU" : "FAILED");
    }

private:
    std::string_view name() const {
        return dy_ == nullptr ? "Forward Activation" : "Backward Activation";
    }

    reference::Activation function_;
    client::Activation activation_;
    const Operand& x_;
    const Operand& y_;
    const Operand* dy_ = nullptr;
    const Operand* dx_ = nullptr;
};

std::vector<Command> passes(Command command, const Choices& choices) {
    apply_layout(command, choices);
    return forward_and_backward(std::move(command), {.direction = choices.direction});
}

/** A gradient is made of dy and one of x and y, but for the functions that need neither or both. */
int tensors_in_backward(std::int64_t mode) {
    if (mode == miopenActivationPASTHRU) return 2;
    return mode == miopenActivationPOWER || mode == miopenActivationELU ? 4 : 3;
}

Summary summarize(const Command& pass) {
    return !is_backward(pass)
               ? summarize_tensor(pass, "fwd", 2)
               : summarize_tensor(pass, "bwd", tensors_in_backward(pass.integer("mode")));
}

Flags own_flags() {
    return {
        direction_flag(),
        {"mode", "m", "3", Integer{0, tandemActivationHardSwish}, "a miopenActivationMode_t"},
        {"alpha", "A", "1", Real{}, "the function's alpha"},
        {"beta", "B", "1", Real{}, "the function's beta"},
        {"gamma", "G", "1", Real{}, "the function's gamma"},
    };
}

}  // namespace

const Family& activation_family() {
    static const Family family{
        .variants = {{"activ", miopenFloat},
                     {"activfp16", miopenHalf},
                     {"activbfp16", miopenBFloat16},
                     {"activfp64", miopenDouble}},
        .help = "An activation function",
        .flags = tensor_flags("100") + own_flags() + common_flags("10"),
        .passes = passes,
        .summarize = summarize,
        .prepare = prepare<ActivationOperation>,
    };
    return family;
}

}  // namespace tandem::driver
