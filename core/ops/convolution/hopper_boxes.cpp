#include "core/ops/convolution/hopper_boxes.hpp"

namespace tandem::convolution::hopper {
namespace {

using kernel::make_divisor;

/// The copy engine's limits.
constexpr int max_reach = 256;
constexpr int max_step = 8;
constexpr int aligned_elements = TensorMapArgument::alignment / 2;
constexpr int64_t max_stride = int64_t{1} << 38;

bool is_mappable(const Tensor& tensor) {
    const auto is_legal = [](int64_t stride) {
        return stride % aligned_elements == 0 && stride < max_stride / max_step;
    };
    return tensor.lengths[1] % aligned_elements == 0 && tensor.strides[1] == 1 &&
           is_legal(tensor.strides[0]) &&
           std::all_of(tensor.strides.begin() + 2, tensor.strides.end(), is_legal);
}

kernel::Digits digits_of(const Spatial& lengths, int64_t planes) {
    kernel::Digits digits{.count = static_cast<int>(planes), .fast_planes = make_divisor(1)};
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        digits.count *= lengths[axis];
        digits.spatial[axis] = make_divisor(std::max(lengths[axis], 1));
    }
    return digits;
}

struct Box {
    Spatial extents;
    int planes;

    [[nodiscard]] Spatial counts(const Points& points) const {
        Spatial result{};
        std::ranges::transform(points.lengths, extents, result.begin(), divide_up);
        return result;
    }

    [[nodiscard]] int64_t count(const Points& points) const {
        const auto [depths, rows, columns] = counts(points);
        return divide_up(points.planes, planes) * depths * rows * columns;
    }
};

/// Longest first, so that of boxes that waste the same, the one most contiguous in memory wins.
std::vector<int> extents_along(const Points& points, int axis, int room, BoxSize size) {
    const int most = std::min(room, max_reach / points.steps[axis]);
    const auto length = static_cast<unsigned>(points.lengths[axis]);
    std::vector<int> extents;
    if (size == BoxSize::exactly_64) {
        for (unsigned extent = std::min(std::bit_floor<unsigned>(most), std::bit_ceil(length));
             extent > 0; extent /= 2) {
            extents.push_back(static_cast<int>(extent));
        }
    } else {
        for (int extent = std::min(most, points.lengths[axis]); extent > 0; --extent)
            extents.push_back(extent);
    }
    return extents;
}

}  // namespace

Spatial spatial_of(const Correlation& shape, int Axis::* member) {
    return {shape.axes[0].*member, shape.axes[1].*member, shape.axes[2].*member};
}

Refusal refusal(const Problem& problem, const DeviceFacts& device) {
    return first_unmet({
        {device.has_warpgroup_unit, "a device with Hopper's wgmma and copy engine"},
        {is_16_bit(problem.w.type), "fp16 or bf16 data"},
        {problem.groups == 1, "one group"},
        {is_mappable(problem.input()) && is_mappable(problem.weights()) &&
             is_mappable(problem.output()),
         "channels last, with channel counts and strides that are multiples of 8"},
        {std::ranges::max(problem.window.strides) <= max_step && has_plain_phases(problem),
         "strides of at most 8"},
        {fits_gemm_indices(problem), "fewer than 2^30 output positions and terms in a sum"},
    });
}

kernel::Boxes cover(const Points& points, BoxSize size) {
    std::optional<Box> best;
    for (const int columns : extents_along(points, 2, box_side, size)) {
        for (const int rows : extents_along(points, 1, box_side / columns, size)) {
            for (const int depths : extents_along(points, 0, box_side / columns / rows, size)) {
                const int room = box_side / columns / rows / depths;
                const Box box{{depths, rows, columns},
                              size == BoxSize::exactly_64 ? room : std::min(room, points.planes)};
                if (!best || box.count(points) < best->count(points)) best = box;
            }
        }
    }
    return {.grid = digits_of(best->counts(points), divide_up(points.planes, best->planes)),
            .points = digits_of(best->extents, best->planes),
            .planes = best->planes};
}

