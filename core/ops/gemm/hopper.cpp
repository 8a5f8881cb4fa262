#include "core/ops/gemm/hopper.hpp"

namespace tandem::gemm::hopper {
namespace {

/// For the mbarriers, and for aligning the stages.
constexpr int header_bytes = 512 + 1024;

int local_bytes(const DeviceFacts& device) {
    return static_cast<int>(device.large_local_bytes / 16 * 16);
}

}  // namespace

Refusal refusal(DataType type, bool allows_tf32, const DeviceFacts& device) {
    return first_unmet({
        {device.has_warpgroup_unit, "a device with Hopper's wgmma and TMA"},
        {is_16_bit(type) || (type == miopenFloat && allows_tf32),
         "fp16 or bf16 data, or fp32 with TF32 allowed"},
    });
}

bool is_mappable(const MapAxes& axes, DataType type) {
    constexpr int64_t max_stride = int64_t{1} << 35;
    return axes[0].stride == 1 &&
           std::all_of(axes.begin() + 1, axes.end(), [&](const MapAxis& axis) {
               return axis.length == 1 || (axis.stride > 0 && axis.stride < max_stride &&
                                           axis.stride % vector_elements(type) == 0);
           });
}

TensorMapArgument tensor_map(BufferArgument buffer, const MapAxes& axes, DataType type) {
    TensorMapArgument map{.buffer = buffer.aligned(VECTOR_BYTES), .type = type};
    for (const MapAxis& axis : axes) {
        // An axis of one element has the stride 0, which a map may not.
        if (map.lengths.size() > 0)
            map.byte_strides.push_back(axis.length > 1 ? axis.stride * size_of(type)
                                                       : VECTOR_BYTES);
        map.lengths.push_back(axis.length);
        map.box.push_back(int64_t{axis.box} * axis.step);
        map.steps.push_back(axis.step);
    }
    map.swizzle_bytes = static_cast<int>(map.box[0]) * size_of(type);
    return map;
}

std::optional<LocalLayout> fit_pipelines(PipelineLayout a, PipelineLayout b, int b_reuses,
                                         int staging_bytes, const DeviceFacts& device) {
    constexpr int least_steps_ahead = 2;
    a.stages = b.stages = 1;
    int room = local_bytes(device) - header_bytes - staging_bytes - a.stage_bytes - b.stage_bytes;
    const auto grow = [&](PipelineLayout& pipeline) {
        if (pipeline.stages == MAX_STAGES || pipeline.stage_bytes > room) return false;
        room -= pipeline.stage_bytes;
        ++pipeline.stages;
        return true;
    };
    const auto a_ahead = [&] { return a.stages - 1; };
    const auto b_ahead = [&] { return (b.stages - 1) * b_reuses; };
    while (b_ahead() <= a_ahead() ? grow(b) || grow(a) : grow(a) || grow(b)) {
    }
    if (std::min(a_ahead(), b_ahead()) < least_steps_ahead) return std::nullopt;

    b.offset = a.stages * a.stage_bytes;
    return LocalLayout{.pipelines = {a, b}, .staging_offset = b.offset + b.stages * b.stage_bytes};
}

LocalLayout with_resident_a(const LocalLayout& layout, const kernel::TileGrid& tiles, int64_t steps,
                            int staging_bytes, const DeviceFacts& device) {
    const bool a_recurs =
        tiles.count > device.compute_units && device.compute_units % tiles.m.value == 0;
    if (!a_recurs || steps > MAX_STAGES) return layout;

    LocalLayout resident = layout;
    auto& [a, b] = resident.pipelines;
    resident.keeps_rows = a.is_resident = 1;
    a.stages = static_cast<int>(steps);
    b.offset = a.stages * a.stage_bytes;
    const int room = local_bytes(device) - header_bytes - staging_bytes - b.offset;
    b.stages = std::min(room / b.stage_bytes, MAX_STAGES);
    resident.staging_offset = b.offset + b.stages * b.stage_bytes;
    return b.stages < layout.pipelines[PIPELINE_B].stages ? layout : resident;
}

std::optional<LocalLayout> TileShape::layout(const DeviceFacts& device) const {
    constexpr int swizzle_bytes = 8 * LINE_BYTES;
    const auto part = static_cast<int>(round_up(b_part_bytes, swizzle_bytes));
    const int a_bytes = a_blocks * a_block_bytes;
    std::optional<LocalLayout> layout = fit_pipelines(
        {.stage_bytes = a_bytes, .loaded_bytes = a_bytes},
        {.stage_bytes = loaded_parts() * part, .loaded_bytes = loaded_parts() * loaded_part_bytes},
        b_reuses, staging_aliases_stages ? 0 : staging_bytes, device);
    if (!layout || staging_bytes > local_bytes(device) - header_bytes) return std::nullopt;
    layout->a_blocks = a_blocks;
    layout->b_part_bytes = part;
    layout->a_block_bytes = layout->b_chunk_bytes = a_block_bytes;
    layout->staging_aliases_stages = staging_aliases_stages;
    if (staging_aliases_stages) layout->staging_offset = 0;
    return layout;
}

StepCosts TileShape::step_costs() const {
    const double mmas = a_blocks * parts() * step_mmas;
    return {.multiplying = mmas * n / 2,
            .fetched = a_blocks * a_block_bytes +
                       static_cast<double>(loaded_parts()) * loaded_part_bytes / b_reuses};
}

kernel::TileGrid TileShape::grid(int64_t m, int64_t b_parts, int splits, int64_t batch) const {
    const int64_t along_m = divide_up(m, a_blocks * WGMMA_M);
    const int64_t along_n = divide_up(b_parts, parts());
    return {kernel::fast_divmod(along_m), kernel::fast_divmod(along_n), kernel::fast_divmod(splits),
            static_cast<int>(along_m * along_n * splits * batch)};
}

Launch launch_of(ProgramSpec program, std::string_view kernel, const LaunchShape& shape,
                 const DeviceFacts& device) {
    const int threads = (shape.consumers + shape.producer_warpgroups) * WARPGROUP_THREADS;
    program.define({{"WGMMA_N", shape.n},
                    {"STEP_MMAS", shape.step_mmas},
                    promotion_for(shape.steps * shape.step_mmas),
                    {"CONSUMERS", shape.consumers},
                    {"PRODUCER_WARPGROUPS", shape.producer_warpgroups},
                    {"LOCAL_BYTES", local_bytes(device)}});
    program.uses_warpgroup_unit = true;
    return {.program = std::move(program),
            .kernel = kernel,
            .grid = {threads, {std::min(shape.tiles, device.compute_units), 1, 1}},
            .large_local_bytes = local_bytes(device),
            .is_dependent_launch = true};
}

void append_epilogue(Launch& launch, DataType type, const EpilogueLayout& epilogue, bool is_split,
                     int output_width) {
    std::vector<Argument>& arguments = launch.arguments;
    const std::size_t output = arguments.size();
    const bool normalizes = !is_split && (epilogue.steps & STEP_NORMALIZE) != 0;
    append_epilogue_arguments(arguments, miopenFloat, VECTOR_BYTES, normalizes);
    if (is_split) {
        // The host's `real` is a double, and the kernel's a float.
        constexpr std::array<float, sizeof(EpilogueScalars) / sizeof(double)> alpha_of_one{1};
        arguments[output] = BufferArgument{temporary_slot, VECTOR_BYTES};
        arguments.back() = constant(alpha_of_one);
    }
    launch.program.define({{"ELEMENT_TYPE", type},
                           {"OUTPUT_TYPE", is_split ? miopenFloat : epilogue.output_type},
                           {"OUTPUT_WIDTH", output_width},
                           {"OMITS_NORM_PARAMETERS", !normalizes},
                           {"EPILOGUE_STEPS", is_split ? 0 : epilogue.steps},
                           {"EPILOGUE_ACTIVATION", is_split ? 0 : epilogue.activation}});
}

void append_tma_store(Launch& launch, const EpilogueLayout& epilogue, bool evicts_first,
                      const std::function<TensorMapArgument(Slot)>& map_of) {
    // The store needs only its maps, and each buffer that is passed costs an OpenCL launch time.
    for (Argument& argument : launch.arguments) {
        auto* buffer = std::get_if<BufferArgument>(&argument);
        if (buffer != nullptr && (buffer->slot == slot::c || buffer->slot == slot::residual))
            *buffer = {empty_slot};
    }
    launch.arguments.insert(launch.arguments.end(), {constant(int{evicts_first}), map_of(slot::c)});
    if (has_addend(epilogue))
        launch.arguments.emplace_back(
            map_of((epilogue.steps & STEP_BLEND) != 0 ? slot::c : slot::residual));
}

}  // namespace tandem::gemm::hopper
