// Matmul on Hopper's tensor cores and TMA (kernels_cl/nvidia/hopper/matmul.cl). wgmma's M runs
// along the columns of c, and its N along the rows.
#include "core/ops/gemm/hopper.hpp"

#include <utility>

#include "core/ops/matmul/lowering.hpp"

namespace tandem::kernel {
#include "kernels_cl/nvidia/hopper/matmul.h"
}

namespace tandem::matmul {
namespace {

using namespace gemm::hopper;

struct HopperConfig {
    int n;  ///< Of one wgmma.
    int consumers;
    int splits;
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

    /// As wgmma names them. For c, `k` stands for the columns.
    Mapped a;
    Mapped b;
    Mapped c;
};

/// A step has a fixed cost, so a narrow tile takes a deep one, of up to 48 KB.
int step_mmas(const HopperConfig& config, int64_t k_bytes) {
    const int lines = config.consumers * WGMMA_M + config.n;
    int mmas = lines <= 96 ? 16 : lines <= 192 ? 8 : 4;
    while (mmas > 4 && mmas * WGMMA_K_BYTES >= k_bytes) mmas /= 2;
    return mmas;
}

/// A configuration worked out for a problem.
struct Design {
    Design(const Operands& operands, const HopperConfig& config, const DeviceFacts& device)
        : gemm(operands.gemm) {
        const int mmas =
            step_mmas(config, divide_up(gemm.shape.k, config.splits) * size_of(gemm.type));
        const int k_bytes = mmas * WGMMA_K_BYTES;
        step_k = k_bytes / size_of(gemm.type);
        gemm.split_k(config.splits, step_k);
        stores_by_tma = operands.can_store_by_tma() && gemm.shape.splits == 1;
        tile = {.n = config.n,
                .a_blocks = config.consumers,
                .step_mmas = mmas,
                .a_block_bytes = WGMMA_M * k_bytes,
                .b_part_bytes = config.n * k_bytes,
                .loaded_part_bytes = config.n * k_bytes,
                .staging_bytes = stores_by_tma ? config.consumers * config.n * LINE_BYTES : 0,
                .consumers = config.consumers};
        tiles = tile.grid(gemm.shape.n, divide_up(gemm.m(), config.n), gemm.shape.splits,
                          gemm.shape.batch);
        tile.staging_aliases_stages =
            tiles.count <= device.compute_units && !has_addend(gemm.epilogue);
    }

    [[nodiscard]] int64_t steps() const { return divide_up(gemm.shape.k_per_split, step_k); }

    /// The constants were read off an H200.
    [[nodiscard]] double estimated_cycles(const DeviceFacts& device) const {
        // A narrow wgmma reads more for each product, which costs power and so clock speed.
        constexpr double columns_of_overhead = 24;
        constexpr double cycles_between_steps = 300;
        constexpr double least_cycles_per_mma = 24;
        constexpr double fetched_bytes_per_cycle = 60;
        constexpr double cycles_between_tiles = 500;
        const StepCosts costs = tile.step_costs();
        const double step =
            std::max({costs.multiplying * (1 + columns_of_overhead / tile.n),
                      costs.fetched / fetched_bytes_per_cycle,
                      cycles_between_steps + least_cycles_per_mma * tile.step_mmas});
        const double storing =
            cycles_between_tiles + (stores_by_tma ? 3 : 12) * tile.consumers * tile.n;
        return static_cast<double>(divide_up(tiles.count, device.compute_units)) *
                   (static_cast<double>(steps()) * step + storing) +
               starting_cycles(tiles.count, device) +
               (gemm.shape.splits > 1 ? reduction_cycles(gemm.shape.splits * gemm.results(), device)
                                      : 0);
    }

    gemm::Gemm gemm;
    int step_k;
    bool stores_by_tma;
    TileShape tile{};
    kernel::TileGrid tiles{};
};

/// Every shape of tile that the problem can use, as yet unsplit.
std::vector<HopperConfig> tile_configs(const Operands& operands) {
    std::vector<HopperConfig> configs;
    for (const int n : {16, 32, 64, 96, 128, 160, 192, 224, 256}) {
        if (operands.b.is_transposed() && n % CHUNK_COLUMNS != 0) continue;
        configs.push_back({n, 1, 1});
        if (operands.gemm.shape.n > WGMMA_M) configs.push_back({n, 2, 1});
        if (n >= operands.gemm.m()) break;
    }
    return configs;
}

struct Hopper {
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

    /// MatmulFewRows streams a matrix past a single vector a little faster.
    static bool suits(const Problem& problem, const DeviceFacts& /*device*/) {
        return std::min(problem.m(), problem.n()) > 1;
    }

    static std::vector<HopperConfig> configs(const Problem& problem, const DeviceFacts& device) {
        constexpr int least_steps = 2;
        const Operands operands(problem);
        std::vector<std::pair<double, HopperConfig>> estimates;
        for (const HopperConfig& config : tile_configs(operands)) {
            const Design whole(operands, config, device);
            const int64_t most = whole.gemm.has_wide_index
                                     ? 1
                                     : std::clamp<int64_t>(whole.steps() / least_steps, 1,
                                                           gemm::max_splits(whole.gemm.results()));
            // No split, and those that fill half of the device or all of it.
            int splits = 0;
            for (const int units : {0, device.compute_units / 2, device.compute_units}) {
                const auto filling =
                    static_cast<int>(std::clamp<int64_t>(units / whole.tiles.count, 1, most));
                if (std::exchange(splits, filling) == filling) continue;
                const HopperConfig split{config.n, config.consumers, splits};
                estimates.emplace_back(Design(operands, split, device).estimated_cycles(device),
                                       split);
            }
        }
        return gemm::likeliest(std::move(estimates));
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device,
                     const HopperConfig& config) {
        Operands operands(problem);
        const Design design(operands, config, device);
        const gemm::Gemm& gemm = design.gemm;
        const bool is_split = gemm.shape.splits > 1;
        if (is_split) operands.matmul.epilogue.output = gemm.partials_view(true);
        const kernel::MatmulTiling tiling{design.tiles, design.tile.layout(device).value(),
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
                                    {"STORES_BY_TMA", design.stores_by_tma}}},
                                  "multiply_hopper",
                                  {.n = config.n,
                                   .step_mmas = design.tile.step_mmas,
                                   .tiles = design.tiles.count,
                                   .steps = design.steps(),
                                   .consumers = config.consumers},
                                  device);
        launch.arguments = {operand_map(operands.b, operands.slots[0], config.n),
                            operand_map(operands.a, operands.slots[1], WGMMA_M),
                            constant(operands.matmul), constant(gemm.shape), constant(tiling)};
        append_epilogue(launch, gemm.type, gemm.epilogue, is_split, 1);
        if (design.stores_by_tma) {
            const MapAxes axes = operands.c.axes(gemm.shape, config.n, WGMMA_M);
            append_tma_store(launch, gemm.epilogue, outgrows_cache(problem.c.bytes()),
                             [&](Slot place) { return tensor_map({place}, axes, problem.c.type); });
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
