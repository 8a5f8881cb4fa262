#include "backend_hip/kernel.hpp"

#include <algorithm>

namespace tandem::backend {
namespace {

/// Programmatic dependent launch came with Hopper. On an earlier GPU a kernel has no way to wait.
bool has_dependent_launch(const DeviceFacts& device) {
    return device.ptx_architecture >= 90;
}

const void* pointer_to(const Buffer& buffer) {
    return static_cast<const std::byte*>(buffer.memory) + buffer.offset;
}

}  // namespace

Kernel::Kernel(const Program& program, const Launch& launch, const DeviceFacts& device)
    : action_(fmt::format("launch {}", launch.kernel)),
      kernel_{.function = program.function(launch.kernel),
              .grid = launch.grid,
              .is_dependent_launch = launch.is_dependent_launch && has_dependent_launch(device)},
      addresses_(launch.arguments.size()) {
    kernel_.dynamic_local_bytes =
        hip::grant_large_local_storage(kernel_.function, launch.large_local_bytes);
    for (std::size_t index = 0; const Argument& argument : launch.arguments) {
        if (const auto* buffer = std::get_if<BufferArgument>(&argument)) {
            buffers_.push_back({index, *buffer});
        } else if (const auto* value = std::get_if<ConstantArgument>(&argument)) {
            addresses_[index] = constants_.emplace_back(*value).bytes.data();
        } else if (const auto* run = std::get_if<ScalarsArgument>(&argument)) {
            scalars_.push_back({index, *run});
        } else {
            maps_.push_back({.index = index, .recipe = std::get<TensorMapArgument>(argument)});
        }
        ++index;
    }
}

void Kernel::launch(const Call& call, hipStream_t stream) {
    if (std::ranges::min(kernel_.grid.groups) == 0) return;
    for (auto& [index, source, pointer] : buffers_) {
        pointer = pointer_to(source.in(call));
        addresses_[index] = static_cast<void*>(&pointer);
    }
    for (auto& [index, run, packed] : scalars_) {
        run.pack(call, packed);
        addresses_[index] = packed.data();
    }
    // A map depends on nothing of a call but its buffer's address.
    for (auto& [map, index, recipe, mapped_buffer] : maps_) {
        const void* buffer = pointer_to(recipe.buffer.in(call));
        if (buffer != mapped_buffer) {
            map = buffer != nullptr ? hip::encode_tensor_map(recipe, buffer) : hip::TensorMap{};
            mapped_buffer = buffer;
        }
        addresses_[index] = &map;
    }
    const hipError_t error = hip::launch(kernel_, addresses_.data(), stream);
    if (error == hipSuccess) return;
    constexpr std::array refusals{hipErrorLaunchOutOfResources, hipErrorInvalidConfiguration,
                                  hipErrorInvalidValue};
    if (std::ranges::count(refusals, error) > 0) {
        fail(miopenStatusUnsupportedOp, "HIP refused to {}: {}", action_, hipGetErrorName(error));
    }
    hip::check(error, action_);
}

}  // namespace tandem::backend
