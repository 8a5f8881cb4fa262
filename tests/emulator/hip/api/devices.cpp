// HIP's calls for devices and errors.

#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "backend_hip/amd/properties.hpp"
#include "tests/emulator/hip/release.hpp"
#include "tests/emulator/hip/stream.hpp"

using stand_in::devices;
using stand_in::enter;
using stand_in::require;

namespace {

void require_device(int device) {
    require(device >= 0 && device < std::ssize(devices()), hipErrorInvalidDevice);
}

/// Few by default, so that small problems already fill the device and kernels have to loop.
int compute_units() {
    const char* chosen = std::getenv("HIP_STAND_IN_UNITS");
    const long units = chosen != nullptr ? std::strtol(chosen, nullptr, 10) : 8;
    if (units < 1) throw std::invalid_argument("HIP_STAND_IN_UNITS must be a positive number");
    return static_cast<int>(units);
}

hipError_t describe(void* properties, int device, const tandem::hip::PropertiesLayout& layout) {
    return enter([&] {
        require_device(device);
        const stand_in::Device& described = devices()[device];
        auto* const bytes = static_cast<char*>(std::memset(properties, 0, layout.bytes));
        const auto put = [&](std::size_t offset, auto number) {
            std::memcpy(bytes + offset, &number, sizeof(number));
        };
        constexpr std::size_t longest_text = 255;
        ("Stand-in " + described.architecture).copy(bytes, longest_text);
        (described.architecture + ":xnack-").copy(bytes + layout.target, longest_text);
        put(layout.memory_bytes, stand_in::memory_bytes);
        put(layout.local_bytes, std::size_t{described.local_bytes});
        put(layout.cache_bytes, 4 << 20);
        put(layout.wave_width, described.wave_width);
        put(layout.max_group_size, stand_in::max_group_size);
        put(layout.compute_units, compute_units());
    });
}

}  // namespace

hipError_t hipInit(unsigned /*flags*/) {
    return enter([] { require(!devices().empty(), hipErrorNoDevice); });
}

hipError_t hipRuntimeGetVersion(int* version) {
    const stand_in::Release release = stand_in::release();
    return enter([&] { *version = release.major * 10'000'000 + release.minor * 100'000; });
}

hipError_t hipDriverGetVersion(int* version) {
    return hipRuntimeGetVersion(version);
}

hipError_t hipGetDeviceCount(int* count) {
    *count = static_cast<int>(devices().size());
    return hipInit(0);
}

hipError_t hipGetDevice(int* device) {
    return enter([&] { *device = stand_in::current_device(); });
}

hipError_t hipSetDevice(int device) {
    return enter([&] {
        require_device(device);
        stand_in::current_device() = device;
    });
}

// HIP's headers declare only one of these two symbols, so both are named by hand.
#pragma GCC visibility push(default)
extern "C" hipError_t describe_as_rocm5(void* properties, int device) asm("hipGetDeviceProperties");
extern "C" hipError_t describe_as_rocm6(void* properties,
                                        int device) asm("hipGetDevicePropertiesR0600");
#pragma GCC visibility pop

hipError_t describe_as_rocm5(void* properties, int device) {
    return describe(properties, device, tandem::hip::rocm5_properties);
}

hipError_t describe_as_rocm6(void* properties, int device) {
    return describe(properties, device, tandem::hip::rocm6_properties);
}

hipError_t hipDeviceSynchronize() {
    return enter(stand_in::finish_device);
}

hipError_t hipGetLastError() {
    return std::exchange(stand_in::last_error(), hipSuccess);
}

hipError_t hipPeekAtLastError() {
    return stand_in::last_error();
}

const char* hipGetErrorName(hipError_t error) {
    switch (error) {
        case hipSuccess: return "hipSuccess";
        case hipErrorIllegalState: return "hipErrorIllegalState";
        case hipErrorInvalidConfiguration: return "hipErrorInvalidConfiguration";
        case hipErrorInvalidDevice: return "hipErrorInvalidDevice";
        case hipErrorInvalidHandle: return "hipErrorInvalidHandle";
        case hipErrorInvalidImage: return "hipErrorInvalidImage";
        case hipErrorInvalidValue: return "hipErrorInvalidValue";
        case hipErrorNoDevice: return "hipErrorNoDevice";
        case hipErrorNotFound: return "hipErrorNotFound";
        case hipErrorNotReady: return "hipErrorNotReady";
        case hipErrorOutOfMemory: return "hipErrorOutOfMemory";
        case hipErrorStreamCaptureInvalidated: return "hipErrorStreamCaptureInvalidated";
        case hipErrorStreamCaptureIsolation: return "hipErrorStreamCaptureIsolation";
        case hipErrorStreamCaptureUnjoined: return "hipErrorStreamCaptureUnjoined";
        case hipErrorStreamCaptureUnsupported: return "hipErrorStreamCaptureUnsupported";
        default: return "hipErrorUnknown";
    }
}

const char* hipGetErrorString(hipError_t error) {
    return hipGetErrorName(error);
}
