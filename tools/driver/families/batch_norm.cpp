/** @file
 * The `bnorm` commands: batch normalisation in training, in inference and backward. */
#include "reference/batch_norm.hpp"

#include <fmt/core.h>

#include "driver/families/families.hpp"
#include "driver/families/parts/batch_norm_call.hpp"
#include "driver/families/parts/one_tensor.hpp"
#include "driver/layouts.hpp"

namespace tandem::driver {
namespace {

using Function = BatchNormFunction;

constexpr double epsilon = 1e-3;

enum class Pass : std::uint8_t { training, inference, backward };

Pass pass_of(const Command& command) {
    if (command.integer("back") != 0) return Pass::backward;
    return command.integer("forw") == 2 ? Pass::inference : Pass::training;
}

Function function_of(const Command& command) {
    using enum BatchNormFunction;
    const bool activates = command.integer("activ_mode") != miopenActivationPASTHRU;
    if (command.integer("residual") != 0 || command.integer("statistics") != 0)
        return pass_of(command) == Pass::backward ? backward_add : training_add;
    if (pass_of(command) == Pass::backward) return activates ? backward_activation : backward_v2;
    if (command.integer("inverse_variance") != 0)
        return activates ? inverse_inference_activation : inverse_inference;
    if (pass_of(command) == Pass::inference) return activates ? inference_activation : inference_v2;
    if (command.integer("ping_pong_buffers") != 0)
        return activates ? training_activation_v3 : training_v3;
    return activates ? training_activation : training_v2;
}

/** A bit for each element that is not zero, in the order of memory. */
reference::HostTensor mask_of(const reference::HostTensor& y) {
    const auto count = static_cast<std::int64_t>(y.values.size());
    const reference::HostTensor flat =
        from_bytes(reference::packed(y.description.type, {count}), to_bytes(y));
    reference::Bytes bytes((count + 7) / 8);
    for (std::int64_t index = 0; index < count; ++index) {
        if (flat.values[index] != 0) bytes[index / 8] |= std::byte{1} << index % 8;
    }
    return from_bytes(reference::packed(miopenInt8, {std::ssize(bytes)}), bytes);
}

class BatchNormOperation final : public Operation {
public:
    BatchNormOperation(const Handle& handle, const Command& command)
        : Operation(handle, command),
          pass_(pass_of(command)),
          function_(function_of(command)),
          activation_{static_cast<miopenActivationMode_t>(command.integer("activ_mode")),
                      command.real("activ_alpha"), command.real("activ_beta"),
                      command.real("activ_gamma")},
          descriptor_(activation_.mode, activation_.alpha, activation_.beta, activation_.gamma),
          call_{.mode = static_cast<miopenBatchNormMode_t>(command.integer("mode")),
                .alpha = static_cast<float>(command.real("alpha")),
                .beta = static_cast<float>(command.real("beta")),
                .epsilon = epsilon,
                .activation = descriptor_},
          x_(bind(call_.x, input("x", tensor_of(command)))) {
        // The names that end in fp32 have 16-bit scales, and yet fp32 statistics and gradients.
        const miopenDataType_t wide = command.type() == miopenDouble ? miopenDouble : miopenFloat;
        const bool is_mixed = command.name().ends_with("fp32");
        const miopenDataType_t affine = is_mixed ? command.type() : wide;
        scale_ = bind(call_.scale, input("scale", parameter(affine)));
        bias_ = bind(call_.bias, input("bias", parameter(pass_ == Pass::backward ? wide : affine)));
        add_statistics(parameter(wide));
        if (is_set("residual"))
            residual_ = bind(call_.residual, input("residual", x_->description));
        if (is_set("statistics")) {
            const reference::Expected given = means_and_deviations(x_->initial());
            bind(call_.given_statistics, input("statistics", given.tensor.description))
                ->fill_with(to_bytes(given.tensor));
        }
        if (pass_ == Pass::backward) {
            add_gradients(is_mixed ? wide : command.type());
        } else {
            output_ = bind(call_.output, output("y", x_->description));
        }
        if (is_set("mask")) add_mask();
    }

