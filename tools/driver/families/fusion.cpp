/** @file
 * The `CBAInfer` commands: a fusion plan of convolution, bias, batch norm and activation. */
#include <array>
#include <functional>
#include <optional>

#include <fmt/core.h>

#include "driver/families/families.hpp"
#include "driver/families/parts/convolution_shape.hpp"
#include "driver/layouts.hpp"
#include "reference/activation.hpp"
#include "reference/batch_norm.hpp"

namespace tandem::driver {
namespace {

/** The operators of each `fusion_mode`: convolution, bias, normalisation, activation. */
constexpr std::array<std::string_view, 7> chains{"cbna", "cna", "na", "cn", "cba", "ca", "cb"};

constexpr double epsilon = 1e-5;

bool chain_has(const Command& command, char stage) {
    return chains.at(command.integer("fusion_mode")).find(stage) != std::string_view::npos;
}

class FusionOperation final : public Operation {
public:
    FusionOperation(const Handle& handle, const Command& command)
        : Operation(handle, command),
          x_(input("x", input_of(command))),
          plan_(miopenCreateFusionPlan, miopenVerticalFusion, x_) {
        if (chain_has(command, 'c')) append_convolution(shape_.emplace(command));
        y_ = &output("y", shape_ ? shape_->y : x_.description);
        if (shape_ && chain_has(command, 'b')) append_bias(shape_->bias());
        if (chain_has(command, 'n'))
            append_batch_norm(static_cast<miopenBatchNormMode_t>(command.integer("bnMode")));
        if (chain_has(command, 'a')) {
            append_activation({static_cast<miopenActivationMode_t>(command.integer("activMode")),
                               command.real("alpha"), command.real("beta"), command.real("gamma")});
        }
        client::check(miopenCompileFusionPlan(handle, plan_));
        std::size_t bytes = 0;
        client::check(miopenFusionPlanGetWorkSpaceSize(handle, plan_, &bytes,
                                                       miopenConvolutionFwdAlgoDirect));
        workspace_ = Buffer(handle, bytes);
    }

    void launch() override {
        client::check(miopenExecuteFusionPlan_v2(handle(), plan_, x_, x_.data(), *y_, y_->data(),
                                                 arguments_, workspace_.get(), workspace_.size()));
        record_call();
    }

    std::vector<Check> verify() const override {
        reference::Expected y = shape_ ? convolution_forward(shape_->as_computed_by(solver()),
                                                             x_.initial(), w_->initial(), shape_->y)
                                       : exactly(x_.initial());
        for (const auto& stage : later_stages_) stage(y);
        return {check_output("Forward Activation", *y_, y)};
    }

    void print_times(const Times& times) const override {
        if (command().integer("wall") != 0)
            fmt::print("Wall-clock Time Elapsed: {:f} ms, for {} iterations.\n", times.wall_average,
                       times.iterations);
        fmt::print("GPU Fused Kernel Min Time Elapsed: {:f} ms\n", times.kernel_least);
        if (times.iterations > 1) {
            fmt::print("GPU Fused Kernel Avg Time Elapsed: {:f} ms, for {} iterations.\n",
                       times.kernel_average, times.iterations);
        }
    }

    void print_verdict(const Check& check) const override {
        fmt::print("{} {}\n", check.what,
                   check.comparison.passed() ? "Verifies on CPU and GPU" : "FAILED");
    }

private:
    void append_convolution(const ConvolutionShape& shape) {
        w_ = &weights("w", shape.w, shape.weight_fill());
        miopenFusionOpDescriptor_t stage = nullptr;
        client::check(miopenCreateOpConvForward(plan_, &stage, shape.descriptor(), *w_));
        client::check(miopenSetOpArgsConvForward(arguments_, stage, nullptr, nullptr, w_->data()));
    }

    void append_bias(const reference::Description& description) {
        const Operand& bias = input("b", description);
        miopenFusionOpDescriptor_t stage = nullptr;
        client::check(miopenCreateOpBiasForward(plan_, &stage, bias));
        client::check(miopenSetOpArgsBiasForward(arguments_, stage, nullptr, nullptr, bias.data()));
        later_stages_.emplace_back([&](reference::Expected& y) { add(y, bias.initial()); });
    }

