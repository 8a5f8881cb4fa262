// Groups of at most 32 channels and filters on any matrix atom, in all three directions
// (kernels_cl/portable/convolution/patch/narrow.cl and narrow_wgrad.cl).
#include "core/ops/convolution/portable/patch/solver.hpp"
#include "core/ops/gemm/tiles.hpp"

namespace tandem::convolution {
namespace {

constexpr int fragment = 16;
/// A wave of the weight gradient has accumulators for so many taps.
constexpr int most_block_taps = 9;
constexpr int slice_width = SLICE_BYTES / 2;

/// Whether a group fills ConvMatrixCore's smallest tile, while here a work-group would spend much
/// of its time on the weights, or on the subimages of a long stride.
bool suits_plain_tiles(const Correlation& forward, const DeviceFacts& device) {
    constexpr int64_t few_positions_for_each_tap = 16;
    const int64_t own_positions =
        position_count(forward) * forward.images * forward.groups / device.compute_units;
    return forward.filters == slice_width && forward.channels >= fragment &&
           (forward.axes[2].stride > 2 ||
            own_positions < few_positions_for_each_tap * tap_count(forward));
}

/// TMA is slow to end a line with zeros, and Hopper's weight gradient has no line of under 64
/// channels. In NHWC, ConvMatrixCore does better still for 32.
bool beats_tma(const Problem& problem) {
    const Correlation forward = lower_forward(problem);
    const auto is_strided = [](const Axis& axis) { return axis.stride > 1; };
    if (forward.channels < fragment || std::ranges::any_of(forward.axes, is_strided)) return false;
    if (problem.direction != Direction::backward_weights) return lower(problem).channels == 24;
    return forward.axes[0].taps == 1 &&
           (forward.input.inner != 1 || forward.channels < slice_width);
}

struct Narrow {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Correlation forward = lower_forward(problem);
        return first_unmet({
            {device.matrix_unit != MatrixUnit::none, "a device with matrix instructions"},
            {is_16_bit(problem.w.type), "fp16 or bf16 data"},
            {std::max(forward.channels, forward.filters) <= slice_width && tap_count(forward) <= 81,
             "at most 32 channels and filters in a group, and at most 81 taps"},
        });
    }

    static bool suits(const Problem& problem, const DeviceFacts& device) {
        const Correlation shape = lower_forward(problem);
        if (problem.groups > 1) return !suits_plain_tiles(shape, device);
        // One group has no neighbours to share a tile with. It gains only where the other solvers
        // would load ragged channels again for every tap.
        if (tap_count(shape) == 1 || is_launch_bound(problem)) return false;
        return (shape.channels > fragment && shape.channels % 4 != 0) ||
               (device.has_warpgroup_unit && beats_tma(problem));
    }

    static std::vector<PatchTiling::Tile> tiles(const Problem& problem, const DeviceFacts& device) {
        const gemm::Atom atom = gemm::Atom::matrix(gemm_of(problem, lower(problem)), device);
        const Correlation forward = lower_forward(problem);
        const auto& [layers, rows, columns] = forward.axes;
        const bool is_wgrad = problem.direction == Direction::backward_weights;
        const bool has_one_layer =
            is_wgrad && layers.taps > 1 && rows.taps * columns.taps % most_block_taps == 0;
        std::vector<PatchTiling::Tile> list;
        // More waves would leave a weight gradient more partial sums.
        const int fewest = std::max(4 * device.wave_width, 128);
        for (int threads = is_wgrad || device.has_few_registers ? fewest : 256; threads >= fewest;
             threads /= 2) {
            for (const int pixels : {256, 128, 64}) {
                const int accumulators = pixels * slice_width / threads;
                if (accumulators <= atom.most_accumulators &&
                    accumulators * device.wave_width >= fragment * fragment)
                    list.push_back({pixels, threads, has_one_layer});
            }
        }
        return list;
    }

    [[nodiscard]] int waves() const { return tiling.tile.threads / device.wave_width; }
    [[nodiscard]] int taps() const { return tiling.layout.taps.count; }
    [[nodiscard]] gemm::Gemm gemm() const { return gemm_of(problem, tiling.shape); }
    [[nodiscard]] gemm::Atom atom() const { return gemm::Atom::matrix(gemm(), device); }

    /// Whether each fragment of 16 filters needs only the same 16 channels.
    [[nodiscard]] bool is_diagonal() const {
        return tiling.shape.channels == tiling.shape.filters &&
               fragment % tiling.shape.channels == 0;
    }

    [[nodiscard]] double tile_cycles() const {
        const double per_tap = is_diagonal() ? 0.65 : 0.9;
        return tiling.access_cycles() + tiling.tile.pixels * per_tap * taps();
    }

