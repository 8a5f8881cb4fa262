#include "driver/families/parts/plain.hpp"

#include <fmt/core.h>

#include "driver/layouts.hpp"

namespace tandem::driver {

PlainOperation::PlainOperation(const Handle& handle, const Command& pass,
                               std::string_view operator_name)
    : Operation(handle, pass),
      title_(fmt::format("{} {}", is_backward(pass) ? "Backward" : "Forward", operator_name)) {}

void PlainOperation::print_times(const Times& times) const {
    if (command().integer("wall") != 0) {
        fmt::print("Wall-clock Time {} Elapsed: {:f} ms\n", title_, times.wall_average);
    }
    fmt::print("GPU Kernel Time {} Elapsed: {:f} ms\n", title_, times.kernel_average);
}

void PlainOperation::print_verdict(const Check& check) const {
    if (check.comparison.passed()) {
        fmt::print("{} Verifies on CPU and GPU (err={:f})\n", check.what, check.comparison.worst);
    } else {
        fmt::print("{} {}FAILED: {:f}\n", check.what,
                   title_.ends_with("Pooling") ? "verification " : "", check.comparison.worst);
    }
}

Check PlainOperation::compared(const Operand& output, const reference::Expected& expected,
                               std::string_view part) const {
    return check_output(part.empty() ? title_ : fmt::format("{} {}", title_, part), output,
                        expected);
}

const Operand& PlainOperation::blended_output(std::string_view name,
                                              const reference::Description& description) {
    return command().real("beta") != 0 ? input(name, description) : output(name, description);
}

reference::Expected PlainOperation::blended(reference::Expected result,
                                            const Operand& output) const {
    scale(result, command().real("alpha"));
    if (command().real("beta") != 0) add(result, output.initial(), command().real("beta"));
    return result;
}

bool is_backward(const Command& pass) {
    return pass.integer("forw") > 1;
}

Flag do_backward_flag() {
    return {"do_backward", "", "1", boolean, "the forward pass fills the gradient's workspace"};
}

bool does_backward(const Command& pass) {
    return is_backward(pass) || pass.integer("do_backward") != 0;
}

std::vector<Command> forward_and_backward(Command command, const Choices& choices) {
    if (!choices.layout.empty() && command.has("layout")) command.set("layout", choices.layout);
    const Flag& flag = command.declaration("forw");
    const Direction wanted = choices.direction;
    std::vector<Command> passes;
    for (std::int64_t pass = 1; pass <= std::get<Integer>(flag.values).most; ++pass) {
        const bool is_written = command.integer("forw") == 0 || command.integer("forw") == pass;
        const bool is_named = pass == 1 ? wanted == Direction::forward || wanted == Direction::fused
                                        : wanted == Direction::backward_data;
        if (wanted == Direction::as_written ? is_written : is_named || wanted == Direction::all) {
            passes.emplace_back(command).set("forw", pass);
        }
    }
    return passes;
}

Summary summary_of(const Command& pass, const reference::Description& data, double times,
                   std::string_view detail) {
    return {.direction = is_backward(pass) ? "bwd" : "fwd",
            .layout = data.layout ? layout_name(data) : "",
            .shape = fmt::format("{}{}{}", reference::join(data.lengths), detail.empty() ? "" : " ",
                                 detail),
            .bytes = times * static_cast<double>(data.byte_count())};
}

}  // namespace tandem::driver
