// The implicit matrix product on a wave's matrix instructions, for 16-bit data in any layout and
// direction. One kernel serves every vendor; a small file for each supplies the instruction.
#include "core/ops/convolution/portable/tile_kernel.hpp"
#include "core/ops/convolution/solvers.hpp"

namespace tandem::convolution {
namespace {

std::string_view file_for(MatrixUnit unit) {
    switch (unit) {
        case MatrixUnit::nvidia_mma: return "kernels_cl/nvidia/convolution_mma.cl";
        case MatrixUnit::amd_mfma: return "kernels_hip/convolution_mfma.hip";
        case MatrixUnit::amd_wmma_rdna3: return "kernels_hip/convolution_wmma_rdna3.hip";
        case MatrixUnit::amd_wmma_rdna4: return "kernels_hip/convolution_wmma_rdna4.hip";
        case MatrixUnit::none: break;
    }
    return "";
}

TileKernel kernel_for(const DeviceFacts& device) {
    return {.file = file_for(device.matrix_unit),
            .depth = 32,
            .additions = 2,
            .staged_bytes = 2,
            .load_cost = 128};
}

struct Matrix {
    using Problem = convolution::Problem;
    using Config = TileKernel::Config;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (file_for(device.matrix_unit).empty()) return "a device with matrix instructions";
        if (!is_16_bit(problem.w.type)) return "fp16 or bf16 data";
        return TileKernel::refusal(problem, device);
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        return kernel_for(device).configs(problem, device);
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        return kernel_for(device).plan(problem, device, config);
    }
};

}  // namespace

extern constexpr Solver matrix_solver =
    make_solver<Matrix>({3, "ConvMatrixCore", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution
