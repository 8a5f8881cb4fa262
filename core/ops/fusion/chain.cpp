#include "core/ops/fusion/chain.hpp"

#include "core/ops/convolution/correlation.hpp"

namespace tandem::fusion {
namespace {

/// Takes a chain's stages from the front, each with its arguments.
class Reader {
public:
    Reader(const Chain& chain, const std::optional<Arguments>& arguments)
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

    /// Passes on a buffer that a run cannot do without.
    const void* needed(const void* buffer, std::string_view name) const {
        require(buffer != nullptr || !arguments_, "the buffer of {} is null", name);
        return buffer;
    }
    [[nodiscard]] const void* input() const {
        return arguments_ ? needed(arguments_->input, "the input") : nullptr;
    }
    [[nodiscard]] const void* output() const {
        return arguments_ ? needed(arguments_->output, "the output") : nullptr;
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
        if (!arguments_) return {};
        const auto* found =
            position < arguments_->stages.size()
                ? std::get_if<typename Kind::Arguments>(&arguments_->stages[position])
                : nullptr;
        require(found != nullptr, "the arguments of operator {} have not been set", position);
        return *found;
    }

    std::span<const Stage> stages_;
    const std::optional<Arguments>& arguments_;
    std::size_t position_ = 0;
};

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

    /// Up to two, in either order. Fast kernels want the one that has a value for each channel as
    /// their bias, and a full-size one as their residual.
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
        const BatchNormInference::Arguments& given = norm->arguments;
        epilogue.statistics = norm->stage->parameters;
        scalars.epsilon = given.epsilon;
        buffers[convolution::slot::norm_scale] = reader.needed(given.scale, "the scale");
        buffers[convolution::slot::norm_shift] = reader.needed(given.shift, "batch norm's bias");
        buffers[convolution::slot::mean] = reader.needed(given.mean, "the mean");
        buffers[convolution::slot::variance] = reader.needed(given.variance, "the variance");
    }

    void take_activation(Reader& reader) {
        const auto activation = reader.take<Activation>();
        if (!activation) return;
        epilogue.activation = activation->stage->mode;
        scalars.activation_alpha = activation->arguments.alpha;
        scalars.activation_beta = activation->arguments.beta;
        scalars.activation_gamma = activation->arguments.gamma;
    }
};

Lowered lower_convolution(const Chain& chain, const Reader::Taken<Convolution>& first,
                          Reader& reader) {
    EpilogueBuilder rest;
    rest.epilogue.blends = first.arguments.beta != 0;
    rest.scalars.alpha = first.arguments.alpha;
    rest.scalars.beta = first.arguments.beta;
    rest.take_biases(reader);
    rest.take_batch_norm(reader);
    rest.take_activation(reader);
    reader.require_end();

    const auto& [descriptor, operand, direction] = *first.stage;
    const convolution::Problem problem(
        descriptor, direction, by_forward_names(direction, chain.input, operand, chain.output),
        rest.epilogue);
    Call call = problem.call_on(by_forward_names(
        direction, reader.input(), reader.needed(first.arguments.operand, "w"), reader.output()));
    for (Slot place = convolution::slot::residual; place <= convolution::slot::variance; ++place) {
        call.buffers[place] = rest.buffers[place];
    }
    call.set_scalars(rest.scalars);
    return {problem, call};
}

}  // namespace

Lowered lower(const Chain& chain, const std::optional<Arguments>& arguments) {
    Reader reader(chain, arguments);
    if (const auto first = reader.take<Convolution>()) {
        return lower_convolution(chain, *first, reader);
    }
    reader.refuse();
}

}  // namespace tandem::fusion
