// Depthwise convolution from a patch in local memory, in all three directions
// (kernels_cl/portable/convolution/patch/depthwise.cl and depthwise_wgrad.cl).
#include <numeric>

#include "core/ops/convolution/portable/patch/solver.hpp"
#include "core/ops/convolution/portable/register_store.hpp"

namespace tandem::convolution {
namespace {

/// How a filter's rows fall into segments (kernels_cl/portable/convolution/patch/segments.cl).
struct Segments {
    explicit Segments(const Correlation& shape) {
        constexpr int longest_segment = 9;
        constexpr int widest_step = 4;
        const auto& [layers, rows, columns] = shape.axes;
        const int common = std::gcd(columns.stride, columns.dilation);
        const int tap_step = std::min(columns.stride / common, std::max(columns.taps, 1));
        const auto in_subimage = static_cast<int>(divide_up(std::max(columns.taps, 1), tap_step));
        pixel_step = columns.dilation / common;
        taps = pixel_step > widest_step
                   ? 1
                   : even_part(in_subimage, 1 + (longest_segment - 1) / pixel_step);
        if (taps == 1) pixel_step = 1;
        const int64_t in_row = columns.taps > 0 ? tap_step * divide_up(in_subimage, taps) : 0;
        is_ragged = in_row * taps != columns.taps;
        layout = {index_shape(1, {layers.taps, rows.taps, in_row}), tap_step};
    }

    kernel::TapSegments layout{};
    int taps;  ///< Of the longest.
    int pixel_step;
    bool is_ragged;
};

struct DepthwisePatch {
    static Refusal refusal(const Problem& problem, const DeviceFacts& /*device*/) {
        return first_unmet({
            {widens_to_float(problem.w.type), "fp32, fp16 or bf16 data"},
            {is_depthwise(problem), "one channel and one filter in each of several groups"},
            {tap_count(lower_forward(problem)) <= 192, "a filter of at most 192 taps"},
        });
    }

    /// ConvDepthwise takes a filter in blocks of 3x3, for strips of several rows. Where those are
    /// well filled, it is quicker with a stride and in NCHW, and in a weight gradient.
    static bool suits(const Problem& problem, const DeviceFacts& device) {
        const Correlation shape = lower_forward(problem);
        const auto& [layers, rows, columns] = shape.axes;
        const int taps = rows.taps * columns.taps;
        if (!device.is_gpu) return false;
        if (rows.output == 1 || taps == 1) return true;
        const bool has_vectors =
            shape.input.group == 1 && shape.groups % register_store::width == 0;
        if (problem.direction == Direction::backward_weights) {
            return taps > 9 && (!has_vectors || columns.stride == 1);
        }
        // With few taps, it gains only where a unit has room for several groups, and where the
        // last slice leaves little empty.
        const int slice_width = SLICE_BYTES / size_of(problem.w.type);
        const bool fills_slices =
            5 * round_up(shape.groups, slice_width) <= 6 * int64_t{shape.groups};
        const bool streams = shape.input.group == 1 && (fills_slices || !has_vectors) &&
                             columns.stride == 1 && is_16_bit(problem.w.type) &&
                             device.large_local_bytes > 64 << 10;
        return taps > 9 || phase_count(problem) > 1 || (layers.taps == 1 && streams);
    }

    static std::vector<PatchTiling::Tile> tiles(const Problem& /*problem*/,
                                                const DeviceFacts& device) {
        constexpr int threads = WORKERS * SLICE_WORDS;
        if (device.has_few_registers) return {{4 * WORKERS, threads}};
        return {{20 * WORKERS, threads}, {12 * WORKERS, threads}, {4 * WORKERS, threads}};
    }

    [[nodiscard]] int strip() const { return tiling.tile.pixels / WORKERS; }

    [[nodiscard]] int registers() const { return 32 + 2 * strip(); }

    [[nodiscard]] double tile_cycles() const {
        const double per_segment =
            2.0 * strip() * segments.taps + 3.0 * (strip() + 2 * segments.taps);
        return tiling.access_cycles() + 2 * per_segment * segments.layout.shape.count;
    }

