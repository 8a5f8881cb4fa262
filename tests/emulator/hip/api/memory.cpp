// HIP's calls for memory. A device's memory is the host's, and starts as NaNs.

#include <cstdlib>
#include <cstring>

#include "tests/emulator/hip/allocations.hpp"
#include "tests/emulator/hip/stream.hpp"

using stand_in::allocations;
using stand_in::enter;
using stand_in::is_on_device;
using stand_in::require;
using stand_in::Stream;

namespace {

std::size_t free_bytes() {
    std::size_t bytes = stand_in::memory_bytes;
    for (const auto& [start, size] : allocations()) bytes -= size;
    return bytes;
}

void enqueue_copy(void* destination, const void* source, std::size_t bytes, hipMemcpyKind kind,
                  Stream& stream) {
    if (bytes == 0) return;
    if (kind == hipMemcpyHostToDevice || kind == hipMemcpyDeviceToDevice) {
        require(is_on_device(destination, bytes));
    }
    if (kind == hipMemcpyDeviceToHost || kind == hipMemcpyDeviceToDevice) {
        require(is_on_device(source, bytes));
    }
    if (is_on_device(source, 1)) {
        require(is_on_device(source, bytes));
        stream.enqueue([=] { std::memmove(destination, source, bytes); });
    } else {
        // The caller may reuse pageable memory as soon as the call returns.
        stream.enqueue([=, staged = std::string(static_cast<const char*>(source), bytes)] {
            std::memcpy(destination, staged.data(), bytes);
        });
    }
}

/// Whether the source is `const` depends on HIP's version.
template <class Source, class... Others>
Source source_parameter(hipError_t (*)(hipDeviceptr_t, Source, Others...));
using HostSource = decltype(source_parameter(hipMemcpyHtoD));
using QueuedHostSource = decltype(source_parameter(hipMemcpyHtoDAsync));

}  // namespace

hipError_t hipMalloc(void** buffer, std::size_t bytes) {
    return enter([&] {
        stand_in::refuse_while_capturing();
        *buffer = nullptr;
        if (bytes == 0) return;
        constexpr std::size_t alignment = 256;
        require(bytes <= free_bytes() && posix_memalign(buffer, alignment, bytes) == 0,
                hipErrorOutOfMemory);
        std::memset(*buffer, 0xff, bytes);
        allocations()[reinterpret_cast<std::uintptr_t>(*buffer)] = bytes;
    });
}

hipError_t hipFree(void* buffer) {
    return enter([&] {
        if (buffer == nullptr) return;
        stand_in::refuse_while_capturing();
        for (const auto& stream : Stream::all()) stream->finish();
        require(allocations().erase(reinterpret_cast<std::uintptr_t>(buffer)) == 1);
        std::free(buffer);
    });
}

hipError_t hipHostMalloc(void** buffer, std::size_t bytes, unsigned /*flags*/) {
    return hipMalloc(buffer, bytes);
}

hipError_t hipHostFree(void* buffer) {
    return hipFree(buffer);
}

hipError_t hipHostRegister(void* host, std::size_t bytes, unsigned /*flags*/) {
    return enter([&] {
        stand_in::refuse_while_capturing();
        const auto start = reinterpret_cast<std::uintptr_t>(host);
        const bool holds_another =
            allocations().lower_bound(start) != allocations().lower_bound(start + bytes);
        require(!holds_another && !is_on_device(host, 1), hipErrorHostMemoryAlreadyRegistered);
        allocations()[start] = bytes;
    });
}

hipError_t hipHostUnregister(void* host) {
    return enter([&] {
        require(allocations().erase(reinterpret_cast<std::uintptr_t>(host)) == 1,
                hipErrorHostMemoryNotRegistered);
    });
}

hipError_t hipHostGetDevicePointer(void** buffer, void* host, unsigned /*flags*/) {
    return enter([&] {
        require(is_on_device(host, 1));
        *buffer = host;
    });
}

hipError_t hipMemGetInfo(std::size_t* free, std::size_t* total) {
    return enter([&] {
        *free = free_bytes();
        *total = stand_in::memory_bytes;
    });
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t* start, std::size_t* bytes,
                                 hipDeviceptr_t pointer) {
    return enter([&] {
        require(is_on_device(pointer, 1), hipErrorNotFound);
        const auto address = reinterpret_cast<std::uintptr_t>(pointer);
        const auto [first, size] = *std::prev(allocations().upper_bound(address));
        *start = static_cast<std::byte*>(pointer) - (address - first);
        *bytes = size;
    });
}

hipError_t hipMemcpyAsync(void* destination, const void* source, std::size_t bytes,
                          hipMemcpyKind kind, hipStream_t stream) {
    return enter([&] { enqueue_copy(destination, source, bytes, kind, Stream::of(stream)); });
}

hipError_t hipMemcpy(void* destination, const void* source, std::size_t bytes, hipMemcpyKind kind) {
    return hipMemcpyAsync(destination, source, bytes, kind, nullptr);
}

hipError_t hipMemcpyWithStream(void* destination, const void* source, std::size_t bytes,
                               hipMemcpyKind kind, hipStream_t stream) {
    const hipError_t error = hipMemcpyAsync(destination, source, bytes, kind, stream);
    return error == hipSuccess ? hipStreamSynchronize(stream) : error;
}

hipError_t hipMemcpyHtoD(hipDeviceptr_t destination, HostSource source, std::size_t bytes) {
    return hipMemcpy(destination, source, bytes, hipMemcpyHostToDevice);
}

hipError_t hipMemcpyDtoH(void* destination, hipDeviceptr_t source, std::size_t bytes) {
    return hipMemcpy(destination, source, bytes, hipMemcpyDeviceToHost);
}

hipError_t hipMemcpyDtoD(hipDeviceptr_t destination, hipDeviceptr_t source, std::size_t bytes) {
    return hipMemcpy(destination, source, bytes, hipMemcpyDeviceToDevice);
}

hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t destination, QueuedHostSource source,
                              std::size_t bytes, hipStream_t stream) {
    return hipMemcpyAsync(destination, source, bytes, hipMemcpyHostToDevice, stream);
}

hipError_t hipMemcpyDtoHAsync(void* destination, hipDeviceptr_t source, std::size_t bytes,
                              hipStream_t stream) {
    return hipMemcpyAsync(destination, source, bytes, hipMemcpyDeviceToHost, stream);
}

hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t destination, hipDeviceptr_t source, std::size_t bytes,
                              hipStream_t stream) {
    return hipMemcpyAsync(destination, source, bytes, hipMemcpyDeviceToDevice, stream);
}

hipError_t hipMemsetAsync(void* buffer, int value, std::size_t bytes, hipStream_t stream) {
    return enter([&] {
        if (bytes == 0) return;
        require(is_on_device(buffer, bytes));
        Stream::of(stream).enqueue([=] { std::memset(buffer, value, bytes); });
    });
}

hipError_t hipMemset(void* buffer, int value, std::size_t bytes) {
    return hipMemsetAsync(buffer, value, bytes, nullptr);
}