    void append_batch_norm(miopenBatchNormMode_t mode) {
        const reference::Description& data = y_->description;
        const auto description =
            laid_out(data.type == miopenDouble ? miopenDouble : miopenFloat,
                     reference::batch_norm_lengths(mode, data.lengths), layout_name(data));
        const Operand& scale = input("scale", description);
        const Operand& bias = input("bias", description);
        const Operand& mean = input("mean", description);
        const Operand& variance = input("variance", description, {0.5, 2});
        miopenFusionOpDescriptor_t stage = nullptr;
        client::check(miopenCreateOpBatchNormInference(plan_, &stage, mode, scale));
        client::check(miopenSetOpArgsBatchNormInference(arguments_, stage, nullptr, nullptr,
                                                        scale.data(), bias.data(), mean.data(),
                                                        variance.data(), epsilon));
        later_stages_.emplace_back([&](reference::Expected& y) {
            normalize(
                y, {scale.initial(), bias.initial(), mean.initial(), variance.initial(), epsilon});
        });
    }

    void append_activation(const reference::Activation& activation) {
        miopenFusionOpDescriptor_t stage = nullptr;
        client::check(miopenCreateOpActivationForward(plan_, &stage, activation.mode));
        client::check(miopenSetOpArgsActivForward(arguments_, stage, nullptr, nullptr,
                                                  activation.alpha, activation.beta,
                                                  activation.gamma));
        later_stages_.emplace_back(
            [activation](reference::Expected& y) { activate(y, activation); });
    }

    const Operand& x_;
    const Operand* w_ = nullptr;
    const Operand* y_ = nullptr;
    std::optional<ConvolutionShape> shape_;
    client::Owned<miopenFusionPlanDescriptor, miopenDestroyFusionPlan> plan_;
    client::Owned<miopenOperatorArgs, miopenDestroyOperatorArgs> arguments_{
        miopenCreateOperatorArgs};
    Buffer workspace_;
    /** The reference of each operator after the convolution. */
    std::vector<std::function<void(reference::Expected&)>> later_stages_;
};

std::vector<Command> passes(Command command, const Choices& choices) {
    if (choices.direction == Direction::backward_data ||
        choices.direction == Direction::backward_weights)
        return {};
    apply_choices(command, choices);
    if (command.text("pad_mode") != "same" && command.text("pad_mode") != "valid")
        command.reset("pad_mode");
    if (command.is_default("out_layout")) command.set("out_layout", command.text("in_layout"));
    return {command};
}

Summary summarize(const Command& pass) {
    if (!chain_has(pass, 'c')) {
        const reference::Description x = input_of(pass);
        return {.direction = "fused",
                .layout = layout_name(x),
                .shape = reference::join(x.lengths),
                .bytes = 2 * static_cast<double>(x.byte_count())};
    }
    const ConvolutionShape shape(pass);
    if (shape.y.layout != shape.x.layout)
        throw UsageError("a fusion plan's output has the layout of its input");
    return shape.summary("fused");
}

Flags own_flags() {
    return {
        {"fusion_mode", "JF", "0", Integer{0, chains.size() - 1},
         "0 cbna, 1 cna, 2 na, 3 cn, 4 cba, 5 ca, 6 cb"},
        {"activMode", "m", "3", Integer{0, tandemActivationHardSwish}, "a miopenActivationMode_t"},
        {"alpha", "A", "1", Real{}, "the activation's alpha"},
        {"beta", "B", "0", Real{}, "the activation's beta"},
        {"gamma", "G", "1", Real{}, "the activation's gamma"},
        {"bnMode", "M", "0", boolean, "0 per activation, 1 spatial"},
        {"dot_graph", "D", "", Refused{"a plan is a chain, and has no graph to draw"}, "",
         Role::method},
    };
}

}  // namespace

const Family& fusion_family() {
    static const Family family{
        .variants = {{"CBAInfer", miopenFloat},
                     {"CBAInferfp16", miopenHalf},
                     {"CBAInferbfp16", miopenBFloat16},
                     {"CBAInferfp64", miopenDouble},
                     {"CAInfer", miopenFloat},
                     {"CAInferfp16", miopenHalf},
                     {"CAInferbfp16", miopenBFloat16}},
        .help = "Convolution (c), bias (b), batch norm (n) and activation (a), fused",
        .flags = convolution_flags(true) + own_flags() + common_flags("1"),
        .passes = passes,
        .summarize = summarize,
        .prepare = prepare<FusionOperation>,
    };
    return family;
}

}  // namespace tandem::driver
