// ConvHopper: fprop and dgrad as an implicit GEMM on wgmma and TMA, and wgrad too in TF32
// (kernels_cl/nvidia/hopper/convolution/nhwc/kernel.cl). operands.hpp fits the tensors to TMA,
// and design.hpp chooses the tiles.
#include "core/ops/batch_norm/statistics.hpp"
#include "core/ops/convolution/nvidia/hopper/nhwc/design.hpp"
#include "core/ops/convolution/portable/tile_loader.hpp"

namespace tandem::convolution {

extern const Solver few_channels_solver;

namespace {

using namespace hopper;

/// Makes the plan's last launch take the moments (moments.cl), on so many groups, and merges them.
void take_moments(Plan& plan, const NhwcDesign& design, int64_t groups, const DeviceFacts& device) {
    batch_norm::StoredParts parts{groups / design.tiling.tiles.m.value * design.tile.parts(),
                                  design.shape.filters, miopenDouble};
    parts.offset = plan.reserve(parts.bytes());
    Launch& launch = plan.launches.back();
    launch.grid.groups[0] = groups;
    launch.program.parts.emplace_back("kernels_cl/nvidia/hopper/convolution/nhwc/moments.cl");
    launch.program.define({{"TAKES_MOMENTS", 1}});
    launch.arguments.emplace_back(BufferArgument{temporary_slot, VECTOR_BYTES, parts.offset});
    const auto type = static_cast<DataType>(design.shape.epilogue.output_type);
    plan.launches.push_back(merge_of(parts, type, {slot::statistics}, device));
}

struct Hopper {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = common_refusal(problem, device); !reason.empty()) return reason;
        const Operands operands(lower(problem), problem.w.type);
        const MappedTensor weights = operands.weights();
        const bool uses_only_maps =
            !operands.input.packing && !weights.packing && usual_store(operands) == Store::tma;
        // ConvFewChannels is faster, and is one launch where this solver would be three.
        const bool has_few_channels = few_channels_solver.refusal(problem, device).empty() &&
                                      few_channels_solver.suits(problem, device);
        const Epilogue& epilogue = problem.epilogue;
        return first_unmet({
            {problem.direction != Direction::backward_weights || !is_16_bit(problem.w.type),
             "the forward direction or the data gradient, for 16-bit data"},
            {!has_few_channels, "a problem that ConvFewChannels does not take without packing"},
            {has_small_steps(operands.shape),
             "strides of at most 8, and no dilation in a strided data gradient"},
            {uses_only_maps || (!problem.needs_wide_index() && operands.input.fits_packing()),
             "at most 2^30 elements in a tensor, or the channels last in multiples of 8"},
            {problem.folds() && !(epilogue.blends && epilogue.residual),
             "a bias and batch norm for each filter, and a residual laid out like the output, "
             "with a beta of 0"},
        });
    }

    static bool suits(const Problem& problem, const DeviceFacts& device) {
        const Operands operands(lower(problem), problem.w.type);
        const bool packs_weights = operands.weights().packing && !problem.has_packed_weights;
        if (operands.input.packing || (packs_weights && is_launch_bound(problem)))
            return repays_packing(problem, device);
        // A small GEMM with a long K needs split-K, which ConvMatrixCore's small groups do sooner.
        constexpr int long_k = 1024;
        return !is_16_bit(problem.w.type) || !is_launch_bound(problem) ||
               k_of(lower(problem)).count < long_k || gathers(problem, device);
    }

    static std::vector<NhwcConfig> configs(const Problem& problem, const DeviceFacts& device) {
        return gemm::likeliest(nhwc_estimates(problem, device));
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const NhwcConfig& config) {
        const Operands operands(lower(problem), problem.w.type);
        MappedTensor weights = operands.weights();
        weights.is_constant = problem.has_packed_weights;

        NhwcDesign design(operands, config, *box_for(operands, config), device);
        design.tiling.layout = design.layout(device);
        // The workspace query knows nothing of the moments, and a packed input may need one.
        const int64_t measuring_groups = problem.gives_statistics && !operands.input.packing
                                             ? design.measuring_groups(device)
                                             : 0;
        if (measuring_groups > 0) design.tiling.layout.keeps_rows = 1;
        // Only a 1x1 filter can use L2 evict-first: tiles of other filters read a box at the same
        // time, but other taps read it later.
        design.tiling.layout.pipelines[INPUT].evicts_first =
            static_cast<int>(tap_count(operands.shape) == 1 && operands.input.outgrows_cache());

        Plan plan;
        Correlation shape = operands.shape;
        gemm::Gemm gemm = gemm_of(problem, shape);
        gemm.shape.splits = config.splits;
        // Ragged rows of partial sums would be written in parts of sectors, and filters never are.
        MatrixAccess access = gemm.output_access();
        access.along_second |= access.width == 1;
        const bool is_split = config.splits > 1;
        if (is_split) {
            shape.epilogue.output = gemm.partials_view(access.along_second);
            design.tiling.partials_per_split = static_cast<int>(gemm.results());
            plan.reserve(gemm.results() * config.splits * size_of(miopenFloat));
        }

        Launch launch = launch_of({.file = "kernels_cl/nvidia/hopper/convolution/nhwc/kernel.cl",
                                   .parts = {file_of(design.store)}},
                                  "convolve_hopper",
                                  {config.tile_n, design.tile.step_mmas, design.tiling.tiles.count,
                                   divide_up(design.steps_of_longest_phase(), config.splits)},
                                  device);
        launch.program.define({{"A_TRANSPOSED", weights.major_axis == MajorAxis::outer},
                               {"B_TRANSPOSED", operands.input.major_axis == MajorAxis::w}});
        const bool is_nchw = operands.input.major_axis == MajorAxis::w;
        launch.arguments = {
            operands.input.map(plan, is_nchw ? first_lines(design.patch) : design.patch,
                               lengths_of<int>(shape, &Axis::stride), design.line_bytes),
            weights.map(plan, {.images = BLOCK_FILTERS}, {1, 1, 1}, design.line_bytes),
            constant(shape), constant(design.tiling)};
        const bool pairs = stores_pairs(design.store, shape, design.box);
        append_epilogue(launch, problem.w.type, lower(problem).epilogue, is_split, pairs ? 2 : 1);
        append_store_arguments(launch, plan, design.store, operands, design.box);
        plan.launches.push_back(std::move(launch));
        if (is_split) gemm.append_reduction(plan, access, device);
        if (measuring_groups > 0) take_moments(plan, design, measuring_groups, device);
        return plan;
    }
};

}  // namespace

extern constexpr Solver hopper_solver =
    make_solver<Hopper>({4, "ConvHopper", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution
