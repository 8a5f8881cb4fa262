/** @file
 * The `layernorm`, `addlayernorm`, `groupnorm` and `t5layernorm` commands. */
#include "reference/layer_norm.hpp"

#include <array>

#include <fmt/core.h>

#include "driver/families/families.hpp"
#include "driver/families/parts/plain.hpp"

namespace tandem::driver {
namespace {

using reference::Description;
using reference::HostTensor;

enum class Kind : std::uint8_t { layer, add, t5, group };

Kind kind_of(const Command& pass) {
    if (pass.name().starts_with("add")) return Kind::add;
    if (pass.name().starts_with("t5")) return Kind::t5;
    return pass.name().starts_with("group") ? Kind::group : Kind::layer;
}

std::string_view title_of(Kind kind) {
    constexpr std::array titles{"LayerNorm", "AddLayerNorm", "T5LayerNorm", "GroupNorm"};
    return titles[static_cast<std::size_t>(kind)];
}

reference::LayerNorm norm_of(const Command& pass, const reference::Lengths& x) {
    if (kind_of(pass) == Kind::t5) return reference::LayerNorm::from_axis(x, x.size() - 1, false);
    if (kind_of(pass) == Kind::group) {
        const std::int64_t groups = pass.integer("num_groups");
        if (x.size() < 2 || x[1] % groups != 0) {
            throw UsageError(fmt::format("the channels of {} do not make {} groups",
                                         reference::join(x), groups));
        }
        return reference::LayerNorm::in_groups(x, groups);
    }
    if (pass.integer("normalized_dim") >= std::ssize(x)) {
        throw UsageError(fmt::format("--normalized_dim must be below the rank, {}", x.size()));
    }
    return reference::LayerNorm::from_axis(x, pass.integer("normalized_dim"));
}

class LayerNormOperation final : public PlainOperation {
public:
    LayerNormOperation(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, title_of(kind_of(pass))),
          kind_(kind_of(pass)),
          is_affine_(pass.integer("mode") != 0),
          split_(kind_ == Kind::t5 ? 0
                                   : static_cast<int>(pass.integer(
                                         kind_ == Kind::group ? "num_groups" : "normalized_dim"))),
          x_(input("x", listed_tensor(pass, "input"))),
          norm_(norm_of(pass, x_.description.lengths)),
          weight_(input("weight", reference::packed(pass.type(), {norm_.parameters}))),
          bias_(input("bias", weight_.description)),
          result_(output("result", x_.description)),
          mean_(output("mean", reference::packed(pass.type(), {norm_.rows}))),
          rstd_(output("rstd", mean_.description)) {
        norm_.epsilon = static_cast<float>(pass.real("eps"));
        call_ = {.epsilon = static_cast<float>(norm_.epsilon), .rstd = rstd_};
        if (norm_.centres) call_.mean = mean_;
        if (is_affine_) call_.weight = weight_;
        if (is_affine_ && norm_.centres) call_.bias = bias_;
        if (kind_ == Kind::add) addend_ = &input("x2", x_.description);
        launch_ = [this] { forward(); };
        verify_ = [this] { return verify_forward(); };
        if (is_backward(pass)) turn_backward();
    }

private:
    HostTensor weights() const {
        return is_affine_ ? weight_.initial() : filled(weight_.description, 1);
    }

    void forward() const {
        switch (kind_) {
            case Kind::layer: return call_.layer(x_, result_, split_);
            case Kind::add: return call_.add_layer(x_, *addend_, result_, split_);
            case Kind::group: return call_.group(x_, result_, split_);
            case Kind::t5: return call_.rms(x_, result_);
        }
    }

    std::vector<Check> verify_forward() const {
        reference::Expected sum = exactly(x_.initial());
        if (addend_ != nullptr) add(sum, addend_->initial());
        const HostTensor biases =
            is_affine_ && norm_.centres ? bias_.initial() : filled(bias_.description, 0);
        const reference::NormalizedRows expected =
            layer_norm_forward(norm_, sum.tensor, weights(), biases);
        std::vector checks{compared(result_, expected.y), compared(rstd_, expected.rstd, "rstd")};
        if (norm_.centres) checks.push_back(compared(mean_, expected.mean, "mean"));
        return checks;
    }

    /** The C functions are called here, since Norm's would time the workspace query too. */
    void turn_backward() {
        forward();
        const auto mode =
            static_cast<miopenNormMode_t>(2 * static_cast<int>(kind_) + (is_affine_ ? 1 : 0));
        result_.poison();
        const Operand& dy = input("dy", x_.description);
        const Operand& dw = output("dw", weight_.description);
        const Operand& db = output("db", weight_.description);
        std::size_t bytes = 0;
        client::check(norm_.centres
                          ? miopenGetLayerNormBackwardWorkspaceSize(handle(), mode, dy, x_, weight_,
                                                                    mean_, rstd_, split_, result_,
                                                                    dw, db, &bytes)
                          : miopenGetT5LayerNormBackwardWorkspaceSize(
                                handle(), mode, dy, x_, weight_, rstd_, result_, dw, &bytes));
        workspace_ = Buffer(handle(), bytes);
        launch_ = [&, mode] {
            if (!norm_.centres) {
                return client::check(miopenT5LayerNormBackward(
                    handle(), mode, workspace_.get(), workspace_.size(), dy, dy.data(), x_,
                    x_.data(), weight_, weight_.data(), rstd_, rstd_.data(), result_,
                    result_.data(), dw, dw.data()));
            }
            client::check(miopenLayerNormBackward(
                handle(), mode, workspace_.get(), workspace_.size(), dy, dy.data(), x_, x_.data(),
                weight_, weight_.data(), mean_, mean_.data(), rstd_, rstd_.data(), split_, result_,
                result_.data(), dw, dw.data(), db, db.data()));
        };
        verify_ = [&] {
            const reference::RowGradients expected = layer_norm_backward(
                norm_, x_.initial(), dy.initial(), weights(), mean_.values(), rstd_.values());
            std::vector checks{compared(result_, expected.dx), compared(dw, expected.dw, "dw")};
            if (norm_.centres) checks.push_back(compared(db, expected.db, "db"));
            return checks;
        };
    }

    Kind kind_;
    bool is_affine_;
    int split_;
    const Operand& x_;
    reference::LayerNorm norm_;
    const Operand& weight_;
    const Operand& bias_;
    const Operand& result_;
    const Operand& mean_;
    const Operand& rstd_;
    const Operand* addend_ = nullptr;
    client::Norm call_;
    Buffer workspace_;
};

Summary summarize(const Command& pass) {
    const Description x = listed_tensor(pass, "input");
    const int tensors = is_backward(pass) || kind_of(pass) == Kind::add ? 3 : 2;
    return summary_of(pass, x, tensors, fmt::format("in {} rows", norm_of(pass, x.lengths).rows));
}

/** MIOpen's logger gives each length a flag, and the mode as a miopenNormMode_t. It leaves out the
 * first axis that is normalised, which in most networks is the last. */
std::vector<Command> passes(Command command, const Choices& choices) {
    reference::Lengths lengths{command.is_default("batchsize") ? 100
                                                               : command.integer("batchsize")};
    for (const std::string_view flag : {"in_channels", "in_d", "in_h", "in_w"}) {
        if (!command.is_default(flag)) lengths.push_back(command.integer(flag));
        command.reset(flag);
    }
    const bool by_axes = lengths.size() > 1;
    if (by_axes) {
        if (!command.is_default("input"))
            throw UsageError("--input and -c, -D, -H or -W both give the lengths");
        command.set("input", reference::join(lengths));
        command.reset("batchsize");
    }
    if (command.has("normalized_dim") && command.is_default("normalized_dim"))
        command.set("normalized_dim", by_axes ? std::ssize(lengths) - 1 : 3);
    command.set("mode", command.integer("mode") % 2);
    return forward_and_backward(std::move(command), choices);
}

Family family_of(std::vector<Variant> variants, std::string_view help, const Flags& own) {
    const Flags shared{
        {"input", "X", "100x3x32x32", Text{}, "the lengths"},
        {"in_channels", "c", "0", Integer{}, "the second length, after -n and in place of -X"},
        {"in_d", "D", "0", Integer{}, "the next; 0 means that there is no such axis"},
        {"in_h", "H", "0", Integer{}, "the next"},
        {"in_w", "W", "0", Integer{}, "the last"},
        {"eps", "e", "0.00001", Real{}, "what is added to the variance"},
        {"mode", "m", "0", Integer{0, MIOPEN_WEIGHT_BIAS_T5},
         "an odd one applies the weight and bias"}};
    return {.variants = std::move(variants),
            .help = help,
            .flags = shared + own + overriding_flags("n") + common_flags("10"),
            .passes = passes,
            .summarize = summarize,
            .prepare = prepare<LayerNormOperation>};
}

Flag first_axis_flag() {
    return {"normalized_dim", "o", "", Integer{},
            "the first normalised axis: 3, or with -c the last"};
}

}  // namespace

const Family& layer_norm_family() {
    static const Family family =
        family_of({TANDEM_FLOAT_VARIANTS("layernorm"), {"layernormfp32", miopenFloat}},
                  "Layer norm", {first_axis_flag(), direction_flag()});
    return family;
}

const Family& add_layer_norm_family() {
    static const Family family =
        family_of({TANDEM_FLOAT_VARIANTS("addlayernorm"), {"addlayernormfp32", miopenFloat}},
                  "Layer norm of a sum", {first_axis_flag(), direction_flag(false)});
    return family;
}

const Family& group_norm_family() {
    static const Family family = family_of(
        {TANDEM_FLOAT_VARIANTS("groupnorm"), {"groupnormfp32", miopenFloat}}, "Group norm",
        {{"num_groups", "g", "3", positive, "groups of channels"}, direction_flag(false)});
    return family;
}

const Family& t5_norm_family() {
    static const Family family =
        family_of({TANDEM_FLOAT_VARIANTS("t5layernorm"), {"t5layernormfp32", miopenFloat}},
                  "T5's norm, by the root mean square", {direction_flag()});
    return family;
}

}  // namespace tandem::driver
