#include "backend_opencl/objects.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "backend_opencl/devices.hpp"

namespace tandem::opencl {
namespace {

const void* first_word(const void* object) {
    const void* word = nullptr;
    std::memcpy(static_cast<void*>(&word), object, sizeof(word));
    return word;
}

/// The host cannot read a GPU's addresses. A sandbox that forbids the question counts as a yes.
bool is_readable(const void* object) {
    std::uintptr_t word = 0;
    const iovec to{&word, sizeof(word)};
    const iovec from{const_cast<void*>(object), sizeof(word)};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) >= 0 || errno != EFAULT;
}

[[noreturn]] void refuse(const void* object, std::string_view type) {
    fail(miopenStatusBadParm,
         "{} is not a {}, as this handle's OpenCL backend needs: it has been freed, is the host's, "
         "or is from a HIP program, which needs Tandem built with -DMIOPEN_BACKEND=HIP",
         object != nullptr ? fmt::format("{}", object) : "null", type);
}

}  // namespace

void require_queue(const void* queue) {
    const auto made_it = [&](const compute::device& device) {
        return first_word(device.id()) == first_word(queue);
    };
    if (queue == nullptr || !is_readable(queue) || std::ranges::none_of(all_devices(), made_it)) {
        refuse(queue, "cl_command_queue");
    }
}

BufferCheck::BufferCheck(const void* object_of_driver)
    : dispatch_table_(first_word(object_of_driver)) {
    known_pages_.fill(UINTPTR_MAX);
}

void BufferCheck::operator()(const void* buffer) {
    constexpr std::uintptr_t least_page_bytes = 4096;
    const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(buffer) / least_page_bytes;
    std::uintptr_t& known = known_pages_[page % known_pages_.size()];
    if ((known != page && !is_readable(buffer)) || first_word(buffer) != dispatch_table_) {
        refuse(buffer, "cl_mem of the handle's driver");
    }
    known = page;
}

}  // namespace tandem::opencl
