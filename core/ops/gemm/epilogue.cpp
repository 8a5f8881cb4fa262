#include "core/ops/gemm/epilogue.hpp"

namespace tandem::gemm {

void Epilogue::require_fit(const Tensor& output) const {
    const auto check = [&](const std::optional<Tensor>& operand, std::string_view name) {
        if (!operand) return;
        require(operand->broadcasts_to(output), "the {} ({}) does not fit the output ({})", name,
                operand->lengths, output.lengths);
        const DataType type = operand->type;
        require(widens_to_float(type) || type == miopenInt32 || type == output.type,
                "the {} is {}, but the output is {}", name, name_of(type), name_of(output.type));
    };
    check(residual, "residual");
    check(bias, "bias");
    check(statistics, "batch norm's parameter");
}

int Epilogue::steps() const {
    return (blends ? STEP_BLEND : 0) + (residual ? STEP_RESIDUAL : 0) + (bias ? STEP_BIAS : 0) +
           (statistics ? STEP_NORMALIZE : 0);
}

bool Epilogue::folds(const Tensor& output, int column_axis) const {
    const auto by_column = [&](const std::optional<Tensor>& operand) {
        return !operand || (operand->element_count() == operand->lengths[column_axis] &&
                            operand->vector_length == 1);
    };
    return by_column(bias) && by_column(statistics) && (!residual || *residual == output);
}

void Epilogue::describe(Key& key) const {
    key.field("activation", activation);
    key.field("steps", steps());
    if (residual) key.field("residual", *residual);
    if (bias) key.field("bias", *bias);
    if (statistics) key.field("statistics", *statistics);
}

void Epilogue::list(std::vector<Operand>& operands, std::string_view name,
                    const Tensor& output) const {
    operands.push_back({slot::c, name, output, blends ? Access::read_write : Access::write});
    if (residual) operands.push_back({slot::residual, "residual", *residual, Access::read});
    if (bias) operands.push_back({slot::bias, "bias", *bias, Access::read});
    if (!statistics) return;
    operands.insert(
        operands.end(),
        {{slot::norm_scale, "batch-norm scale", *statistics, Access::read},
         {slot::norm_shift, "batch-norm bias", *statistics, Access::read},
         {slot::mean, "mean", *statistics, Access::read},
         {slot::variance, "variance", *statistics, Access::read, /*is_positive=*/true}});
}

void Epilogue::resize(const Extents& output_lengths) {
    for (std::optional<Tensor>* operand : {&residual, &bias, &statistics}) {
        if (*operand) *operand = (*operand)->resized(output_lengths);
    }
}

bool only_clamps(int activation) {
    return activation == miopenActivationPASTHRU || activation == miopenActivationRELU ||
           activation == miopenActivationCLIPPEDRELU || activation == miopenActivationCLAMP;
}

void define_activation(ProgramSpec& program, int activation, bool always_builds_it_in) {
    const bool clamps = only_clamps(activation);
    program.define({{"ACTIVATION_CLAMPS", clamps}});
    if (always_builds_it_in || !clamps) program.define({{"EPILOGUE_ACTIVATION", activation}});
}

void append_epilogue_arguments(std::vector<Argument>& arguments, DataType output, int alignment,
                               bool has_norm) {
    for (Slot place = slot::c; place <= (has_norm ? slot::variance : slot::bias); ++place)
        arguments.emplace_back(BufferArgument{place, place <= slot::residual ? alignment : 1});
    arguments.emplace_back(scalars_as<EpilogueScalars>(computing_type(output)));
}

}  // namespace tandem::gemm