    [[nodiscard]] Launch launch(std::string_view file, std::string_view kernel,
                                MatrixAccess output) const {
        Launch launch{
            .program = register_store::program(file, problem, device, output,
                                               {{"STRIP", strip()},
                                                {"SEGMENT_TAPS", segments.taps},
                                                {"SEGMENT_STEP", segments.pixel_step},
                                                {"IS_RAGGED", segments.is_ragged},
                                                {"STORES_ALONG_CHANNELS", output.along_second}}),
            .kernel = kernel};
        return launch;
    }

    const Problem& problem;
    PatchTiling tiling;
    const DeviceFacts& device;
    Segments segments{tiling.shape};
};

struct DepthwiseFprop : DepthwisePatch {
    static constexpr bool is_wgrad = false;

    [[nodiscard]] int most_taps() const {
        return static_cast<int>(round_up(std::max(tiling.layout.taps.count, 1), 32));
    }
    [[nodiscard]] int most_segments() const {
        return static_cast<int>(round_up(std::max(segments.layout.shape.count, 1), 32));
    }

    [[nodiscard]] MatrixAccess output() const {
        const int access = tiling.output_access();
        return {access != ALONG_PIXELS, std::clamp(access, 1, 4 / size_of(problem.w.type))};
    }

    [[nodiscard]] int local_bytes() const {
        const int pixels = tiling.tile.pixels;
        const int transposed = output().along_second ? 0 : SLICE_WORDS * (pixels + 1) * 4;
        return tiling.slice_width() * (most_taps() * 4 + 12) + tiling.feed_bytes() + transposed +
               pixels * tiling.index_bytes() + most_segments() * 12 + 16;
    }

    [[nodiscard]] double group_cycles() const { return 1000 + 10.0 * tiling.layout.taps.count; }

    void append(Plan& plan, int64_t most_groups) const {
        Launch own = launch("kernels_cl/portable/convolution/patch/depthwise.cl",
                            "convolve_depthwise_patch", output());
        tiling.start(own, tiling.grid_height(most_groups), local_bytes(), device);
        own.program.define({{"MOST_TAPS", most_taps()}, {"MOST_SEGMENTS", most_segments()}});
        if (device.is_gpu && problem.epilogue.activation == miopenActivationPASTHRU)
            own.program.define({{"EPILOGUE_ACTIVATION", miopenActivationPASTHRU}});
        own.arguments.emplace_back(constant(segments.layout));
        append_epilogue_arguments(own.arguments, problem, output().width * size_of(problem.w.type));
        plan.launches.push_back(std::move(own));
    }
};

struct DepthwiseWgrad : DepthwisePatch {
    static constexpr bool is_wgrad = true;

    [[nodiscard]] int local_bytes() const {
        return std::max(tiling.feed_bytes(),
                        WORKERS * segments.taps * (tiling.slice_width() + 1) * 4) +
               16;
    }
    [[nodiscard]] double group_cycles() const { return 1500 + 10.0 * tiling.layout.taps.count; }

    void append(Plan& plan, int64_t most_groups) const {
        const int block_segments = even_part(segments.layout.shape.count, WORKERS);
        const int64_t blocks = divide_up(segments.layout.shape.count, block_segments);
        const int64_t groups = tiling.grid_height(
            std::min(most_groups / blocks, max_splits(lower(problem)) * tiling.slices()));
        const int64_t additions = divide_up(WORKERS, WORKERS / block_segments) * strip();

        Launch own = launch("kernels_cl/portable/convolution/patch/depthwise_wgrad.cl",
                            "depthwise_patch_wgrad", {false, 1});
        tiling.start(own, groups, local_bytes(), device);
        own.grid.groups[2] = blocks;
        own.program.define({{"BLOCK_SEGMENTS", block_segments},
                            promotion_for(additions * divide_up(tiling.layout.tiles, groups))});
        own.arguments.insert(own.arguments.end(),
                             {constant(segments.layout), BufferArgument{temporary_slot}});
        plan.launches.push_back(std::move(own));
        append_reduction(plan, problem, groups, device);
    }
};

constexpr auto algorithm = miopenConvolutionAlgoDirect;

}  // namespace

extern constexpr Solver depthwise_patch_solver =
    make_solver<PatchSolver<DepthwiseFprop>>({28, "ConvDepthwisePatch", algorithm});
extern constexpr Solver depthwise_patch_wgrad_solver =
    make_solver<PatchSolver<DepthwiseWgrad>>({29, "ConvDepthwisePatchWeights", algorithm});

}  // namespace tandem::convolution
