#include "tests/hip_stand_in/runtime.hpp"

#include <cstdlib>
#include <mutex>
#include <sstream>
#include <utility>

namespace stand_in {
namespace {

thread_local hipError_t last_error = hipSuccess;

std::vector<Device> read_devices() {
    const char* chosen = std::getenv("HIP_STAND_IN_DEVICES");
    std::istringstream names(chosen != nullptr ? chosen : "gfx90a,gfx1100,gfx1201");
    std::vector<Device> found;
    for (std::string name; std::getline(names, name, ',');) {
        const unsigned local_kib = name == "sm_90" ? 227 : name == "sm_80" ? 163 : 64;
        found.push_back({.architecture = name,
                         .wave_width = name.starts_with("gfx9") ? 64U : 32U,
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
        return hipSuccess;
    } catch (const Refusal& refusal) {
        last_error = refusal.error;
        return refusal.error;
    }
}

hipError_t take_last_error() {
    return std::exchange(last_error, hipSuccess);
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
