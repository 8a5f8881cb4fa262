#include "backend_opencl/kernel.hpp"

#include <utility>

#include "backend_opencl/tensor_map.hpp"

namespace tandem::backend {
namespace {

/// Some drivers launch a kernel that exceeds its limits, and fail only later.
void require_resources(const Queue& queue, const boost::compute::kernel& kernel, int group_size) {
    const boost::compute::device& device = queue.device;
    if (!queue.reports_true_limits) return;
    const auto threads = kernel.get_work_group_info<std::size_t>(device, CL_KERNEL_WORK_GROUP_SIZE);
    const auto bytes = kernel.get_work_group_info<cl_ulong>(device, CL_KERNEL_LOCAL_MEM_SIZE);
    if (std::cmp_less(threads, group_size)) {
        fail(miopenStatusUnsupportedOp,
             "the driver gives a kernel groups of {} threads, and not {}", threads, group_size);
    }
    if (bytes > device.local_memory_size()) {
        fail(miopenStatusUnsupportedOp, "a kernel needs {} bytes of local memory, and there are {}",
             bytes, device.local_memory_size());
    }
}

}  // namespace

Kernel::Kernel(Queue& queue, const Program& program, const Launch& launch)
    : object_(queue.kernels.take(program.built, launch.kernel)),
      grid_(launch.grid),
      product_(launch.then_multiply) {
    require_resources(queue, object_->kernel, grid_.group_size);
    cl_uint index = 0;
    for (const Argument& argument : launch.arguments) {
        if (const auto* buffer = std::get_if<BufferArgument>(&argument)) {
            buffers_.push_back({index++, buffer->slot});
        } else if (const auto* value = std::get_if<ConstantArgument>(&argument)) {
            constants_.push_back({index++, *value});
        } else if (const auto* scalars = std::get_if<ScalarsArgument>(&argument)) {
            scalars_.push_back({index++, *scalars});
        } else {
            const auto& recipe = std::get<TensorMapArgument>(argument);
            tensor_maps_.push_back({index++, opencl::make_tensor_map(queue, recipe)});
            buffers_.push_back({index++, recipe.slot});
        }
    }
    // An argument that the driver refuses should cost this plan, and not the call.
    set_constants();
}

Kernel::~Kernel() {
    if (object_->latest_user == this) object_->latest_user = nullptr;
}

void Kernel::launch(Queue& queue, const Call& call, float* milliseconds) {
    if (object_->latest_user != this) set_constants();
    for (const auto& [index, slot] : buffers_) {
        // Only a null may be left as it is: the value of a released cl_mem can be used again.
        const void* buffer = call.buffers[slot];
        if (buffer == nullptr && object_->holds_null.test(index)) continue;
        set(index, opencl::memory_of(buffer));
        object_->holds_null.set(index, buffer == nullptr);
    }
    for (const auto& [index, scalars] : scalars_) {
        ScalarsArgument::Storage storage;
        set(index, scalars.pack(call, storage));
    }
    queue.enqueue(object_->kernel, grid_, milliseconds);
    if (product_) queue.multiply(*product_, call.buffers[temporary_slot], milliseconds);
    // The kernel edits its maps, so the same launch must not overlap it from another queue.
    if (!tensor_maps_.empty()) queue.mark();
}

void Kernel::set_constants() {
    object_->latest_user = nullptr;
    for (const auto& [index, constant] : constants_) set(index, constant.bytes);
    for (const auto& [index, map] : tensor_maps_) set(index, map.get());
    object_->latest_user = this;
}

void Kernel::set(cl_uint index, std::span<const std::byte> value) {
    opencl::check(clSetKernelArg(object_->kernel, index, value.size(), value.data()),
                  "set a kernel's argument");
}

void Kernel::set(cl_uint index, cl_mem buffer) {
    set(index, std::as_bytes(std::span(&buffer, 1)));
}

}  // namespace tandem::backend
