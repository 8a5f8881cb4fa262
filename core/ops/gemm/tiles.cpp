#include "core/ops/gemm/tiles.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/gemm/tile_order.h"
}

namespace tandem::gemm {
namespace {

using kernel::fast_divmod;

constexpr TileConfig smallest_tile{32, 32, 1};
constexpr auto usual_tiles =
    std::to_array<TileConfig>({{64, 64, 1}, {128, 32, 1}, {128, 64, 1}, {128, 128, 1}});
constexpr auto matrix_tiles =
    std::to_array<TileConfig>({{64, 128, 1}, {256, 64, 1}, {256, 128, 1}, {128, 256, 1}});

kernel::TileOrder order_of(const Gemm& gemm, const TileConfig& tile) {
    constexpr int64_t widest_panel = 16;
    const int64_t columns = divide_up(gemm.shape.n, tile.n);
    int64_t panel = std::min(columns, widest_panel);
    while (columns % panel != 0) --panel;
    return {fast_divmod(panel), fast_divmod(divide_up(gemm.m(), tile.m)),
            fast_divmod(columns / panel), fast_divmod(gemm.shape.batch)};
}

/// Where the epilogue folds, its tensors all go on from one row of a plane to the next as the
/// output does, so a vector may too.
MatrixAccess reduction_access(const Gemm& gemm) {
    const bool runs_along_rows = gemm.shape.rows.fast_outer.value == 1 &&
                                 gemm.epilogue.output.spatial[SPATIAL_AXES - 1] == 1;
    if (!gemm.folds || !runs_along_rows) return gemm.output_access();
    const MatrixAccess access = gemm.folded_output_access();
    return {access.along_second, std::min(access.width, 4)};
}

}  // namespace

void define_folded_store(ProgramSpec& program, const Gemm& gemm, const Atom& atom, bool folds) {
    const bool clamps = folds && only_clamps(gemm.epilogue.activation);
    const bool has_addends = folds && (gemm.epilogue.steps & ADDEND_STEPS) != 0;
    // An atom that is short of registers has none for its columns' scales and biases.
    const bool rounds_first = clamps && !has_addends && is_16_bit(gemm.output_type()) &&
                              atom.is_matrix && atom.most_accumulators > 64;
    program.define({{"FOLDS", folds},
                    {"ACTIVATION_CLAMPS", clamps},
                    {"MAY_HAVE_ADDENDS", has_addends},
                    {"ROUNDS_FIRST", rounds_first}});
}

TiledGemm::TiledGemm(AtomFor atom_for, const Gemm& gemm, TileLoader loader,
                     const DeviceFacts& device)
    : atom_(atom_for(gemm, device)), gemm_(gemm), loader_(std::move(loader)), device_(device) {}

TileLayout TiledGemm::layout_of(const TileConfig& config) const {
    return {config.m, config.n, {atom_, gemm_, loader_.a, loader_.b}, device_};
}

/// Those that fit the device and its grid.
std::vector<TileConfig> TiledGemm::tiles() const {
    std::vector<TileConfig> list(usual_tiles.begin(), usual_tiles.end());
    if (atom_.is_matrix) {
        std::ranges::copy_if(matrix_tiles, std::back_inserter(list), [&](const TileConfig& tile) {
            return 2 * int64_t{gemm_.m()} > tile.m && 2 * int64_t{gemm_.shape.n} > tile.n;
        });
    } else if (device_.has_few_registers || device_.max_group_size < 128) {
        list.push_back(smallest_tile);
    }
    std::erase_if(list, [&](const TileConfig& tile) {
        return !layout_of(tile).fits ||
               tile_count(tile) > Grid::max_threads / TileLayout::max_threads;
    });
    return list;
}

int64_t TiledGemm::tile_count(const TileConfig& tile) const {
    return divide_up(gemm_.m(), tile.m) * divide_up(gemm_.shape.n, tile.n) * gemm_.shape.batch;
}

/// The phases take turns, each with about as many tiles as run at once. What they share then stays
/// in the cache, and with few tiles the longest phases start first.
std::array<int64_t, 3> TiledGemm::grid_of(int64_t tiles) const {
    if (loader_.phases == 1) return {tiles, 1, 1};
    const int64_t turns =
        std::clamp<int64_t>(tiles / (2 * device_.compute_units), 1, Grid::max_outer_groups);
    return {round_up(divide_up(tiles, turns), device_.dies), loader_.phases, turns};
}

Refusal TiledGemm::refusal() const {
    if (device_.max_group_size < 64 || device_.local_bytes < 16 << 10)
        return "a device with groups of 64 threads and 16 KB of local memory";
    if (!atom_.needs.empty()) return atom_.needs;
    return first_unmet({{!tiles().empty(), "fewer than 2^24 tiles"}});
}

/// In multiply-adds of the busiest compute unit.
double TiledGemm::estimated_time(const TileConfig& config) const {
    // Storing a result costs several loads, and more if no other group multiplies meanwhile.
    const TileLayout layout = layout_of(config);
    const double store_cost = (layout.fills_unit ? 3.75 : 3) * (config.splits > 1 ? 3 : 1);
    const double area = config.m * config.n;
    const auto k =
        static_cast<double>(round_up(divide_up(gemm_.shape.k, config.splits), atom_.k()));
    const auto per_group = [&](double share_of_k) {
        return share_of_k * k * (area + atom_.load_cost * (config.m + config.n)) +
               area * atom_.load_cost * store_cost;
    };
    const int launches = config.splits > 1 ? loader_.phases : 1;
    const int64_t groups = tile_count(config) * config.splits * loader_.phases / launches;
    int64_t per_unit = divide_up(groups, device_.compute_units);
    if (layout.runs_in_pairs && loader_.phases == 1) per_unit = round_up(per_unit, 2);

    // A small group alone leaves a unit idle at every barrier. With a matrix atom, any group that
    // is alone also waits for narrow loads, whatever its tile.
    constexpr double loads_waited_for_each_k = 375;
    const bool waits =
        atom_.is_matrix &&
        std::min(loader_.a.width, loader_.b.width) * size_of(gemm_.type) < TileLoader::vector_bytes;
    const double mean = per_group(loader_.mean_share_of_k);
    const double alone = (layout.fills_unit ? 1 : 1.5) * (launches > 1 ? mean : per_group(1)) +
                         (waits ? loads_waited_for_each_k * k * atom_.load_cost : 0);
    // Beside a matrix atom's speed, the reduction's launch counts.
    constexpr double loads_in_a_launch = 80'000;
    const double reduction =
        config.splits > 1 && atom_.is_matrix ? loads_in_a_launch * atom_.load_cost : 0;
    return launches * (std::max(mean * static_cast<double>(per_unit), alone) + reduction);
}

/// No split, and those that would give each compute unit two or four groups.
std::vector<int> TiledGemm::split_choices(const TileConfig& tile) const {
    constexpr int least_steps = 4;  // Of the atom's shorter kind.
    const int most = gemm_.accumulates_floats() ? std::min(max_splits(gemm_.results()),
                                                           gemm_.shape.k / atom_.k() / least_steps)
                                                : 1;
    std::vector<int> choices{1};
    for (const int per_unit : {2, 4}) {
        const int64_t filling = per_unit * device_.compute_units / tile_count(tile);
        if (const int64_t splits = std::min<int64_t>(filling, most); splits > choices.back())
            choices.push_back(static_cast<int>(splits));
    }
    return choices;
}

std::vector<TileConfig> TiledGemm::configs() const {
    // A fused GEMM stays one launch unless most of the device would be idle. A search may still
    // find a split faster.
    const bool is_fused = gemm_.epilogue.activation != miopenActivationPASTHRU ||
                          (gemm_.epilogue.steps & ~STEP_BLEND) != 0;
    const bool stays_whole =
        is_fused && 4 * tile_count(usual_tiles.front()) >= device_.compute_units;

    std::vector<std::pair<std::tuple<bool, bool, double>, TileConfig>> ranked;
    for (TileConfig config : tiles()) {
        const bool is_cramped = layout_of(config).is_cramped;
        for (const int splits : split_choices(config)) {
            config.splits = splits;
            ranked.push_back(
                {{is_cramped, stays_whole && splits > 1, estimated_time(config)}, config});
        }
    }
    std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
    std::vector<TileConfig> list;
    list.reserve(ranked.size());
    for (const auto& [rank, config] : ranked) list.push_back(config);
    return list;
}

void TiledGemm::append(Plan& plan, TileConfig config) const {
    if (!layout_of(config).fits) {
        const TileConfig best = configs().front();
        config = {best.m, best.n, config.splits};
    }
    const TileLayout layout = layout_of(config);
    Gemm gemm = gemm_;
    gemm.split_k(config.splits, layout.k);
    const bool splits_k = gemm.shape.splits > 1;
    // On a CPU this kernel gives up speed to share programs, and the general store serves all.
    const bool stores_partials = device_.is_gpu && splits_k;
    const bool folds = device_.is_gpu && !splits_k && gemm.folds && gemm.accumulates_floats() &&
                       widens_to_float(gemm.output_type());
    MatrixAccess output = folds ? gemm.folded_output_access() : gemm.output_access();
    // Partial sums are dense, whatever the output's strides.
    if (stores_partials)
        output.width = (output.along_second ? gemm.shape.n : gemm.m()) % 4 == 0 ? 4 : 1;

    Launch launch{gemm.program(loader_.file, output),
                  loader_.kernel,
                  {layout.threads, grid_of(tile_count(config) * gemm.shape.splits)},
                  loader_.arguments};
    ProgramSpec& program = launch.program;
    program.parts = {atom_.file};
    layout.define(launch);
    for (const auto* more : {&atom_.definitions, &loader_.definitions})
        program.definitions.insert(program.definitions.end(), more->begin(), more->end());
    define_folded_store(program, gemm, atom_, folds);
    const int additions = layout.k / atom_.terms_at_once;
    const int64_t steps = divide_up(gemm.shape.k_per_split, layout.k);
    program.define({{"STEP_ADDITIONS", additions},
                    promotion_for(gemm.type == miopenInt8 ? 0 : steps * additions),
                    {"DIES", device_.dies},
                    {"SPLITS_K", stores_partials},
                    {"HAS_PHASES", loader_.phases > 1},
                    {"A_ALONG_K", loader_.a.along_second},
                    {"A_WIDTH", loader_.a.width},
                    {"B_ALONG_K", loader_.b.along_second},
                    {"B_WIDTH", loader_.b.width}});

    const auto alignment_of = [&](MatrixAccess access) {
        return gemm.shape.k > 0 ? access.width * size_of(gemm.type) : 1;
    };
    launch.arguments.insert(
        launch.arguments.end(),
        {constant(gemm.shape), constant(order_of(gemm, config)),
         BufferArgument{loader_.slots[0], alignment_of(loader_.a)},
         BufferArgument{loader_.slots[1], alignment_of(loader_.b)},
         BufferArgument{temporary_slot, splits_k ? output.width * size_of(miopenFloat) : 1}});
    append_epilogue_arguments(launch.arguments, gemm.output_type(),
                              splits_k ? 1 : output.width * size_of(gemm.output_type()));
    plan.launches.push_back(std::move(launch));
    if (splits_k) gemm.append_reduction(plan, reduction_access(gemm), device_);
}

}  // namespace tandem::gemm
