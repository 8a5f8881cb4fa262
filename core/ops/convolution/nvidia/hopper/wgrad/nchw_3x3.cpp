// ConvHopperPlaneWeights: wgrad of a 3x3 filter on wgmma, which reads NCHW tensors in place
// (kernels_cl/nvidia/hopper/convolution/wgrad/nchw_3x3.cl).
#include <utility>

#include "core/ops/convolution/nvidia/hopper/operands.hpp"
#include "core/ops/convolution/nvidia/hopper/wgrad/split_k.hpp"

namespace tandem::convolution {
namespace {

using namespace hopper;

constexpr int element_bytes = 2;
constexpr int vector_length = VECTOR_BYTES / element_bytes;
constexpr int line_length = LINE_BYTES / element_bytes;

struct Wgrad3x3Config {
    int step_mmas;
    int splits;

    [[nodiscard]] int positions() const { return step_mmas * WGMMA_K_BYTES / element_bytes; }
};

bool has_centred_taps(const Axis& axis, int taps) {
    return axis.taps == taps && axis.padding == taps / 2 && axis.stride == 1 &&
           (taps == 1 || axis.dilation == 1) && axis.input == axis.output;
}

bool has_rows_end_to_end(const Correlation& shape, const View& view) {
    return view.spatial[width] == 1 &&
           (shape.axes[height].output == 1 || view.spatial[height] == shape.axes[width].output);
}

/// x and dy, with each plane flattened into one row.
std::array<MappedTensor, 2> flattened(const Correlation& shape, DataType type) {
    const Spatial lengths{1, 1, static_cast<int>(position_count(shape))};
    return {{{slot::input, type, shape.input, shape.images, shape.channels, lengths, MajorAxis::w},
             {slot::weights, type, shape.epilogue.output, shape.images, shape.filters, lengths,
              MajorAxis::w}}};
}

/// An odd number of vectors, so that the eight channels that a wave reads lie in different banks.
int64_t odd_pitch(int64_t elements) {
    return (divide_up(elements, vector_length) | 1) * vector_length;
}

/// Nothing, if the configuration does not fit in local memory.
std::optional<kernel::Wgrad3x3Tiling> tiling_of(const Correlation& shape,
                                                const Wgrad3x3Config& config,
                                                const DeviceFacts& device) {
    const int row = shape.axes[width].output;
    const int64_t joint =
        odd_pitch(round_up(row + 1, vector_length) + config.positions() + row + 1);
    const int spans = joint <= max_box_extent ? 1 : FILTER_SIDE;
    const auto pitch =
        static_cast<int>(spans == 1 ? joint : odd_pitch(vector_length + config.positions() + 1));
    const int input_bytes = spans * TILE_SIDE * pitch * element_bytes;
    const auto gradient_bytes =
        static_cast<int>(divide_up(config.positions(), line_length) * TILE_SIDE * LINE_BYTES);
    // Split-K loads use L2 evict-first, since all who read a box do so at about the same time.
    const int evicts_first = config.splits > 1 ? 1 : 0;
    const std::optional<kernel::LocalLayout> layout = fit_pipelines(
        {.stage_bytes = gradient_bytes,
         .loaded_bytes = gradient_bytes,
         .evicts_first = evicts_first},
        {.stage_bytes = input_bytes, .loaded_bytes = input_bytes, .evicts_first = evicts_first}, 1,
        0, device);
    if (!layout) return std::nullopt;

    const int64_t filter_tiles = divide_up(shape.filters, TILE_SIDE);
    const int64_t channel_tiles = divide_up(shape.channels, TILE_SIDE);
    const int64_t boxes_in_plane = divide_up(position_count(shape), config.positions());
    return kernel::Wgrad3x3Tiling{
        .tiles = {fast_divmod(filter_tiles), fast_divmod(channel_tiles), fast_divmod(config.splits),
                  static_cast<int>(filter_tiles * channel_tiles * config.splits)},
        .layout = *layout,
        .boxes_in_plane = fast_divmod(boxes_in_plane),
        .width = fast_divmod(row),
        .boxes = static_cast<int>(shape.images * boxes_in_plane),
        .channels = shape.channels,
        .filters = shape.filters,
        .spans = spans,
        .pitch = pitch};
}

double estimated_cycles(const Problem& problem, const Wgrad3x3Config& config,
                        const kernel::Wgrad3x3Tiling& tiling, const DeviceFacts& device) {
    // Roughly what an H100 takes. An MMA here stands for nine, one at each tap.
    constexpr double cycles_between_steps = 200;
    constexpr double cycles_per_mma = 400;
    const double fetched =
        tiling.layout.pipelines[FILTERS].loaded_bytes + tiling.layout.pipelines[INPUT].loaded_bytes;
    const double step =
        step_cycles({.multiplying = config.step_mmas * cycles_per_mma, .fetched = fetched},
                    tiling.tiles.count, device);
    const int64_t steps = divide_up(tiling.tiles.count, device.compute_units) *
                          divide_up(tiling.boxes, config.splits);
    return static_cast<double>(steps) * (step + cycles_between_steps) +
           reduction_cycles(2 * problem.w.element_count() * config.splits, device);
}

struct HopperWgrad3x3 {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = common_refusal(problem, device); !reason.empty()) return reason;
        if (problem.direction != Direction::backward_weights) return "the weight gradient";
        const Correlation shape = lower_forward(problem);
        const auto& [layers, rows, columns] = shape.axes;
        return first_unmet({
            {is_16_bit(problem.w.type), "fp16 or bf16 data"},
            {has_centred_taps(layers, 1) && layers.input == 1 &&
                 has_centred_taps(rows, FILTER_SIDE) && has_centred_taps(columns, FILTER_SIDE),
             "two spatial axes, and a 3x3 filter with a padding of 1 and no stride or dilation"},
            {has_rows_end_to_end(shape, shape.input) &&
                 has_rows_end_to_end(shape, shape.epilogue.output),
             "the channels first, and no gaps between rows"},
            {std::ranges::all_of(flattened(shape, problem.w.type), &MappedTensor::is_mappable),
             "planes that start at multiples of 8 elements"},
            {columns.output % 2 == 0 && columns.output >= vector_length,
             "an even width of at least 8"},
            {problem.w.element_count() * size_of(miopenFloat) <= Plan::max_scratch_bytes,
             "at most 2^24 weights"},
        });
    }

