/** @file
 * The optimisers' commands. A name with `amp` has fp16 gradients, a scale and a step tensor. */
#include "driver/families/families.hpp"
#include "driver/families/parts/small.hpp"
#include "reference/misc.hpp"

namespace tandem::driver {
namespace {

using reference::Adam;

bool is_mixed(const Command& pass) {
    return pass.has("scale");
}

Adam adam_of(const Command& pass) {
    const auto number = [&](std::string_view flag) { return static_cast<float>(pass.real(flag)); };
    const auto is_set = [&](std::string_view flag) {
        return pass.has(flag) && pass.integer(flag) != 0;
    };
    const bool is_transformers = pass.has("correct_bias");
    const Adam::Kind fused =
        pass.family().name().ends_with('w') ? Adam::Kind::adamw : Adam::Kind::adam;
    return {.kind = is_transformers ? Adam::Kind::transformers : fused,
            .amsgrad = is_set("amsgrad"),
            .maximize = is_set("maximize"),
            .correct_bias = !is_transformers || is_set("correct_bias"),
            .rate = number("lr"),
            .beta1 = number("beta1"),
            .beta2 = number("beta2"),
            .decay = number("weight_decay"),
            .epsilon = number("eps"),
            .gradient_scale = is_mixed(pass) ? pass.real("scale") : 1};
}

class AdamOperation final : public PlainOperation {
public:
    AdamOperation(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "Adam"),
          adam_(adam_of(pass)),
          parameter_(input("param", listed_tensor(pass, "dims"))),
          mean_(input("exp_avg", parameter_.description)),
          square_(input("exp_avg_sq", parameter_.description, {0, 1})),
          gradient_(input(
              "grad", retyped(parameter_.description, is_mixed(pass) ? miopenHalf : pass.type()),
              gradient_range())) {
        if (adam_.amsgrad) most_square_ = &input("max_exp_avg_sq", parameter_.description, {0, 1});
        if (is_mixed(pass)) {
            const auto scalar = [&](std::string_view name, double value) {
                return View(input(name, reference::packed(miopenInt32, {1}), {value, value}));
            };
            step_ = scalar("step", 0);
            scale_ = scalar("scale", adam_.gradient_scale);
            found_inf_ = scalar("found_inf", pass.real("found_inf"));
        }
        launch_ = [this] { update(); };
        verify_ = [this] { return verify_update(); };
    }

    static Summary summarize(const Command& pass) {
        const double gradient = is_mixed(pass) && pass.type() == miopenFloat ? 0.5 : 1;
        return summary_of(pass, listed_tensor(pass, "dims"),
                          gradient + (adam_of(pass).amsgrad ? 8 : 6));
    }

private:
    /** Scaled gradients must still fit in fp16. */
    Fill gradient_range() const {
        const double bound = std::min(adam_.gradient_scale, 0x1p15);
        return {-bound, bound};
    }

    void update() const {
        if (adam_.kind == Adam::Kind::transformers) {
            return client::check(miopenTransformersAdamW(
                handle(), parameter_, parameter_.data(), gradient_, gradient_.data(), mean_,
                mean_.data(), square_, square_.data(), step_, step_.data(), adam_.step, adam_.rate,
                adam_.beta1, adam_.beta2, adam_.decay, adam_.epsilon, adam_.correct_bias, scale_,
                scale_.data(), found_inf_, found_inf_.data()));
        }
        const View most_square = most_square_ != nullptr ? View(*most_square_) : View();
        client::check(miopenFusedAdam(
            handle(), parameter_, parameter_.data(), gradient_, gradient_.data(), mean_,
            mean_.data(), square_, square_.data(), most_square, most_square.data(), step_,
            step_.data(), adam_.step, adam_.rate, adam_.beta1, adam_.beta2, adam_.decay,
            adam_.epsilon, adam_.amsgrad, adam_.maximize, adam_.kind == Adam::Kind::adamw, scale_,
            scale_.data(), found_inf_, found_inf_.data()));
    }

    std::vector<Check> verify_update() const {
        const reference::AdamState<reference::HostTensor> old{
            parameter_.initial(), mean_.initial(), square_.initial(),
            adam_.amsgrad ? most_square_->initial() : reference::HostTensor{}};
        const bool skips = is_mixed(command()) && command().integer("found_inf") != 0;
        const auto next = skips
                              ? reference::AdamState{exactly(old.parameter), exactly(old.mean),
                                                     exactly(old.square), exactly(old.most_square)}
                              : adam_step(adam_, old, gradient_.initial());
        std::vector checks{compared(parameter_, next.parameter),
                           compared(mean_, next.mean, "exp_avg"),
                           compared(square_, next.square, "exp_avg_sq")};
        if (adam_.amsgrad)
            checks.push_back(compared(*most_square_, next.most_square, "max_exp_avg_sq"));
        return checks;
    }

    Adam adam_;
    const Operand& parameter_;
    const Operand& mean_;
    const Operand& square_;
    const Operand& gradient_;
    const Operand* most_square_ = nullptr;
    View step_;
    View scale_;
    View found_inf_;
};

}  // namespace

std::span<const Family> adam_families() {
    static const auto all = [] {
        const Flags shared{{"dims", "d", "64x32x128", Text{}, "the lengths"},
                           {"lr", "l", "0.001", Real{}, "the learning rate"},
                           {"beta1", "1", "0.9", Real{}, "the first moment's decay"},
                           {"beta2", "2", "0.999", Real{}, "the second moment's decay"},
                           {"eps", "e", "1e-8", Real{}, "is added to the second moment's root"},
                           {"weight_decay", "W", "0", Real{}, "the weight decay"},
                           forward_flag()};
        const Flags fused =
            shared + Flags{{"amsgrad", "a", "0", boolean, "keep the largest second moment"},
                           {"maximize", "m", "0", boolean, "climb the gradient"}};
        const Flags transformers =
            shared + Flags{{"correct_bias", "c", "1", boolean, "correct the moments' bias"}};
        const Flags mixed{{"scale", "s", "65536", positive, "divides the gradients"},
                          {"found_inf", "f", "0", boolean, "skip the step"}};
        const auto family = [](const std::vector<Variant>& variants, std::string_view help,
                               const Flags& flags) {
            return small_family<AdamOperation>(variants, help, flags);
        };
        return std::array{
            family({TANDEM_REAL_VARIANTS("adam")}, "Adam", fused),
            family({TANDEM_REAL_VARIANTS("adamw")}, "AdamW", fused),
            family({TANDEM_REAL_VARIANTS("transformersadamw")}, "The AdamW of Transformers",
                   transformers),
            family({TANDEM_REAL_VARIANTS("ampadam")}, "Adam on scaled fp16 gradients",
                   fused + mixed),
            family({TANDEM_REAL_VARIANTS("ampadamw")}, "AdamW on them", fused + mixed),
            family({TANDEM_REAL_VARIANTS("transformersampadamw")},
                   "The AdamW of Transformers on them", transformers + mixed),
        };
    }();
    return all;
}

}  // namespace tandem::driver
