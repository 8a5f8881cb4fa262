#include "driver/check/speed.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include <fmt/core.h>

#include "driver/operation.hpp"
#include "driver/stopwatch.hpp"
#include "driver/workload.hpp"

namespace tandem::driver::check {
namespace {

struct Layer {
    std::string_view name;
    std::string_view command;
    miopenDataType_t type_on_gpu;
};

constexpr std::array<Layer, 5> layers{{
    {"3x3 convolution", "conv -c 128 -H 28 -W 28 -k 128 -p 1 -q 1 -F 1", miopenFloat},
    {"3x3 convolution", "conv -c 256 -H 28 -W 28 -k 256 -p 1 -q 1 -F 1", miopenHalf},
    {"1x1 convolution", "conv -c 256 -H 56 -W 56 -k 64 -y 1 -x 1 -F 1", miopenHalf},
    {"depthwise 3x3", "conv -c 144 -g 144 -H 56 -W 56 -k 144 -p 1 -q 1 -F 1", miopenHalf},
    {"batch norm", "bnorm -c 256 -H 56 -W 56 -m 1 -F 1 -s 1", miopenHalf},
}};

/** Both for a millisecond. */
struct Limits {
    double flops = 0;
    double bytes = 0;
};

std::string measure(const Handle& handle, Limits& limits) {
    constexpr std::size_t beyond_any_cache = std::size_t{256} << 20;
    const std::size_t bytes = std::min(beyond_any_cache, handle.device().memoryBytes / 16);
    const Buffer source(handle, bytes);
    const Buffer destination(handle, bytes);
    source.write(reference::Bytes(bytes, std::byte{1}));
    const auto copy = [&] {
        client::check(tandemCopy(handle, destination.get(), source.get(), bytes));
    };
    copy();
    const double milliseconds = median_milliseconds(copy, [&] { handle.wait(); });
    double peak = 0;
    client::check(tandemMeasurePeak(handle, &peak));
    limits = {.flops = peak / 1e3, .bytes = 2 * static_cast<double>(bytes) / milliseconds};
    return fmt::format(
        "Limits: {:.0f} GFLOP/s of plain fp32 arithmetic, and {:.1f} GB/s in a copy.\n"
        "A share is of the tighter one. Matrix cores, Winograd and caches can exceed it.\n\n"
        "{:16} {:4} {:>5}  {:22} {:>9} {:>9} {:>7} {:>6}",
        limits.flops / 1e6, limits.bytes / 1e6, "NHWC layer", "type", "batch", "solver", "ms",
        "GFLOP/s", "GB/s", "share");
}

std::string time_layer(const Handle& handle, const Layer& layer, const Limits& limits) {
    const tandemDevice_t& device = handle.device();
    const Overrides overrides{.batch = std::clamp(device.computeUnits, 2, 64),
                              .type = device.isGpu ? layer.type_on_gpu : miopenFloat,
                              .choices = {.layout = "NHWC"}};
    const Problem problem =
        parse_workload(std::string(layer.command), "a layer", overrides).problems.front();
    const auto operation = run_once(handle, problem.command);
    const double milliseconds = operation->benchmark();
    const double flops = problem.summary.flops / milliseconds;
    const double bytes = problem.summary.bytes / milliseconds;
    const std::string share =
        limits.flops > 0
            ? fmt::format("{:.0f}%", 100 * std::max(flops / limits.flops, bytes / limits.bytes))
            : "-";
    return fmt::format("{:16} {:4} {:5}  {:22} {:9.3f} {:9.0f} {:7.1f} {:>6}", layer.name,
                       problem.type(), *overrides.batch, solver_name(operation->solver()),
                       milliseconds, flops / 1e6, bytes / 1e6, share);
}

}  // namespace

std::vector<Step> speed_steps(const std::string& device) {
    const auto limits = std::make_shared<Limits>();
    std::vector<Step> steps{
        {"measuring the limits", [=] { return measure(Handle(device), *limits); }}};
    for (const Layer& layer : layers) {
        steps.push_back({fmt::format("timing {}", layer.command),
                         [=] { return time_layer(Handle(device), layer, *limits); }});
    }
    return steps;
}

}  // namespace tandem::driver::check
