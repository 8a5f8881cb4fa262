// A handle's command queue. It may be the caller's, and so may run out of order or lack profiling.
#pragma once

#include <chrono>

#include <boost/compute/command_queue.hpp>

#include "backend_opencl/kernel_pool.hpp"
#include "backend_opencl/objects.hpp"
#include "backend_opencl/status.hpp"
#include "core/runtime/backend.hpp"

/// The members that the backend's table names are described there.
struct tandem::backend::Queue {
    explicit Queue(const boost::compute::command_queue& native);

    void describe(QueueFacts& facts) const;
    void move_to(void* native_queue, bool& moved);
    void mark() { uses_handle_memory = true; }
    void await_mark();
    void finish() { commands.finish(); }
    void start_clock();
    void stop_clock(float& milliseconds);

    void allocate(std::size_t bytes, void*& buffer) const;
    void wrap(std::span<std::byte> host, void*& buffer, void*& pinned) const;
    void upload(void* buffer, std::span<const std::byte> host);
    void locate(const void* buffer, std::size_t needed_bytes, Region& region);
    void write(void* buffer, std::size_t offset, std::span<const std::byte> source);
    void read(const void* buffer, std::size_t offset, std::span<std::byte> destination);
    void copy(void* destination, Buffer source, std::size_t bytes);

    /// Waits for the kernel if its time is wanted.
    void enqueue(const boost::compute::kernel& kernel, const Grid& grid, float* milliseconds);
    /// Likewise. Gives its milliseconds if it is timed, and otherwise 0.
    float multiply(const LibraryGemm& gemm, const Call& call, bool is_timed);

    /// For cold calls. A queued launch holds a copy of its arguments, and
    /// OpenCL queues any number, so this waits for the older ones if there are many thousands.
    void limit_backlog();

    boost::compute::command_queue commands;
    boost::compute::context context;
    boost::compute::device device;
    boost::compute::kernel tensor_map_writer;  ///< Made when it is first needed.
    opencl::KernelPool kernels;
    /// NVIDIA's driver reports 256 threads for any kernel and 48 KB for any device, and runs more.
    bool reports_true_limits = !device.supports_extension("cl_nv_device_attribute_query");
    opencl::BufferCheck require_buffer{context.get()};

private:
    [[nodiscard]] cl_mem create_buffer(cl_mem_flags flags, std::size_t bytes, void* host) const;
    void require_within(const void* buffer, std::size_t offset, std::size_t bytes);
    void keep_order();
    [[nodiscard]] bool has_clock() const { return (properties & CL_QUEUE_PROFILING_ENABLE) != 0; }

    cl_command_queue_properties properties;
    bool uses_handle_memory = false;
    boost::compute::event backlog_marker;
    int64_t launches_since_marker = 0;
    boost::compute::event started;
    std::chrono::steady_clock::time_point started_on_host;
};

namespace tandem::opencl {

/// Checks and retains a queue of the caller's.
compute::command_queue retain_queue(void* native_queue);

}  // namespace tandem::opencl
