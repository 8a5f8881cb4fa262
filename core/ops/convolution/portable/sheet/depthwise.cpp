// Depthwise convolution from a patch in local memory, in all three directions
// (kernels_cl/portable/convolution/sheet/depthwise.cl and depthwise_wgrad.cl).
#include <numeric>

#include "core/ops/convolution/portable/register_store.hpp"
#include "core/ops/convolution/portable/sheet/solver.hpp"

namespace tandem::convolution {
namespace {

/// How a filter's rows fall into runs (kernels_cl/portable/convolution/sheet/runs.cl).
struct Runs {
    explicit Runs(const Correlation& shape) {
        constexpr int longest_run = 9;
        constexpr int widest_step = 4;
        const auto& [layers, rows, columns] = shape.axes;
        const int common = std::gcd(columns.stride, columns.dilation);
        const int tap_step = std::min(columns.stride / common, std::max(columns.taps, 1));
        const auto in_plane = static_cast<int>(divide_up(std::max(columns.taps, 1), tap_step));
        slot_step = columns.dilation / common;
        taps = slot_step > widest_step ? 1 : even_part(in_plane, 1 + (longest_run - 1) / slot_step);
        if (taps == 1) slot_step = 1;
        const int64_t in_row = columns.taps > 0 ? tap_step * divide_up(in_plane, taps) : 0;
        is_ragged = in_row * taps != columns.taps;
        layout = {index_shape(1, {layers.taps, rows.taps, in_row}), tap_step};
    }

    kernel::Runs layout{};
    int taps;  ///< Of the longest.
    int slot_step;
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
    /// well filled, it is quicker with a stride and in planes, and in a weight gradient.
    static bool suits(const Problem& problem, const DeviceFacts& device) {
        const Correlation shape = lower_forward(problem);
        const auto& [layers, rows, columns] = shape.axes;
        const int taps = rows.taps * columns.taps;
        if (!device.is_gpu) return false;
        if (rows.output == 1 || tap_count(shape) == 1) return true;
        const bool has_vectors =
            shape.input.group == 1 && shape.groups % register_store::width == 0;
        if (problem.direction == Direction::backward_weights) {
            // A sheet's extra slots cost as much as its outputs.
            const bool is_mostly_extras = 2 * columns.output < 3 * columns.taps;
            return taps > 9 && !(has_vectors && (columns.stride > 1 || is_mostly_extras));
        }
        // With few taps, it gains only where a unit has room for several groups.
        const bool streams = shape.input.group == 1 && columns.stride == 1 &&
                             is_16_bit(problem.w.type) && device.large_local_bytes > 64 << 10;
        return taps > 9 || (layers.taps == 1 && (phase_count(problem) > 1 || streams));
    }

    static std::vector<Sheet::Tile> tiles(const Problem& /*problem*/, const DeviceFacts& device) {
        constexpr int threads = WORKERS * SLICE_WORDS;
        if (device.has_few_registers) return {{4 * WORKERS, threads}};
        return {{20 * WORKERS, threads}, {12 * WORKERS, threads}, {4 * WORKERS, threads}};
    }

    [[nodiscard]] int strip() const { return sheet.tile.slots / WORKERS; }

    [[nodiscard]] int registers() const { return 32 + 2 * strip(); }

    [[nodiscard]] double tile_cycles() const {
        const double per_run = 2.0 * strip() * runs.taps + 3.0 * (strip() + 2 * runs.taps);
        return sheet.access_cycles() + 2 * per_run * runs.layout.shape.count;
    }

    [[nodiscard]] Launch launch(std::string_view file, std::string_view kernel,
                                MatrixAccess output) const {
        const bool has_addends = problem.epilogue.blends || problem.epilogue.residual;
        return {.program = {file,
                            {{"ELEMENT_TYPE", problem.w.type},
                             {"WIDE_INDEX", sheet.has_wide_index},
                             {"MAY_HAVE_ADDENDS", has_addends},
                             {"OUTPUT_ALONG_N", output.along_second},
                             {"OUTPUT_WIDTH", output.width},
                             {"STRIP", strip()},
                             {"RUN_TAPS", runs.taps},
                             {"RUN_STEP", runs.slot_step},
                             {"IS_RAGGED", runs.is_ragged}}},
                .kernel = kernel};
    }

