// Depthwise convolution on a CPU with at most 3x3 taps and the channels last, in all three
// directions (kernels_cl/cpu/convolution/depthwise.cl).
#include "core/ops/convolution/cpu/boxes.hpp"
#include "core/ops/convolution/cpu/own_kernel.hpp"
#include "core/ops/gemm/cpu.hpp"

namespace tandem::kernel {
#include "kernels_cl/cpu/convolution/depthwise.h"
}

namespace tandem::convolution {
namespace {

namespace cpu = gemm::cpu;

struct CpuDepthwise {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = cpu::refusal(problem.w.type, device); !reason.empty())
            return reason;
        const int width = cpu::RegisterTile(device).width;
        const Correlation shape = walked_shape(problem);
        const auto is_small = [](const Axis& axis) {
            return axis.taps <= MAX_SIDE && axis.input_dilation <= 2;
        };
        return first_unmet({
            {is_depthwise(problem), "one channel and one filter in each of several groups"},
            {!has_vectorised_tensor(problem) && problem.x.strides[1] == 1 &&
                 problem.y.strides[1] == 1 && problem.groups >= width,
             "channels last, and at least a vector of them"},
            {shape.axes[0].taps == 1 && std::ranges::all_of(shape.axes, is_small),
             "at most 3x3 taps, and a data gradient's strides to be at most 2"},
            folded_epilogue(problem),
            // The last vector overlaps the one before it, so some results are stored twice.
            {problem.groups % width == 0 || !(problem.epilogue.blends || problem.epilogue.residual),
             "channels that fill whole vectors, or no beta and no residual"},
            {fits_gemm_indices(problem) && problem.groups <= Grid::max_outer_groups,
             "fewer than 2^30 positions, and at most 65535 groups"},
        });
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        // A small weight gradient is spared split-K's reduction, if each core gets so many
        // channels. A large one loses more by reading only a part of each pixel.
        constexpr int ample_channels = 24;
        constexpr int64_t small_elements = 1 << 20;
        const int width = cpu::RegisterTile(device).width;
        const Correlation shape = walked_shape(problem);
        IndexSpace outputs(shape.images, shape, &Axis::output, false);
        outputs.max_extents = {1, 1, MAX_BOX_PIXELS, MAX_BOX_PIXELS};
        const Boxes boxes = cut_into_boxes(outputs, MAX_BOX_PIXELS);
        int box_shares = std::min(device.compute_units, count_of(boxes));
        if (is_wgrad(problem)) {
            const auto wanted =
                divide_up(int64_t{ample_channels} * device.compute_units, shape.groups);
            if (problem.x.element_count() < small_elements)
                box_shares = std::min(box_shares, static_cast<int>(wanted));
            box_shares = std::min(box_shares, max_splits(lower(problem)));
        }
        const int64_t channel_shares = cpu::balanced_parts(
            divide_up(shape.groups, width), MAX_CHANNELS / width, box_shares, device);
        return plan_with(problem,
                         {.file = "kernels_cl/cpu/convolution/depthwise.cl",
                          .name = is_wgrad(problem) ? "depthwise_wgrad" : "convolve_depthwise",
                          .grid = {1, {box_shares, channel_shares, 1}},
                          .shape = shape,
                          .layout = constant(boxes)},
                         device);
    }
};

}  // namespace

extern constexpr Solver cpu_depthwise_solver =
    make_solver<CpuDepthwise>({12, "ConvCpuDepthwise", miopenConvolutionAlgoDirect});

}  // namespace tandem::convolution
