#include "core/ops/find/solution.hpp"

namespace tandem::fusion {
namespace {

/// An id with its spelling, for messages.
struct Role {
    TensorId id;
    std::string_view name;
};

#define ROLE(id) (Role{id, #id})

/// Makes a chain of steps, and takes its arguments from those supplied.
class Binder {
public:
    explicit Binder(const Supplied& supplied) : supplied_(supplied) {}

    void add(const Step& step) {
        step_ = &step;
        std::visit([&](const auto& applied) { add_operator(applied); }, step.applied);
    }

    [[nodiscard]] Lowered lower() const {
        const Chain chain{input_.described.tensor(), output_.described.tensor(), stages_};
        return fusion::lower(chain, {supplied_.purpose, buffer(input_.role, input_.described),
                                     buffer(output_.role, output_.described), arguments_});
    }

private:
    struct End {
        Role role;
        TensorDescriptor described;
    };

    void add_operator(const convolution::Descriptor& descriptor) {
        using enum convolution::Direction;
        constexpr Role x = ROLE(miopenTensorConvolutionX);
        constexpr Role w = ROLE(miopenTensorConvolutionW);
        constexpr Role y = ROLE(miopenTensorConvolutionY);
        const auto add_pass = [&](convolution::Direction direction, Role in, Role with, Role out) {
            static_cast<void>(described(out));
            connect(in, out);
            append(Convolution{descriptor, described(with).tensor(), direction},
                   {buffer(with, described(with))});
        };
        if (step_->direction == miopenProblemDirectionBackward) {
            add_pass(backward_data, y, w, x);
        } else if (step_->direction == miopenProblemDirectionBackwardWeights) {
            add_pass(backward_weights, x, y, w);
        } else {
            add_pass(forward, x, w, y);
        }
    }

    void add_operator(const BiasOperator& /*bias*/) {
        constexpr Role bias = ROLE(miopenTensorBias);
        if (is_backward()) fail(miopenStatusUnsupportedOp, "a bias's gradient cannot be fused");
        pass_on(ROLE(miopenTensorBiasX), ROLE(miopenTensorBiasY));
        append(Bias{described(bias).tensor()}, {buffer(bias, described(bias))});
    }

    void add_operator(const BatchNormOperator& norm) {
        if (is_backward()) {
            pass_on(ROLE(miopenTensorBatchnormDY), ROLE(miopenTensorBatchnormDX));
        } else {
            pass_on(ROLE(miopenTensorBatchnormX), ROLE(miopenTensorBatchnormY));
        }
        const TensorDescriptor shared = described_or(
            ROLE(miopenTensorBatchnormScale),
            {miopenFloat, batch_norm::parameter_lengths(norm.mode, output_.described.tensor())});
        const Tensor& shape = shared.tensor();
        const auto needed = [&](Role role) { return buffer(role, alike(role, shared)); };
        const auto optional = [&](Role role) { return find(role) ? needed(role) : nullptr; };
        BatchNormArguments values{
            {.scale = needed(ROLE(miopenTensorBatchnormScale)),
             .bias = needed(ROLE(miopenTensorBatchnormBias)),
             .saved_mean = optional(ROLE(miopenTensorBatchnormSavedMean)),
             .saved_inverse = optional(ROLE(miopenTensorBatchnormSavedVariance))}};
        batch_norm::Buffers& buffers = values.buffers;
        if (is_backward()) {
            constexpr Role x = ROLE(miopenTensorBatchnormX);
            buffers.x = buffer(x, alike(x, input_.described));
            buffers.scale_gradient = needed(ROLE(miopenTensorBatchnormScaleDiff));
            buffers.bias_gradient = needed(ROLE(miopenTensorBatchnormBiasDiff));
            return append(BatchNormBackward{norm.mode, shape}, {values});
        }
        values.epsilon = scalar(ROLE(miopenScalarBatchnormEpsilon));
        if (step_->direction == miopenProblemDirectionInference) {
            buffers.saved_mean = needed(ROLE(miopenTensorBatchnormEstimatedMean));
            buffers.saved_inverse = needed(ROLE(miopenTensorBatchnormEstimatedVariance));
            return append(BatchNormInference{norm.mode, shape}, {values});
        }
        if (norm.has_running_statistics) {
            buffers.old_mean = needed(ROLE(miopenTensorBatchnormRunningMean));
            buffers.old_variance = needed(ROLE(miopenTensorBatchnormRunningVariance));
            values.average_factor = scalar(ROLE(miopenScalarBatchnormExpAvgFactor));
        }
        append(BatchNormTraining{norm.mode, shape, norm.has_running_statistics}, {values});
    }

