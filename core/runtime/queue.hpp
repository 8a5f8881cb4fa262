// The core's owning view of a backend's queue, on which failures are exceptions again.
#pragma once

#include <memory>
#include <span>

#include "core/runtime/buffer_registry.hpp"
#include "core/runtime/devices.hpp"

namespace tandem {

class ProgramCache;

/// Device memory that frees itself.
using DeviceBuffer = std::shared_ptr<void>;

/// A launch that the device lacks the resources for. It has not run, and another plan may.
struct RefusedLaunch : Error {
    RefusedLaunch(const std::string& cause, int threads)
        : Error(miopenStatusUnsupportedOp, cause), group_size(threads) {}

    int group_size;
    bool follows_others = false;  ///< Earlier launches of its plan have been queued.
};

class Queue {
public:
    struct Kernel {
        std::shared_ptr<const backend::Program> program;
        std::unique_ptr<backend::Kernel, void (*)(backend::Kernel*) noexcept> object;
        int group_size;
    };

    /// Asks for a queue that shares another's programs (backend::Table::open_beside).
    struct Beside {
        const Queue& other;
    };

    explicit Queue(DeviceChoice device);
    Queue(const Backend& backend, void* native_queue);
    explicit Queue(Beside beside);

    [[nodiscard]] const Backend& backend() const { return backend_; }
    [[nodiscard]] const DeviceFacts& device() const { return facts_.device; }
    [[nodiscard]] const tandemDevice_t& device_record() const { return record_.get(); }
    [[nodiscard]] void* native_context() const { return facts_.native_context; }
    [[nodiscard]] void* native_queue() const { return facts_.native_queue; }
    [[nodiscard]] bool can_be_captured() const { return facts_.can_be_captured; }
    [[nodiscard]] ProgramCache& programs() const { return *programs_; }

    /// The functions below forward to backend::Table, which says what each promises.
    [[nodiscard]] bool move_to(void* native_queue);
    void mark();
    /// For destructors, so a failure is dropped.
    void await_mark() noexcept;
    void finish();
    void start_clock();
    [[nodiscard]] float stop_clock();
    [[nodiscard]] void* allocate(std::size_t bytes);
    /// Takes wrapped memory too, and waits for that.
    void release(void* buffer);
    /// A failure gives the buffer's name. Every use of a buffer starts here, so this is also where
    /// the device borrows wrapped memory from the host.
    [[nodiscard]] backend::Region locate(const void* buffer, std::string_view name,
                                         std::size_t needed_bytes = 0);
    void write(void* buffer, std::size_t offset, std::span<const std::byte> source);
    void read(const void* buffer, std::size_t offset, std::span<std::byte> destination);
    /// Refuses buffers that overlap in part.
    void copy(void* destination, Buffer source, std::size_t bytes);
    [[nodiscard]] Kernel prepare(const Launch& launch);
    void launch(const Kernel& kernel, const Call& call, float* milliseconds);

    /// See tandemWrapHostMemory.
    [[nodiscard]] void* wrap(std::span<std::byte> host);
    /// Brings what the device has written back to the wrapped memory that it has borrowed.
    void return_host_memory();

    /// See tandemPackWeights.
    [[nodiscard]] const void* pack(Buffer weights, std::size_t bytes);
    void release_packed(const void* packed);

    /// Builds programs side by side, ahead of `prepare`, which is where a failure shows.
    void build(std::span<const ProgramSpec> programs);

    /// Memory that is released with its last owner, which must not outlive the queue.
    [[nodiscard]] DeviceBuffer allocate_owned(std::size_t bytes);

private:
    Queue(const Backend& backend, backend::Queue* opened);

    void borrow(const backend::Region& region);

    const Backend& backend_;
    const backend::Table& table_;
    std::unique_ptr<backend::Queue, void (*)(backend::Queue*) noexcept> queue_;
    backend::QueueFacts facts_;
    DeviceRecord record_;
    std::shared_ptr<ProgramCache> programs_;
    std::vector<RegisteredBuffer> borrowed_;
};

}  // namespace tandem
