/** @file
 * Trains a small convolutional network on Fashion-MNIST through Tandem's public API, alone or under
 * mpirun. */
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include "examples/train/training.hpp"

namespace tandem::train {
namespace {

struct Options {
    std::filesystem::path data = "/usr/share/datasets/fashion-mnist";
    std::vector<std::string> devices;
    Schedule schedule;
};

/** The default device, and unless TANDEM_DEVICE chose it, the others of its backend and kind. */
std::vector<std::string> default_devices() {
    const Handle handle;
    const tandemDevice_t& chosen = handle.device();
    const char* named = std::getenv("TANDEM_DEVICE");
    if (named != nullptr && *named != 0) return {chosen.name};
    int count = 0;
    check(tandemGetDeviceCount(&count));
    std::vector<std::string> names;
    for (int index = 0; index < count; ++index) {
        const tandemDevice_t* device = nullptr;
        check(tandemGetDevice(index, &device));
        const bool is_alike = device->backend == chosen.backend && device->isGpu == chosen.isGpu;
        if (is_alike && device->obstacle == nullptr) names.emplace_back(device->name);
    }
    return names;
}

void run(const Options& options, const Ranks& ranks) try {
    const Dataset training_set(options.data, "train");
    const Dataset test_set(options.data, "t10k");
    const auto devices = options.devices.empty() ? default_devices() : options.devices;
    const Handle handle(devices[ranks.own_on_machine() % devices.size()]);
    fmt::print("rank {} of {} trains on {} ({})\n", ranks.own(), ranks.count(),
               handle.device().name, handle.device().model);
    std::fflush(stdout);
    train(handle, ranks, options.schedule, training_set, test_set);
} catch (const std::exception& error) {
    if (ranks.count() == 1) throw;
    throw std::runtime_error(fmt::format("rank {}: {}", ranks.own(), error.what()));
}

}  // namespace
}  // namespace tandem::train

int main(int argc, char** argv) try {
    tandem::train::Options options;
    tandem::train::Schedule& schedule = options.schedule;
    CLI::App program("Trains a small network on Fashion-MNIST, alone or under mpirun.",
                     "tandem-train");
    program.option_defaults()->always_capture_default();
    program.add_option("--data", options.data, "The folder of the four IDX files");
    program
        .add_option("--device", options.devices,
                    "Names from `tandem devices`, which a machine's ranks take in turn")
        ->default_str("");
    program.add_option("--epochs", schedule.epochs, "Passes over the images")
        ->check(CLI::Range(1, 10'000));
    program.add_option("--batch", schedule.batch, "Images a step, shared between the ranks")
        ->check(CLI::Range(1, 10'000));
    program.add_option("--rate", schedule.rate, "The highest learning rate")
        ->check(CLI::Range(1e-6, 1e6));
    program.add_option("--seed", schedule.seed, "For the first weights and the images' order");
    CLI11_PARSE(program, argc, argv);
    // The parser's range lets a NaN through.
    if (std::isnan(schedule.rate)) throw std::runtime_error("--rate is not a number");
    tandem::train::run(options, tandem::train::Ranks());
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "train: %s\n", error.what());
    return 1;
}