kernel::Digits slices_of(const Spatial& lengths, int planes) {
    kernel::Digits digits = digits_of(lengths, divide_up(planes, box_side));
    digits.fast_planes = make_divisor(divide_up(planes, box_side));
    return digits;
}

TensorMapArgument map_of(DataType type, const MappedTensor& tensor, const kernel::Boxes& boxes,
                         const Spatial& steps) {
    TensorMapArgument map{.slot = tensor.slot,
                          .byte_offset = tensor.view.offset * size_of(type),
                          .type = type,
                          .lengths = {tensor.contiguous_length},
                          .box = {box_side},
                          .steps = {1}};
    const auto add_axis = [&](int length, int64_t stride, int extent, int step) {
        map.lengths.push_back(std::max(length, 1));
        // An axis of one element has the stride 0, which a map may not.
        map.byte_strides.push_back(length > 1 ? stride * size_of(type)
                                              : TensorMapArgument::alignment);
        map.box.push_back(int64_t{extent} * step);
        map.steps.push_back(step);
    };
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        add_axis(tensor.lengths[axis], tensor.view.spatial[axis],
                 static_cast<int>(boxes.points.spatial[axis].value), steps[axis]);
    }
    add_axis(tensor.planes, tensor.plane_stride, boxes.planes, 1);
    return map;
}

void fold_steps(Correlation& shape, int Axis::* length, int Axis::* step,
                int Axis::* other_length) {
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        Axis& axis = shape.axes[index];
        if (axis.*other_length != 1 || axis.padding != 0 || !stays_inside(axis)) continue;
        shape.input.spatial[index] *= axis.*step;
        axis.input = axis.*length;
        axis.*step = 1;
    }
}

double step_cycles(Tile tile, int64_t busy_units) {
    // The tensor cores' rate is the data sheet's. The cache's was fitted to ResNet-50 on an H100.
    constexpr double multiply_adds_per_cycle = 2048;
    constexpr double unit_bytes_per_cycle = 60;
    constexpr double cache_bytes_per_cycle = 4400;
    const double bytes = (tile.rows + tile.filters) * box_side * 2;
    const double bandwidth =
        std::min(unit_bytes_per_cycle, cache_bytes_per_cycle / static_cast<double>(busy_units));
    return std::max(tile.rows * tile.filters * box_side / multiply_adds_per_cycle,
                    bytes / bandwidth);
}

void configure(Launch& launch, const Pipeline& pipeline, int tile_count,
               const DeviceFacts& device) {
    constexpr int threads = 3 * 128;
    constexpr int max_stages = 8;
    // For the barriers, and for aligning the stages.
    constexpr int header_bytes = 16 * max_stages + 1024;
    const auto [rows, filters] = pipeline.tile;
    const int stage_bytes = (rows + filters) / box_side * box_bytes;
    const int fixed_bytes = header_bytes + pipeline.extra_bytes;
    const auto room = static_cast<int>(device.large_local_bytes);
    const int stages = std::min((room - fixed_bytes) / stage_bytes, max_stages);

    launch.large_local_bytes = fixed_bytes + stages * stage_bytes;
    launch.grid = {threads, {std::min(tile_count, device.compute_units), 1, 1}};
    launch.program.uses_warpgroup_unit = true;
    launch.program.definitions.insert(launch.program.definitions.end(),
                                      {{"WARPGROUP_BLOCKS", rows / (2 * box_side)},
                                       {"TILE_FILTERS", filters},
                                       {"STAGES", stages},
                                       {"LOCAL_BYTES", launch.large_local_bytes},
                                       {"INPUT_TRANSPOSED", pipeline.input_transposed},
                                       {"WEIGHTS_TRANSPOSED", pipeline.weights_transposed}});
}

}  // namespace tandem::convolution::hopper
