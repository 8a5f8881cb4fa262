/** @file
 * The `tensorop` commands. To MIOpenDriver's operations they add a change of layout. */
#include <array>

#include <fmt/core.h>

#include "driver/families/families.hpp"
#include "driver/families/parts/one_tensor.hpp"
#include "driver/layouts.hpp"
#include "reference/batch_norm.hpp"
#include "reference/tensor_ops.hpp"

namespace tandem::driver {
namespace {

/** The values of `--tensor_op`. */
enum class Op : std::uint8_t { set, scale, add, multiply, minimum, maximum, transform };

constexpr std::array<std::string_view, 7> names{"set", "scale", "add",  "mul",
                                                "min", "max",   "trans"};

Op op_of(const Command& command) {
    return static_cast<Op>(command.integer("tensor_op"));
}

bool combines(Op op) {
    return op >= Op::add && op <= Op::maximum;
}

reference::Description output_of(const Command& command) {
    return tensor_of(command, command.is_default("out_layout") ? "layout" : "out_layout");
}

/** A flag's value, rounded to the type in which the library gets it. */
double factor_of(const Command& command, std::string_view flag) {
    const auto one =
        reference::packed(combines(op_of(command)) ? miopenFloat : command.type(), {1});
    return from_bytes(one, to_bytes(filled(one, command.real(flag)))).values.front();
}

class TensorOperation final : public Operation {
public:
    TensorOperation(const Handle& handle, const Command& command)
        : Operation(handle, command),
          op_(op_of(command)),
          value_(factor_of(command, "tensor_val")),
          alpha1_(factor_of(command, "alpha1")),
          alpha2_(factor_of(command, "alpha2")),
          beta_(factor_of(command, "beta")),
          c_(input("c", output_of(command))) {
        if (op_ >= Op::add) a_ = &input("a", tensor_of(command));
        if (!combines(op_)) return;
        const reference::Description& whole = c_.description;
        b_ = &input("b", command.integer("broadcast") == 0
                             ? whole
                             : reference::packed(whole.type, reference::batch_norm_lengths(
                                                                 miopenBNSpatial, whole.lengths)));
    }

    void launch() override {
        if (op_ == Op::set) {
            fill(c_, value_);
        } else if (op_ == Op::scale) {
            scale(c_, value_);
        } else if (op_ == Op::transform) {
            transform(*a_, c_, {alpha1_, beta_});
        } else {
            combine(combination(), *a_, *b_, c_, static_cast<float>(alpha1_),
                    static_cast<float>(alpha2_), static_cast<float>(beta_));
        }
        record_call();
    }

    std::vector<Check> verify() const override {
        return {check_output("Tensor Op", c_, expected())};
    }

    void print_times(const Times& times) const override {
        print_least_and_average(command(), times, "Tensor Op", "Tensor Op");
        print_traffic(command(), times, "tensor op");
    }

    void print_verdict(const Check& check) const override {
        fmt::print("{} {}\n", check.what,
                   check.comparison.passed() ? "verifies on CPU and GPU" : "FAILED");
    }

private:
    miopenTensorOp_t combination() const {
        return static_cast<miopenTensorOp_t>(static_cast<int>(op_) - static_cast<int>(Op::add));
    }

    reference::Expected expected() const {
        const reference::HostTensor old = c_.initial();
        switch (op_) {
            case Op::set: return exactly(filled(old.description, value_));
            case Op::scale: return reference::transform({old, value_}, {old, 0});
            case Op::transform: return reference::transform({a_->initial(), alpha1_}, {old, beta_});
            default:
                return reference::combine(combination(), {a_->initial(), alpha1_},
                                          {b_->initial(), alpha2_}, {old, beta_});
        }
    }

    Op op_;
    double value_;
    double alpha1_;
    double alpha2_;
    double beta_;
    const Operand& c_;
    const Operand* a_ = nullptr;
    const Operand* b_ = nullptr;
};

std::vector<Command> passes(Command command, const Choices& choices) {
    if (choices.direction != Direction::as_written && choices.direction != Direction::forward &&
        choices.direction != Direction::all)
        return {};
    apply_layout(command, choices);
    return {command};
}

Summary summarize(const Command& pass) {
    const Op op = op_of(pass);
    if (op != Op::transform && !pass.is_default("out_layout"))
        throw UsageError("--out_layout needs --tensor_op 6");
    if (!combines(op) && pass.integer("broadcast") != 0)
        throw UsageError("--broadcast needs a --tensor_op from 2 to 5");
    int tensors = op == Op::set ? 1 : 2;
    if (combines(op) && pass.integer("broadcast") == 0) ++tensors;
    if ((combines(op) || op == Op::transform) && pass.real("beta") != 0) ++tensors;
    Summary summary = summarize_tensor(pass, names.at(static_cast<std::size_t>(op)), tensors);
    if (op == Op::transform) summary.shape += " to " + layout_name(output_of(pass));
    return summary;
}

Flags own_flags() {
    return {
        {"forw", "F", "1", Integer{0, 1}, "there is only a forward pass", Role::method},
        {"tensor_op", "o", "0", Integer{0, names.size() - 1},
         "0 set, 1 scale, 2 add, 3 multiply, 4 min, 5 max, 6 transform"},
        {"tensor_val", "v", "1", Real{}, "the value to set, or to scale by"},
        {"alpha1", "A", "1", Real{}, "the factor of A"},
        {"alpha2", "B", "1", Real{}, "the factor of B"},
        {"beta", "G", "0", Real{}, "the factor of the old C"},
        {"broadcast", "", "0", boolean, "give B one value a channel"},
        {"out_layout", "O", "", layout_words(), "what a transform writes"},
    };
}

}  // namespace

const Family& tensor_op_family() {
    static const Family family{
        .variants = {{"tensorop", miopenFloat},
                     {"tensoropfp16", miopenHalf},
                     {"tensoropbfp16", miopenBFloat16},
                     {"tensoropfp64", miopenDouble}},
        .help = "Setting, scaling, combining and transforming tensors",
        .flags = tensor_flags("64") + own_flags() + common_flags("10"),
        .passes = passes,
        .summarize = summarize,
        .prepare = prepare<TensorOperation>,
    };
    return family;
}

}  // namespace tandem::driver
