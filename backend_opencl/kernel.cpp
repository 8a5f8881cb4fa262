#include "backend_opencl/kernel.hpp"

#include "backend_opencl/tensor_map.hpp"

namespace tandem::backend {

Kernel::Kernel(Queue& queue, const Program& program, const Launch& launch)
    : kernel_(program.built, std::string(launch.kernel)),
      grid_(launch.grid),
      product_(launch.then_multiply) {
    cl_uint index = 0;
    for (const Argument& argument : launch.arguments) {
        if (const auto* buffer = std::get_if<BufferArgument>(&argument)) {
            buffers_.push_back({{index++, buffer->slot}});
        } else if (const auto* value = std::get_if<ConstantArgument>(&argument)) {
            set(index++, value->bytes);
        } else if (const auto* scalars = std::get_if<ScalarsArgument>(&argument)) {
            scalars_.push_back({index++, *scalars});
        } else {
            const auto& recipe = std::get<TensorMapArgument>(argument);
            set(index++, tensor_maps_.emplace_back(opencl::make_tensor_map(queue, recipe)).get());
            buffers_.push_back({{index++, recipe.slot}});
        }
    }
}

void Kernel::launch(Queue& queue, const Call& call, float* milliseconds) {
    for (BufferParameter& parameter : buffers_) {
        // Only a null may be left as it is: the value of a released cl_mem can be used again.
        const void* buffer = call.buffers[parameter.source];
        if (buffer == nullptr && parameter.is_null) continue;
        set(parameter.index, opencl::memory_of(buffer));
        parameter.is_null = buffer == nullptr;
    }
    for (const auto& [index, scalars] : scalars_) {
        ScalarsArgument::Storage storage;
        set(index, scalars.pack(call, storage));
    }
    queue.enqueue(kernel_, grid_, milliseconds);
    if (product_) queue.multiply(*product_, call.buffers[temporary_slot], milliseconds);
    // The kernel edits its maps, so the same launch must not overlap it from another queue.
    if (!tensor_maps_.empty()) queue.mark();
}

void Kernel::set(cl_uint index, std::span<const std::byte> value) {
    opencl::check(clSetKernelArg(kernel_, index, value.size(), value.data()),
                  "set a kernel's argument");
}

void Kernel::set(cl_uint index, cl_mem buffer) {
    set(index, std::as_bytes(std::span(&buffer, 1)));
}

}  // namespace tandem::backend
