#include "core/ops/convolution/nvidia/hopper/operands.hpp"

#include <utility>

#include "core/ops/convolution/phases.hpp"

namespace tandem::convolution::hopper {
namespace {

using kernel::fast_divmod;

bool turn_if_mappable(MappedTensor& operand, Lines lines) {
    MappedTensor turned = operand;
    turned.lines = lines;
    if (!turned.is_mappable()) return false;
    operand = turned;
    return true;
}

bool is_pointwise(const Correlation& shape) {
    return tap_count(shape) == 1 && std::ranges::all_of(shape.axes, [](const Axis& axis) {
               return axis.input == axis.output && axis.stride == 1 && axis.input_dilation == 1 &&
                      axis.padding == 0;
           });
}

/// Lines along the width cannot be shifted by a tap, and waste their ends on a narrow image.
bool suits_lines_along_width(const Correlation& shape, DataType type) {
    const Axis& axis = shape.axes[width];
    return tap_count(shape) == 1 && axis.padding == 0 && axis.stride == 1 &&
           axis.input_dilation == 1 &&
           4 * round_up(axis.output, line_elements(type)) <= 5 * int64_t{axis.output};
}

/// A line of few channels would be mostly zeros, so it is filled with the channels of several taps.
bool has_few_channels(const Correlation& shape) {
    constexpr int few = 8;
    return shape.channels <= few && shape.axes[width].taps > 1 &&
           std::ranges::all_of(shape.axes, [](const Axis& axis) {
               return axis.input_dilation == 1 && (axis.taps == 1 || axis.dilation == 1);
           });
}

/// Where each output reads one element of the input and skips the rest, the stride moves into the
/// input's view.
void absorb_strides(Correlation& shape) {
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        Axis& axis = shape.axes[index];
        if (axis.taps != 1 || axis.input_dilation != 1 || axis.padding != 0 || !stays_inside(axis))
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
    if (!is_one_row(shape) || row.output == 1 || !continues(shape.input) ||
        !continues(shape.epilogue.output))
        return;
    row.input = row.output *= std::exchange(shape.images, 1);
}

MappedTensor input_of(const Correlation& shape, DataType type) {
    return {slot::input,  type,           shape.input,
            shape.images, shape.channels, spatial_of(shape, &Axis::input)};
}

int fold_of(const Axis& axis) {
    return std::min(axis.stride, axis.taps);
}

bool folds_evenly(const Axis& axis) {
    return axis.taps % fold_of(axis) == 0;
}

}  // namespace

Refusal common_refusal(const Problem& problem, const DeviceFacts& device) {
    const Refusal of_hopper = refusal(problem.w.type, problem.allows_tf32, device);
    return first_unmet({
        {of_hopper.empty(), of_hopper},
        {problem.groups == 1, "one group"},
        plain_phases(problem),
        {fits_gemm_indices(problem), "fewer than 2^30 output positions and terms in a sum"},
    });
}

bool is_one_row(const Correlation& shape) {
    return is_pointwise(shape) && position_count(shape) == shape.axes[width].output;
}

MappedTensor weights_of(const Correlation& shape, DataType type) {
    return {slot::weights, type,           shape.weights,
            shape.filters, shape.channels, spatial_of(shape, &Axis::taps)};
}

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

MappedTensor mapped_weights(const Correlation& shape, DataType type) {
    MappedTensor weights = weights_of(shape, type);
    // Only 16-bit operands can be transposed by the tensor cores.
    if (weights.is_mappable() || (is_16_bit(type) && turn_if_mappable(weights, Lines::along_outer)))
        return weights;
    return packed(weights, verbatim_packing(weights));
}

Operands::Operands(const Correlation& lowered, DataType type, Reading reading)
    : shape(lowered),
      type_(type),
      may_turn_(is_16_bit(type) || reading != Reading::by_channels),
      may_copy_(reading == Reading::by_positions_or_copies),
      folds_(has_few_channels(lowered)),
      folds_every_axis_(folds_ && (reading != Reading::by_channels ||
                                   std::ranges::all_of(lowered.axes, folds_evenly))) {
    if (folds_) {
        weights_packing_ = folded_weights_packing();
        pack_input();
        merge_taps_into_channels(lowered.axes[width]);
        return;
    }
    make_weights_ascend(shape);
    if (tap_count(shape) == 1) merge_axes(shape);
    merge_images(shape);
    if (!use_input_in_place()) pack_input();
    weights_packing_ = verbatim_packing(weights_of(shape, type));
}

bool Operands::folds_along(int index) const {
    return folds_every_axis_ || (folds_ && index == width);
}

Packing Operands::folded_weights_packing() const {
    std::array<PackedAxis, SPATIAL_AXES> axes{};
    Spatial lengths{};
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        const Axis& axis = shape.axes[index];
        const int fold = folds_along(index) ? fold_of(axis) : 1;
        axes[index] = {.length = axis.taps, .step = fold, .fold = fast_divmod(fold)};
        lengths[index] = static_cast<int>(divide_up(axis.taps, fold));
    }
    return packing_of(weights_of(shape, type_), axes, lengths);
}

bool Operands::use_input_in_place() {
    Correlation absorbed = shape;
    absorb_strides(absorbed);
    input = input_of(absorbed, type_);
    const bool usable = input.is_mappable() ||
                        (may_turn_ && suits_lines_along_width(absorbed, type_) &&
                         turn_if_mappable(input, Lines::along_width)) ||
                        (may_copy_ && is_pointwise(absorbed) && copy_if_in_vectors(input));
    if (usable) shape = absorbed;
    return usable;
}

/// Along an axis that folds or has one tap, the copy holds just what is read, padding included.
void Operands::pack_input() {
    const MappedTensor source = input_of(shape, type_);
    std::array<PackedAxis, SPATIAL_AXES> axes{};
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        Axis& axis = shape.axes[index];
        axes[index] = verbatim(axis.input);
        if (axis.input_dilation > 1 || (axis.taps > 1 && !folds_along(index))) continue;
        axes[index] = {axis.input, axis.stride, axis.padding, fast_divmod(fold_of(axis))};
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
void Operands::merge_taps_into_channels(const Axis& unfolded) {
    Axis& axis = shape.axes[width];
    const auto line = static_cast<int>(input.packing->line.value);
    const int last_taps = unfolded.taps - (axis.taps - 1) * fold_of(unfolded);
    shape.channels =
        (axis.taps - 1) * line + (folds_every_axis_ ? line : last_taps * shape.channels);
    axis.input = axis.output;
    axis.taps = 1;
    input.inner_length = shape.channels;
    input.lengths[width] = axis.input;
}

MappedTensor Operands::weights() const {
    if (!folds_) return mapped_weights(shape, type_);
    MappedTensor weights = packed(weights_of(shape, type_), weights_packing_);
    weights.lengths = spatial_of(shape, &Axis::taps);
    return weights;
}

MappedTensor Operands::output(Slot slot) const {
    return {slot,         type_,         shape.epilogue.output,
            shape.images, shape.filters, spatial_of(shape, &Axis::output)};
}

MappedTensor Operands::output_gradient(Slot slot) const {
    MappedTensor gradient = output(slot);
    const bool usable =
        gradient.is_mappable() ||
        (suits_lines_along_width(shape, type_) && turn_if_mappable(gradient, Lines::along_width)) ||
        (may_copy_ && copy_if_in_vectors(gradient));
    return usable ? gradient : packed(gradient, verbatim_packing(gradient));
}

}  // namespace tandem::convolution::hopper