    void add_operator(const ActivationDescriptor& activation) {
        const Activation::Arguments values{activation.alpha, activation.beta, activation.gamma};
        if (is_backward()) {
            pass_on(ROLE(miopenTensorActivationDY), ROLE(miopenTensorActivationDX));
            append(ActivationBackward{activation.mode}, {values});
        } else {
            pass_on(ROLE(miopenTensorActivationX), ROLE(miopenTensorActivationY));
            append(Activation{activation.mode}, values);
        }
    }

    void add_operator(const softmax::Descriptor& descriptor) {
        if (is_backward()) {
            constexpr Role dy = ROLE(miopenTensorSoftmaxDY);
            pass_on(ROLE(miopenTensorSoftmaxY), ROLE(miopenTensorSoftmaxDX));
            const TensorDescriptor gradient = described_or(dy, input_.described);
            append(Softmax{descriptor, gradient.tensor()}, {buffer(dy, gradient)});
        } else {
            pass_on(ROLE(miopenTensorSoftmaxX), ROLE(miopenTensorSoftmaxY));
            append(Softmax{descriptor}, {});
        }
    }

    static void add_operator(const mha::Descriptor& /*attention*/) {
        fail(miopenStatusUnsupportedOp, "an attention cannot be fused");
    }

    template <class Kind>
    void append(const Kind& stage, const Kind::Arguments& values) {
        const auto is_same_kind = [](const Stage& other) {
            return std::holds_alternative<Kind>(other);
        };
        if (std::ranges::any_of(stages_, is_same_kind)) {
            fail(miopenStatusUnsupportedOp, "two operators of one kind would share their ids");
        }
        stages_.emplace_back(stage);
        arguments_.emplace_back(values);
    }

    /// Makes the step read the output so far, and gives the tensor that it reads.
    End connect(Role in, Role out) {
        const bool is_first = stages_.empty();
        const End read{in, is_first ? described(in) : described_or(in, output_.described)};
        if (is_first) input_ = read;
        if (!is_first) require_same_lengths(read, output_);
        output_ = {out, described_or(out, read.described)};
        return read;
    }

    /// The same for a step that keeps the lengths.
    void pass_on(Role in, Role out) {
        const End read = connect(in, out);
        require_same_lengths(output_, read);
    }

    static void require_same_lengths(const End& given, const End& model) {
        const Extents& lengths = given.described.tensor().lengths;
        const Extents& wanted = model.described.tensor().lengths;
        require(lengths == wanted, "{} has the lengths {}, but {} has {}", given.role.name, lengths,
                model.role.name, wanted);
    }

    [[nodiscard]] bool is_backward() const {
        return step_->direction == miopenProblemDirectionBackward;
    }

    [[nodiscard]] const TensorDescriptor& described(Role role) const {
        const auto found = step_->tensors.find(role.id);
        if (found == step_->tensors.end()) {
            fail(miopenStatusInvalidValue, "the problem has no descriptor for {}", role.name);
        }
        return found->second;
    }

    /// A tensor that inherits a descriptor inherits its offset too.
    [[nodiscard]] TensorDescriptor described_or(Role role, const TensorDescriptor& fallback) const {
        return step_->tensors.contains(role.id) ? described(role) : fallback;
    }

    /// For a tensor that the stage describes together with others.
    [[nodiscard]] TensorDescriptor alike(Role role, const TensorDescriptor& shared) const {
        const TensorDescriptor own = described_or(role, shared);
        if (own.tensor() != shared.tensor()) {
            fail(miopenStatusUnsupportedOp, "{} cannot have a descriptor of its own", role.name);
        }
        return own;
    }

    [[nodiscard]] const miopenTensorArgument_t* find(Role role) const {
        const auto found =
            std::ranges::find(supplied_.arguments, role.id, &miopenTensorArgument_t::id);
        return found != supplied_.arguments.end() ? &*found : nullptr;
    }

    [[nodiscard]] const void* pointer(Role role) const {
        const miopenTensorArgument_t* argument = find(role);
        if (argument == nullptr && supplied_.purpose == Purpose::run) {
            fail(miopenStatusInvalidValue, "the argument {} is missing", role.name);
        }
        return argument != nullptr ? argument->buffer : nullptr;
    }

    /// An argument's own descriptor may move the tensor, and nothing else.
    [[nodiscard]] Buffer buffer(Role role, const TensorDescriptor& planned) const {
        const auto given = supplied_.tensors.find(role.id);
        const TensorDescriptor& latest = given != supplied_.tensors.end() ? given->second : planned;
        if (latest.tensor() != planned.tensor()) {
            fail(miopenStatusNotImplemented,
                 "a fused solution cannot take another descriptor for {}", role.name);
        }
        return Buffer(pointer(role)) + latest.byte_offset();
    }

    [[nodiscard]] double scalar(Role role) const {
        if (supplied_.purpose != Purpose::run) return 0;
        const void* value = pointer(role);
        require(value != nullptr, "the pointer to {} is null", role.name);
        return *static_cast<const double*>(value);
    }

    const Supplied& supplied_;
    const Step* step_ = nullptr;
    End input_{};
    End output_{};
    std::vector<Stage> stages_;
    std::vector<StageArguments> arguments_;
};

#undef ROLE

}  // namespace

Step Step::make(const Operator& applied, miopenProblemDirection_t direction) {
    const auto value = static_cast<int>(direction);
    const bool is_convolution = std::holds_alternative<convolution::Descriptor>(applied);
    const auto* attention = std::get_if<mha::Descriptor>(&applied);
    require(value == miopenProblemDirectionForward || value == miopenProblemDirectionBackward ||
                (value == miopenProblemDirectionInference && attention == nullptr) ||
                (value == miopenProblemDirectionBackwardWeights && is_convolution),
            "{} is not a direction of this operator", value);
    if (const auto* norm = std::get_if<BatchNormOperator>(&applied)) {
        batch_norm::require_valid(norm->mode);
    }
    if (const auto* activation = std::get_if<ActivationDescriptor>(&applied)) {
        require_valid(activation->mode);
    }
    if (const auto* function = std::get_if<softmax::Descriptor>(&applied)) function->validate();
    if (attention != nullptr) attention->validate();
    return {applied, direction};
}

Lowered lower(const Steps& steps, const Supplied& supplied) {
    const Operator& first = steps.front().applied;
    const bool only_fuses = std::holds_alternative<BiasOperator>(first) ||
                            std::holds_alternative<BatchNormOperator>(first) ||
                            std::holds_alternative<ActivationDescriptor>(first);
    if (steps.size() == 1 && only_fuses) {
        fail(miopenStatusNotImplemented, "this operator is solved only when fused with another");
    }
    if (steps.size() == 1 && std::holds_alternative<mha::Descriptor>(first))
        return lower_mha(steps.front(), supplied);
    Binder binder(supplied);
    for (const Step& step : steps) binder.add(step);
    return binder.lower();
}

}  // namespace tandem::fusion
