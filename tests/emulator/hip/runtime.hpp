// A stand-in for AMD's HIP runtime and hipRTC, for the tests alone. It takes the real library's
// name, so the backend as built for AMD, and any HIP program, runs on it unchanged.
//
// It is as strict as a GPU may be: what HIP forbids is refused, and queued work is put off until
// something waits for it. One lock covers all of its state, and kernels run under that lock.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <hip/hip_runtime_api.h>

namespace stand_in {

/// Thrown inside an entry point, to return an error from it.
struct Refusal {
    hipError_t error;
};

inline void require(bool holds, hipError_t error = hipErrorInvalidValue) {
    if (!holds) throw Refusal{error};
}

/// Runs the body of an entry point.
hipError_t enter(const std::function<void()>& body);

/// The calling thread's. Before ROCm 7 every call overwrites it, and from then on only a failure.
hipError_t& last_error();

/// Ends the process where ROCm would crash, or use freed memory.
[[noreturn]] void crash(const char* cause);

struct Device {
    std::string architecture;
    unsigned wave_width;
    unsigned local_bytes;  ///< The most that a group can have.
    bool descends;         ///< See Grid.
};

/// Those that HIP_STAND_IN_DEVICES lists, such as "gfx906,gfx1030"; by default one for each family
/// of AMD's matrix instructions. All but the first descend.
const std::vector<Device>& devices();

/// The calling thread's.
int& current_device();

inline constexpr int max_group_size = 1024;
inline constexpr std::size_t memory_bytes = std::size_t{8} << 30U;

}  // namespace stand_in
