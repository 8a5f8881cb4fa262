#include "core/ops/convolution/hopper/operands.hpp"

#include <utility>

#include "core/ops/convolution/phases.hpp"

namespace tandem::convolution::hopper {
namespace {

using kernel::make_divisor;
using kernel::PackedAxis;
using kernel::Packing;

constexpr int piece_bytes = TensorMapArgument::alignment;

int piece_elements(DataType type) {
    return piece_bytes / size_of(type);
}

struct MapAxis {
    int length;
    int64_t stride;
    int extent;
    int step;
};

/// In the order that the kernels' coordinates have.
std::array<MapAxis, 5> map_axes(const Operand& operand, const Box& box, const Spatial& steps,
                                int inner_bytes) {
    const auto spatial = [&](int axis) {
        return MapAxis{operand.lengths[axis], operand.view.spatial[axis], box.extents[axis],
                       steps[axis]};
    };
    std::array axes{
        MapAxis{operand.inner_length, operand.view.inner, inner_bytes / size_of(operand.type), 1},
        spatial(width), MapAxis{operand.outer_length, operand.view.outer, box.images, 1},
        spatial(0), spatial(height)};
    if (operand.lines == Lines::along_width) std::swap(axes[0], axes[1]);
    if (operand.lines == Lines::along_outer) std::swap(axes[0], axes[2]);
    return axes;
}

/// Only 16-bit operands can be transposed by the tensor cores.
bool turn_if_mappable(Operand& operand, Lines lines) {
    Operand turned = operand;
    turned.lines = lines;
    if (!is_16_bit(operand.type) || !turned.is_mappable()) return false;
    operand = turned;
    return true;
}

/// Lines along the width cannot be shifted by a tap, and waste their ends on a narrow image.
bool suits_lines_along_width(const Correlation& shape) {
    const Axis& axis = shape.axes[width];
    return tap_count(shape) == 1 && axis.padding == 0 && axis.stride == 1 && axis.spacing == 1 &&
           4 * round_up(axis.output, BLOCK_FILTERS) <= 5 * int64_t{axis.output};
}

Packing packing_of(const Operand& source, const std::array<PackedAxis, SPATIAL_AXES>& axes,
                   const Spatial& lengths) {
    Packing packing{.source = source.view, .planes = make_divisor(source.inner_length)};
    std::ranges::copy(axes, packing.axes);
    // The count may not fit yet: see Operand::fits_packing.
    packing.points = make_digits(0, {lengths[0], lengths[height], lengths[width]});
    int64_t line = source.inner_length;
    for (const PackedAxis& axis : axes) line *= axis.fold.value;
    packing.line = make_divisor(round_up(line, piece_elements(source.type)));
    return packing;
}

PackedAxis verbatim(int length) {
    return {.length = length, .step = 1, .fold = make_divisor(1)};
}

Packing verbatim_packing(const Operand& source) {
    const auto [depths, rows, columns] = source.lengths;
    return packing_of(source, {verbatim(depths), verbatim(rows), verbatim(columns)},
                      source.lengths);
}

Operand packed(Operand operand, const Packing& packing) {
    operand.packing = packing;
    operand.view = {.inner = 1};
    int64_t stride = packing.line.value;
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        operand.lengths[axis] = static_cast<int>(packing.points.spatial[axis].value);
        operand.view.spatial[axis] = stride;
        stride *= operand.lengths[axis];
    }
    operand.view.outer = stride;
    return operand;
}

int64_t packed_points(const Operand& operand) {
    return operand.view.outer / operand.packing->line.value * operand.outer_length;
}

bool has_pairs_of_points(const Packing& packing, DataType type) {
    const View& view = packing.source;
    const PackedAxis& along = packing.axes[width];
    const int64_t all = view.offset | view.outer | view.inner | view.spatial[0] |
                        view.spatial[height] | along.length | along.padding |
                        packing.points.spatial[width].value;
    return is_16_bit(type) && view.spatial[width] == 1 && along.step == 1 &&
           along.fold.value == 1 && all % 2 == 0;
}

/// Returns the copy's offset in the temporary memory.
int64_t append_pack(Plan& plan, const Operand& operand) {
    // As in the kernel.
    constexpr int threads = 256;
    constexpr int tile_pieces = 1024;
    constexpr unsigned max_pieces_across = 8;

    Packing packing = *operand.packing;
    packing.points.count = static_cast<int>(packed_points(operand));
    const unsigned line_pieces = packing.line.value / piece_elements(operand.type);
    const unsigned across = std::min(std::bit_ceil(line_pieces), max_pieces_across);
    const int64_t tiles_across = divide_up(line_pieces, across);
    const int64_t offset = plan.reserve(packed_points(operand) * line_pieces * piece_bytes);
    const bool folds = std::ranges::any_of(
        packing.axes, [](const PackedAxis& axis) { return axis.fold.value > 1; });
    const int together = has_pairs_of_points(packing, operand.type) ? 2 : 1;
    plan.launches.push_back(
        {.program = ProgramSpec{"kernels_cl/portable/pack.cl",
                                {{"ELEMENT_BYTES", size_of(operand.type)},
                                 {"FOLDS", folds},
                                 {"POINTS_TOGETHER", together}}},
         .kernel = "pack",
         .grid = {threads,
                  {tiles_across * divide_up(packing.points.count, tile_pieces / across), 1, 1}},
         .arguments = {constant(packing), constant(std::countr_zero(across)),
                       constant(make_divisor(tiles_across)),
                       BufferArgument{operand.slot, together * size_of(operand.type)},
                       BufferArgument{temporary_slot, piece_bytes}, constant(offset / piece_bytes)},
         .starts_early = true});
    return offset;
}

/// A line of few channels would be mostly zeros, so it is filled with the channels of several taps.
bool has_few_channels(const Correlation& shape) {
    constexpr int few = 8;
    return shape.channels <= few && shape.axes[width].taps > 1 &&
           std::ranges::all_of(shape.axes, [](const Axis& axis) {
               return axis.spacing == 1 && (axis.taps == 1 || axis.dilation == 1);
           });
}

/// A map's strides cannot be negative, so a reversed filter is walked from its other end.
void make_weights_ascend(Correlation& shape) {
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        Axis& axis = shape.axes[index];
        int64_t& stride = shape.weights.spatial[index];
        if (axis.taps == 1) axis.dilation = 1;
        if (stride >= 0) continue;
        shape.weights.offset += (axis.taps - 1) * stride;
        stride = -stride;
        axis.padding -= (axis.taps - 1) * axis.dilation;
        axis.dilation = -axis.dilation;
    }
}

