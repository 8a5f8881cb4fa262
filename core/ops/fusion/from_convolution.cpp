// Chains that start with a convolution, whose other stages become its epilogue.
#include "core/ops/convolution/correlation.hpp"
#include "core/ops/fusion/reader.hpp"
#include "core/runtime/buffer_registry.hpp"

namespace tandem::fusion {
namespace {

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
        const ActivationDescriptor activation = reader.take_last_activation<Activation>();
        epilogue.activation = activation.mode;
        scalars.activation_alpha = activation.alpha;
        scalars.activation_beta = activation.beta;
        scalars.activation_gamma = activation.gamma;
    }
};

}  // namespace

Lowered lower_from(const Reader::Taken<Convolution>& first, const Chain& chain, Reader& reader) {
    // The second axis of dw is not the filters, which is what the kernels' epilogues take it for.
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

}  // namespace tandem::fusion
