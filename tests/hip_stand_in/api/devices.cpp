// HIP's calls for devices and errors.

#include <cstdlib>
#include <stdexcept>

#include "tests/hip_stand_in/stream.hpp"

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

}  // namespace

hipError_t hipInit(unsigned /*flags*/) {
    return enter([] { require(!devices().empty(), hipErrorNoDevice); });
}

// ROCm 6.3, the first that knows all of the default devices.
hipError_t hipRuntimeGetVersion(int* version) {
    return enter([&] { *version = 60'300'000; });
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

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
    return enter([&] {
        require_device(device);
        const stand_in::Device& described = devices()[device];
        *properties = {};
        ("Stand-in " + described.architecture).copy(properties->name, sizeof(properties->name) - 1);
        (described.architecture + ":xnack-")
            .copy(properties->gcnArchName, sizeof(properties->gcnArchName) - 1);
        properties->totalGlobalMem = stand_in::memory_bytes;
        properties->sharedMemPerBlock = described.local_bytes;
        properties->l2CacheSize = 4 << 20;
        properties->warpSize = static_cast<int>(described.wave_width);
        properties->maxThreadsPerBlock = stand_in::max_group_size;
        properties->multiProcessorCount = compute_units();
    });
}

hipError_t hipDeviceSynchronize() {
    return enter(stand_in::finish_device);
}

hipError_t hipGetLastError() {
    return stand_in::take_last_error();
}

const char* hipGetErrorName(hipError_t error) {
    switch (error) {
        case hipSuccess: return "hipSuccess";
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