    /// ConvHopperWeights can fill an MMA with the taps of few channels, or with many images.
    static bool suits(const Problem& problem, const DeviceFacts& /*device*/) {
        constexpr int few_channels = 8;
        const Correlation shape = lower_forward(problem);
        const int64_t plane = position_count(shape);
        return shape.channels > few_channels && 3 * round_up(plane, line_length) <= 4 * plane;
    }

    static std::vector<Wgrad3x3Config> configs(const Problem& problem, const DeviceFacts& device) {
        const Correlation shape = lower_forward(problem);
        std::vector<std::pair<double, Wgrad3x3Config>> estimates;
        // Seven MMAs divide the planes of many networks, where a power of two would not.
        for (const int step_mmas : {4, 7, 8}) {
            const auto whole = tiling_of(shape, {step_mmas, 1}, device);
            if (!whole) continue;
            for (const int splits :
                 likely_splits(problem, whole->tiles.count, whole->boxes, device)) {
                const Wgrad3x3Config config{step_mmas, splits};
                estimates.emplace_back(
                    estimated_cycles(problem, config, *tiling_of(shape, config, device), device),
                    config);
            }
        }
        return gemm::likeliest(std::move(estimates));
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device,
                     const Wgrad3x3Config& config) {
        const Correlation shape = lower_forward(problem);
        const kernel::Wgrad3x3Tiling tiling = *tiling_of(shape, config, device);
        const auto [input, gradient] = flattened(shape, problem.w.type);

        Plan plan;
        TensorMapArgument spans = input.map(plan, {{1, 1, tiling.pitch}});
        spans.swizzle_bytes = 0;
        Launch launch = launch_of({"kernels_cl/nvidia/hopper/convolution/wgrad/nchw_3x3.cl",
                                   {{"ELEMENT_TYPE", problem.w.type}, {"A_TRANSPOSED", 0}}},
                                  "convolve_hopper_wgrad_3x3",
                                  {.n = TILE_SIDE,
                                   .step_mmas = config.step_mmas,
                                   .tiles = tiling.tiles.count,
                                   .steps = divide_up(tiling.boxes, config.splits),
                                   .consumers = FILTER_SIDE},
                                  device);
        launch.arguments = {spans, gradient.map(plan, {{1, 1, line_length}}), constant(tiling),
                            BufferArgument{temporary_slot, size_of(miopenFloat)}};
        plan.launches.push_back(std::move(launch));
        const bool overhangs = position_count(shape) % config.positions() != 0;
        WgradPartials(problem, config.splits).append_reduction(plan, problem, device, overhangs);
        return plan;
    }
};

}  // namespace

extern constexpr Solver hopper_nchw_wgrad_solver =
    make_solver<HopperWgrad3x3>({8, "ConvHopperPlaneWeights", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution
