// Chains that start with a batch norm, whose kernels apply an activation in every phase.
#include "core/ops/batch_norm/inference.hpp"
#include "core/ops/fusion/reader.hpp"

namespace tandem::fusion {
namespace {

using batch_norm::Parameters;

/// Nearly every client passes saved statistics, so that is what is prepared for.
bool has_saved(const batch_norm::Buffers& buffers, const Reader& reader) {
    return !reader.is_for_run() ||
           (buffers.saved_mean != nullptr && buffers.saved_inverse != nullptr);
}

}  // namespace

Lowered lower_from(const Reader::Taken<BatchNormInference>& first, const Chain& chain,
                   Reader& reader) {
    const ActivationDescriptor activation = reader.take_last_activation<Activation>();
    const BatchNormInference::Arguments& given = first.arguments;
    return {batch_norm::inference(first.stage->mode, chain.input, chain.output,
                                  Parameters::all(first.stage->parameters), activation.mode),
            batch_norm::inference_call({.x = reader.input(),
                                        .y = reader.output(),
                                        .scale = reader.needed(given.scale, "the scale"),
                                        .bias = reader.needed(given.shift, "batch norm's bias"),
                                        .mean = reader.needed(given.mean, "the mean"),
                                        .variance = reader.needed(given.variance, "the variance")},
                                       given.epsilon, activation)};
}

Lowered lower_from(const Reader::Taken<BatchNormTraining>& first, const Chain& chain,
                   Reader& reader) {
    const ActivationDescriptor activation = reader.take_last_activation<Activation>();
    const BatchNormTraining::Arguments& given = first.arguments;
    auto problem =
        batch_norm::Problem::training(first.stage->mode, chain.input, chain.output,
                                      Parameters::all(first.stage->parameters), activation.mode);
    batch_norm::Buffers buffers{.x = reader.input(),
                                .output = reader.output(),
                                .scale = reader.needed(given.scale, "the scale"),
                                .bias = reader.needed(given.shift, "batch norm's bias"),
                                .saved_mean = given.saved_mean,
                                .saved_inverse = given.saved_inverse_deviation};
    problem.has_saved = has_saved(buffers, reader);
    problem.has_running = first.stage->has_running_statistics;
    if (problem.has_running) {
        buffers.old_mean = buffers.new_mean = reader.needed(given.running_mean, "the running mean");
        buffers.old_variance = buffers.new_variance =
            reader.needed(given.running_variance, "the running variance");
    }
    return {problem, make_call(buffers, {given.epsilon, given.average_factor, activation})};
}

Lowered lower_from(const Reader::Taken<BatchNormBackward>& first, const Chain& chain,
                   Reader& reader) {
    // The operator takes none, so statistics that were not saved are recomputed with the usual one.
    constexpr double epsilon = 1e-5;
    const ActivationDescriptor activation = reader.take_last_activation<ActivationBackward>();
    const BatchNormBackward::Arguments& given = first.arguments;
    auto problem =
        batch_norm::Problem::backward(first.stage->mode, chain.input, chain.input, chain.output,
                                      Parameters::all(first.stage->parameters), activation.mode);
    const bool reads_shift = activation.mode != miopenActivationPASTHRU;
    const batch_norm::Buffers buffers{
        .x = reader.needed(given.x, "x"),
        .output = reader.output(),
        .dy = reader.input(),
        .scale = reader.needed(given.scale, "the scale"),
        .bias = reads_shift ? reader.needed(given.shift, "batch norm's bias") : nullptr,
        .saved_mean = given.saved_mean,
        .saved_inverse = given.saved_inverse_deviation,
        .scale_gradient = reader.needed(given.scale_gradient, "the scale's gradient"),
        .bias_gradient = reader.needed(given.shift_gradient, "the bias's gradient")};
    problem.has_saved = has_saved(buffers, reader);
    return {problem, make_call(buffers, {epsilon, 0, activation})};
}

}  // namespace tandem::fusion
