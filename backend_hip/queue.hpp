// A handle's way to a device: one stream, on which all of its work goes. Every call makes the
// device current for its own length only, so the caller's choice of device is never disturbed.
#pragma once

#include <span>

#include "backend_hip/allocations.hpp"
#include "backend_hip/handover.hpp"
#include "backend_hip/relaxed_capture.hpp"
#include "core/runtime/backend.hpp"

namespace tandem::backend {

/// Its functions are the entries of backend::Table, which says what each promises.
struct Queue {
public:
    /// With a stream of its own.
    explicit Queue(int device);
    /// On a stream of that device, which stays the caller's.
    Queue(int device, hipStream_t stream);
    /// What `open_beside` gives.
    static Queue* beside(const Queue& other);

    void describe(QueueFacts& facts) const;
    void move_to(void* native_queue, bool& moved);
    void mark();
    void await_mark();
    void finish();
    void start_clock();
    void stop_clock(float& milliseconds);

    void allocate(std::size_t bytes, void*& buffer);
    void release(void* buffer);
    void wrap(std::span<std::byte> host, void*& buffer, void*& pinned);
    void unwrap(void* buffer, void* pinned);
    void locate(const void* buffer, std::size_t needed_bytes, Region& region);
    void write(void* buffer, std::size_t offset, std::span<const std::byte> source);
    void read(const void* buffer, std::size_t offset, std::span<std::byte> destination);
    void copy(void* destination, Buffer source, std::size_t bytes);
    void launch(Kernel& kernel, const Call& call, float* milliseconds);

    [[nodiscard]] hip::Context context() const { return context_; }
    [[nodiscard]] const DeviceFacts& facts() const { return facts_; }

private:
    void create_stream(unsigned flags);
    void transfer(void* destination, const void* source, std::size_t bytes, hipMemcpyKind kind);

    std::unique_ptr<hip::RelaxedCapture> relaxed_;  ///< Outlives all else.
    int device_;
    hip::Context context_;
    DeviceFacts facts_;
    hipStream_t stream_;
    /// Outlives a move to another stream, since the caller may have asked for it.
    hip::Stream own_stream_;
    hip::Stream relay_;  ///< Outlives the events.
    hip::Handover handover_;
    hip::Allocations allocations_;
    hip::Event started_;
    hip::Event ended_;
};

}  // namespace tandem::backend
