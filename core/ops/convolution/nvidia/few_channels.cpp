// A correlation of up to four channels on `mma.sync` (kernels_cl/nvidia/few_channels.cl).
#include "core/ops/convolution/portable/register_store.hpp"

namespace tandem::kernel {
#include "kernels_cl/nvidia/few_channels.h"
}

namespace tandem::convolution {
namespace {

/// As many groups as have room for their registers, unless the patch is among the largest.
constexpr int groups_per_unit = 2;

struct FewChannelsConfig {
    int filters;
    int across_bits;
};

/// The outputs along each axis that a tile has.
gemm::SpatialLengths tile_of(int across_bits) {
    return {1, TILE_STRIPS >> across_bits, STRIP_POSITIONS << across_bits};
}

/// Nothing, if a tile's input does not fit in local memory.
std::optional<kernel::FewChannelsTiling> tiling_of(const Correlation& shape, int across_bits) {
    const gemm::SpatialLengths tile = tile_of(across_bits);
    gemm::SpatialLengths patch{};
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        const Axis& axis = shape.axes[index];
        patch[index] = (tile[index] - 1) * axis.stride + int64_t{axis.taps - 1} * axis.dilation + 1;
        if (patch[index] > MAX_PATCH_PIXELS) return std::nullopt;
    }
    if (patch[0] * patch[1] * patch[2] > MAX_PATCH_PIXELS) return std::nullopt;
    return kernel::FewChannelsTiling{
        .tiles = output_blocks(shape, static_cast<int>(tile[1]), static_cast<int>(tile[2])),
        .taps = index_shape(1, lengths_of(shape, &Axis::taps)),
        .rows = kernel::fast_divmod(patch[1]),
        .columns = kernel::fast_divmod(patch[2]),
        .patch_pixels = static_cast<int>(patch[0] * patch[1] * patch[2]),
        .across_bits = across_bits};
}

Correlation shape_of(const Problem& problem) {
    Correlation shape = lower(problem);
    merge_axes(shape);
    return shape;
}

MatrixAccess output_access_of(const Correlation& shape) {
    const View& view = shape.epilogue.output;
    const bool along_filters = view.inner == 1;
    const int64_t rest =
        along_filters ? shape.filters | view.spatial[2] : shape.axes[2].output | view.inner;
    const bool has_vectors = (along_filters || view.spatial[2] == 1) &&
                             (rest | view.offset | view.outer | view.spatial[0] | view.spatial[1]) %
                                     register_store::width ==
                                 0;
    return {along_filters, has_vectors ? register_store::width : 1};
}

struct FewChannels {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (device.matrix_unit != MatrixUnit::nvidia_mma) return "a device with NVIDIA's mma.sync";
        if (const Refusal reason = register_store::refusal(problem, device); !reason.empty())
            return reason;
        const Correlation shape = shape_of(problem);
        const auto is_plain = [](const Axis& axis) {
            return axis.input_dilation == 1 && axis.dilation > 0;
        };
        const Refusal reason = first_unmet({
            {is_16_bit(problem.w.type), "fp16 or bf16 data"},
            {problem.direction != Direction::backward_weights &&
                 std::ranges::all_of(shape.axes, is_plain),
             "the forward direction, or a data gradient with no stride"},
            {problem.groups == 1 && shape.channels <= PIXEL_CHANNELS,
             "one group, of at most 4 channels"},
            {!problem.needs_wide_index() && shape.filters <= Grid::max_outer_groups,
             "fewer than 2^30 elements, and at most 65535 filters"},
        });
        if (!reason.empty()) return reason;
        return configs(problem, device).empty() ? "a filter and its reach that fit in local memory"
                                                : "";
    }

    /// Images that are small beside a tile leave most of it empty. And with few products for each
    /// output, storing a plane's elements one by one takes nearly all of the time.
    static bool suits(const Problem& problem, const DeviceFacts& device) {
        const Correlation shape = shape_of(problem);
        const MatrixAccess output = output_access_of(shape);
        if (!output.along_second && output.width == 1 && shape.channels * tap_count(shape) < 16)
            return false;
        const int64_t tiles =
            tiling_of(shape, configs(problem, device).front().across_bits)->tiles.count;
        return 3 * shape.images * position_count(shape) >= tiles * TILE_STRIPS * STRIP_POSITIONS;
    }

    static std::vector<FewChannelsConfig> configs(const Problem& problem,
                                                  const DeviceFacts& /*device*/) {
        const Correlation shape = shape_of(problem);
        const int64_t taps = round_up(tap_count(shape), TAPS_PER_MMA);
        std::vector<FewChannelsConfig> configs;
        for (const int filters : {64, 32}) {
            if (taps * filters > MAX_WEIGHT_PIXELS || (filters > 32 && shape.filters <= 32))
                continue;
            for (int bits = 0; tile_of(bits)[1] > 0; ++bits) {
                if (tiling_of(shape, bits)) configs.push_back({filters, bits});
            }
        }
        std::ranges::stable_sort(configs, {}, [&](const FewChannelsConfig& config) {
            const kernel::FewChannelsTiling tiling = *tiling_of(shape, config.across_bits);
            // Staging a pixel takes about as long as storing eight outputs.
            return tiling.tiles.count * divide_up(shape.filters, config.filters) *
                   (8 * tiling.patch_pixels + TILE_STRIPS * STRIP_POSITIONS * config.filters);
        });
        return configs;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device,
                     const FewChannelsConfig& config) {
        const Correlation shape = shape_of(problem);
        const kernel::FewChannelsTiling tiling = *tiling_of(shape, config.across_bits);
        const MatrixAccess output = output_access_of(shape);
        const int64_t filter_tiles = divide_up(shape.filters, config.filters);
        const int64_t groups = std::clamp<int64_t>(
            groups_per_unit * device.compute_units / filter_tiles, 1, tiling.tiles.count);
        const int64_t own_pixels =
            round_up(divide_up(tiling.patch_pixels, FEW_CHANNELS_THREADS), 2);
        Launch launch{
            .program = register_store::program("kernels_cl/nvidia/few_channels.cl", problem, device,
                                               output,
                                               {{"TILE_FILTERS", config.filters},
                                                {"OWN_PIXELS", own_pixels},
                                                {"CHANNELS", shape.channels},
                                                {"EPILOGUE_STEPS", shape.epilogue.steps}}),
            .kernel = "convolve_few_channels",
            .grid = {FEW_CHANNELS_THREADS, {groups, filter_tiles, 1}},
            .arguments = {constant(shape), constant(tiling), BufferArgument{slot::input, 2},
                          BufferArgument{slot::weights, 2}},
            .is_dependent_launch = true};
        append_epilogue_arguments(launch.arguments, problem,
                                  output.width * size_of(problem.w.type));
        return {.launches = {std::move(launch)}};
    }
};

}  // namespace

extern constexpr Solver few_channels_solver =
    make_solver<FewChannels>({7, "ConvFewChannels", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution
