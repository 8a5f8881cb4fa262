#include "core/ops/elementwise/problem.hpp"

namespace tandem::elementwise {
namespace {

DriverCommand& add_shape(DriverCommand& command, const Tensor& data) {
    command.add("-n", data.lengths[0]).add("-c", data.lengths[1]);
    return command.add_axes({"-D", "-H", "-W"}, DriverCommand::spatial_lengths(data))
        .add_layout("--layout", data);
}

std::string activation_command(const Problem& problem) {
    DriverCommand command("activ", problem.output().type);
    add_shape(command, problem.output()).add("-m", problem.activation);
    return command.add("-F", problem.formula == Formula::gradient ? 2 : 1).text();
}

std::string tensor_op_command(const Problem& problem) {
    constexpr int transform = 6;
    const Tensor& output = problem.output();
    const Tensor& last = problem.terms().back().tensor;
    DriverCommand command("tensorop", output.type);
    if (problem.formula == Formula::scale && (last != output || problem.blends)) {
        add_shape(command, last).add("-o", transform).add("-O", DriverCommand::layout_of(output));
    } else {
        // The driver numbers its other operations as the formulas are.
        add_shape(command, output).add("-o", static_cast<int>(problem.formula));
        if (last.lengths != output.lengths) command.add("--broadcast", 1);
    }
    if (problem.blends) command.add("-G", 1);
    return command.text();
}

}  // namespace

Problem::Problem(Formula computed, std::initializer_list<Term> output_and_inputs)
    : formula(computed), term_count_(output_and_inputs.size()) {
    std::ranges::copy(output_and_inputs, terms_.begin());
}

void Problem::describe(Key& key) const {
    constexpr std::array<std::string_view, 9> names{
        "set_tensor",          "scale_tensor",         "add_tensors",
        "multiply_tensors",    "minimum_of_tensors",   "maximum_of_tensors",
        "activation_backward", "batch_norm_inference", "batch_norm_inference_by_inverse"};
    key.operation(names[static_cast<int>(formula)]);
    key.field("activation", activation);
    key.field("blends", blends ? 1 : 0);
    // The terms' names are those of one C function, and others pose the same problem.
    for (const Term& term : terms()) {
        key.field("tensor", term.tensor);
        key.field("at", 0);  // Stored records have this field.
    }
    if (saves_estimates) key.field("saved", 1);
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list;
    for (Slot slot = 0; const auto& [name, tensor] : terms()) {
        list.push_back({slot++, name, tensor, Access::read});
    }
    list.front().access = blends ? Access::read_write : Access::write;
    if (formula >= Formula::normalize) list.back().is_positive = true;
    if (saves_estimates) {
        const auto estimates = terms().last<2>();
        list.push_back({saved_mean_slot, "saved mean", estimates[0].tensor, Access::write});
        list.push_back(
            {saved_inverse_slot, "saved inverse deviation", estimates[1].tensor, Access::write});
    }
    return list;
}

std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    auto other = std::make_unique<Problem>(*this);
    for (Term& term : std::span(other->terms_).first(term_count_)) {
        term.tensor = term.tensor.resized(lengths);
    }
    return other;
}

Axes Problem::axes() const {
    std::vector<Tensor> tensors;
    for (const Term& term : terms()) tensors.push_back(term.tensor);
    return merged_axes(tensors);
}

DataType Problem::number_type() const {
    if (formula == Formula::fill || !is_real(output().type)) return miopenInt32;
    const bool has_double = std::ranges::any_of(
        terms(), [](const Term& term) { return term.tensor.type == miopenDouble; });
    return has_double ? miopenDouble : miopenFloat;
}

Problem activation_problem(miopenActivationMode_t mode, std::initializer_list<Term> terms) {
    Problem problem(terms.size() == 2 ? Formula::scale : Formula::gradient, terms);
    const Term& model = problem.terms()[1];
    for (const Term& term : terms) require_alike(term, model, miopenStatusBadParm);
    if (!is_real(model.tensor.type)) {
        fail(miopenStatusNotImplemented, "{} is {}, for which there are no activations", model.name,
             name_of(model.tensor.type));
    }
    problem.activation = mode;
    return problem;
}

Scalars scalars_of(const ActivationDescriptor& function) {
    return {.activation_alpha = function.alpha,
            .activation_beta = function.beta,
            .activation_gamma = function.gamma};
}

Call make_call(std::initializer_list<Buffer> buffers, const Scalars& scalars) {
    Call call;
    std::ranges::copy(buffers, call.buffers.begin());
    call.set_scalars(scalars);
    return call;
}

void require_same_type(const Term& term, const Term& model, miopenStatus_t refusal) {
    if (term.tensor.type == model.tensor.type) return;
    fail(refusal, "{} is {}, but {} is {}", term.name, name_of(term.tensor.type), model.name,
         name_of(model.tensor.type));
}

void require_alike(const Term& term, const Term& model, miopenStatus_t refusal) {
    if (term.tensor.lengths != model.tensor.lengths) {
        fail(refusal, "{} has the lengths {}, but {} has {}", term.name, term.tensor.lengths,
             model.name, model.tensor.lengths);
    }
    require_same_type(term, model, refusal);
}

DriverCommand batch_norm_command(const Tensor& x, const Tensor& scale,
                                 miopenActivationMode_t activation) {
    DriverCommand command("bnorm", x.type);
    if (is_16_bit(x.type) && is_16_bit(scale.type)) {
        command = {x.type == miopenHalf ? "bnormfp16fp32" : "bnormbfp16fp32", miopenFloat};
    }
    add_shape(command, x).add("-m", scale.element_count() == x.lengths[1] ? 1 : 0);
    if (activation == miopenActivationPASTHRU) return command;
    // ReLU is the likeliest of the functions that a clamp stands for, and needs no parameters.
    return command.add("-f",
                       activation == miopenActivationCLAMP ? miopenActivationRELU : activation);
}

// A problem does not hold its factors and parameters, so the command has the driver's defaults.
std::string Problem::driver_command() const {
    if (!is_real(output().type) || output().rank() < 2 || output().rank() > 5) return {};
    if (formula >= Formula::normalize) {
        return batch_norm_command(terms()[1].tensor, terms()[2].tensor, activation)
            .add("-I", formula == Formula::normalize_by_inverse ? 1 : 0)
            .add("--forw", 2)
            .add("-r", 1)
            .text();
    }
    const bool activates = formula == Formula::gradient || activation != miopenActivationPASTHRU;
    return activates ? activation_command(*this) : tensor_op_command(*this);
}

}  // namespace tandem::elementwise
