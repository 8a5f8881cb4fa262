#include "backend_opencl/queue.hpp"

#include <bit>

#include "backend_opencl/clblast.hpp"
#include "backend_opencl/devices.hpp"
#include "backend_opencl/matrix_units.hpp"
#include "backend_opencl/pocl.hpp"
#include "backend_opencl/tensor_map.hpp"
#include "core/runtime/stack.hpp"

namespace tandem {

namespace compute = boost::compute;
using opencl::memory_of;

compute::command_queue opencl::retain_queue(void* native_queue) {
    require_queue(native_queue);
    return compute::command_queue(static_cast<cl_command_queue>(native_queue));
}

namespace backend {
namespace {

using Milliseconds = std::chrono::duration<float, std::milli>;

/// In nanoseconds, or 0 if there is none: NVIDIA's driver leaves some markers unstamped.
cl_ulong stamp_of(const compute::event& marker) {
    cl_ulong stamp = 0;
    const cl_int status =
        clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END, sizeof(stamp), &stamp, nullptr);
    return status == CL_SUCCESS ? stamp : 0;
}

template <class Value>
Value info_of(const void* buffer, cl_mem_info what) {
    Value value{};
    opencl::check(clGetMemObjectInfo(memory_of(buffer), what, sizeof(Value),
                                     static_cast<void*>(&value), nullptr),
                  "describe a buffer");
    return value;
}

void check_launch(cl_int status) {
    constexpr std::array refusals{CL_OUT_OF_RESOURCES, CL_INVALID_WORK_GROUP_SIZE,
                                  CL_INVALID_WORK_ITEM_SIZE, CL_INVALID_GLOBAL_WORK_SIZE};
    if (status != CL_SUCCESS && std::ranges::count(refusals, status) > 0) {
        fail(miopenStatusUnsupportedOp, "OpenCL refused to launch a kernel: {}",
             compute::opencl_error::to_string(status));
    }
    opencl::check(status, "launch a kernel");
}

/// A driver runs a group's threads in turn, each with its own variables on the one stack.
void fit_to_stack(DeviceFacts& facts, std::size_t stack_bytes) {
    constexpr std::size_t most_bytes_a_thread = 3072;
    if (stack_bytes == 0 || stack_bytes >= ample_stack_bytes) return;
    facts.scarce_stack_bytes = static_cast<int64_t>(stack_bytes);
    const std::size_t threads = std::max<std::size_t>(stack_bytes / most_bytes_a_thread, 1);
    facts.max_group_size =
        std::min(facts.max_group_size, static_cast<int>(std::bit_floor(threads)));
}

}  // namespace

Queue::Queue(const compute::command_queue& native)
    : commands(native),
      context(native.get_context()),
      device(native.get_device()),
      properties(native.get_properties()) {}

void Queue::describe(QueueFacts& facts) const {
    facts = {.device_index = opencl::index_of(device),
             .device = opencl::facts_of(device),
             .native_context = context.get(),
             .native_device = device.id(),
             .native_queue = commands.get()};
    facts.device.has_gemm_library = opencl::has_clblast();
    opencl::add_matrix_unit(facts.device, context, device);
    facts.device.has_warpgroup_unit =
        facts.device.ptx_architecture == 90 && opencl::probe_sm_90a(context, device);
    if (!facts.device.is_gpu && opencl::is_pocl(device)) {
        fit_to_stack(facts.device, opencl::pocl_stack_bytes(context, device));
    }
}

void Queue::move_to(void* native_queue, bool& moved) {
    moved = native_queue == commands.get();
    if (moved) return;
    compute::command_queue next = opencl::retain_queue(native_queue);
    if (next.get_context() != context || next.get_device() != device) return;

    // The old queue is retained, so unlike a HIP stream it is still there to be waited for.
    if (uses_handle_memory) {
        const compute::event done = commands.enqueue_marker();
        commands.flush();
        next.enqueue_barrier(done);
    }
    commands = next;
    properties = next.get_properties();
    moved = true;
}

void Queue::await_mark() {
    if (uses_handle_memory) finish();
}

void Queue::start_clock() {
    if (has_clock()) {
        started = commands.enqueue_marker();
    } else {
        finish();
    }
    started_on_host = std::chrono::steady_clock::now();
}

void Queue::stop_clock(float& milliseconds) {
    const compute::event ended = commands.enqueue_marker();
    finish();
    milliseconds = Milliseconds(std::chrono::steady_clock::now() - started_on_host).count();
    if (!has_clock()) return;
    const cl_ulong start = stamp_of(started);
    const cl_ulong end = stamp_of(ended);
    if (start != 0 && end > start) {
        milliseconds = Milliseconds(std::chrono::nanoseconds(end - start)).count();
    }
}

void Queue::allocate(std::size_t bytes, void*& buffer) const {
    // Without this flag PoCL allocates at the first use, and aborts if it cannot.
    const cl_mem_flags at_once = device.type() == compute::device::cpu ? CL_MEM_ALLOC_HOST_PTR : 0;
    buffer = create_buffer(at_once, bytes, nullptr);
}

void Queue::wrap(std::span<std::byte> host, void*& buffer, void*& /*pinned*/) const {
    buffer = create_buffer(CL_MEM_USE_HOST_PTR, host.size(), host.data());
}

// OpenCL defines a write from a buffer's own host memory, and a read into it, as the way to bring
// the two sides in step. A driver that shares the memory copies nothing.
void Queue::upload(void* buffer, std::span<const std::byte> host) {
    keep_order();
    commands.enqueue_write_buffer_async(compute::buffer(memory_of(buffer)), 0, host.size(),
                                        host.data());
    keep_order();
}

cl_mem Queue::create_buffer(cl_mem_flags flags, std::size_t bytes, void* host) const {
    if (bytes > device.global_memory_size()) {
        fail(miopenStatusAllocFailed, "{} bytes are more than the device's memory", bytes);
    }
    cl_int status = CL_SUCCESS;
    cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE | flags, bytes, host, &status);
    if (status == CL_INVALID_BUFFER_SIZE) {
        fail(miopenStatusAllocFailed, "{} bytes are more than the device's largest buffer, {}",
             bytes, device.max_memory_alloc_size());
    }
    // rusticl reports a lack of memory as one of resources.
    if (status == CL_OUT_OF_RESOURCES) status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    opencl::check(status, fmt::format("allocate {} bytes", bytes));
    return memory;
}

