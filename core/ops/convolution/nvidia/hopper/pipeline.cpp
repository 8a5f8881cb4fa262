#include "core/ops/convolution/nvidia/hopper/pipeline.hpp"

#include "core/ops/convolution/phases.hpp"
#include "core/ops/convolution/promotion.hpp"

namespace tandem::convolution::hopper {
namespace {

using kernel::make_divisor;

/// For the barriers, and for aligning the slots.
constexpr int header_bytes = 512 + 1024;

int local_bytes(const DeviceFacts& device) {
    return static_cast<int>(device.large_local_bytes / 16 * 16);
}

}  // namespace

Refusal refusal(const Problem& problem, const DeviceFacts& device) {
    const bool is_tf32 = problem.w.type == miopenFloat && problem.allows_tf32;
    return first_unmet({
        {device.has_warpgroup_unit, "a device with Hopper's wgmma and copy engine"},
        {is_16_bit(problem.w.type) || is_tf32, "fp16 or bf16 data, or fp32 with TF32 allowed"},
        {problem.groups == 1, "one group"},
        {has_plain_phases(problem),
         "no vectorised tensor, and strides whose product is at most 256"},
        {fits_gemm_indices(problem), "fewer than 2^30 output positions and terms in a sum"},
    });
}

std::optional<kernel::LocalLayout> fit_rings(RingShape filters, RingShape input, int taps_per_patch,
                                             int staging_bytes, const DeviceFacts& device) {
    constexpr int least_steps_ahead = 2;
    filters.slots = input.slots = 1;
    int room =
        local_bytes(device) - header_bytes - staging_bytes - filters.slot_bytes - input.slot_bytes;
    const auto grow = [&](RingShape& ring) {
        if (ring.slots == MAX_SLOTS || ring.slot_bytes > room) return false;
        room -= ring.slot_bytes;
        ++ring.slots;
        return true;
    };
    const auto filters_ahead = [&] { return filters.slots - 1; };
    const auto input_ahead = [&] { return (input.slots - 1) * taps_per_patch; };
    while (input_ahead() <= filters_ahead() ? grow(input) || grow(filters)
                                            : grow(filters) || grow(input)) {
    }
    if (std::min(filters_ahead(), input_ahead()) < least_steps_ahead) return std::nullopt;

    input.offset = filters.slots * filters.slot_bytes;
    return kernel::LocalLayout{.filters = filters,
                               .input = input,
                               .staging_offset = input.offset + input.slots * input.slot_bytes};
}

kernel::LocalLayout keeping_filters(const kernel::LocalLayout& layout, const kernel::Tiles& tiles,
                                    int64_t steps, int staging_bytes, const DeviceFacts& device) {
    const bool filters_recur =
        tiles.count > device.compute_units && device.compute_units % tiles.filters.value == 0;
    if (!filters_recur || steps > MAX_SLOTS) return layout;

    kernel::LocalLayout kept = layout;
    kept.filters.is_kept = 1;
    kept.filters.slots = static_cast<int>(steps);
    kept.input.offset = kept.filters.slots * kept.filters.slot_bytes;
    const int room = local_bytes(device) - header_bytes - staging_bytes - kept.input.offset;
    kept.input.slots = std::min(room / kept.input.slot_bytes, MAX_SLOTS);
    kept.staging_offset = kept.input.offset + kept.input.slots * kept.input.slot_bytes;
    return kept.input.slots < layout.input.slots ? layout : kept;
}

std::optional<kernel::LocalLayout> TileShape::layout(const DeviceFacts& device) const {
    constexpr int swizzle_bytes = 8 * LINE_BYTES;
    const auto part = static_cast<int>(round_up(part_bytes, swizzle_bytes));
    const int filter_bytes = filter_blocks * block_bytes;
    std::optional<kernel::LocalLayout> layout = fit_rings(
        {.slot_bytes = filter_bytes, .loaded_bytes = filter_bytes},
        {.slot_bytes = loaded_parts() * part, .loaded_bytes = loaded_parts() * loaded_part_bytes},
        taps_per_patch, stages_over_slots ? 0 : staging_bytes, device);
    if (!layout || staging_bytes > local_bytes(device) - header_bytes) return std::nullopt;
    layout->filter_blocks = filter_blocks;
    layout->part_bytes = part;
    layout->block_bytes = layout->bytes_between_chunks = block_bytes;
    layout->stages_over_slots = stages_over_slots;
    if (stages_over_slots) layout->staging_offset = 0;
    return layout;
}

double step_cycles(const StepCosts& costs, int64_t tiles, const DeviceFacts& device) {
    // The rates of the tensor cores and of local memory are the data sheet's. The others were
    // fitted to the workloads on an H100.
    constexpr double local_bytes_per_cycle = 160;
    constexpr double unit_bytes_per_cycle = 60;
    constexpr double cache_bytes_per_cycle = 6000;
    const auto busy_units = static_cast<double>(std::min<int64_t>(tiles, device.compute_units));
    return std::max(
        {costs.multiplying, (costs.read + costs.fetched) / local_bytes_per_cycle,
         costs.fetched / std::min(unit_bytes_per_cycle, cache_bytes_per_cycle / busy_units)});
}

StepCosts TileShape::step_costs() const {
    return {.multiplying = static_cast<double>(products * columns),
            .read = static_cast<double>(WARPGROUPS * products * (BLOCK_FILTERS + columns) *
                                        product_bytes),
            .fetched = filter_blocks * block_bytes +
                       static_cast<double>(loaded_parts()) * loaded_part_bytes / taps_per_patch};
}

kernel::Tiles tiles_of(const Correlation& shape, const TileShape& tile, int64_t parts, int splits,
                       int phases) {
    const int64_t filters = divide_up(shape.filters, tile.filter_blocks * BLOCK_FILTERS);
    const int64_t columns = divide_up(parts, tile.parts());
    return {make_divisor(filters), make_divisor(columns), make_divisor(splits),
            static_cast<int>(filters * columns * splits * phases)};
}

double finishing_cycles(int64_t partial_sums) {
    constexpr double launch_cycles = 3000;
    constexpr double sums_per_cycle = 250;
    return launch_cycles + static_cast<double>(partial_sums) / sums_per_cycle;
}

Launch launch_of(ProgramSpec program, std::string_view kernel, const Work& work,
                 const DeviceFacts& device) {
    const int threads = (work.warpgroups + work.loading_warpgroups) * 128;
    program.define({{"TILE_COLUMNS", work.columns},
                    {"PRODUCTS", work.products},
                    promotion_for(work.steps * work.products),
                    {"WARPGROUPS", work.warpgroups},
                    {"LOADING_WARPGROUPS", work.loading_warpgroups},
                    {"LOCAL_BYTES", local_bytes(device)}});
    program.uses_warpgroup_unit = true;
    return {.program = std::move(program),
            .kernel = kernel,
            .grid = {threads, {std::min(work.tiles, device.compute_units), 1, 1}},
            .large_local_bytes = local_bytes(device),
            .is_dependent_launch = true};
}

void append_epilogue(Launch& launch, const Problem& problem, bool is_split, int output_run) {
    const DataType type = is_split ? miopenFloat : problem.w.type;
    constexpr int alignment = TensorMapArgument::alignment;
    std::vector<Argument>& arguments = launch.arguments;
    const std::size_t output = arguments.size();
    append_epilogue_arguments(arguments, problem, alignment);
    if (is_split) {
        constexpr std::array<float, sizeof(EpilogueScalars) / sizeof(double)> alpha_of_one{1};
        arguments[output] = BufferArgument{temporary_slot, alignment};
        arguments.back() = constant(alpha_of_one);
    }
    launch.program.define({{"ELEMENT_TYPE", problem.w.type},
                           {"OUTPUT_TYPE", type},
                           {"OUTPUT_RUN", output_run},
                           {"EPILOGUE_STEPS", is_split ? 0 : steps_of(problem.epilogue)},
                           {"EPILOGUE_ACTIVATION",
                            is_split ? miopenActivationPASTHRU : problem.epilogue.activation}});
}

}  // namespace tandem::convolution::hopper
