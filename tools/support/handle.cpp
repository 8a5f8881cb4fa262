#include "support/handle.hpp"

#include <array>

namespace tandem::support {

Handle::Handle(const std::string& device)
    : Owned(tandemCreate, device.empty() ? nullptr : device.c_str()) {}

const tandemDevice_t& Handle::device() const {
    const tandemDevice_t* device = nullptr;
    check(tandemGetHandleDevice(*this, &device));
    return *device;
}

std::uint64_t Handle::last_solver() const {
    std::uint64_t id = 0;
    check(tandemGetLastSolver(*this, &id));
    return id;
}

void Handle::wait() const {
    check(tandemWait(*this));
}

std::string solver_name(std::uint64_t id) {
    std::array<char, 256> name{};
    check(miopenGetSolverName(id, name.data(), name.size()));
    return name.data();
}

Buffer::Buffer(miopenHandle_t handle, std::size_t size) : size_(size) {
    void* memory = nullptr;
    check(tandemAllocate(handle, size, &memory));
    memory_ = {memory, Free{handle}};
}

Buffer::Buffer(miopenHandle_t handle, std::span<const std::byte> contents)
    : Buffer(handle, contents.size()) {
    write(contents);
}

void Buffer::write(std::span<const std::byte> bytes, std::size_t offset) const {
    if (bytes.empty()) return;
    check(tandemWrite(memory_.get_deleter().handle, get(), offset, bytes.data(), bytes.size()));
}

std::vector<std::byte> Buffer::read() const {
    std::vector<std::byte> bytes(size_);
    if (size_ > 0) check(tandemRead(memory_.get_deleter().handle, get(), 0, bytes.data(), size_));
    return bytes;
}

}  // namespace tandem::support
