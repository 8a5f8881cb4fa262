#include "driver/check/parts.hpp"

#include <fmt/core.h>

#include "driver/check/cases.hpp"
#include "driver/check/speed.hpp"
#include "driver/operation.hpp"

namespace tandem::driver::check {
namespace {

std::string describe(const std::string& name) {
    const Handle handle(name);
    const tandemDevice_t& device = handle.device();
    return fmt::format("Device: {} ({}), a {} with {} units and {:.1f} GiB\nDriver: {}",
                       device.name, device.model, device.isGpu ? "GPU" : "CPU", device.computeUnits,
                       static_cast<double>(device.memoryBytes) / (1 << 30), device.driver);
}

std::string verify(const std::string& device, const std::string& solver, const Command& pass) {
    const Handle handle(device);
    std::uint64_t id = 0;
    client::check(miopenGetSolverIdByName(solver.c_str(), &id));
    client::check(tandemSetOnlySolver(handle, id));
    for (const Check& output : run_once(handle, pass)->verify()) {
        if (output.comparison.passed()) continue;
        throw std::runtime_error(
            fmt::format("wrong result in {}: {}", output.what, output.comparison.message));
    }
    return {};
}

}  // namespace

std::vector<Step> steps_of(std::string_view part, const std::string& device) {
    if (part == device_part) return {{"opening the device", [=] { return describe(device); }}};
    if (part == speed_part) return speed_steps(device);
    std::vector<Step> steps;
    for (const Command& pass : cases_of(part)) {
        steps.push_back({pass.spelling(),
                         [=, solver = std::string(part)] { return verify(device, solver, pass); }});
    }
    return steps;
}

}  // namespace tandem::driver::check
