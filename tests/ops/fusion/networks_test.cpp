// The convolutions of tools/workloads/fusion-networks.txt at full size, with a bias and ReLU, with
// every solver, through a fusion plan and through Find 2.0.
//
// The reference would take minutes for a batch of 64. So a batch repeats a few images, and an
// image of the output whose bytes equal those of one already checked needs no arithmetic.
#include <cstring>
#include <fstream>

#include "core/api/handle.hpp"
#include "tests/compile/targets.hpp"
#include "tests/ops/convolution/solutions.hpp"

namespace tandem::test {
namespace {

/// Odd, so that no tile or wrapped index can mistake an image for its twin.
constexpr std::int64_t period = 3;

/// Each in fp32 NCHW and in fp16 NHWC.
std::vector<ConvolutionCase> read_layers() {
    std::vector<ConvolutionCase> layers;
    std::ifstream file(data_path("fusion-networks.txt"));
    int number = 0;
    for (std::string line; std::getline(file, line);) {
        ++number;
        if (!line.starts_with("conv ")) continue;
        const auto flag = [&](const char* name) {
            return std::stoll(line.substr(line.find(name) + 3));
        };
        ConvolutionCase layer{
            .name = fmt::format("fp32_nchw_line{}", number),
            .x = {flag(" -n"), flag(" -c"), flag(" -H"), flag(" -W")},
            .w = {flag(" -k"), flag(" -c"), flag(" -y"), flag(" -x")},
            .pads = {flag(" -p"), flag(" -q")},
            .strides = {flag(" -u"), flag(" -v")},
            .fusion = {.bias = true, .activation = {{miopenActivationRELU, 0.25, 0.75, 0.5}}}};
        layers.push_back(layer);
        layer.name = fmt::format("fp16_nhwc_line{}", number);
        layer.type = miopenHalf;
        layer.layouts = {miopenTensorNHWC};
        layers.push_back(layer);
    }
    return layers;
}

/// A layer at full size, and a trial of its first few images.
class Layer {
public:
    Layer(const support::Handle& handle, const ConvolutionCase& given)
        : few(handle, first_images(given), Direction::forward, Data::reals),
          x(handle, given.descriptions().x),
          y(handle, given.descriptions().y),
          handle_(handle) {
        const reference::Bytes block = few[Trial::x].read();
        for (std::size_t start = 0; start < x.size(); start += block.size()) {
            support::check(tandemWrite(handle, x.data(), start, block.data(),
                                       std::min(block.size(), x.size() - start)));
        }
    }

    /// Checks every element, and resets the output.
    void expect_right() const {
        const reference::Bytes all = y.read();
        y.reset();
        reference::Bytes checked;
        for (std::size_t start = 0; start < all.size(); start += few.output().size()) {
            const std::size_t size = std::min(few.output().size(), all.size() - start);
            if (!checked.empty() && std::memcmp(&all[start], checked.data(), size) == 0) continue;
            checked.resize(few.output().size());
            std::memcpy(checked.data(), &all[start], size);
            support::check(
                tandemWrite(handle_, few.output().data(), 0, checked.data(), checked.size()));
            ASSERT_TRUE(few.is_right()) << "from byte " << start;
        }
    }

    Trial few;
    TestTensor x;
    TestTensor y;

private:
    static ConvolutionCase first_images(ConvolutionCase given) {
        given.x[0] = std::min(given.x[0], period);
        return given;
    }

    const support::Handle& handle_;
};

class FusedNetworks : public CaseTest<ConvolutionCase> {};

TEST_P(FusedNetworks, MatchReference) {
    const Layer layer(handle, given());
    const PlanWithArguments fused = layer.few.plan(layer.x);
    ASSERT_SUCCESS(miopenCompileFusionPlan(handle, fused.plan));
    for_each_solver([&] {
        ASSERT_SUCCESS(fused.execute(handle, layer.x, layer.y));
        layer.expect_right();
    });
    const std::size_t solvers =
        api::handle_of(handle).selector().latest_shortlist()->candidates.size();

    const std::vector<Solution> solutions =
        find_solutions(handle, problem_of(layer.few, layer.x, layer.y));
    EXPECT_EQ(solutions.size(), solvers);
    for (const Solution& solution : solutions) {
        ASSERT_SUCCESS(solution.run(handle, arguments_of(layer.few, layer.x, layer.y)));
        EXPECT_EQ(handle.last_solver(), solution.solver());
        layer.expect_right();
    }
}

TANDEM_CASES(Full, FusedNetworks, read_layers());

bool reads(const Launch& launch, Slot slot) {
    bool is_read = false;
    for_each_buffer(launch, [&](const BufferArgument& buffer) { is_read |= buffer.slot == slot; });
    return is_read;
}

std::ptrdiff_t launches_besides_weight_transforms(const Plan& plan) {
    return std::ranges::count_if(plan.launches, [&](const Launch& launch) {
        return &launch == &plan.launches.back() || reads(launch, convolution::slot::input) ||
               !reads(launch, convolution::slot::weights);
    });
}

class FusedLaunches : public DeviceTest {};

TEST_P(FusedLaunches, ConvolutionBiasAndActivationAreOne) {
    std::vector<DeviceFacts> devices = made_up_gpus();
    devices.push_back(api::handle_of(handle).queue().device());
    // The layers of one image have 49 tiles, and are split on a device over four times as wide.
    std::erase_if(devices, [](const DeviceFacts& device) { return device.compute_units > 4 * 49; });
    const std::vector<ConvolutionCase> layers = read_layers();
    ASSERT_EQ(layers.size(), 50U);
    for (const DeviceFacts& device : devices) {
        for (const ConvolutionCase& layer : layers) {
            for (const Candidate& candidate :
                 Shortlist::guess(layer.problem(), device).candidates) {
                // A library's product has no epilogue.
                if (candidate.plan.uses_gemm_library()) continue;
                EXPECT_EQ(launches_besides_weight_transforms(candidate.plan), 1)
                    << candidate.solver->name << " on " << layer << " for " << device.model;
            }
        }
    }
}

TANDEM_SUITE(Smoke, FusedLaunches);

}  // namespace
}  // namespace tandem::test
