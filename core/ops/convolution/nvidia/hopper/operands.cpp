#include "core/ops/convolution/nvidia/hopper/operands.hpp"

#include <utility>

#include "core/ops/convolution/portable/tile_loader.hpp"

namespace tandem::convolution::hopper {
namespace {

bool transpose_if_mappable(MappedTensor& operand, MajorAxis major_axis) {
    MappedTensor transposed = operand;
    transposed.major_axis = major_axis;
    if (!transposed.is_mappable()) return false;
    operand = transposed;
    return true;
}

bool is_pointwise(const Correlation& shape) {
    return tap_count(shape) == 1 && std::ranges::all_of(shape.axes, [](const Axis& axis) {
               return axis.input == axis.output && axis.stride == 1 && axis.input_dilation == 1 &&
                      axis.padding == 0;
           });
}

/// TMA cannot shift a line along its own length by one tap, and a narrow image half fills a line.
bool suits_lines_along_width(const Correlation& shape, DataType type) {
    const Axis& axis = shape.axes[width];
    return tap_count(shape) == 1 && axis.padding == 0 && axis.stride == 1 &&
           axis.input_dilation == 1 &&
           4 * round_up(axis.output, line_elements(type)) <= 5 * int64_t{axis.output};
}

/// A line of few channels would be mostly zeros, so several taps are folded into it.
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
            shape.images, shape.channels, lengths_of<int>(shape, &Axis::input)};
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
        {fits_gemm_indices(problem), "fewer than 2^30 along each of M, N and K"},
    });
}

bool is_lone_large_image(const Problem& problem) {
    constexpr int64_t least_gathered = int64_t{1} << 22;
    const int64_t taps = problem.w.element_count() / (problem.w.lengths[0] * problem.w.lengths[1]);
    return problem.x.lengths[0] == 1 && problem.input().element_count() * taps >= least_gathered;
}

bool repays_packing(const Problem& problem, const DeviceFacts& device) {
    constexpr double least_uses_of_an_element = 160;
    const auto elements = static_cast<double>(
        problem.x.element_count() + problem.w.element_count() + problem.y.element_count());
    constexpr int short_k = 192;
    constexpr int short_pixel = 256;
    if (!is_16_bit(problem.w.type)) return true;
    // Gathering is slow for a long K however few the tiles, but it does well along a short pixel.
    if (is_launch_bound(problem))
        return k_of(lower(problem)).count > short_k && gathers(problem, device);
    const Correlation forward = lower_forward(problem);
    const bool gathers_pixels = forward.input.inner == 1 && tap_count(forward) == 1 &&
                                std::max(forward.channels, forward.filters) <= short_pixel;
    return problem.multiplications() >= least_uses_of_an_element * elements ||
           (!gathers_pixels && gathers(problem, device));
}

bool is_one_row(const Correlation& shape) {
    return is_pointwise(shape) && position_count(shape) == shape.axes[width].output;
}

MappedTensor weights_of(const Correlation& shape, DataType type) {
    return {slot::weights, type,           shape.weights,
            shape.filters, shape.channels, lengths_of<int>(shape, &Axis::taps)};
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
    if (weights.is_mappable() ||
        (is_16_bit(type) && transpose_if_mappable(weights, MajorAxis::outer)))
        return weights;
    return packed(weights, verbatim_packing(weights));
}

Operands::Operands(const Correlation& lowered, DataType type, KAxis k_axis)
    : shape(lowered),
      type_(type),
      may_transpose_(is_16_bit(type) || k_axis != KAxis::channels),
      has_cp_async_(k_axis == KAxis::positions_with_cp_async),
      folds_(has_few_channels(lowered)),
      folds_every_axis_(folds_ && (k_axis != KAxis::channels ||
                                   std::ranges::all_of(lowered.axes, folds_evenly))) {
    if (folds_) {
        weights_packing = folded_weights_packing();
        pack_input();
        merge_taps_into_channels(lowered.axes[width]);
        return;
    }
    make_weights_ascend(shape);
    if (tap_count(shape) == 1) merge_axes(shape);
    merge_images(shape);
    if (!use_input_in_place()) pack_input();
    weights_packing = verbatim_packing(weights_of(shape, type));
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
                        (may_transpose_ && suits_lines_along_width(absorbed, type_) &&
                         transpose_if_mappable(input, MajorAxis::w)) ||
                        (has_cp_async_ && is_pointwise(absorbed) && try_cp_async(input));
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
    input = packed(source, packing_of(source, axes, lengths_of<int>(shape, &Axis::input)));
    shape.input = input.view;
    if (tap_count(shape) == 1 && !folds_) merge_axes(shape);
    input.lengths = lengths_of<int>(shape, &Axis::input);
}

/// In the packed copies the taps along the width are contiguous. So TMA reads them as one tap of
/// many channels, through a map in which each position overlaps the next.
void Operands::merge_taps_into_channels(const Axis& unfolded) {
    Axis& axis = shape.axes[width];
    const auto pixel = static_cast<int>(input.packing->pixel_elements.value);
    const int last_taps = unfolded.taps - (axis.taps - 1) * fold_of(unfolded);
    shape.channels =
        (axis.taps - 1) * pixel + (folds_every_axis_ ? pixel : last_taps * shape.channels);
    axis.input = axis.output;
    axis.taps = 1;
    input.inner_length = shape.channels;
    input.lengths[width] = axis.input;
}

MappedTensor Operands::weights() const {
    if (!folds_) return mapped_weights(shape, type_);
    MappedTensor weights = packed(weights_of(shape, type_), weights_packing);
    weights.lengths = lengths_of<int>(shape, &Axis::taps);
    return weights;
}

MappedTensor Operands::output(Slot slot) const {
    return {slot,         type_,         shape.epilogue.output,
            shape.images, shape.filters, lengths_of<int>(shape, &Axis::output)};
}

MappedTensor Operands::output_gradient(Slot slot) const {
    MappedTensor gradient = output(slot);
    const bool usable =
        gradient.is_mappable() ||
        (suits_lines_along_width(shape, type_) && transpose_if_mappable(gradient, MajorAxis::w)) ||
        (has_cp_async_ && try_cp_async(gradient));
    return usable ? gradient : packed(gradient, verbatim_packing(gradient));
}

}  // namespace tandem::convolution::hopper
