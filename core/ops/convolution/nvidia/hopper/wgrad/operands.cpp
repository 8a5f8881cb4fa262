#include "core/ops/convolution/nvidia/hopper/wgrad/operands.hpp"

#include <utility>

namespace tandem::convolution::hopper {
namespace {

bool is_mapped_along_width(const MappedTensor& tensor) {
    return tensor.lines == Lines::along_width && !tensor.copied;
}

}  // namespace

GradientOperands::GradientOperands(const Correlation& forward, DataType type, bool may_copy)
    : Operands(forward, type, may_copy ? Reading::by_positions_or_copies : Reading::by_positions),
      gradient(output_gradient(slot::weights)) {
    if (gradient.copied && is_one_row(shape)) join_images();
}

std::optional<Box> GradientOperands::box(int points, int reach) const {
    const int line = line_elements(input.type);
    if (is_mapped_along_width(input) || is_mapped_along_width(gradient)) {
        return points == line ? std::optional(Box{{1, 1, line}, 1}) : std::nullopt;
    }
    if (input.copied && points != line) return std::nullopt;
    return best_box(shape,
                    {.points = points,
                     .exact = true,
                     .reach = reach,
                     .prefers_wide = is_copied(),
                     .width_multiple = std::max({1, input.copy_width(), gradient.copy_width()})});
}

/// Copies go on from one image to the next wherever that lies, so no box need end with a row.
void GradientOperands::join_images() {
    Axis& row = shape.axes[width];
    const bool continues = input.lines == Lines::along_inner &&
                           input.view.outer == input.view.spatial[width] * row.output;
    if (!input.copied && !continues) return;
    row.input = row.output *= std::exchange(shape.images, 1);
    input.lengths[width] = row.input;
    input.view.outer *= std::exchange(input.outer_length, 1);
}

}  // namespace tandem::convolution::hopper
