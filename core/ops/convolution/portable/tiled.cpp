// The implicit matrix product on plain arithmetic, for any GPU, layout and direction.
#include "core/ops/convolution/portable/tile_kernel.hpp"
#include "core/ops/convolution/solvers.hpp"

namespace tandem::convolution {
namespace {

constexpr TileKernel tiled_kernel{.file = "kernels_cl/portable/convolution/tiled.cl",
                                  .depth = 16,
                                  .additions = 16,
                                  .staged_bytes = 4,
                                  .load_cost = 24,
                                  .narrow_tile_threads = 128};

struct Tiled {
    using Problem = convolution::Problem;
    using Config = TileKernel::Config;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        return TileKernel::refusal(problem, device);
    }

    static bool suits(const Problem& /*problem*/, const DeviceFacts& device) {
        return device.is_gpu;
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        return tiled_kernel.configs(problem, device);
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        return tiled_kernel.plan(problem, device, config);
    }
};

}  // namespace

extern constexpr Solver tiled_solver =
    make_solver<Tiled>({2, "ConvTiled", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution
