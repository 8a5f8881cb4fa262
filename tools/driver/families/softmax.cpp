/** @file
 * The `softmax` commands. */
#include "reference/softmax.hpp"

#include "driver/families/families.hpp"
#include "driver/families/parts/plain.hpp"

namespace tandem::driver {
namespace {

using reference::Description;

class SoftmaxOperation final : public PlainOperation {
public:
    SoftmaxOperation(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "Softmax"),
          softmax_{static_cast<miopenSoftmaxAlgorithm_t>(pass.integer("algorithm")),
                   static_cast<miopenSoftmaxMode_t>(pass.integer("mode"))},
          call_{.axis = 1,
                .algorithm = softmax_.algorithm,
                .mode = softmax_.mode,
                .alpha = static_cast<float>(pass.real("alpha")),
                .beta = static_cast<float>(pass.real("beta"))} {
        is_backward(pass) ? prepare_backward(image_of(pass)) : prepare_forward(image_of(pass));
    }

private:
    void prepare_forward(const Description& data) {
        const Operand& x = input("x", data, {-5, 5});
        const Operand& y = blended_output("y", data);
        launch_ = [&] { call_.forward(x, y); };
        verify_ = [&] {
            return std::vector{compared(y, blended(softmax_forward(softmax_, x.initial()), y))};
        };
    }

    void prepare_backward(const Description& data) {
        const Operand& y = input(
            "y", data, softmax_.algorithm == MIOPEN_SOFTMAX_LOG ? Fill{-9, -3} : Fill{0, 0.1});
        const Operand& dy = input("dy", data);
        const Operand& dx = blended_output("dx", data);
        launch_ = [&] { call_.backward(dy, y, dx); };
        verify_ = [&] {
            return std::vector{
                compared(dx, blended(softmax_backward(softmax_, y.initial(), dy.initial()), dx))};
        };
    }

    reference::Softmax softmax_;
    client::Softmax call_;
};

Summary summarize(const Command& pass) {
    const int tensors = (is_backward(pass) ? 3 : 2) + (pass.real("beta") != 0 ? 1 : 0);
    return summary_of(pass, image_of(pass), tensors,
                      pass.integer("mode") == 0 ? "by image" : "by channel");
}

}  // namespace

const Family& softmax_family() {
    static const Family family{
        .variants = {TANDEM_FLOAT_VARIANTS("softmax")},
        .help = "Softmax",
        .flags = image_flags() + blend_flags() +
                 Flags{direction_flag(),
                       {"algorithm", "a", "1", Integer{0, 2}, "0 fast, 1 accurate, 2 logarithm"},
                       {"mode", "m", "1", boolean, "0 over an image, 1 over channels"}} +
                 common_flags("10"),
        .passes = forward_and_backward,
        .summarize = summarize,
        .prepare = prepare<SoftmaxOperation>,
    };
    return family;
}

}  // namespace tandem::driver
