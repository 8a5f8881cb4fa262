#include "core/ops/convolution/nvidia/hopper/mapped_tensor.hpp"

#include <numeric>
#include <utility>

#include "core/ops/convolution/nvidia/hopper/pack_launch.hpp"

namespace tandem::convolution::hopper {
namespace {

using kernel::make_divisor;

static_assert(PIECE_BYTES == TensorMapArgument::alignment);

struct MapAxis {
    int length;
    int64_t stride;
    int extent;
    int step;
};

/// In the order that the kernels' coordinates have.
std::array<MapAxis, 5> map_axes(const MappedTensor& tensor, const Box& box, const Spatial& steps,
                                int inner_bytes) {
    const auto spatial = [&](int axis) {
        return MapAxis{tensor.lengths[axis], tensor.view.spatial[axis], box.extents[axis],
                       steps[axis]};
    };
    std::array axes{
        MapAxis{tensor.inner_length, tensor.view.inner, inner_bytes / size_of(tensor.type), 1},
        spatial(width), MapAxis{tensor.outer_length, tensor.view.outer, box.images, 1}, spatial(0),
        spatial(height)};
    if (tensor.lines == Lines::along_width) std::swap(axes[0], axes[1]);
    if (tensor.lines == Lines::along_outer) std::swap(axes[0], axes[2]);
    return axes;
}

}  // namespace

int piece_elements(DataType type) {
    return PIECE_BYTES / size_of(type);
}

int line_elements(DataType type) {
    return LINE_BYTES / size_of(type);
}

bool copy_if_in_runs(MappedTensor& tensor) {
    const View& view = tensor.view;
    const int row = tensor.lengths[width];
    int64_t all = view.offset | view.outer | view.inner | row;
    for (int axis = 0; axis < width; ++axis) {
        all |= tensor.lengths[axis] > 1 ? view.spatial[axis] : 0;
    }
    const int piece = piece_elements(tensor.type);
    const auto run = static_cast<int>(std::gcd(all, piece));
    if (!is_16_bit(tensor.type) || view.spatial[width] != 1 || 2 * run < piece) return false;
    tensor.lines = Lines::along_width;
    tensor.copied = {run, {view, tensor.inner_length, make_divisor(row)}};
    return true;
}

bool MappedTensor::is_mappable() const {
    constexpr int64_t max_stride = int64_t{1} << 35;
    const auto is_legal = [&](const MapAxis& axis) {
        return axis.length == 1 || (axis.stride > 0 && axis.stride < max_stride &&
                                    axis.stride % piece_elements(type) == 0);
    };
    const auto axes = map_axes(*this, {}, {1, 1, 1}, LINE_BYTES);
    return view.offset % piece_elements(type) == 0 && axes[0].stride == 1 &&
           std::all_of(axes.begin() + 1, axes.end(), is_legal);
}

bool MappedTensor::outgrows_cache() const {
    // Of Hopper's 50 MB, each half also holds copies of the other's lines.
    constexpr int64_t kept_bytes = 40 << 20;
    int64_t bytes = int64_t{outer_length} * inner_length * size_of(type);
    for (const int length : lengths) bytes *= length;
    return bytes > kept_bytes;
}

bool MappedTensor::fits_packing() const {
    return !packing || packed_points(*this) <= kernel::max_narrow_index / 2;
}

TensorMapArgument MappedTensor::map(Plan& plan, const Box& box, const Spatial& steps,
                                    int inner_bytes) const {
    TensorMapArgument map{
        .buffer = {packing ? temporary_slot : slot, PIECE_BYTES,
                   packing ? append_pack(plan, *this) : view.offset * size_of(type)},
        .type = type};
    for (const MapAxis& axis : map_axes(*this, box, steps, inner_bytes)) {
        // An axis of one element has the stride 0, which a map may not.
        if (map.lengths.size() > 0) {
            map.byte_strides.push_back(axis.length > 1 ? axis.stride * size_of(type) : PIECE_BYTES);
        }
        map.lengths.push_back(axis.length);
        map.box.push_back(int64_t{axis.extent} * axis.step);
        map.steps.push_back(axis.step);
    }
    map.swizzle_bytes = static_cast<int>(map.box[0]) * size_of(type);
    return map;
}

Packing packing_of(const MappedTensor& source, const std::array<PackedAxis, SPATIAL_AXES>& axes,
                   const Spatial& lengths) {
    Packing packing{.source = source.view, .planes = make_divisor(source.inner_length)};
    std::ranges::copy(axes, packing.axes);
    // The count may not fit yet: see MappedTensor::fits_packing.
    packing.points = make_digits(0, {lengths[0], lengths[height], lengths[width]});
    int64_t line = source.inner_length;
    for (const PackedAxis& axis : axes) line *= axis.fold.value;
    packing.folds = line > source.inner_length ? FOLDS_INTO_LINE : FOLDS_NOTHING;
    packing.line = make_divisor(round_up(line, piece_elements(source.type)));
    return packing;
}

PackedAxis verbatim(int length) {
    return {.length = length, .step = 1, .fold = make_divisor(1)};
}

Packing verbatim_packing(const MappedTensor& source) {
    const auto [depths, rows, columns] = source.lengths;
    return packing_of(source, {verbatim(depths), verbatim(rows), verbatim(columns)},
                      source.lengths);
}

MappedTensor packed_by_phase(MappedTensor weights, const std::array<PackedAxis, SPATIAL_AXES>& axes,
                             const Spatial& lengths) {
    Packing packing = packing_of(weights, axes, lengths);
    packing.folds = FOLDS_INTO_OUTER;
    packing.line = verbatim_packing(weights).line;
    for (const PackedAxis& axis : axes) weights.outer_length *= static_cast<int>(axis.fold.value);
    return packed(weights, packing);
}

MappedTensor packed(MappedTensor tensor, const Packing& packing) {
    tensor.packing = packing;
    tensor.view = {.inner = 1};
    int64_t stride = packing.line.value;
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        tensor.lengths[axis] = static_cast<int>(packing.points.spatial[axis].value);
        tensor.view.spatial[axis] = stride;
        stride *= tensor.lengths[axis];
    }
    tensor.view.outer = stride;
    return tensor;
}

}  // namespace tandem::convolution::hopper
