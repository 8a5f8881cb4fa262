/** @file
 * The `lrn` commands. */
#include "reference/lrn.hpp"

#include "driver/families/families.hpp"
#include "driver/families/parts/plain.hpp"

namespace tandem::driver {
namespace {

class LrnOperation final : public PlainOperation {
public:
    LrnOperation(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "LRN"),
          lrn_{static_cast<miopenLRNMode_t>(position_of(pass, "mode")),
               static_cast<int>(pass.integer("lrnN")), pass.real("alpha"), pass.real("beta"),
               pass.real("lrnK")},
          call_(lrn_.mode, lrn_.window, lrn_.alpha, lrn_.beta, lrn_.offset),
          x_(input("x", image_of(pass))),
          y_(output("y", x_.description)),
          scales_(output("scales", x_.description).buffer()) {
        launch_ = [this, saved = does_backward(pass) ? &scales_ : nullptr] {
            call_.forward(x_, y_, saved);
        };
        verify_ = [this] { return std::vector{compared(y_, lrn_forward(lrn_, x_.initial()).y)}; };
        if (is_backward(pass)) turn_backward();
    }

private:
    void turn_backward() {
        launch_();
        const Operand& dy = input("dy", x_.description);
        const Operand& dx = output("dx", x_.description);
        launch_ = [&] { call_.backward(dy, x_, y_, dx, scales_); };
        verify_ = [&] {
            return std::vector{compared(dx, lrn_backward(lrn_, x_.initial(), dy.initial()))};
        };
    }

    reference::Lrn lrn_;
    client::Lrn call_;
    const Operand& x_;
    const Operand& y_;
    Buffer scales_;
};

Summary summarize(const Command& pass) {
    return summary_of(pass, image_of(pass), is_backward(pass) ? 5 : 3,
                      pass.text("mode") + " " + pass.text("lrnN"));
}

}  // namespace

const Family& lrn_family() {
    static const Family family{
        .variants = {TANDEM_FLOAT_VARIANTS("lrn")},
        .help = "Local response normalisation",
        .flags =
            image_flags() +
            Flags{direction_flag(),
                  do_backward_flag(),
                  {"mode", "m", "within", Word{{"within", "cross"}, true}, "where the window lies"},
                  {"lrnN", "N", "5", positive, "the window's side"},
                  {"alpha", "A", "0.001", Real{}, "the factor of the mean square"},
                  {"beta", "B", "0.75", Real{}, "the exponent"},
                  {"lrnK", "K", "1", Real{}, "the offset"},
                  {"printconv", "P", "1", boolean, "has no effect", Role::method}} +
            common_flags("10"),
        .passes = forward_and_backward,
        .summarize = summarize,
        .prepare = prepare<LrnOperation>,
    };
    return family;
}

}  // namespace tandem::driver
