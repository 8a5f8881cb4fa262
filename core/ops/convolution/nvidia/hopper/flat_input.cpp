#include "core/ops/convolution/nvidia/hopper/flat_input.hpp"

#include <numeric>
#include <utility>

#include "core/ops/convolution/phases.hpp"

namespace tandem::convolution::hopper {
namespace {

using kernel::fast_divmod;

/// Rewrites an axis whose input is spaced out as one over the input itself, whose taps are those
/// that any output of a position meets. Returns which of the weights each of these is.
PackedAxis close_up(Axis& axis) {
    const int input_dilation = axis.input_dilation;
    if (input_dilation == 1 || (axis.taps == 1 && axis.padding == 0)) return verbatim(axis.taps);
    const int before = axis.padding / input_dilation;
    const PackedAxis packed{.length = axis.taps,
                            .step = input_dilation,
                            .padding = input_dilation * before - axis.padding + input_dilation - 1,
                            .fold = fast_divmod(input_dilation)};
    axis.taps =
        before + static_cast<int>(divide_up(axis.taps - 1 - axis.padding, input_dilation)) + 1;
    axis.padding = before;
    return packed;
}

/// A pitch may be a program, so there are only four from one power of two to the next. The four
/// channels that a wave reads at once then lie in different banks.
int64_t pitch_for(int64_t elements) {
    const auto step = std::max<int64_t>(std::bit_floor<std::uint64_t>(elements) / 4, 16);
    return round_up(elements - 8, step) + 8;
}

}  // namespace

Refusal FlatInput::refusal(const Problem& problem) {
    Correlation shape = lower(problem);
    if (tap_count(shape) == 1) merge_axes(shape);
    const Axis& layers = shape.axes[0];
    const auto closes_up = [](const Axis& axis) {
        return axis.input_dilation == 1 || (axis.input_dilation == 2 && axis.dilation == 1 &&
                                            axis.padding >= 0 && axis.padding < axis.taps);
    };
    return first_unmet({
        {problem.direction != Direction::backward_weights,
         "the forward direction or the data gradient"},
        {layers.input == 1 && layers.taps == 1 && layers.output == 1 && layers.padding == 0 &&
             layers.input_dilation == 1,
         "two spatial axes, or a 1x1x1 filter"},
        {shape.input.spatial[width] == 1 && shape.epilogue.output.spatial[width] == 1,
         "the channels first, in rows of more than one element"},
        {std::ranges::all_of(shape.axes, closes_up),
         "in a data gradient, strides of at most 2, and with those no dilation or wide padding"},
    });
}

FlatInput::FlatInput(const Problem& problem)
    : shape(lower(problem)), vector_(VECTOR_BYTES / size_of(problem.w.type)) {
    const DataType type = problem.w.type;
    const MappedTensor whole = weights_of(shape, type);
    std::array<PackedAxis, SPATIAL_AXES> axes{};
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        axes[index] = close_up(shape.axes[index]);
        phases_[index] = static_cast<int>(axes[index].fold.value);
    }
    if (phases_[height] * phases_[width] > 1) {
        weights = packed_by_phase(whole, axes, spatial_of(shape, &Axis::taps));
    } else {
        make_weights_ascend(shape);
        if (tap_count(shape) == 1) merge_axes(shape);
        weights = mapped_weights(shape, type);
    }
    grid = shape;
    for (Axis& axis : grid.axes) {
        axis.output =
            static_cast<int>(divide_up(axis.output, std::exchange(axis.input_dilation, 1)));
    }

    const View& view = shape.input;
    const int64_t elements =
        (shape.axes[height].input - 1) * view.spatial[height] + shape.axes[width].input;
    end_ = view.offset + (shape.images - 1) * view.outer + (shape.channels - 1) * view.inner +
           elements;
    // A plane that starts inside a vector is copied from that vector's start.
    most_skew_ = vector_ - std::gcd(view.inner % vector_, vector_);
    plane_ = round_up(elements + most_skew_, vector_);
}

bool FlatInput::is_read_in_order() const {
    return step_to_row() >= 0 && step_to_image() >= 0;
}

bool FlatInput::has_whole_vectors() const {
    return (shape.input.offset | shape.input.outer | end_) % vector_ == 0;
}

bool FlatInput::fits_narrow_index() const {
    return std::max(end_, shape.images * plane_) <= kernel::max_narrow_index / 2;
}

bool FlatInput::has_pairs() const {
    // With many more, the widest tiles run out of registers.
    constexpr int most_unrolled_taps = 3;
    const Axis& columns = grid.axes[width];
    const int64_t all =
        grid.input.inner | grid.input.spatial[height] | columns.input | columns.output;
    return is_16_bit(weights.type) && all % 2 == 0 && columns.stride == 1 &&
           std::abs(columns.dilation) == 1 && columns.taps <= most_unrolled_taps;
}

std::optional<kernel::Spans> FlatInput::spans(int positions) const {
    constexpr int64_t longest = 1 << 16;
    const auto& [layers, rows, columns] = grid.axes;
    const auto crossing = [&](int64_t outputs, int64_t step) {
        return divide_up(positions - 1, outputs) * std::max<int64_t>(step - columns.stride, 0);
    };
    const int64_t down = int64_t{rows.taps - 1} * rows.dilation * grid.input.spatial[height];
    const int64_t across = int64_t{columns.taps - 1} * columns.dilation;
    const int64_t length = int64_t{positions - 1} * columns.stride + 1 + std::abs(down) +
                           std::abs(across) + crossing(columns.output, step_to_row()) +
                           crossing(position_count(grid), step_to_image());
    if (length > longest) return std::nullopt;
    const bool starts_aligned = length == positions && rows.output == 1 && rows.padding == 0 &&
                                columns.padding == 0 && plane_ == columns.output;
    const int64_t vectors =
        divide_up(length + (starts_aligned ? 0 : vector_ - 1) + most_skew_, vector_);
    return kernel::Spans{
        .plane = fast_divmod(plane_),
        .lead = static_cast<int>(-std::min<int64_t>(down, 0) - std::min<int64_t>(across, 0)),
        .vectors = static_cast<int>(vectors),
        .pitch = static_cast<int>(pitch_for(vectors * vector_) + grid.input.inner % vector_),
        .last_vector = static_cast<int>(end_ - vector_)};
}

int64_t FlatInput::step_to_row() const {
    const auto& [layers, rows, columns] = grid.axes;
    if (rows.output == 1) return 0;
    return rows.stride * grid.input.spatial[height] - int64_t{columns.output - 1} * columns.stride;
}

int64_t FlatInput::step_to_image() const {
    const auto& [layers, rows, columns] = grid.axes;
    if (grid.images == 1) return 0;
    return plane_ - int64_t{rows.output - 1} * rows.stride * grid.input.spatial[height] -
           int64_t{columns.output - 1} * columns.stride;
}

}  // namespace tandem::convolution::hopper