    void launch() override {
        client::check(call_(handle(), function_));
        record_call();
    }

    std::vector<Check> verify() const override {
        const reference::HostTensor x = x_->initial();
        Outputs outputs;
        const reference::BatchNorm layer = reference_layer(outputs);
        if (pass_ == Pass::backward) {
            auto [dx, scale, bias, residual] = batch_norm_backward(layer, x, dy_->initial());
            outputs.emplace_back(output_, std::move(dx));
            outputs.emplace_back(scale_gradient_, std::move(scale));
            outputs.emplace_back(bias_gradient_, std::move(bias));
            if (residual_ != nullptr) outputs.emplace_back(residual_gradient_, std::move(residual));
        } else {
            outputs.emplace_back(output_, batch_norm_forward(layer, x));
            if (mask_ != nullptr) outputs.emplace_back(mask_, exactly(mask_of(output_->values())));
        }
        // MIOpenDriver gives one verdict for all the outputs.
        Check verdict;
        for (const auto& [operand, expected] : outputs) {
            verdict = check_output(operand->name, *operand, expected);
            if (!verdict.comparison.passed()) break;
        }
        return {verdict};
    }

    void print_times(const Times& times) const override {
        const bool is_backward = pass_ == Pass::backward;
        const std::string_view forward = "Forward Batch Normalization";
        print_least_and_average(command(), times,
                                is_backward ? "Backwards Batch Normalization" : forward,
                                is_backward ? "Backward Batch Normalization" : forward);
        const std::size_t written = output_->buffer().size();
        const std::size_t read = x_->buffer().size() + (is_backward ? dy_->buffer().size() : 0);
        fmt::print("stats: {}, 0, {}, {}, 0, {:f}, {:f}\n", is_backward ? "bnormb" : "bnormf", read,
                   written, static_cast<double>(read + written) / times.kernel_average / 1e6,
                   times.kernel_average);
    }

    void print_verdict(const Check& check) const override {
        fmt::print("{} Batch Norm {}\n", pass_ == Pass::backward ? "Backwards Prop" : "Forward",
                   check.comparison.passed() ? "Verifies on CPU and GPU." : "FAILED");
    }

private:
    using Outputs = std::vector<std::pair<const Operand*, reference::Expected>>;

    /** In training it also lists the statistics that the call writes. */
    reference::BatchNorm reference_layer(Outputs& outputs) const {
        reference::BatchNorm layer{scale_->initial(), bias_->initial(), {}, activation_};
        if (residual_ != nullptr) layer.residual = residual_->initial();
        if (pass_ == Pass::training || call_.mean.data == nullptr) {
            // The inverse-variance functions take no epsilon.
            const reference::BatchStatistics batch =
                batch_statistics(x_->initial(), mean_->description, variance_->description,
                                 is_set("inverse_variance") ? 1e-5 : epsilon);
            layer.statistics = {batch.mean, batch.inverse_deviation};
            if (pass_ == Pass::training) outputs = expected_statistics(batch);
        } else if (pass_ == Pass::inference && !is_set("inverse_variance")) {
            layer.statistics =
                estimated_statistics(mean_->initial(), variance_->initial(), epsilon);
        } else {
            layer.statistics = {exactly(mean_->initial()), exactly(variance_->initial())};
        }
        return layer;
    }

    void add_mask() {
        const reference::Description described = mask_of(x_->initial()).description;
        if (pass_ != Pass::backward) {
            mask_ = bind(call_.mask, output("mask", described));
            return;
        }
        Outputs none;
        const reference::Expected y = batch_norm_forward(reference_layer(none), x_->initial());
        bind(call_.mask, input("mask", described))->fill_with(to_bytes(mask_of(y.tensor)));
    }

    static const Operand* bind(BatchNormCall::Tensor& argument, const Operand& operand) {
        argument = {operand, operand.data()};
        return &operand;
    }

