// Measures how long a process waits for the first results of a workload's forward convolutions, and
// what a call then costs the host. tools/bench-start-up runs it on empty and on warm caches.
#include <deque>

#include "core/api/handle.hpp"
#include "core/runtime/program_cache.hpp"
#include "driver/families/parts/convolution_shape.hpp"
#include "driver/stopwatch.hpp"
#include "driver/workload.hpp"

namespace {

using namespace tandem;
using client::check;

/// One set serves every layer, so that making data takes none of the time.
struct Buffers {
    client::Buffer x;
    client::Buffer w;
    client::Buffer y;
};

/// A view without a buffer, for its descriptor.
client::View described(const client::Handle& handle, const reference::Description& tensor) {
    return {handle, nullptr, tensor.type, reference::to_ints(tensor.lengths),
            tensor.layout.value()};
}

class Layer {
public:
    Layer(const client::Handle& handle, const driver::ConvolutionShape& shape)
        : x_(described(handle, shape.x)),
          w_(described(handle, shape.w)),
          y_(described(handle, shape.y)),
          descriptor_(shape.descriptor()) {}

    void find(miopenHandle_t handle, const Buffers& on) {
        int count = 0;
        check(miopenFindConvolutionForwardAlgorithm(handle, x_, on.x.get(), w_, on.w.get(),
                                                    descriptor_, y_, on.y.get(), 1, &count, &best_,
                                                    nullptr, 0, false));
    }

    void run(miopenHandle_t handle, const Buffers& on) const {
        const float one = 1;
        const float zero = 0;
        check(miopenConvolutionForward(handle, &one, x_, on.x.get(), w_, on.w.get(), descriptor_,
                                       best_.fwd_algo, &zero, y_, on.y.get(), nullptr, 0));
    }

private:
    client::View x_;
    client::View w_;
    client::View y_;
    client::Convolution descriptor_;
    miopenConvAlgoPerf_t best_{};
};

/// The backend, but that it drops every launch. Programs keep a reference to it for good.
const Backend& without_launches(const Backend& real) {
    static backend::Table table = *real.table;
    table.launch = [](backend::Queue&, backend::Kernel&, const Call&, float*) noexcept {
        return backend::Outcome{};
    };
    static Backend& copy = *new Backend(real);
    copy.table = &table;
    return copy;
}

void print_host_costs(const char* device, const std::deque<Layer>& layers, const Buffers& buffers) {
    const DeviceChoice real = choose_device(device);
    const DeviceChoice idle{&without_launches(*real.backend), real.index};
    const auto run_all = [&](api::Handle& handle) {
        for (const Layer& layer : layers) layer.run(&handle, buffers);
    };
    const auto microseconds_a_call = [&](const auto& pass) {
        pass();
        return driver::median_milliseconds(pass, [] {}) * 1000 / static_cast<double>(layers.size());
    };
    api::Handle warm(idle);
    fmt::print("  beyond its launches, a warm call takes {:.2f} us",
               microseconds_a_call([&] { run_all(warm); }));

    api::Handle fresh(idle);
    const driver::Stopwatch stopwatch;
    run_all(fresh);
    fmt::print(", and one on a new shape {:.0f} us\n",
               stopwatch.milliseconds() * 1000 / static_cast<double>(layers.size()));
}

void measure(const char* device, const driver::Workload& workload, bool finds) {
    std::vector<driver::ConvolutionShape> shapes;
    std::size_t bytes = 0;
    for (const driver::Problem& problem : workload.problems) {
        const driver::ConvolutionShape& shape = shapes.emplace_back(problem.command);
        bytes = std::max({bytes, shape.x.byte_count(), shape.w.byte_count(), shape.y.byte_count()});
    }

    const driver::Stopwatch opening;
    const client::Handle handle(device);
    const Buffers buffers{{handle, bytes}, {handle, bytes}, {handle, bytes}};
    const double opening_milliseconds = opening.milliseconds();

    std::deque<Layer> layers;
    for (const driver::ConvolutionShape& shape : shapes) layers.emplace_back(handle, shape);

    const driver::Stopwatch first_pass;
    for (Layer& layer : layers) {
        if (finds) layer.find(handle, buffers);
        layer.run(handle, buffers);
    }
    handle.wait();
    fmt::print(
        "{:.2f} s to the first results of {} layers ({} programs), after {:.2f} s to open {}\n",
        first_pass.milliseconds() / 1000, layers.size(),
        api::handle_of(handle).queue().programs().size(), opening_milliseconds / 1000,
        handle.device().model);
    print_host_costs(device, layers, buffers);
}

}  // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (words.size() != 6 || (words[2] != "fp32" && words[2] != "fp16")) {
        throw std::invalid_argument("usage: FILE DEVICE fp32|fp16 LAYOUT BATCH guess|find");
    }
    const driver::Overrides overrides{
        .batch = std::stoi(words[4]),
        .type = words[2] == "fp16" ? miopenHalf : miopenFloat,
        .choices = {.direction = driver::Direction::forward, .layout = words[3]}};
    measure(words[1].c_str(), driver::load_workload(words[0], overrides), words[5] == "find");
    return 0;
} catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
    return 1;
}
