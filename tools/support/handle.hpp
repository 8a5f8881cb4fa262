/** @file
 * A handle, and buffers on its device. */
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "support/owned.hpp"

namespace tandem::support {

class Handle : public Owned<miopenHandle, miopenDestroy> {
public:
    /** No name means the default device. */
    explicit Handle(const std::string& device = {});

    const tandemDevice_t& device() const;

    /** The id of the solver that did the latest operation. */
    std::uint64_t last_solver() const;

    void wait() const;
};

std::string solver_name(std::uint64_t id);

/** Device memory, which must not outlive its handle. An empty buffer is a null pointer. */
class Buffer {
public:
    Buffer() = default;
    Buffer(miopenHandle_t handle, std::size_t size);
    Buffer(miopenHandle_t handle, std::span<const std::byte> contents);

    void* get() const { return memory_.get(); }
    std::size_t size() const { return size_; }

    void write(std::span<const std::byte> bytes, std::size_t offset = 0) const;
    std::vector<std::byte> read() const;

private:
    struct Free {
        miopenHandle_t handle;
        void operator()(void* memory) const { tandemFree(handle, memory); }
    };

    std::unique_ptr<void, Free> memory_;
    std::size_t size_ = 0;
};

}  // namespace tandem::support
