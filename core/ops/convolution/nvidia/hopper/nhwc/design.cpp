#include "core/ops/convolution/nvidia/hopper/nhwc/design.hpp"

namespace tandem::convolution::hopper {
namespace {

int channel_tile_count(const Correlation& shape, DataType type) {
    return static_cast<int>(divide_up(shape.channels, line_elements(type)));
}

/// TMA is slow to fill the end of a line with zeros, so few channels get short lines.
int k_bytes(const Correlation& shape, DataType type) {
    const auto bytes = static_cast<unsigned>(std::min(shape.channels, LINE_BYTES) * size_of(type));
    return std::clamp(static_cast<int>(std::bit_ceil(bytes)), WGMMA_K_BYTES, LINE_BYTES);
}

Store store_for(const Operands& operands, const NhwcConfig& config) {
    if (config.splits > 1) return Store::direct;
    return config.nchw_store != 0 ? static_cast<Store>(config.nchw_store) : usual_store(operands);
}

/// Every shape of tile, as yet with one block of filters and unsplit.
std::vector<NhwcConfig> tile_configs(const Operands& operands) {
    std::vector<NhwcConfig> configs;
    for (int tile_n = 32; tile_n <= 256; tile_n += 32) {
        for (int has_halo = 0; has_halo <= (halo_rows(operands.shape) ? 1 : 0); ++has_halo) {
            configs.push_back({tile_n, 1, has_halo, 0, 1});
            for (const Store store : nchw_stores(operands))
                configs.push_back({tile_n, 1, has_halo, static_cast<int>(store), 1});
        }
    }
    return configs;
}

/// The split-K that gives every multiprocessor a tile, while a tile is still worth starting.
int filling_splits(const NhwcDesign& design, const DeviceFacts& device) {
    constexpr int least_steps = 3;
    const int64_t steps = design.steps() / phase_count(design.shape);
    return static_cast<int>(std::min<int64_t>({device.compute_units / design.tiling.tiles.count,
                                               steps / std::max(least_steps, design.tile.b_reuses),
                                               max_splits(design.shape)}));
}

StepCosts step_costs(const NhwcDesign& design, const MappedTensor& input,
                     const DeviceFacts& device) {
    constexpr double surcharge_of_short_line = 1.8;
    StepCosts costs = design.tile.step_costs();
    if (design.layout(device).pipelines[FILTERS].is_resident != 0)
        costs.fetched -= design.tile.a_blocks * design.tile.a_block_bytes;
    if (input.major_axis == MajorAxis::inner &&
        design.shape.channels * size_of(input.type) % design.line_bytes != 0)
        costs.fetched *= 1 + surcharge_of_short_line / design.tiling.channel_tiles;
    return costs;
}

/// Without any packing.
double estimated_cycles(const Problem& problem, const NhwcDesign& design, const MappedTensor& input,
                        const DeviceFacts& device) {
    const int tiles = design.tiling.tiles.count;
    const int64_t splits = design.tiling.tiles.splits.value;
    const int64_t outputs = problem.output().element_count();
    const auto rounds = static_cast<double>(divide_up(tiles, device.compute_units));
    const double steps =
        std::max(rounds * static_cast<double>(design.steps()) / phase_count(design.shape),
                 static_cast<double>(design.steps_of_longest_phase())) /
        static_cast<double>(splits);
    const double busy =
        steps * step_cycles(step_costs(design, input, device), tiles, device) +
        rounds * storing_cycles(design.store, design.shape, design.box, design.tile.n);
    const bool measures_later = problem.gives_statistics && design.measuring_groups(device) == 0;
    return starting_cycles(tiles, device) +
           overlapped(busy, streaming_cycles(problem.input().bytes() + problem.output().bytes())) +
           (splits > 1 ? reduction_cycles(splits * outputs, device) : 0) +
           (measures_later ? reduction_cycles(outputs / 4, device) : 0);
}

}  // namespace

std::vector<std::pair<double, NhwcConfig>> nhwc_estimates(const Problem& problem,
                                                          const DeviceFacts& device) {
    const Operands operands(lower(problem), problem.w.type);
    MappedTensor weights = operands.weights();
    weights.is_constant = problem.has_packed_weights;
    const double packing = packing_cycles(operands.input, weights, device);
    const int most_blocks = operands.shape.filters > BLOCK_FILTERS ? 2 : 1;
    const bool keeps_to_few = is_lone_large_image(problem);
    std::vector<std::pair<double, NhwcConfig>> estimates;
    const auto consider = [&](const NhwcConfig& config, const Box& box) {
        const NhwcDesign design(operands, config, box, device);
        const double reluctance = keeps_to_few && config.tile_n % 128 != 0 ? 2 : 1;
        if (design.tile.layout(device)) {
            estimates.emplace_back(
                packing + reluctance * estimated_cycles(problem, design, operands.input, device),
                config);
        }
        return filling_splits(design, device);
    };
    for (NhwcConfig config : tile_configs(operands)) {
        const std::optional<Box> box = box_for(operands, config);
        for (; box && config.filter_blocks <= most_blocks; ++config.filter_blocks) {
            NhwcConfig split = config;
            split.splits = consider(config, *box);
            if (split.splits > 1 && config.nchw_store == 0 && !problem.needs_wide_index())
                consider(split, *box);
        }
    }
    return estimates;
}

std::optional<Box> box_for(const Operands& operands, const NhwcConfig& config) {
    const Correlation& shape = operands.shape;
    const auto store = static_cast<Store>(config.nchw_store);
    const bool loads_lines = operands.input.major_axis == MajorAxis::w;
    const bool has_lines = loads_lines || store == Store::tma_nchw;
    if (has_lines && config.tile_n % CHUNK_COLUMNS != 0) return std::nullopt;
    return best_box(shape, {.positions = config.tile_n,
                            .halo = halo_of(shape, config),
                            .prefers_wide = shape.epilogue.output.spatial[width] == 1,
                            .width_multiple = has_lines ? CHUNK_COLUMNS : 1,
                            .accepts = [&](const Box& box) {
                                return takes(store, shape, box) &&
                                       (!loads_lines || has_whole_lines(box));
                            }});
}

NhwcDesign::NhwcDesign(const Operands& operands, const NhwcConfig& config, const Box& chosen,
                       const DeviceFacts& device)
    : shape(operands.shape),
      box(chosen),
      patch(box.with_halo(halo_of(shape, config))),
      store(store_for(operands, config)),
      line_bytes(k_bytes(shape, operands.input.type)) {
    const Axis& down = shape.axes[height];
    const int extra_lines = patch.lines() - box.lines();
    tile = {.n = config.tile_n,
            .a_blocks = config.filter_blocks,
            .step_mmas = line_bytes / WGMMA_K_BYTES,
            .b_reuses =
                extra_lines > 0 ? static_cast<int>(divide_up(down.taps, down.input_dilation)) : 1,
            .a_block_bytes = BLOCK_FILTERS * line_bytes,
            .b_part_bytes = (config.tile_n + extra_lines) * line_bytes,
            .loaded_part_bytes = patch.lines() * line_bytes,
            .staging_bytes = staging_bytes(store, shape, box, config.tile_n)};
    tiling = {.boxes = cover(shape, box),
              .channel_tiles = channel_tile_count(shape, operands.input.type)};
    std::ranges::transform(lengths_of(shape, &Axis::input_dilation), tiling.phases, fast_divmod);
    tiling.tiles =
        tile.grid(shape.filters, tiling.boxes.grid.count, config.splits, phase_count(shape));

    tile.staging_aliases_stages =
        tiling.tiles.count <= device.compute_units && !has_addend(shape.epilogue);
    if (extra_lines == 0) return;

    // A filter that is walked backwards has its first tap at the patch's foot.
    const bool ascends = down.dilation > 0;
    tiling.patch = {.has_halo = 1,
                    .first_row = ascends ? 0 : -*halo_rows(shape),
                    .taps = {ascends ? 0 : extra_lines * line_bytes,
                             down.dilation * box.row_lines() * line_bytes}};
}

kernel::LocalLayout NhwcDesign::layout(const DeviceFacts& device) const {
    const kernel::LocalLayout pipelines = *tile.layout(device);
    // Each split and each phase has taps of its own.
    if (tiling.tiles.splits.value > 1 || phase_count(shape) > 1) return pipelines;
    return with_resident_a(pipelines, tiling.tiles, steps(), tile.staging_bytes, device);
}

int64_t NhwcDesign::steps_of_longest_phase() const {
    int64_t count = tiling.channel_tiles;
    for (const Axis& axis : shape.axes) count *= divide_up(axis.taps, axis.input_dilation);
    return count;
}

int64_t NhwcDesign::measuring_groups(const DeviceFacts& device) const {
    const int64_t most = std::min(tiling.tiles.count, device.compute_units);
    const int64_t groups = most - most % tiling.tiles.m.value;
    const bool can_measure = store == Store::tma && phase_count(shape) == 1 && groups > 0;
    constexpr double most_lengthening = 1.1;
    return can_measure &&
                   static_cast<double>(divide_up(tiling.tiles.count, groups)) <=
                       most_lengthening * static_cast<double>(divide_up(tiling.tiles.count, most))
               ? groups
               : 0;
}

}  // namespace tandem::convolution::hopper
