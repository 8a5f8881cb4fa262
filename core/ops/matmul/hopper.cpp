// Matmul on Hopper's tensor cores and TMA (kernels_cl/nvidia/hopper/matmul.cl). wgmma's M runs
// along the columns of c, and its N along the rows.
#include "core/ops/gemm/hopper.hpp"

#include "core/ops/matmul/lowering.hpp"

namespace tandem::kernel {
#include "kernels_cl/nvidia/hopper/matmul.h"
}

namespace tandem::matmul {
namespace {

using namespace gemm::hopper;

struct HopperConfig {
    int n;         ///< Of one wgmma.
    int a_blocks;  ///< 1 for one consumer, 2 for two, and 4 for two that each stack two wgmmas.
    int step_mmas;
    int store_rounds;  ///< In which a block's results are staged.
    int splits;
    int band;
};

/// A matrix as TMA sees it. Its boxes are `mn_box` by `k_box`.
struct Mapped {
    [[nodiscard]] bool is_transposed() const { return strides.k != 1 && k > 1; }

    [[nodiscard]] MapAxes axes(const kernel::GemmShape& shape, int mn_box = 1,
                               int k_box = 1) const {
        const auto batch = [&](int axis, int64_t length) {
            return MapAxis{strides.batch[axis] != 0 ? length : 1, strides.batch[axis]};
        };
        const int64_t slow = shape.inner_batch[0].value;
        const int64_t fast = shape.inner_batch[1].value;
        MapAxes result{MapAxis{k, k > 1 ? strides.k : 1, k_box},
                       MapAxis{mn, mn > 1 ? strides.mn : 1, mn_box}, batch(2, fast), batch(1, slow),
                       batch(0, shape.batch / slow / fast)};
        if (is_transposed()) std::swap(result[0], result[1]);
        return result;
    }

    kernel::MatrixStrides strides;
    int mn;
    int k;
};

struct Operands : Lowered {
    explicit Operands(const Problem& problem)
        : Lowered(problem),
          a{matmul.b, gemm.shape.n, gemm.shape.k},
          b{matmul.a, gemm.m(), gemm.shape.k},
          c{{{view().group, view().spatial[0], view().spatial[1]}, view().spatial[2], view().inner},
            gemm.m(),
            gemm.shape.n} {}

    [[nodiscard]] const gemm::View& view() const { return gemm.epilogue.output; }

    /// TMA stores whole vectors.
    [[nodiscard]] bool can_store_by_tma() const {
        return is_16_bit(gemm.output_type()) && !c.is_transposed() &&
               is_mappable(c.axes(gemm.shape), gemm.output_type()) &&
               gemm.shape.n % vector_elements(gemm.output_type()) == 0;
    }

    [[nodiscard]] bool has_addend() const {
        return (gemm.epilogue.steps & (STEP_BLEND | STEP_RESIDUAL)) != 0;
    }

    /// As wgmma names them. The lines of c run along its `k`, which is the columns.
    Mapped a;
    Mapped b;
    Mapped c;
};

/// A configuration worked out for a problem.
struct Design {
    Design(const Operands& operands, const HopperConfig& config, const DeviceFacts& device)
        : gemm(operands.gemm) {
        const int k_bytes = config.step_mmas * WGMMA_K_BYTES;
        step_k = k_bytes / size_of(gemm.type);
        gemm.split_k(config.splits, step_k);
        stores_by_tma = operands.can_store_by_tma() && gemm.shape.splits == 1;
        tile = {.n = config.n,
                .a_blocks = config.a_blocks,
                .step_mmas = config.step_mmas,
                .a_block_bytes = WGMMA_M * k_bytes,
                .b_part_bytes = config.n * k_bytes,
                .loaded_part_bytes = config.n * k_bytes,
                .consumers = std::min(config.a_blocks, 2)};
        tile.staging_bytes =
            stores_by_tma ? tile.consumers * config.n / config.store_rounds * LINE_BYTES : 0;
        tiles = tile.grid(gemm.shape.n, divide_up(gemm.m(), config.n), gemm.shape.splits,
                          gemm.shape.batch);
        tile.stages_over_pipelines = tiles.count <= device.compute_units && !operands.has_addend();
    }

    [[nodiscard]] int64_t steps() const { return divide_up(gemm.shape.k_per_split, step_k); }

    [[nodiscard]] double estimated_cycles(const LocalLayout& layout, const HopperConfig& config,
                                          const DeviceFacts& device) const {
        constexpr double cycles_between_tiles = 500;
        constexpr double load_latency = 1500;
        const double cycles_per_column = stores_by_tma ? 3 * config.store_rounds : 24;
        const int ahead =
            std::min(layout.pipelines[PIPELINE_A].stages, layout.pipelines[PIPELINE_B].stages) - 1;
        const double step = std::max(step_cycles(tile.step_costs(), tiles.count, device),
                                     load_latency / (ahead - 0.5));
        const double storing =
            cycles_between_tiles + cycles_per_column * tile.n * tile.a_blocks / tile.consumers;
        return static_cast<double>(divide_up(tiles.count, device.compute_units)) *
                   (static_cast<double>(steps()) * step + storing) +
               (gemm.shape.splits > 1 ? reduction_cycles(gemm.shape.splits * gemm.results()) : 0);
    }

