#include "core/ops/convolution/cpu/pointwise.hpp"

#include "core/ops/gemm/cpu.hpp"

namespace tandem::convolution {
namespace {

constexpr int last = SPATIAL_AXES - 1;

/// A bias or a batch norm would belong to a row, and the epilogue folds only by columns.
bool is_product_of_planes(const Correlation& shape) {
    const Axis& columns = shape.axes[last];
    const auto is_unpadded = [](const Axis& axis) {
        return axis.padding == 0 && stays_inside(axis);
    };
    return shape.groups == 1 && tap_count(shape) == 1 && position_count(shape) == columns.output &&
           std::ranges::all_of(shape.axes, is_unpadded) &&
           columns.stride * shape.input.spatial[last] == 1 &&
           shape.epilogue.output.spatial[last] == 1 && (shape.epilogue.steps & COLUMN_STEPS) == 0 &&
           shape.images <= Grid::max_outer_groups;
}

/// A panel takes only a few vectors of every plane, which is slow from main memory. The limits were
/// measured with AVX2 and with AVX-512.
bool suits(const Correlation& shape, const DeviceFacts& device) {
    constexpr int least_positions = 128;
    constexpr int64_t most_elements = 2 << 20;
    const int longest_k = gemm::cpu::RegisterTile(device).width == 16 ? 256 : 128;
    const int64_t positions = position_count(shape);
    return shape.channels <= longest_k && positions >= least_positions &&
           positions * (int64_t{shape.channels} + shape.filters) <= most_elements / shape.images;
}

View with_images_as_groups(const View& view) {
    return {.offset = view.offset,
            .group = view.outer,
            .outer = view.inner,
            .inner = view.spatial[last]};
}

}  // namespace

std::optional<Correlation> with_positions_as_filters(const Correlation& shape,
                                                     const DeviceFacts& device) {
    if (!is_product_of_planes(shape) || !suits(shape, device)) return std::nullopt;
    Correlation exchanged{.groups = shape.images,
                          .images = shape.filters,
                          .channels = shape.channels,
                          .filters = shape.axes[last].output,
                          .axes = {unit_axis, unit_axis, unit_axis},
                          .input_type = shape.input_type,
                          .input = shape.weights,
                          .weights = with_images_as_groups(shape.input),
                          .epilogue = shape.epilogue};
    std::swap(exchanged.weights.outer, exchanged.weights.inner);
    exchanged.epilogue.output = with_images_as_groups(shape.epilogue.output);
    exchanged.epilogue.residual = with_images_as_groups(shape.epilogue.residual);
    return exchanged;
}

}  // namespace tandem::convolution
