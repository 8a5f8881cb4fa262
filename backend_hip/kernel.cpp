#include "backend_hip/kernel.hpp"

#include <algorithm>

namespace tandem::backend {

Kernel::Kernel(const Program& program, const Launch& launch)
    : action_(fmt::format("launch {}", launch.kernel)),
      kernel_{.function = program.function(launch.kernel),
              .grid = launch.grid,
              .starts_early = launch.starts_early},
      addresses_(launch.arguments.size()) {
    kernel_.dynamic_local_bytes =
        hip::grant_large_local_storage(kernel_.function, launch.large_local_bytes);
    parameters_.reserve(launch.arguments.size());
    for (const Argument& argument : launch.arguments) parameters_.push_back({.argument = argument});
}

void Kernel::launch(const Call& call, hipStream_t stream) {
    if (std::ranges::min(kernel_.grid.groups) == 0) return;
    std::ranges::transform(parameters_, addresses_.begin(), [&](Parameter& parameter) {
        const auto bind = [&](const auto& argument) { return parameter.bind(argument, call); };
        return const_cast<void*>(std::visit(bind, parameter.argument));
    });
    hip::check(hip::launch(kernel_, addresses_.data(), stream), action_);
}

const void* Kernel::Parameter::bind(const BufferArgument& buffer, const Call& call) {
    return static_cast<const void*>(&call.buffers[buffer.slot]);
}

const void* Kernel::Parameter::bind(const ConstantArgument& constant, const Call& /*call*/) {
    return constant.bytes.data();
}

const void* Kernel::Parameter::bind(const ScalarsArgument& run, const Call& call) {
    return run.pack(call, scalars).data();
}

// A map depends on nothing of a call but its buffer's address.
const void* Kernel::Parameter::bind(const TensorMapArgument& recipe, const Call& call) {
    const void* buffer = call.buffers[recipe.slot];
    if (buffer != mapped_buffer) {
        map = buffer != nullptr ? hip::encode_tensor_map(recipe, buffer) : hip::TensorMap{};
        mapped_buffer = buffer;
    }
    return &map;
}

}  // namespace tandem::backend