    static const Operand* bind(void*& argument, const Operand& operand) {
        argument = operand.data();
        return &operand;
    }

    bool is_set(std::string_view flag) const { return command().integer(flag) != 0; }

    reference::Description parameter(miopenDataType_t type) const {
        return laid_out(type, reference::batch_norm_lengths(call_.mode, x_->description.lengths),
                        command().text("layout"));
    }

    void add_statistics(const reference::Description& described) {
        const Fill above_zero{0.5, 2};
        const bool trains = pass_ == Pass::training;
        mean_ = bind(call_.mean, trains ? output("mean", described) : input("mean", described));
        variance_ = bind(call_.variance, trains ? output("variance", described)
                                                : input("variance", described, above_zero));
        if (!is_set(pass_ == Pass::inference ? "run" : "save"))
            call_.mean.data = call_.variance.data = nullptr;
        if (!trains || !is_set("run")) return;
        new_mean_ = old_mean_ = bind(call_.running_mean, input("running_mean", described));
        new_variance_ = old_variance_ =
            bind(call_.running_variance, input("running_variance", described, above_zero));
        if (!is_set("ping_pong_buffers")) return;
        new_mean_ = bind(call_.next_mean, output("next_mean", described));
        new_variance_ = bind(call_.next_variance, output("next_variance", described));
    }

    void add_gradients(miopenDataType_t type) {
        reference::Description described = x_->description;
        described.type = type;
        dy_ = bind(call_.dy, input("dy", described));
        output_ = bind(call_.output, output("dx", described));
        if (residual_ != nullptr)
            residual_gradient_ = bind(call_.residual_gradient, output("dresidual", described));
        scale_gradient_ = bind(call_.scale_gradient, output("dscale", bias_->description));
        bias_gradient_ = bind(call_.bias_gradient, output("dbias", bias_->description));
    }

    Outputs expected_statistics(const reference::BatchStatistics& batch) const {
        Outputs outputs;
        if (is_set("save")) outputs = {{mean_, batch.mean}, {variance_, batch.inverse_deviation}};
        if (is_set("run")) {
            const double share = call_.average_factor;
            outputs.emplace_back(new_mean_,
                                 moving_average(old_mean_->initial(), batch.mean, share));
            outputs.emplace_back(new_variance_, moving_average(old_variance_->initial(),
                                                               batch.unbiased_variance, share));
        }
        return outputs;
    }