    const Problem& problem;
    Sheet sheet;
    const DeviceFacts& device;
    Runs runs{sheet.shape};
};

struct DepthwiseFprop : DepthwisePatch {
    static constexpr bool is_wgrad = false;

    [[nodiscard]] int most_taps() const {
        return static_cast<int>(round_up(std::max(sheet.layout.taps.count, 1), 32));
    }
    [[nodiscard]] int most_runs() const {
        return static_cast<int>(round_up(std::max(runs.layout.shape.count, 1), 32));
    }

    [[nodiscard]] MatrixAccess output() const {
        const int access = sheet.output_access();
        return {access != ALONG_SLOTS, std::clamp(access, 1, 4 / size_of(problem.w.type))};
    }

    [[nodiscard]] int local_bytes() const {
        const int slots = sheet.tile.slots;
        const int transposed = output().along_second ? 0 : SLICE_WORDS * (slots + 1) * 4;
        return sheet.slice_width() * (most_taps() * 4 + 12) + sheet.feed_bytes() + transposed +
               slots * sheet.index_bytes() + most_runs() * 12 + 16;
    }

    [[nodiscard]] double group_cycles() const { return 1000 + 10.0 * sheet.layout.taps.count; }

    void append(Plan& plan, int64_t most_groups) const {
        Launch own = launch("kernels_cl/portable/convolution/sheet/depthwise.cl",
                            "convolve_depthwise_patch", output());
        sheet.start(own, sheet.groups_of_slice(most_groups), local_bytes(), device);
        own.program.define({{"MOST_TAPS", most_taps()}, {"MOST_RUNS", most_runs()}});
        gemm::define_activation(own.program, problem.epilogue.activation,
                                problem.epilogue.activation == miopenActivationPASTHRU);
        own.arguments.emplace_back(constant(runs.layout));
        append_epilogue_arguments(own.arguments, problem, output().width * size_of(problem.w.type));
        plan.launches.push_back(std::move(own));
    }
};

struct DepthwiseWgrad : DepthwisePatch {
    static constexpr bool is_wgrad = true;

    [[nodiscard]] int local_bytes() const {
        return std::max(sheet.feed_bytes(), WORKERS * runs.taps * (sheet.slice_width() + 1) * 4) +
               16;
    }
    [[nodiscard]] double group_cycles() const { return 1500 + 10.0 * sheet.layout.taps.count; }

    void append(Plan& plan, int64_t most_groups) const {
        const int block_runs = even_part(runs.layout.shape.count, WORKERS);
        const int64_t blocks = divide_up(runs.layout.shape.count, block_runs);
        const int64_t groups = sheet.groups_of_slice(
            std::min(most_groups / blocks, max_splits(lower(problem)) * sheet.slices()));
        const int64_t additions = divide_up(WORKERS, WORKERS / block_runs) * strip();

        Launch own = launch("kernels_cl/portable/convolution/sheet/depthwise_wgrad.cl",
                            "depthwise_patch_wgrad", {false, 1});
        sheet.start(own, groups, local_bytes(), device);
        own.grid.groups[2] = blocks;
        own.program.define({{"BLOCK_RUNS", block_runs},
                            promotion_for(additions * divide_up(sheet.layout.tiles, groups))});
        own.arguments.insert(own.arguments.end(),
                             {constant(runs.layout), BufferArgument{temporary_slot}});
        plan.launches.push_back(std::move(own));
        append_reduction(plan, problem, groups, device);
    }
};

constexpr auto algorithm = miopenConvolutionAlgoDirect;

}  // namespace

extern constexpr Solver depthwise_patch_solver =
    make_solver<OnSheets<DepthwiseFprop>>({28, "ConvDepthwisePatch", algorithm});
extern constexpr Solver depthwise_patch_wgrad_solver =
    make_solver<OnSheets<DepthwiseWgrad>>({29, "ConvDepthwisePatchWeights", algorithm});

}  // namespace tandem::convolution
