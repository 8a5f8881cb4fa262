#include "core/ops/common/cpu_tiles.hpp"

#include <numeric>

namespace tandem::streaming::cpu {

Refusal refusal(const Tensor& data, const DeviceFacts& device) {
    // A general kernel takes 10 to 30 ns an element on a CPU, so here it lasts as long as a launch.
    constexpr int64_t least_elements = 512;
    return first_unmet({
        {!device.is_gpu && !device.emulates_gpu, "a device that is a CPU, and emulates no GPU"},
        arithmetic_in(miopenDouble, device),
        {data.element_count() >= least_elements, "enough elements to repay a program of their own"},
        {data.is_packed(), "data without gaps"},
    });
}

ProgramSpec program(std::string_view file, DataType type, int width) {
    return {file, {{"TYPE", type}, {"WIDTH", width}, {"WIDE_INDEX", 1}}};
}

Grid grid_for(int64_t tasks, const DeviceFacts& device) {
    return {1, {std::min(tasks, tasks_that_even_out * device.compute_units), 1, 1}};
}

std::optional<kernel::Tiling> rows_of(const elementwise::Axes& axes, int per_row) {
    auto axis = axes.begin();
    const auto take = [&](bool is_along_row) {
        const bool fits = axis != axes.end() && (axis->strides[per_row] == 0) == is_along_row;
        return fits ? (axis++)->length : 1;
    };
    kernel::Tiling shape{};
    shape.length = take(true);
    shape.rows = take(false);
    shape.layers = take(true);
    shape.images = take(false);
    return axis == axes.end() ? std::optional(shape) : std::nullopt;
}

Tiles::Tiles(const kernel::Tiling& rows, int64_t granule, int64_t cores) : shape(rows) {
    // Three tensors' tiles of this size fit a first-level cache.
    constexpr int64_t tile_elements = 2048;
    const int64_t most_rows = std::min<int64_t>(tile_elements / shape.length, MAX_TILE_ROWS);
    const int64_t granules = divide_up(shape.rows, granule);
    shape.image_tiles = divide_up(granules, std::max<int64_t>(most_rows / granule, 1));
    while (count() < tasks_that_even_out * cores && count() % cores != 0) ++shape.image_tiles;
    shape.tile_rows = divide_up(granules, shape.image_tiles) * granule;
    shape.image_tiles = divide_up(shape.rows, shape.tile_rows);
}

int Tiles::parts_for(int64_t cut_length, int64_t repeats, const DeviceFacts& device) const {
    constexpr int64_t least_worth_a_launch = 1 << 16;
    const int64_t cores = device.compute_units;
    if (count() >= tasks_that_even_out * cores) return 1;
    const int64_t elements =
        repeats * std::min(shape.tile_rows, shape.rows) * shape.layers * shape.length;
    return static_cast<int>(std::min(
        {cores / std::gcd(count(), cores), cut_length, divide_up(elements, least_worth_a_launch)}));
}

ProgramSpec Tiles::program(std::string_view file, DataType type, const DeviceFacts& device) const {
    ProgramSpec spec = cpu::program(file, type, vector_width(device));
    const bool has_short_rows = shape.length <= int64_t{STRIP_VECTORS} * vector_width(device);
    spec.define({{"ACROSS", runs_across(shape)}, {"SHORT_ROWS", has_short_rows}});
    return spec;
}

}  // namespace tandem::streaming::cpu
