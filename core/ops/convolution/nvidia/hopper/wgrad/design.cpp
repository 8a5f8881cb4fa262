#include "core/ops/convolution/nvidia/hopper/wgrad/design.hpp"

namespace tandem::convolution::hopper {
namespace {

/// The constants of the estimates here were fitted to the workloads on an H100.
double packing_cycles(const MappedTensor& tensor) {
    constexpr double bytes_per_cycle = 800;
    if (!tensor.packing) return 0;
    const int64_t elements = tensor.outer_length * tensor.view.outer;
    return static_cast<double>(elements * size_of(tensor.type)) / bytes_per_cycle;
}

/// Threads take longer over a byte than TMA does.
double copying_cycles(double copied_bytes, double mapped_bytes) {
    constexpr double cycles_between_steps = 250;
    constexpr double copied_bytes_per_cycle = 30;
    constexpr double mapped_bytes_per_cycle = 50;
    return cycles_between_steps + copied_bytes / copied_bytes_per_cycle +
           mapped_bytes / mapped_bytes_per_cycle;
}

bool overhangs_onto_input(const Correlation& shape, const Box& box) {
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        const Axis& axis = shape.axes[index];
        const int64_t next_read = int64_t{axis.output} * axis.stride - axis.padding;
        if (axis.output % box.extents[index] != 0 && next_read < axis.input) return true;
    }
    return false;
}

}  // namespace

DeviceFacts device_for(const GradientOperands& operands, DeviceFacts device) {
    // Copies of half a vector pass through the nearest cache, which has what local memory leaves.
    // With too little, few of them are in flight, and copying takes far longer.
    constexpr int64_t most_bytes = 163 << 10;
    const auto copies_halves = [](const MappedTensor& tensor) {
        return tensor.copied && tensor.copied->width * size_of(tensor.type) < VECTOR_BYTES;
    };
    if (copies_halves(operands.input) || copies_halves(operands.gradient)) {
        device.large_local_bytes = std::min(device.large_local_bytes, most_bytes);
    }
    return device;
}

WeightsDesign::WeightsDesign(const GradientOperands& operands, const WeightsConfig& config,
                             const Box& chosen)
    : box(chosen),
      patch(box.taller(reach_of(operands.shape, config))),
      overhangs(overhangs_onto_input(operands.shape, box)),
      operands_(operands) {
    const Correlation& shape = operands.shape;
    const DataType type = operands.input.type;
    const bool serves_column = config.patch_serves_column != 0;
    const int box_bytes = box.lines() * CHUNK_COLUMNS * size_of(type);
    // Threads copy whole lines.
    const int block_multiple = operands.gradient.copied ? BLOCK_FILTERS * LINE_BYTES : 1;
    const int chunks = config.columns / CHUNK_COLUMNS;
    const int part_bytes = serves_column ? patch.lines() * LINE_BYTES : chunks * box_bytes;
    bytes_between_chunks_ =
        serves_column ? shape.axes[height].dilation * box.row_lines() * LINE_BYTES : box_bytes;
    tile = {.n = config.columns,
            .a_blocks = config.filter_blocks,
            .step_mmas = config.box_points * size_of(type) / WGMMA_K_BYTES,
            .a_block_bytes = static_cast<int>(round_up(box_bytes, block_multiple)),
            .b_part_bytes = part_bytes,
            .loaded_part_bytes = part_bytes,
            .parts_overlap = serves_column && chunks < shape.axes[height].taps};
    tiling = {.boxes = cover(shape, box),
              .patch = {.serves_column = config.patch_serves_column},
              .slices = static_cast<int>(divide_up(shape.channels, CHUNK_COLUMNS))};
    tiling.tiles = tile.grid(shape.filters, divide_up(tap_count(shape) * tiling.slices, chunks),
                             config.splits);
}

std::optional<kernel::LocalLayout> WeightsDesign::layout(const DeviceFacts& device) const {
    std::optional<kernel::LocalLayout> layout = tile.layout(device);
    if (!layout) return std::nullopt;
    layout->b_chunk_bytes = bytes_between_chunks_;
    if (tile.parts_overlap) {
        layout->b_part_bytes = tile.n / CHUNK_COLUMNS * bytes_between_chunks_;
    }
    // All the tiles of a split read its boxes at about the same time, and then nothing does.
    layout->pipelines[FILTERS].evicts_first = layout->pipelines[INPUT].evicts_first =
        tiling.tiles.splits.value > 1;
    return layout;
}

double WeightsDesign::estimated_cycles(const Problem& problem, const DeviceFacts& device) const {
    constexpr double store_cycles_per_column = 16;
    constexpr double bytes_read_per_cycle = 2800;
    constexpr double share_not_overlapped = 0.4;
    const int64_t splits = tiling.tiles.splits.value;
    const auto steps = static_cast<double>(divide_up(tiling.boxes.grid.count, splits));
    const auto rounds = static_cast<double>(divide_up(tiling.tiles.count, device.compute_units));
    const auto [shorter, longer] = std::minmax(
        {rounds * steps * cycles_of_step(problem, device),
         static_cast<double>(problem.x.bytes() + problem.y.bytes()) / bytes_read_per_cycle});
    // Writing the partial sums does not overlap another tile's MMAs, so they count twice.
    const double finishing =
        has_partial_sums(problem) ? reduction_cycles(2 * splits * problem.w.element_count()) : 0;
    return packing_cycles(operands_.input) + packing_cycles(operands_.gradient) + longer +
           share_not_overlapped * shorter + rounds * store_cycles_per_column * tile.n + finishing;
}

bool WeightsDesign::has_partial_sums(const Problem& problem) const {
    const Correlation forward = lower_forward(problem);
    const bool scatters = forward.weights.inner > 1 && tap_count(forward) > 1;
    // Half of the scratch memory is left to packed copies.
    const bool has_room =
        problem.w.element_count() * size_of(miopenFloat) <= Plan::max_scratch_bytes / 2;
    return tiling.tiles.splits.value > 1 || overhangs || (scatters && has_room);
}

double WeightsDesign::cycles_of_step(const Problem& problem, const DeviceFacts& device) const {
    constexpr double least_cycles = 870;
    constexpr double larger_tensor_penalty = 0.05;
    const StepCosts costs = tile.step_costs();
    const double gradient_bytes = tile.a_blocks * tile.a_block_bytes;
    const double input_bytes = costs.fetched - gradient_bytes;
    const double copied = (operands_.gradient.copied ? gradient_bytes : 0) +
                          (operands_.input.copied ? input_bytes : 0);
    // The smaller tensor is the likelier to stay in the near half of the cache.
    const double of_larger =
        (problem.y.bytes() > problem.x.bytes() ? gradient_bytes : input_bytes) / costs.fetched;
    return std::max({least_cycles, step_cycles(costs, tiling.tiles.count, device),
                     copied > 0 ? copying_cycles(copied, costs.fetched - copied) : 0}) *
           (1 + larger_tensor_penalty * of_larger);
}

}  // namespace tandem::convolution::hopper