/// Where each output reads one element of the input and skips the rest, the stride moves into the
/// input's view.
void absorb_strides(Correlation& shape) {
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        Axis& axis = shape.axes[index];
        if (axis.taps != 1 || axis.spacing != 1 || axis.padding != 0 || !stays_inside(axis))
            continue;
        shape.input.spatial[index] *= axis.stride;
        axis.input = axis.output;
        axis.stride = 1;
    }
}

/// Where the images of a pointwise convolution follow on from each other, they make one long row,
/// which boxes of any length cover without waste.
void merge_images(Correlation& shape) {
    Axis& row = shape.axes[width];
    const auto continues = [&](const View& view) {
        return view.outer == view.spatial[width] * row.output;
    };
    const bool is_one_row = tap_count(shape) == 1 && position_count(shape) == row.output &&
                            std::ranges::all_of(shape.axes, [](const Axis& axis) {
                                return axis.input == axis.output && axis.stride == 1 &&
                                       axis.spacing == 1 && axis.padding == 0;
                            });
    if (!is_one_row || row.output == 1 || !continues(shape.input) || !continues(shape.output))
        return;
    row.input = row.output *= std::exchange(shape.images, 1);
}

Operand input_of(const Correlation& shape, DataType type) {
    return {slot::input,  type,           shape.input,
            shape.images, shape.channels, spatial_of(shape, &Axis::input)};
}

Operand weights_of(const Correlation& shape, DataType type) {
    return {slot::weights, type,           shape.weights,
            shape.filters, shape.channels, spatial_of(shape, &Axis::taps)};
}

int fold_of(const Axis& axis) {
    return std::min(axis.stride, axis.taps);
}

Packing folded_weights_packing(const Correlation& shape, DataType type) {
    std::array<PackedAxis, SPATIAL_AXES> axes{};
    Spatial lengths{};
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        const Axis& axis = shape.axes[index];
        axes[index] = {
            .length = axis.taps, .step = fold_of(axis), .fold = make_divisor(fold_of(axis))};
        lengths[index] = static_cast<int>(divide_up(axis.taps, fold_of(axis)));
    }
    return packing_of(weights_of(shape, type), axes, lengths);
}

}  // namespace

int line_elements(DataType type) {
    return LINE_BYTES / size_of(type);
}

