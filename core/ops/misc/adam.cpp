// Adam and AdamW (kernels_cl/portable/misc/adam.cl).
#include "core/ops/misc/problems.hpp"
#include "core/runtime/queue.hpp"

namespace tandem::misc {
namespace {

constexpr std::string_view file = "kernels_cl/portable/misc/adam.cl";
/// Their slots are also their numbers among the kernel's streams.
constexpr std::array states{Adam::param_slot, Adam::mean_slot, Adam::square_slot,
                            Adam::most_square_slot};

constexpr Slot output_of(Slot state) {
    return state + Adam::param_out_slot;
}

/// The same elements in the same row-major order, if strides can give them these lengths. From the
/// innermost axis out, old axes join a run of evenly spaced elements, and new ones are cut from it.
std::optional<Tensor> reshaped(const Tensor& tensor, const Extents& lengths) {
    Tensor view{tensor.type, lengths, lengths, tensor.vector_length};
    int64_t run = 1;
    int64_t stride = 0;
    for (int old = tensor.rank(), axis = lengths.size() - 1; axis >= 0; --axis) {
        while (run % lengths[axis] != 0) {
            if (tensor.lengths[--old] == 1) continue;
            if (run == 1) stride = tensor.strides[old];
            if (tensor.strides[old] != stride * run) return std::nullopt;
            run *= tensor.lengths[old];
        }
        view.strides[axis] = lengths[axis] > 1 ? stride : 0;
        stride *= lengths[axis];
        run /= lengths[axis];
    }
    return view;
}

/// The lengths of the first tensor that all the others can be reshaped to.
Extents common_lengths(std::span<const Tensor* const> tensors) {
    for (const Tensor* model : tensors) {
        const auto fits = [&](const Tensor* tensor) {
            return tensor == nullptr || reshaped(*tensor, model->lengths).has_value();
        };
        if (model != nullptr && std::ranges::all_of(tensors, fits)) return model->lengths;
    }
    fail(miopenStatusNotImplemented,
         "the tensors have different lengths, and strides that no one shape describes");
}

}  // namespace

Adam::Adam(const Method& method, const std::array<const Tensor*, slots>& tensors, bool is_mixed)
    : Problem(KernelFile::adam), method_(method) {
    add_elementwise(tensors);
    add_scalars(tensors);
    for (Slot slot = mean_slot; slot <= (is_mixed ? most_square_out_slot : grad_slot); ++slot) {
        if (has(slot)) require_same_type(slot, param_slot);
    }
    for (const Slot slot : {param_slot, grad_slot}) require_real(slot);
    require(!has(half_slot) || at(half_slot).type == miopenHalf, "paramOutFloat16 is {}",
            name_of(at(half_slot).type));
}

void Adam::add_elementwise(const std::array<const Tensor*, slots>& tensors) {
    const int64_t count = tensors[param_slot]->element_count();
    for (Slot slot = 0; slot <= half_slot; ++slot) {
        const int64_t own = tensors[slot] != nullptr ? tensors[slot]->element_count() : count;
        require(own == count, "param has {} elements, but {} has {}", count, names[slot], own);
    }
    const Extents lengths = common_lengths(std::span(tensors).first(half_slot + 1));
    for (Slot slot = 0; slot <= half_slot; ++slot) {
        if (tensors[slot] == nullptr) continue;
        const bool is_input = slot < param_out_slot || slot == grad_slot;
        Operand& operand = add(slot, names[slot], *reshaped(*tensors[slot], lengths),
                               is_input ? Access::read : Access::write);
        operand.is_positive = slot == square_slot || slot == most_square_slot;
        if (!is_input) operand.only_input = slot == half_slot ? empty_slot : slot - param_out_slot;
    }
}

/// Only a floating-point type in a descriptor counts.
void Adam::add_scalars(const std::array<const Tensor*, slots>& tensors) {
    for (Slot slot = step_slot; slot < slots; ++slot) {
        if (tensors[slot] == nullptr) continue;
        const bool is_described = slot >= scale_slot && is_real(tensors[slot]->type);
        const DataType integer = slot == found_inf_slot ? miopenInt8 : miopenInt32;
        add(slot, names[slot], Tensor::packed(is_described ? tensors[slot]->type : integer, {1}),
            slot == step_out_slot ? Access::write : Access::read);
    }
    if (const Tensor* step = tensors[step_slot])
        require(!is_real(step->type), "stateStep is {}, and must be int32", name_of(step->type));
    require(has(step_slot) || !has(step_out_slot), "stateStepOut is given without stateStepIn");
}

void Adam::describe(Key& key) const {
    describe_operands(key, "adam");
    key.field("decay", method_.decay);
    key.field("corrects_bias", method_.corrects_bias ? 1 : 0);
    key.field("maximizes", method_.maximizes ? 1 : 0);
}

bool Adam::may_overwrite(Slot input) const {
    return input < param_out_slot || input == step_slot;
}

// A problem does not hold its hyperparameters, so the command has the driver's defaults.
std::string Adam::driver_command() const {
    const bool is_transformers = method_.decay == DECAY_AFTER_UPDATE;
    const std::string name = fmt::format("{}{}adam{}", is_transformers ? "transformers" : "",
                                         has(scale_slot) || has(found_inf_slot) ? "amp" : "",
                                         method_.decay == DECAY_IN_GRADIENT ? "" : "w");
    DriverCommand command = command_for(name, "-d", param_slot);
    if (is_transformers) return command.add("-c", method_.corrects_bias ? 1 : 0).text();
    return command.add("-a", has(most_square_slot) ? 1 : 0)
        .add("-m", method_.maximizes ? 1 : 0)
        .text();
}

Extents Adam::traits() const {
    return {method_.decay};
}

Resized Adam::resized(const Extents& lengths) const {
    auto other = std::make_unique<Adam>(*this);
    other->resize_all(lengths);
    return other;
}

// A random integer could be a scale of 0, and a random flag would skip the update.
void Adam::complete_sample(Queue& queue, Call& call) const {
    const auto set = [&](Slot slot, int64_t bits) {
        const auto bytes = std::as_bytes(std::span(&bits, 1)).first(at(slot).bytes());
        queue.write(const_cast<void*>(call.buffers[slot].memory), 0, bytes);
    };
    if (has(scale_slot) && at(scale_slot).type == miopenInt32) set(scale_slot, 2);
    if (has(found_inf_slot)) set(found_inf_slot, 0);
}

Launch Adam::preparation(const DeviceFacts& device, BufferArgument factors) const {
    const auto type_at = [&](Slot slot) { return has(slot) ? int{at(slot).type} : NO_TENSOR; };
    const kernel::AdamPreparation job{.decay = method_.decay,
                                      .corrects_bias = method_.corrects_bias,
                                      .maximizes = method_.maximizes,
                                      .reads_step = has(step_slot),
                                      .writes_step = has(step_out_slot),
                                      .scale_type = type_at(scale_slot),
                                      .found_inf_type = type_at(found_inf_slot)};
    const int threads = streaming::independent_threads(device);
    return {.program = program(file, Variant::general, threads, 1, {}),
            .kernel = "prepare_adam",
            .grid = {threads},
            .arguments = {constant(job), scalars_as<kernel::Hyperparameters>(number_type()),
                          located(step_slot).buffer, located(step_out_slot).buffer,
                          located(scale_slot).buffer, located(found_inf_slot).buffer, factors}};
}

Plan Adam::plan(const DeviceFacts& device, Variant variant) const {
    Plan plan;
    const BufferArgument factors =
        BufferArgument{temporary_slot} + plan.reserve(sizeof(kernel::AdamFactors));
    plan.launches.push_back(preparation(device, factors));

    const Streams streams(
        {located(param_out_slot), located(mean_out_slot), located(square_out_slot),
         located(most_square_out_slot), located(grad_slot), located(half_slot)},
        variant);
    const kernel::AdamUpdate job{streams.shape, method_.decay, has(most_square_slot),
                                 has(half_slot)};
    Launch update = streams.launch(*this, device, file, "update_adam");
    update.arguments = {constant(job), scalars_as<kernel::Hyperparameters>(number_type()), factors,
                        streams.buffer(ADAM_GRADIENT), streams.buffer(ADAM_HALF)};
    // A walk has no room for both sets of strides. So a state whose output lies otherwise is first
    // copied there, and then updated in place.
    for (const Slot state : states) {
        const Located output = located(output_of(state));
        const bool is_moved = at(state).strides != output.tensor.strides;
        if (is_moved)
            plan.launches.push_back(copy_launch(*this, located(state), output, device, variant));
        const BufferArgument input = is_moved ? output.buffer : located(state).buffer;
        update.arguments.insert(update.arguments.end(),
                                {streams.buffer(state, input), streams.buffer(state)});
    }
    plan.launches.push_back(std::move(update));
    return plan;
}

}  // namespace tandem::misc
