// A `lower_from` for each stage that can come first reads the rest of the chain. Batch norm's
// kernels apply an activation in every pass, and a convolution's later stages become its epilogue.
#include "core/ops/fusion/chain.hpp"
#include "core/ops/convolution/correlation.hpp"
#include "core/runtime/buffer_registry.hpp"

namespace tandem::fusion {
namespace {

/// Takes a chain's stages from the front, each with its arguments.
class Reader {
public:
    Reader(const Chain& chain, const Arguments& arguments)
        : stages_(chain.stages), arguments_(arguments) {}

    template <class Kind>
    struct Taken {
        const Kind* stage;
        Kind::Arguments arguments;
    };

    /// The next stage, if it is of this kind.
    template <class Kind>
    std::optional<Taken<Kind>> take() {
        const Kind* stage = at_end() ? nullptr : std::get_if<Kind>(&stages_[position_]);
        if (stage == nullptr) return {};
        return Taken<Kind>{stage, arguments_at<Kind>(position_++)};
    }

    [[nodiscard]] bool is_for_run() const { return arguments_.purpose == Purpose::run; }

    /// Passes on a buffer that a run cannot do without.
    Buffer needed(Buffer buffer, std::string_view name) const {
        require(buffer != nullptr || !is_for_run(), "the buffer of {} is null", name);
        return buffer;
    }
    [[nodiscard]] Buffer input() const { return needed(arguments_.input, "the input"); }
    [[nodiscard]] Buffer output() const { return needed(arguments_.output, "the output"); }

    /// The last stage, if it is an activation of this kind, and otherwise the identity. Fails if
    /// any other stage is left.
    template <class Kind>
    ActivationDescriptor take_last_activation() {
        const auto taken = take<Kind>();
        require_end();
        if (!taken) return {};
        const Activation::Arguments& given = taken->arguments;
        return {taken->stage->mode, given.alpha, given.beta, given.gamma};
    }

    void require_end() const {
        if (!at_end()) refuse();
    }

    [[noreturn]] void refuse() const {
        if (stages_.empty()) fail(miopenStatusUnsupportedOp, "the chain has no operators");
        fail(miopenStatusUnsupportedOp, "operator {} of the chain cannot be fused in that place",
             position_);
    }

private:
    [[nodiscard]] bool at_end() const { return position_ == stages_.size(); }

    template <class Kind>
    [[nodiscard]] Kind::Arguments arguments_at(std::size_t position) const {
        const auto* found =
            position < arguments_.stages.size()
                ? std::get_if<typename Kind::Arguments>(&arguments_.stages[position])
                : nullptr;
        if (found != nullptr) return *found;
        require(!is_for_run(), "the arguments of operator {} have not been set", position);
        return {};
    }

    std::span<const Stage> stages_;
    const Arguments& arguments_;
    std::size_t position_ = 0;
};

using batch_norm::Parameters;

/// Checks the parameters that a forward pass needs.
void need_parameters(const batch_norm::Buffers& buffers, const Reader& reader, bool has_estimates) {
    reader.needed(buffers.scale, "the scale");
    reader.needed(buffers.bias, "batch norm's bias");
    if (!has_estimates) return;
    reader.needed(buffers.saved_mean, "the mean");
    reader.needed(buffers.saved_inverse, "the variance");
}

batch_norm::Buffers forward_buffers(batch_norm::Buffers buffers, const Reader& reader,
                                    bool has_estimates) {
    buffers.x = reader.input();
    buffers.output = reader.output();
    need_parameters(buffers, reader, has_estimates);
    return buffers;
}

/// Nearly every client passes saved statistics, so that is what is prepared for.
bool has_saved(const batch_norm::Buffers& buffers, const Reader& reader) {
    return !reader.is_for_run() ||
           (buffers.saved_mean != nullptr && buffers.saved_inverse != nullptr);
}

Lowered lower_from(const Reader::Taken<BatchNormInference>& first, const Chain& chain,
                   Reader& reader) {
    const ActivationDescriptor activation = reader.take_last_activation<Activation>();
    const BatchNormArguments& given = first.arguments;
    return {batch_norm::inference(first.stage->mode, chain.input, chain.output,
                                  Parameters::all(first.stage->parameters), activation.mode),
            inference_call(forward_buffers(given.buffers, reader, true),
                           {given.epsilon, 0, activation})};
}

Lowered lower_from(const Reader::Taken<BatchNormTraining>& first, const Chain& chain,
                   Reader& reader) {
    const ActivationDescriptor activation = reader.take_last_activation<Activation>();
    const BatchNormArguments& given = first.arguments;
    auto problem =
        batch_norm::Problem::training(first.stage->mode, chain.input, chain.output,
                                      Parameters::all(first.stage->parameters), activation.mode);
    batch_norm::Buffers buffers = forward_buffers(given.buffers, reader, false);
    problem.has_saved = has_saved(buffers, reader);
    problem.has_running = first.stage->has_running_statistics;
    if (problem.has_running) {
        buffers.new_mean = reader.needed(buffers.old_mean, "the running mean");
        buffers.new_variance = reader.needed(buffers.old_variance, "the running variance");
    }
    return {problem, make_call(buffers, {given.epsilon, given.average_factor, activation})};
}

Lowered lower_from(const Reader::Taken<BatchNormBackward>& first, const Chain& chain,
                   Reader& reader) {
    const ActivationDescriptor activation = reader.take_last_activation<ActivationBackward>();
    auto problem =
        batch_norm::Problem::backward(first.stage->mode, chain.input, chain.input, chain.output,
                                      Parameters::all(first.stage->parameters), activation.mode);
    batch_norm::Buffers buffers = first.arguments.buffers;
    reader.needed(buffers.x, "x");
    buffers.output = reader.output();
    buffers.dy = reader.input();
    reader.needed(buffers.scale, "the scale");
    if (activation.mode != miopenActivationPASTHRU)
        reader.needed(buffers.bias, "batch norm's bias");
    reader.needed(buffers.scale_gradient, "the scale's gradient");
    reader.needed(buffers.bias_gradient, "the bias's gradient");
    problem.has_saved = has_saved(buffers, reader);
    return {problem, make_call(buffers, {first.arguments.epsilon, 0, activation})};
}

/// Gives a convolution's input, other operand and output their names in the forward pass.
template <class Value>
convolution::ForwardNames<Value> by_forward_names(convolution::Direction direction, Value input,
                                                  Value operand, Value output) {
    if (direction == convolution::Direction::forward) return {input, operand, output};
    if (direction == convolution::Direction::backward_data) return {output, operand, input};
    return {input, output, operand};
}

/// Gathers the stages that follow a convolution into its epilogue.
struct EpilogueBuilder {
    convolution::Epilogue epilogue;
    convolution::EpilogueScalars scalars{.residual_scale = 1};
    decltype(Call::buffers) buffers{};

