// The contract between the core and a backend. A backend finds devices, allocates, copies, compiles
// and launches; it knows no operator.
//
// Each backend is a plug-in, so that a program starts on a machine that lacks its runtime. It is
// built with the core from one source tree, so the table can pass C++ values. Exceptions do not
// cross it: a backend throws freely, and fills the table with `guarded` functions.
#pragma once

#include <array>
#include <climits>
#include <functional>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/runtime/device_facts.hpp"
#include "core/runtime/plan.hpp"

namespace tandem::backend {

/// Each backend defines these three for itself.
struct Queue;    ///< One handle's way to a device, used by one thread at a time.
struct Program;  ///< Built code, shared between the threads and queues of a context and device.
struct Kernel;   ///< A launch of a plan, made ready for one queue and those beside it.

struct Outcome {
    miopenStatus_t status = miopenStatusSuccess;
    std::string cause;
};

struct QueueFacts {
    int device_index = 0;  ///< The device's place in `list_devices`.
    DeviceFacts device;
    void* native_context = nullptr;  ///< Queues of one context and device share their programs.
    void* native_device = nullptr;   ///< Tells apart sub-devices, which have their parent's index.
    void* native_queue = nullptr;
    /// Whether launches can be captured into a graph, which uses their programs and buffers later
    /// without owning them. Otherwise queued work keeps both alive by itself.
    bool can_be_captured = false;
    int most_builds_at_once = INT_MAX;  ///< 1 if the compiler works behind a lock.
};

/// Major, minor and patch.
using MiopenVersion = std::array<std::size_t, 3>;

/// Where a buffer lies. Two buffers can share memory only if their `base` is the same.
struct Region {
    const void* base;      ///< An allocation that is aligned for any access; null for an address.
    std::uintptr_t start;  ///< In bytes from the base.
    std::size_t bytes;     ///< SIZE_MAX if the backend cannot tell, or knows that there are enough.
};

struct Table {
    /// Raised whenever anything that crosses the table changes its shape.
    static constexpr int current_version = 7;

    int version = current_version;
    /// The kernel file that defines the words of the shared kernel language for this backend.
    const char* prelude;

    /// Fails, saying what to install, if there is no device.
    Outcome (*list_devices)(std::vector<DeviceFacts>& devices) noexcept;
    /// The MIOpen that was released with the runtime that the program itself loaded, if there are
    /// both. It needs no device, and loads no runtime. Null if MIOpen never comes with the runtime.
    Outcome (*bundled_miopen)(std::optional<MiopenVersion>& version) noexcept = nullptr;
    /// The device that the calling thread has chosen. Null if the runtime has no such notion.
    Outcome (*current_device)(int& device_index) noexcept = nullptr;

    /// On a new native queue, unless the default one is wanted and the runtime has such a thing.
    Outcome (*open_device)(int device_index, bool wants_default_queue, Queue*& queue) noexcept;
    Outcome (*open_native)(void* native_queue, Queue*& queue) noexcept;
    /// On a new native queue of the same context and device, whose work is independent of the other
    /// queue's, even while that one is being captured. One thread opens, uses and destroys it.
    Outcome (*open_beside)(const Queue& other, Queue*& queue) noexcept;
    Outcome (*describe)(const Queue& queue, QueueFacts& facts) noexcept;
    /// Moves to another native queue of the same context and device, whose work will wait for the
    /// latest `mark`. For a queue of any other, changes nothing and leaves `moved` false.
    Outcome (*move_to)(Queue& queue, void* native_queue, bool& moved) noexcept;
    /// Notes that the work queued so far uses memory of the handle's. It is called straight after
    /// that work, because by the time of a move the caller may have destroyed the old queue.
    Outcome (*mark)(Queue& queue) noexcept;
    /// Waits for the work before the latest `mark`, even if the caller has destroyed its queue.
    Outcome (*await_mark)(Queue& queue) noexcept;
    Outcome (*finish)(Queue& queue) noexcept;
    /// Time what is queued between them, by the device's clock if the queue has one. Only the
    /// second waits.
    Outcome (*start_clock)(Queue& queue) noexcept;
    Outcome (*stop_clock)(Queue& queue, float& milliseconds) noexcept;

