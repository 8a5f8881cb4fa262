// An element-wise problem as a driver command. A problem does not hold its factors and parameters,
// so the command has the driver's defaults, and yet runs the same kernels.
#include "core/ops/elementwise/command.hpp"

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