    Pass pass_;
    Function function_;
    reference::Activation activation_;
    client::Activation descriptor_;
    BatchNormCall call_;
    const Operand* x_;
    const Operand* output_ = nullptr;
    const Operand* dy_ = nullptr;
    const Operand* residual_ = nullptr;
    const Operand* residual_gradient_ = nullptr;
    const Operand* mask_ = nullptr;
    const Operand* scale_ = nullptr;
    const Operand* bias_ = nullptr;
    const Operand* mean_ = nullptr;
    const Operand* variance_ = nullptr;
    const Operand* old_mean_ = nullptr;
    const Operand* old_variance_ = nullptr;
    const Operand* new_mean_ = nullptr;
    const Operand* new_variance_ = nullptr;
    const Operand* scale_gradient_ = nullptr;
    const Operand* bias_gradient_ = nullptr;
};

/** A pass as a network's training step has it: with saved statistics, and forward running ones. */
Command in_training_step(Command command, bool is_backward) {
    command.set("forw", is_backward ? 0 : 1);
    command.set("back", is_backward ? 1 : 0);
    command.set("save", 1);
    command.set("run", is_backward ? 0 : 1);
    command.set("inverse_variance", 0);
    if (is_backward) {
        for (const char* flag : {"ping_pong_buffers", "statistics"}) command.set(flag, 0);
    }
    return command;
}

std::vector<Command> passes(Command command, const Choices& choices) {
    apply_layout(command, choices);
    Command forward =
        pass_of(command) == Pass::inference ? command : in_training_step(command, false);
    switch (choices.direction) {
        case Direction::as_written: return {command};
        case Direction::forward: return {forward};
        case Direction::fused:
            if (forward.is_default("activ_mode")) forward.set("activ_mode", miopenActivationRELU);
            return {forward};
        case Direction::backward_data: return {in_training_step(command, true)};
        case Direction::all: return {forward, in_training_step(command, true)};
        default: return {};
    }
}

Summary summarize(const Command& command) {
    const Pass pass = pass_of(command);
    if (pass == Pass::backward && command.integer("forw") != 0)
        throw UsageError("--back 1 needs --forw 0");
    if (command.integer("inverse_variance") != 0 && pass != Pass::inference)
        throw UsageError("--inverse_variance needs --forw 2");
    if (command.integer("ping_pong_buffers") != 0 &&
        (pass != Pass::training || command.integer("run") == 0))
        throw UsageError("--ping_pong_buffers needs --forw 1 and --run 1");
    const int residuals = command.integer("residual");
    if (residuals != 0 && (pass == Pass::inference || command.integer("ping_pong_buffers") != 0))
        throw UsageError("--residual takes neither --forw 2 nor --ping_pong_buffers");
    if (command.integer("mask") > residuals) throw UsageError("--mask needs --residual 1");
    if (command.integer("statistics") != 0 &&
        (pass != Pass::training || command.integer("ping_pong_buffers") != 0))
        throw UsageError("--statistics needs --forw 1, and takes no --ping_pong_buffers");
    if (pass == Pass::backward) {
        const int gradient = command.name().ends_with("fp32") ? 2 : 1;
        return summarize_tensor(command, "bwd", 1 + 2 * gradient + residuals * (1 + gradient));
    }
    return summarize_tensor(command, pass == Pass::inference ? "infer" : "fwd", 2 + residuals);
}

Flags own_flags() {
    return {
        {"forw", "F", "0", Integer{0, 2}, "1 training, 2 inference; 0 is training unless -b 1"},
        {"back", "b", "0", boolean, "run backward"},
        {"mode", "m", "0", boolean, "0 per activation, 1 spatial"},
        {"save", "s", "0", boolean, "write, or in backward use, the saved statistics"},
        {"run", "r", "0", boolean, "update, or in inference use, the running statistics"},
        {"alpha", "A", "1", Real{}, "the factor of the result"},
        {"beta", "B", "0", Real{}, "the factor of the old output"},
        {"activ_mode", "f", "0", Integer{0, tandemActivationHardSwish}, "a miopenActivationMode_t"},
        {"activ_alpha", "x", "1", Real{}, "the activation's alpha"},
        {"activ_beta", "y", "1", Real{}, "the activation's beta"},
        {"activ_gamma", "z", "1", Real{}, "the activation's gamma"},
        {"inverse_variance", "I", "0", boolean, "infer from the inverse deviation"},
        {"ping_pong_buffers", "Q", "0", boolean, "write the running statistics to other buffers"},
        {"residual", "", "0", boolean, "add a tensor before the activation"},
        {"statistics", "", "0", boolean, "be given the batch's means and deviations"},
        {"mask", "", "0", boolean, "write the ReLU's mask, or backward read it"},
        {"printconv", "P", "1", boolean, "has no effect", Role::method},
    };
}

}  // namespace

const Family& batch_norm_family() {
    static const Family family{
        .variants = {{"bnorm", miopenFloat},
                     {"bnormfp16", miopenHalf},
                     {"bnormbfp16", miopenBFloat16},
                     {"bnormfp64", miopenDouble},
                     {"bnormfp16fp32", miopenHalf},
                     {"bnormbfp16fp32", miopenBFloat16}},
        .help = "Batch normalisation",
        // These come first, so that -Q is theirs and not an old letter of --use_hip_graph.
        .flags = tensor_flags("32") + own_flags() + common_flags("10") + device_flags(),
        .passes = passes,
        .summarize = summarize,
        .prepare = prepare<BatchNormOperation>,
    };
    return family;
}

}  // namespace tandem::driver