bool Operand::is_mappable() const {
    constexpr int64_t max_stride = int64_t{1} << 35;
    const auto is_legal = [&](const MapAxis& axis) {
        return axis.length == 1 || (axis.stride > 0 && axis.stride < max_stride &&
                                    axis.stride % piece_elements(type) == 0);
    };
    const auto axes = map_axes(*this, {}, {1, 1, 1}, LINE_BYTES);
    return view.offset % piece_elements(type) == 0 && axes[0].stride == 1 &&
           std::all_of(axes.begin() + 1, axes.end(), is_legal);
}

bool Operand::fits_packing() const {
    return !packing || packed_points(*this) <= kernel::max_narrow_index / 2;
}

TensorMapArgument Operand::map(Plan& plan, const Box& box, const Spatial& steps,
                               int inner_bytes) const {
    TensorMapArgument map{
        .slot = packing ? temporary_slot : slot,
        .byte_offset = packing ? append_pack(plan, *this) : view.offset * size_of(type),
        .type = type};
    for (const MapAxis& axis : map_axes(*this, box, steps, inner_bytes)) {
        // An axis of one element has the stride 0, which a map may not.
        if (map.lengths.size() > 0) {
            map.byte_strides.push_back(axis.length > 1 ? axis.stride * size_of(type) : piece_bytes);
        }
        map.lengths.push_back(axis.length);
        map.box.push_back(int64_t{axis.extent} * axis.step);
        map.steps.push_back(axis.step);
    }
    map.swizzle_bytes = static_cast<int>(map.box[0]) * size_of(type);
    return map;
}

Operands::Operands(const Correlation& lowered, DataType type)
    : shape(lowered), type_(type), folds_(has_few_channels(lowered)) {
    if (folds_) {
        weights_packing_ = folded_weights_packing(shape, type);
        pack_input();
        merge_taps_into_channels();
        return;
    }
    make_weights_ascend(shape);
    if (tap_count(shape) == 1) merge_axes(shape);
    merge_images(shape);
    if (!use_input_in_place()) pack_input();
    weights_packing_ = verbatim_packing(weights_of(shape, type));
}

bool Operands::use_input_in_place() {
    Correlation absorbed = shape;
    absorb_strides(absorbed);
    input = input_of(absorbed, type_);
    const bool usable = input.is_mappable() || (suits_lines_along_width(absorbed) &&
                                                turn_if_mappable(input, Lines::along_width));
    if (usable) shape = absorbed;
    return usable;
}

/// Along an axis that folds or has one tap, the copy holds just what is read, padding included.
void Operands::pack_input() {
    const Operand source = input_of(shape, type_);
    std::array<PackedAxis, SPATIAL_AXES> axes{};
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        Axis& axis = shape.axes[index];
        axes[index] = verbatim(axis.input);
        if (axis.spacing > 1 || (axis.taps > 1 && !folds_)) continue;
        axes[index] = {axis.input, axis.stride, axis.padding, make_divisor(fold_of(axis))};
        axis.taps = static_cast<int>(divide_up(axis.taps, fold_of(axis)));
        axis.input = axis.output + axis.taps - 1;
        axis.stride = axis.dilation = 1;
        axis.padding = 0;
    }
    input = packed(source, packing_of(source, axes, spatial_of(shape, &Axis::input)));
    shape.input = input.view;
    if (tap_count(shape) == 1 && !folds_) merge_axes(shape);
    input.lengths = spatial_of(shape, &Axis::input);
}

/// In the packed copies the taps along the width are contiguous, so they read as one tap of many
/// channels, whose lines overlap those of the next position.
void Operands::merge_taps_into_channels() {
    Axis& axis = shape.axes[width];
    shape.channels = axis.taps * static_cast<int>(input.packing->line.value);
    axis.input = axis.output;
    axis.taps = 1;
    input.inner_length = shape.channels;
    input.lengths[width] = axis.input;
}

Operand Operands::weights() const {
    Operand weights = weights_of(shape, type_);
    if (!folds_ && (weights.is_mappable() || turn_if_mappable(weights, Lines::along_outer))) {
        return weights;
    }
    weights = packed(weights, weights_packing_);
    weights.lengths = spatial_of(shape, &Axis::taps);
    return weights;
}

Operand Operands::output(Slot slot) const {
    return {slot,         type_,         shape.output,
            shape.images, shape.filters, spatial_of(shape, &Axis::output)};
}

Operand Operands::output_gradient(Slot slot) const {
    Operand gradient = output(slot);
    const bool usable = gradient.is_mappable() || (suits_lines_along_width(shape) &&
                                                   turn_if_mappable(gradient, Lines::along_width));
    return usable ? gradient : packed(gradient, verbatim_packing(gradient));
}

}  // namespace tandem::convolution::hopper