    /// Takes up to two biases, in either order. Fast kernels want the one that has a value for each
    /// channel as their bias, and a full-size one as their residual.
    void take_biases(Reader& reader) {
        while (!epilogue.bias || !epilogue.residual) {
            const auto bias = reader.take<Bias>();
            if (!bias) return;
            const Tensor& tensor = bias->stage->tensor;
            const bool per_channel =
                tensor.rank() > 1 && tensor.element_count() == tensor.lengths[1];
            const bool as_bias = epilogue.residual || (per_channel && !epilogue.bias);
            (as_bias ? epilogue.bias : epilogue.residual) = tensor;
            buffers[as_bias ? convolution::slot::bias : convolution::slot::residual] =
                reader.needed(bias->arguments.tensor, "a bias");
        }
    }

    void take_batch_norm(Reader& reader) {
        const auto norm = reader.take<BatchNormInference>();
        if (!norm) return;
        const batch_norm::Buffers& given = norm->arguments.buffers;
        need_parameters(given, reader, true);
        epilogue.statistics = norm->stage->parameters;
        scalars.epsilon = norm->arguments.epsilon;
        buffers[convolution::slot::norm_scale] = given.scale;
        buffers[convolution::slot::norm_shift] = given.bias;
        buffers[convolution::slot::mean] = given.saved_mean;
        buffers[convolution::slot::variance] = given.saved_inverse;
    }

    void take_activation(Reader& reader) {
        const ActivationDescriptor activation = reader.take_last_activation<Activation>();
        epilogue.activation = activation.mode;
        scalars.activation_alpha = activation.alpha;
        scalars.activation_beta = activation.beta;
        scalars.activation_gamma = activation.gamma;
    }
};

Lowered lower_from(const Reader::Taken<Convolution>& first, const Chain& chain, Reader& reader) {
    // The second axis of dw is not the filters, as the kernels' epilogues assume.
    if (first.stage->direction == convolution::Direction::backward_weights) reader.require_end();

    EpilogueBuilder rest;
    rest.epilogue.blends = first.arguments.beta != 0;
    rest.scalars.alpha = first.arguments.alpha;
    rest.scalars.beta = first.arguments.beta;
    rest.take_biases(reader);
    rest.take_batch_norm(reader);
    rest.take_activation(reader);

    const auto& [descriptor, operand, direction] = *first.stage;
    convolution::Problem problem(descriptor, direction,
                                 by_forward_names(direction, chain.input, operand, chain.output),
                                 rest.epilogue);
    const auto buffers = by_forward_names(
        direction, reader.input(), reader.needed(first.arguments.operand, "w"), reader.output());
    problem.has_packed_weights = is_packed(buffers.w);
    Call call = problem.call_on(buffers);
    for (Slot place = convolution::slot::residual; place <= convolution::slot::variance; ++place) {
        call.buffers[place] = rest.buffers[place];
    }
    call.set_scalars(rest.scalars);
    return {problem, call};
}

Lowered lower_from(const Reader::Taken<Softmax>& only, const Chain& chain, Reader& reader) {
    reader.require_end();
    const auto& [descriptor, gradient] = *only.stage;
    Call call;
    call.buffers[softmax::slot::input] = reader.input();
    call.buffers[softmax::slot::output] = reader.output();
    if (gradient) call.buffers[softmax::slot::dy] = reader.needed(only.arguments.gradient, "dy");
    call.set_scalars(descriptor.scalars);
    return {softmax::Problem(descriptor, chain.input, chain.output, gradient), call};
}

template <class First, class... Others>
Lowered lower_from_any(const Chain& chain, Reader& reader) {
    if (const auto first = reader.take<First>()) return lower_from(*first, chain, reader);
    if constexpr (sizeof...(Others) > 0) {
        return lower_from_any<Others...>(chain, reader);
    } else {
        reader.refuse();
    }
}

}  // namespace

Lowered lower(const Chain& chain, const Arguments& arguments) {
    Reader reader(chain, arguments);
    return lower_from_any<Convolution, BatchNormInference, BatchNormTraining, BatchNormBackward,
                          Softmax>(chain, reader);
}

}  // namespace tandem::fusion