// A buffer on the caller's own memory lies at its address, which a CPU's kernels then use, however
// it is aligned.
void Queue::locate(const void* buffer, std::size_t /*needed_bytes*/, Region& region) {
    require_buffer(buffer);
    const void* parent = info_of<void*>(buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
    const void* whole = parent != nullptr ? parent : buffer;
    const void* on_host = info_of<void*>(whole, CL_MEM_HOST_PTR);
    const std::size_t offset = parent != nullptr ? info_of<std::size_t>(buffer, CL_MEM_OFFSET) : 0;
    region = {.base = on_host != nullptr ? nullptr : whole,
              .start = reinterpret_cast<std::uintptr_t>(on_host) + offset,
              .bytes = info_of<std::size_t>(buffer, CL_MEM_SIZE)};
}

void Queue::require_within(const void* buffer, std::size_t offset, std::size_t bytes) {
    require_buffer(buffer);
    const auto size = info_of<std::size_t>(buffer, CL_MEM_SIZE);
    require(offset <= size && bytes <= size - offset,
            "{} bytes at offset {} do not fit in a buffer of {}", bytes, offset, size);
}

void Queue::write(void* buffer, std::size_t offset, std::span<const std::byte> source) {
    require_within(buffer, offset, source.size());
    keep_order();
    commands.enqueue_write_buffer(compute::buffer(memory_of(buffer)), offset, source.size(),
                                  source.data());
    keep_order();
}

void Queue::read(const void* buffer, std::size_t offset, std::span<std::byte> destination) {
    require_within(buffer, offset, destination.size());
    keep_order();
    commands.enqueue_read_buffer(compute::buffer(memory_of(buffer)), offset, destination.size(),
                                 destination.data());
}

void Queue::copy(void* destination, Buffer source, std::size_t bytes) {
    require_within(destination, 0, bytes);
    require_within(source.memory, source.offset, bytes);
    keep_order();
    commands.enqueue_copy_buffer(compute::buffer(memory_of(source.memory)),
                                 compute::buffer(memory_of(destination)), source.offset, 0, bytes);
    keep_order();
}

void Queue::enqueue(const compute::kernel& kernel, const Grid& grid, float* milliseconds) {
    const std::array<std::size_t, 3> group{static_cast<std::size_t>(grid.group_size), 1, 1};
    std::array<std::size_t, 3> threads{};
    std::ranges::transform(grid.groups, group, threads.begin(), std::multiplies{});
    const auto submit = [&](cl_event* event) {
        keep_order();
        check_launch(clEnqueueNDRangeKernel(commands, kernel, 3, nullptr, threads.data(),
                                            group.data(), 0, nullptr, event));
        keep_order();
    };

    ++launches_since_marker;
    if (milliseconds == nullptr) {
        submit(nullptr);
    } else if (has_clock()) {
        compute::event event;
        submit(&event.get());
        event.wait();
        *milliseconds = Milliseconds(event.duration<std::chrono::nanoseconds>()).count();
    } else {
        start_clock();
        submit(nullptr);
        stop_clock(*milliseconds);
    }
}

float Queue::multiply(const LibraryGemm& gemm, const Call& call, bool is_timed) {
    if (is_timed) start_clock();
    keep_order();
    on_ample_stack([&] { opencl::multiply_with_clblast(commands, gemm, call); });
    keep_order();
    float milliseconds = 0;
    if (is_timed) stop_clock(milliseconds);
    return milliseconds;
}

void Queue::limit_backlog() {
    constexpr int64_t launches_between_markers = 4096;
    if (launches_since_marker < launches_between_markers) return;
    if (backlog_marker.get() != nullptr) backlog_marker.wait();
    backlog_marker = commands.enqueue_marker();
    launches_since_marker = 0;
}

/// Called around each command, which then behaves as on an in-order queue.
void Queue::keep_order() {
    if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) commands.enqueue_barrier();
}

}  // namespace backend
}  // namespace tandem
