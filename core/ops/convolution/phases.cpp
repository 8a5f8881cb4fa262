#include "core/ops/convolution/phases.hpp"

#include <numeric>
#include <utility>

namespace tandem::convolution {
namespace {

/// The output's view, and those of the operands that broadcast to it.
std::array<View*, 4> output_views(Correlation& shape) {
    return {&shape.epilogue.output, &shape.epilogue.residual, &shape.epilogue.bias,
            &shape.epilogue.statistics};
}

/// Keeps the outputs at `phase`, `phase + input_dilation` and so on along one axis, and the taps
/// that land on an element for them.
Correlation take_phase(Correlation shape, int index, int phase) {
    Axis& axis = shape.axes[index];
    const int input_dilation = axis.input_dilation;
    const int tap_step = input_dilation / std::gcd(input_dilation, axis.dilation);
    const auto reach = [&](int tap) { return phase - axis.padding + tap * axis.dilation; };
    int first_tap = 0;
    while (first_tap < axis.taps && reach(first_tap) % input_dilation != 0) ++first_tap;

    shape.weights.offset += first_tap * shape.weights.spatial[index];
    shape.weights.spatial[index] *= tap_step;
    for (View* view : output_views(shape)) {
        view->offset += phase * view->spatial[index];
        view->spatial[index] *= input_dilation;
    }
    axis = {.input = axis.input,
            .taps = static_cast<int>(divide_up(axis.taps - first_tap, tap_step)),
            .output = static_cast<int>(divide_up(axis.output - phase, input_dilation)),
            .stride = 1,
            .dilation = axis.dilation / std::gcd(input_dilation, axis.dilation),
            .padding = -reach(first_tap) / input_dilation,
            .input_dilation = 1};
    return shape;
}

/// Whether two neighbouring axes walk memory as one, with no padding to tell them apart. That is so
/// for the positions of a 1x1 convolution, and for the taps of its weight gradient.
bool behave_as_one(Correlation& shape, int outer, int inner) {
    const Axis& slow = shape.axes[outer];
    const Axis& fast = shape.axes[inner];
    const auto continues = [&](const View* view) {
        return view->spatial[outer] == view->spatial[inner] * fast.input;
    };
    const auto is_whole = [](const Axis& axis, int length, int step) {
        return axis.padding == 0 && length == axis.input && step == 1;
    };
    if (!continues(&shape.input) || int64_t{slow.input} * fast.input > kernel::max_narrow_index / 2)
        return false;
    if (slow.taps == 1 && fast.taps == 1) {
        return is_whole(slow, slow.output, slow.stride) &&
               is_whole(fast, fast.output, fast.stride) &&
               std::ranges::all_of(output_views(shape), continues);
    }
    return slow.output == 1 && fast.output == 1 && is_whole(slow, slow.taps, slow.dilation) &&
           is_whole(fast, fast.taps, fast.dilation) && continues(&shape.weights);
}

}  // namespace

std::vector<Correlation> lower_to_phases(const Problem& problem) {
    std::vector<Correlation> phases{lower(problem)};
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        const Axis axis = phases.front().axes[index];
        if (axis.input_dilation == 1) continue;
        std::vector<Correlation> split;
        for (const Correlation& shape : phases) {
            for (int phase = 0; phase < std::min(axis.input_dilation, axis.output); ++phase) {
                split.push_back(take_phase(shape, index, phase));
            }
        }
        phases = std::move(split);
    }
    std::ranges::for_each(phases, merge_axes);
    return phases;
}

Requirement plain_phases(const Problem& problem) {
    // Enough for the 16x16 patches of a vision transformer.
    constexpr double max_phases = 256;
    double phases = 1;
    if (problem.direction == Direction::backward_data) {
        for (const int64_t stride : problem.window.strides) phases *= static_cast<double>(stride);
    }
    const auto is_plain = [](const Operand& operand) { return operand.tensor.vector_length == 1; };
    return {phases <= max_phases && std::ranges::all_of(problem.operands(), is_plain),
            "unvectorised tensors, and a data gradient's strides to multiply to at most 256"};
}

void merge_axes(Correlation& shape) {
    if (std::ranges::any_of(shape.axes, [](const Axis& axis) { return axis.input_dilation > 1; }))
        return;
    constexpr int last = SPATIAL_AXES - 1;
    for (int axis = last - 1; axis >= 0 && behave_as_one(shape, axis, last); --axis) {
        const Axis merged = std::exchange(shape.axes[axis], unit_axis);
        shape.axes[last].input *= merged.input;
        shape.axes[last].taps *= merged.taps;
        shape.axes[last].output *= merged.output;
    }
}

}  // namespace tandem::convolution
