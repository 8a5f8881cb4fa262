/** @file
 * The C API's failures as exceptions, and its objects as owners. An owner converts to the plain
 * pointer, so every C function takes it. Programs include tandem/tandem.hpp, which includes this.
 */
#pragma once

#if !defined(__cplusplus) || __cplusplus < 202002L
#error "tandem/tandem.hpp needs C++20 (-std=c++20); tandem/tandem.h serves C and earlier C++"
#endif

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include <tandem/tandem.h>

namespace tandem::client {

/** A failed call. Its text names the cause. */
class Error : public std::runtime_error {
public:
    Error(miopenStatus_t status, const std::string& cause)
        : runtime_error(cause), status_(status) {}

    miopenStatus_t status() const { return status_; }

private:
    miopenStatus_t status_;
};

/** Throws unless a C function succeeded. */
inline void check(miopenStatus_t status) {
    if (status != miopenStatusSuccess) throw Error(status, tandemGetLastError());
}

/** Owns any object of the C API. */
template <class Object, miopenStatus_t (*destroy)(Object*)>
class Owned {
public:
    /** Calls `create(&object, arguments...)`. */
    template <class... Parameters, class... Arguments>
    explicit Owned(miopenStatus_t (*create)(Object**, Parameters...),
                   const Arguments&... arguments) {
        Object* object = nullptr;
        check(create(&object, arguments...));
        object_.reset(object, destroy);
    }

    Owned(Owned&&) noexcept = default;
    Owned& operator=(Owned&&) noexcept = default;

    operator Object*() const& { return object_.get(); }

    /** A pointer to a temporary handle would outlive it. */
    operator Object*() const&&
        requires std::same_as<Object, miopenHandle>
    = delete;

private:
    friend class SharedHandle;

    std::shared_ptr<Object> object_;
};

/** A device and a queue on it. */
class Handle : public Owned<miopenHandle, miopenDestroy> {
public:
    /** Takes a name as tandemCreate does. No name means the default device. */
    explicit Handle(const std::string& device = {})
        : Owned(tandemCreate, device.empty() ? nullptr : device.c_str()) {}

    /** Works on the caller's `cl_command_queue` or `hipStream_t`. */
    Handle(tandemBackend_t backend, void* queue) : Owned(tandemCreateWithQueue, backend, queue) {}

    const tandemDevice_t& device() const {
        const tandemDevice_t* record = nullptr;
        check(tandemGetHandleDevice(*this, &record));
        return *record;
    }

    /** The id of the solver that did the latest operation. */
    std::uint64_t last_solver() const {
        std::uint64_t id = 0;
        check(tandemGetLastSolver(*this, &id));
        return id;
    }

    /** Waits for all the queued work. */
    void wait() const { check(tandemWait(*this)); }
};

/** A handle as buffers and tensors take it. If it comes from an owner, it lasts until the last of
 * them ends. A plain pointer is only borrowed. */
class SharedHandle {
public:
    SharedHandle() = default;

    template <std::convertible_to<miopenHandle_t> Source>
    SharedHandle(Source&& source) {
        using Owner = Owned<miopenHandle, miopenDestroy>;
        if constexpr (std::is_base_of_v<Owner, std::remove_cvref_t<Source>>) {
            handle_ = static_cast<const Owner&>(source).object_;
        } else {
            handle_ = {std::shared_ptr<void>(), miopenHandle_t{source}};
        }
    }

    miopenHandle_t get() const { return handle_.get(); }

private:
    std::shared_ptr<miopenHandle> handle_;
};

/** Device memory. An empty buffer is a null pointer. */
class Buffer {
public:
    Buffer() = default;

    /** Leaves the bytes uninitialised. */
    Buffer(const SharedHandle& handle, std::size_t size) {
        void* memory = nullptr;
        check(tandemAllocate(handle.get(), size, &memory));
        memory_ = {memory, Allocation{handle, size}};
    }

    Buffer(const SharedHandle& handle, std::span<const std::byte> contents)
        : Buffer(handle, contents.size()) {
        write(contents);
    }

    /** What the C functions take. */
    void* get() const { return memory_.get(); }
    miopenHandle_t handle() const { return memory_.get_deleter().handle.get(); }
    std::size_t size() const { return memory_ ? memory_.get_deleter().size : 0; }

    /** Like `read`, comes after the queued work, and waits. */
    void write(std::span<const std::byte> bytes, std::size_t offset = 0) const {
        if (!reaches_any(offset, bytes.size())) return;
        check(tandemWrite(handle(), get(), offset, bytes.data(), bytes.size()));
    }

    void read(std::span<std::byte> bytes, std::size_t offset = 0) const {
        if (!reaches_any(offset, bytes.size())) return;
        check(tandemRead(handle(), get(), offset, bytes.data(), bytes.size()));
    }

    std::vector<std::byte> read() const {
        std::vector<std::byte> bytes(size());
        read(bytes);
        return bytes;
    }

private:
    struct Allocation {
        SharedHandle handle;
        std::size_t size;
        void operator()(void* memory) const { tandemFree(handle.get(), memory); }
    };

    /** Throws if the range leaves the buffer, which a device would not notice. */
    bool reaches_any(std::size_t offset, std::size_t count) const {
        if (offset <= size() && count <= size() - offset) return count > 0;
        throw Error(miopenStatusBadParm, std::to_string(count) + " bytes at offset " +
                                             std::to_string(offset) + " do not fit a buffer of " +
                                             std::to_string(size()));
    }

    std::unique_ptr<void, Allocation> memory_;
};

}  // namespace tandem::client
