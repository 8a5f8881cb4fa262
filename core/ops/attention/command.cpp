// An attention as an `attention` command. The driver has one order in memory for all the tensors
// and a few shapes of bias, so the command is the nearest that it can spell.
#include "core/ops/attention/problem.hpp"

namespace tandem::attention {
namespace {

std::string_view order_of(const Tensor& tensor) {
    if (tensor.strides[3] > 1 && tensor.strides[2] == 1) return "BHDS";
    return tensor.strides[1] > tensor.strides[2] ? "BHSD" : "BSHD";
}

std::string_view kind_of(const Tensor& bias) {
    if (bias.lengths[2] == 1) return "keys";
    return bias.lengths[0] == 1 ? "heads" : "full";
}

}  // namespace

DriverCommand Problem::command_for_shape(std::string_view operation) const {
    DriverCommand command(operation, type());
    command.add("-n", batch()).add("-H", heads()).add("-q", queries()).add("-k", keys());
    command.add("-d", key_size()).add("--order", order_of(*tensors[slot::k]));
    if (key_heads() != heads()) command.add("--key_heads", key_heads());
    if (value_size() != key_size()) command.add("--value_size", value_size());
    if (options.causal != tandemCausalNone) command.add("-c", options.causal);
    return command.add("-F", is_backward() ? 2 : 1);
}

std::string Problem::driver_command() const {
    DriverCommand command = command_for_shape("attention");
    if (has(slot::bias)) command.add("--bias", kind_of(*tensors[slot::bias]));
    if (has(slot::key_lengths)) command.add("--key_lengths", 1);
    if (options.dropout > 0) command.add("-p", fmt::format("{}", options.dropout));
    if (!has(slot::lse)) command.add("--do_backward", 0);
    return command.text();
}

}  // namespace tandem::attention
