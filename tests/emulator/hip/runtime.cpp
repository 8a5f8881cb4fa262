#include "tests/emulator/hip/runtime.hpp"

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <sstream>

#include "tests/emulator/hip/release.hpp"

namespace stand_in {
namespace {

unsigned wave_width_of(const std::string& architecture) {
    if (architecture.starts_with("xe")) return std::stoul(architecture.substr(2));
    return architecture.starts_with("gfx9") ? 64 : 32;
}

std::vector<Device> read_devices() {
    const char* chosen = std::getenv("HIP_STAND_IN_DEVICES");
    std::istringstream names(chosen != nullptr ? chosen : "gfx90a,gfx1100,gfx1201");
    std::vector<Device> found;
    for (std::string name; std::getline(names, name, ',');) {
        const unsigned local_kib = name == "sm_90"    ? 227
                                   : name == "sm_80"  ? 163
                                   : name == "gfx950" ? 160
                                                      : 64;
        found.push_back({.architecture = name,
                         .wave_width = wave_width_of(name),
                         .local_bytes = local_kib << 10U,
                         .descends = !found.empty()});
    }
    return found;
}

}  // namespace

hipError_t enter(const std::function<void()>& body) {
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    try {
        body();
        if (!has_trap_of({7, 0}, {INT_MAX, 0})) last_error() = hipSuccess;
        return hipSuccess;
    } catch (const Refusal& refusal) {
        last_error() = refusal.error;
        return refusal.error;
    }
}

hipError_t& last_error() {
    thread_local hipError_t error = hipSuccess;
    return error;
}

void crash(const char* cause) {
    std::fprintf(stderr, "The HIP stand-in crashes as ROCm would: %s\n", cause);
    std::abort();
}

const std::vector<Device>& devices() {
    static const auto& all = *new std::vector(read_devices());
    return all;
}

int& current_device() {
    thread_local int device = 0;
    return device;
}

}  // namespace stand_in
