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
      library_gemms_(launch.library_gemms) {
    require_resources(queue, object_->kernel, grid_.group_size);
    cl_uint index = 0;
    const auto add_buffer = [&](const BufferArgument& buffer) {
        buffers_.push_back({{index, buffer}});
        index += 2;
    };
    for (const Argument& argument : launch.arguments) {
        if (const auto* buffer = std::get_if<BufferArgument>(&argument)) {
            add_buffer(*buffer);
        } else if (const auto* value = std::get_if<ConstantArgument>(&argument)) {
            constants_.push_back({index++, *value});
        } else if (const auto* scalars = std::get_if<ScalarsArgument>(&argument)) {
            scalars_.push_back({index++, *scalars});
        } else {
            const auto& recipe = std::get<TensorMapArgument>(argument);
            tensor_maps_.push_back({index++, opencl::make_tensor_map(queue, recipe)});
            add_buffer(recipe.buffer);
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
    for (BufferParameter& parameter : buffers_) {
        const auto [memory, offset] = parameter.source.in(call);
        if (parameter.latest_offset != offset) {
            set(parameter.index + 1, std::as_bytes(std::span(&offset, 1)));
            parameter.latest_offset = offset;
        }
        // Only a null may be left as it is: the value of a released cl_mem can be used again.
        if (memory == nullptr && object_->holds_null.test(parameter.index)) continue;
        set(parameter.index, opencl::memory_of(memory));
        object_->holds_null.set(parameter.index, memory == nullptr);
    }
    for (const auto& [index, scalars] : scalars_) {
        ScalarsArgument::Storage storage;
        set(index, scalars.pack(call, storage));
    }
    float in_library = 0;
    for (const LibraryGemm& gemm : library_gemms_)
        in_library += queue.multiply(gemm, call, milliseconds != nullptr);
    queue.enqueue(object_->kernel, grid_, milliseconds);
    if (milliseconds != nullptr) *milliseconds += in_library;
    // The kernel edits its maps, so the same launch must not overlap it from another queue.
    if (!tensor_maps_.empty()) queue.mark();
}

void Kernel::set_constants() {
    object_->latest_user = nullptr;
    for (const auto& [index, constant] : constants_) set(index, constant.bytes);
    for (const auto& [index, map] : tensor_maps_) set(index, map.get());
    for (BufferParameter& parameter : buffers_) parameter.latest_offset.reset();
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