    Outcome (*allocate)(Queue& queue, std::size_t bytes, void*& buffer) noexcept;
    /// Frees a buffer once the work queued on it is done.
    Outcome (*release)(Queue& queue, void* buffer) noexcept;
    /// Makes a buffer of host memory. If the memory had to be pinned, `pinned` is set to its start.
    Outcome (*wrap)(Queue& queue, std::span<std::byte> host, void*& buffer, void*& pinned) noexcept;
    /// What `release` is to `allocate`.
    Outcome (*unwrap)(Queue& queue, void* buffer, void* pinned) noexcept;
    /// Queues a copy of wrapped memory to the device's own copy of it, which `read` brings back.
    /// Null if kernels always use the host's memory itself.
    Outcome (*upload)(Queue& queue, void* buffer,
                      std::span<const std::byte> host) noexcept = nullptr;
    /// Fails for a pointer that is known not to be a buffer. Neither allocates nor waits.
    Outcome (*locate)(Queue& queue, const void* buffer, std::size_t needed_bytes,
                      Region& region) noexcept;
    /// `write` and `read` wait; `copy` is queued. Where buffers are addresses, `read` also takes
    /// the host's.
    Outcome (*write)(Queue& queue, void* buffer, std::size_t offset,
                     std::span<const std::byte> source) noexcept;
    Outcome (*read)(Queue& queue, const void* buffer, std::size_t offset,
                    std::span<std::byte> destination) noexcept;
    Outcome (*copy)(Queue& queue, void* destination, Buffer source, std::size_t bytes) noexcept;

    /// The source is complete, with the prelude and the definitions in it. Several threads may
    /// compile, save and load through one queue at once.
    Outcome (*compile)(Queue& queue, const std::string& source, bool uses_warpgroup_unit,
                       Program*& program) noexcept;
    /// Gives what `load` takes, or nothing where the driver's own cache serves better.
    Outcome (*save)(Queue& queue, const Program& program, std::string& binary) noexcept;
    /// The binary is intact, and came from the same device model and driver.
    Outcome (*load)(Queue& queue, const std::string& binary, Program*& program) noexcept;
    /// Does all that can be done ahead of a call. The program outlives the kernel. This and
    /// `launch` give UnsupportedOp if the device lacks the resources for this kernel and grid.
    Outcome (*prepare)(Queue& queue, const Program& program, const Launch& launch,
                       Kernel*& kernel) noexcept;
    /// Neither allocates nor waits, unless asked for the launch's time on the device, or the
    /// launch calls a matrix library.
    Outcome (*launch)(Queue& queue, Kernel& kernel, const Call& call, float* milliseconds) noexcept;

    /// None of these may use the native queue, which the caller may have destroyed.
    void (*destroy_kernel)(Kernel* kernel) noexcept;
    void (*destroy_program)(Program* program) noexcept;
    void (*destroy_queue)(Queue* queue) noexcept;
};

/// A table entry made of a function or member function that throws.
template <auto function, class... Parameters>
Outcome guarded(Parameters... parameters) noexcept {
    try {
        std::invoke(function, parameters...);
        return {};
    } catch (const Error& error) {
        return {error.status(), error.what()};
    } catch (const std::bad_alloc&) {
        return {miopenStatusAllocFailed, "out of memory"};
    } catch (const std::exception& error) {
        return {miopenStatusUnknownError, error.what()};
    }
}

template <class Object>
void destroy(Object* object) noexcept {
    delete object;
}

/// Turns a failed outcome back into an exception, on the core's side of the table.
inline void check(const Outcome& outcome) {
    if (outcome.status != miopenStatusSuccess) throw Error(outcome.status, outcome.cause);
}

}  // namespace tandem::backend

/// The one symbol of a plug-in.
extern "C" __attribute__((visibility("default"))) const tandem::backend::Table* tandem_backend();