    gemm::Gemm gemm;
    int step_k;
    bool stores_by_tma;
    TileShape tile{};
    kernel::TileGrid tiles{};
};

/// Every shape of tile that the problem can use, as yet unsplit.
std::vector<HopperConfig> tile_configs(const Operands& operands) {
    constexpr int most_accumulators = 384;
    std::vector<HopperConfig> configs;
    int narrower = 0;
    for (const int n : {16, 32, 64, 96, 128, 160, 192, 224, 256}) {
        if (narrower >= operands.gemm.m()) break;
        if (operands.b.is_transposed() && n % CHUNK_COLUMNS != 0) continue;
        narrower = n;
        for (const int blocks : {1, 2, 4}) {
            if (blocks / 2 * WGMMA_M >= operands.gemm.shape.n ||
                (blocks == 4 && (n < 128 || 2 * n > most_accumulators)))
                continue;
            // A narrow tile needs a deeper step to keep enough bytes in flight.
            const int step_mmas = blocks * WGMMA_M + n <= 160 ? 8 : 4;
            for (int rounds = 1;
                 rounds <= (n >= 192 && blocks > 1 && operands.can_store_by_tma() ? 2 : 1);
                 ++rounds)
                configs.push_back({n, blocks, step_mmas, rounds, 1, 2048 / (blocks * WGMMA_M)});
        }
    }
    return configs;
}

struct Hopper {
    using Problem = matmul::Problem;
    using Config = HopperConfig;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason =
                gemm::hopper::refusal(problem.a.type, problem.allows_tf32, device);
            !reason.empty())
            return reason;
        const Operands operands(problem);
        const gemm::Gemm& gemm = operands.gemm;
        return first_unmet({
            {is_mappable(operands.a.axes(gemm.shape), gemm.type) &&
                 is_mappable(operands.b.axes(gemm.shape), gemm.type),
             "a stride of 1 in a and in b, and others that are multiples of 16 bytes"},
            {is_16_bit(gemm.type) || (!operands.a.is_transposed() && !operands.b.is_transposed()),
             "in TF32, a and b that both run along K"},
            {gemm.folds && !(problem.epilogue.blends && problem.epilogue.residual),
             "a bias for each column, and a residual laid out like c, with a beta of 0"},
            {(operands.can_store_by_tma() || !gemm.has_wide_index) &&
                 divide_up(gemm.m(), 16) * divide_up(gemm.shape.n, WGMMA_M) * gemm.shape.batch <=
                     kernel::max_narrow_index / 2,
             "at most 2^30 elements in a tensor, or 16-bit results in rows of whole 16 bytes"},
        });
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        constexpr int least_steps = 3;
        const Operands operands(problem);
        std::vector<std::pair<double, Config>> estimates;
        const auto consider = [&](const Config& config) {
            const Design design(operands, config, device);
            const std::optional<LocalLayout> layout = design.tile.layout(device);
            if (layout)
                estimates.emplace_back(design.estimated_cycles(*layout, config, device), config);
            return design;
        };
        for (Config config : tile_configs(operands)) {
            const Design whole = consider(config);
            config.splits = static_cast<int>(std::min<int64_t>(
                {device.compute_units / whole.tiles.count, whole.steps() / least_steps,
                 gemm::max_splits(whole.gemm.results())}));
            if (config.splits > 1 && config.store_rounds == 1 && !whole.gemm.has_wide_index)
                consider(config);
        }
        return likeliest(std::move(estimates));
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        Operands operands(problem);
        const Design design(operands, config, device);
        const gemm::Gemm& gemm = design.gemm;
        const bool is_split = gemm.shape.splits > 1;
        if (is_split) operands.matmul.epilogue.output = gemm.partials_view(true);
        const kernel::MatmulTiling tiling{design.tiles, *design.tile.layout(device), config.band,
                                          is_split ? static_cast<int>(gemm.results()) : 0};
        const auto operand_map = [&](const Mapped& matrix, Slot place, int mn_box) {
            const MapAxes axes = matrix.is_transposed()
                                     ? matrix.axes(gemm.shape, CHUNK_COLUMNS, design.step_k)
                                     : matrix.axes(gemm.shape, mn_box, line_elements(gemm.type));
            return tensor_map({place}, axes, gemm.type);
        };

        Launch launch = launch_of({"kernels_cl/nvidia/hopper/matmul.cl",
                                   {{"A_TRANSPOSED", operands.a.is_transposed()},
                                    {"B_TRANSPOSED", operands.b.is_transposed()},
                                    {"M_BLOCKS", config.a_blocks / design.tile.consumers},
                                    {"STORES_BY_TMA", design.stores_by_tma},
                                    {"STAGED_N", config.n / config.store_rounds}}},
                                  "multiply_hopper",
                                  {config.n, config.step_mmas, design.tiles.count, design.steps(),
                                   1, design.tile.consumers},
                                  device);
        launch.arguments = {operand_map(operands.b, operands.slots[0], config.n),
                            operand_map(operands.a, operands.slots[1], WGMMA_M),
                            constant(operands.matmul), constant(gemm.shape), constant(tiling)};
        append_epilogue(launch, gemm.type, gemm.epilogue, is_split, 1);
        if (design.stores_by_tma) {
            const MapAxes axes =
                operands.c.axes(gemm.shape, config.n / config.store_rounds, WGMMA_M);
            launch.arguments.insert(launch.arguments.end(),
                                    {constant(int{outgrows_cache(problem.c.bytes())}),
                                     tensor_map({slot::c}, axes, problem.c.type)});
            if (operands.has_addend())
                launch.arguments.emplace_back(tensor_map(
                    {problem.epilogue.residual ? slot::residual : slot::c}, axes, problem.c.type));
        }
        Plan plan{.launches = {std::move(launch)}};
        if (is_split) {
            const gemm::MatrixAccess output = gemm.output_access();
            gemm.append_reduction(plan, {true, output.along_second ? output.width : 1}, device);
        }
        return plan;
    }
};

}  // namespace

extern constexpr Solver hopper_solver = make_solver<Hopper>({1103, "MatmulHopper"});

}  // namespace tandem::matmul