    [[nodiscard]] Launch launch(std::string_view file, std::string_view kernel,
                                MatrixAccess output) const {
        const gemm::Atom instructions = atom();
        Launch launch{.program = gemm().program(file, output), .kernel = kernel};
        launch.program.parts = {instructions.file};
        std::ranges::copy(instructions.definitions, std::back_inserter(launch.program.definitions));
        launch.program.define({{"IS_DIAGONAL", is_diagonal()},
                               {"TILE_K", slice_width},
                               {"A_ALONG_K", 1},
                               {"A_WIDTH", 8},
                               {"B_ALONG_K", 1},
                               {"B_WIDTH", 8},
                               {"COPIES_ASYNC", 0}});
        return launch;
    }

    const Problem& problem;
    PatchTiling tiling;
    const DeviceFacts& device;
};

struct NarrowFprop : Narrow {
    static constexpr bool is_wgrad = false;

    [[nodiscard]] int most_taps() const {
        return static_cast<int>(round_up(std::max(taps(), 1), 9));
    }
    [[nodiscard]] int n_bands() const { return waves() * fragment > tiling.tile.pixels ? 2 : 1; }
    [[nodiscard]] MatrixAccess output() const {
        const int access = tiling.output_access();
        return {access != ALONG_PIXELS, std::max(access, 1)};
    }
    [[nodiscard]] int slab_height() const {
        return fragment * (output().along_second ? waves() / n_bands() : n_bands());
    }

    [[nodiscard]] int local_bytes() const {
        const int pixels = tiling.tile.pixels;
        const int slab = slab_height() * ((output().along_second ? slice_width : pixels) + 8) * 4;
        const int storing = slab + pixels * tiling.index_bytes() + slice_width * 12;
        return most_taps() * (slice_width * SLICE_BYTES + 4) + tiling.feed_bytes() + storing + 16;
    }

    [[nodiscard]] int registers() const {
        return 72 + tiling.tile.pixels * slice_width / tiling.tile.threads;
    }
    [[nodiscard]] double group_cycles() const { return 1000 + 200.0 * taps(); }

    void append(Plan& plan, int64_t most_groups) const {
        Launch own =
            launch("kernels_cl/portable/convolution/patch/narrow.cl", "convolve_narrow", output());
        tiling.start(own, tiling.grid_height(most_groups), local_bytes(), device);
        own.program.define({{"TILE_M", tiling.tile.pixels},
                            {"TILE_N", slice_width},
                            {"N_BANDS", n_bands()},
                            {"SLAB_HEIGHT", slab_height()},
                            {"MOST_TAPS", most_taps()}});
        define_folded_store(own.program, gemm(), atom(), true);
        append_epilogue_arguments(own.arguments, problem, 2 * output().width);
        plan.launches.push_back(std::move(own));
    }
};

struct NarrowWgrad : Narrow {
    static constexpr bool is_wgrad = true;

    /// The waves of a group that leave partial sums for the same weights.
    [[nodiscard]] int sharers() const { return waves() / (is_diagonal() ? 2 : 4); }
    [[nodiscard]] int local_bytes() const { return tiling.feed_bytes(); }
    [[nodiscard]] static int registers() { return 160; }
    [[nodiscard]] double group_cycles() const {
        return 1000 + 10.0 * sharers() * tiling.shape.channels * taps();
    }

    void append(Plan& plan, int64_t most_groups) const {
        const int block_taps = device.has_few_registers || taps() <= 3 ? 3 : most_block_taps;
        const int64_t tap_blocks = divide_up(taps(), block_taps);
        const int64_t groups = tiling.grid_height(std::min(
            most_groups / tap_blocks, max_splits(lower(problem)) / sharers() * tiling.slices()));
        const int64_t additions = divide_up(tiling.tile.pixels, sharers() * atom().terms_at_once);

        Launch own = launch("kernels_cl/portable/convolution/patch/narrow_wgrad.cl", "narrow_wgrad",
                            {false, 1});
        tiling.start(own, groups, local_bytes(), device);
        own.grid.groups[2] = tap_blocks;
        own.program.define({{"TILE_M", waves() * fragment},
                            {"TILE_N", block_taps * fragment},
                            {"N_BANDS", 1},
                            {"SLAB_HEIGHT", fragment},
                            {"TILE_ADDITIONS", additions},
                            promotion_for(additions * divide_up(tiling.layout.tiles, groups))});
        own.arguments.emplace_back(BufferArgument{temporary_slot});
        plan.launches.push_back(std::move(own));
        append_reduction(plan, problem, groups * sharers(), device);
    }
};

constexpr auto algorithm = miopenConvolutionAlgoImplicitGEMM;

}  // namespace

extern constexpr Solver narrow_solver =
    make_solver<PatchSolver<NarrowFprop>>({14, "ConvNarrow", algorithm});
extern constexpr Solver narrow_wgrad_solver =
    make_solver<PatchSolver<NarrowWgrad>>({15, "ConvNarrowWeights", algorithm});

}  // namespace tandem::convolution
