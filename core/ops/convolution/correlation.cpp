#include "core/ops/convolution/correlation.hpp"

#include <bit>
#include <numeric>
#include <utility>

namespace tandem::convolution {
namespace {

/// Which of a tensor's first two axes is a View's `outer`, and which the groups divide.
struct Role {
    int outer_axis;    ///< The other is the inner one.
    int grouped_axis;  ///< The one that the groups divide.
};

View view_of(const Tensor& tensor, Role role, int64_t per_group) {
    View view{.group = per_group * tensor.strides[role.grouped_axis],
              .outer = tensor.strides[role.outer_axis],
              .inner = tensor.strides[1 - role.outer_axis]};
    if (tensor.vector_length > 1) {
        const int bits = std::countr_zero(static_cast<unsigned>(tensor.vector_length));
        view.lanes = {static_cast<short>(bits), static_cast<short>(role.outer_axis), 0};
        if (role.grouped_axis == 1) {
            view.lanes.per_group = static_cast<int>(per_group);
            view.group = 0;
        }
    }
    std::copy_backward(tensor.strides.begin() + 2, tensor.strides.end(), std::end(view.spatial));
    return view;
}

void set_views(Correlation& shape, const Problem& problem) {
    const bool is_wgrad = problem.direction == Direction::backward_weights;
    const Role data{.outer_axis = is_wgrad ? 1 : 0, .grouped_axis = 1};
    const Role filter{.outer_axis = problem.direction == Direction::forward ? 0 : 1,
                      .grouped_axis = 0};
    const auto view = [&](const Tensor& tensor, Role role, const Tensor& sized_like) {
        const int64_t per_group = sized_like.lengths[role.grouped_axis] / problem.groups;
        return view_of(tensor, role, problem.groups > 1 ? per_group : 0);
    };
    shape.input = view(problem.input(), data, problem.input());
    shape.weights = view(problem.weights(), is_wgrad ? data : filter, problem.weights());
    shape.epilogue = problem.epilogue.layout(problem.output(), [&](const Tensor& tensor) {
        return view(tensor, is_wgrad ? filter : data, problem.output());
    });
}

Axis axis_of(const Problem& problem, int index) {
    const auto length = [&](const Tensor& tensor) {
        return static_cast<int>(tensor.lengths[index + 2]);
    };
    Axis axis{.input = length(problem.input()),
              .taps = length(problem.weights()),
              .output = length(problem.output()),
              .stride = static_cast<int>(problem.window.strides[index]),
              .dilation = static_cast<int>(problem.window.dilations[index]),
              .padding = static_cast<int>(problem.window.pads[index]),
              .input_dilation = 1};
    if (problem.direction == Direction::backward_weights) std::swap(axis.stride, axis.dilation);
    if (problem.direction == Direction::backward_data) {
        std::swap(axis.stride, axis.input_dilation);
        axis.padding = (axis.taps - 1) * axis.dilation - axis.padding;
    }
    return axis;
}

void reverse_filter(Correlation& shape) {
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        shape.weights.offset += (shape.axes[axis].taps - 1) * shape.weights.spatial[axis];
        shape.weights.spatial[axis] = -shape.weights.spatial[axis];
    }
}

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

Correlation lower(const Problem& problem) {
    const auto batch = static_cast<int>(problem.x.lengths[0]);
    const auto x_channels = static_cast<int>(problem.w.lengths[1]);
    const auto y_channels = static_cast<int>(problem.w.lengths[0] / problem.groups);
    Correlation shape{.groups = problem.groups,
                      .images = batch,
                      .channels = x_channels,
                      .filters = y_channels,
                      .axes = {unit_axis, unit_axis, unit_axis},
                      .input_type = problem.input().type};
    const int rank = problem.window.rank();
    for (int axis = 0; axis < rank; ++axis)
        shape.axes[SPATIAL_AXES - rank + axis] = axis_of(problem, axis);
    set_views(shape, problem);

    if (problem.direction == Direction::backward_weights) std::swap(shape.images, shape.channels);
    if (problem.direction == Direction::backward_data) {
        std::swap(shape.channels, shape.filters);
        reverse_filter(shape);
    }
    return shape;
}

Correlation lower_forward(Problem problem) {
    problem.direction = Direction::forward;
    return lower(problem);
}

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

double phase_count(const Problem& problem) {
    double phases = 1;
    if (problem.direction == Direction::backward_data) {
        for (const int64_t stride : problem.window.strides) phases *= static_cast<double>(stride);
    }
    return phases;
}

bool has_vectorised_tensor(const Problem& problem) {
    return std::ranges::any_of(problem.operands(), [](const Operand& operand) {
        return operand.tensor.vector_length > 1;
    });
}

Requirement plain_phases(const Problem& problem) {
    // Enough for the 16x16 patches of a vision transformer.
    constexpr double max_phases = 256;
    return {phase_count(problem) <= max_phases && !has_vectorised_tensor(problem),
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

int64_t position_count(const Correlation& shape) {
    return int64_t{shape.axes[0].output} * shape.axes[1].output * shape.axes[2].output;
}

int64_t tap_count(const Correlation& shape) {
    return int64_t{shape.axes[0].taps} * shape.axes[1].taps * shape.axes[2].taps;
}

bool stays_inside(const Axis& axis) {
    const int reach = (axis.taps - 1) * axis.dilation;
    const int last_read = (axis.output - 1) * axis.stride - axis.padding + std::max(reach, 0);
    return axis.padding <= std::min(reach, 0) && last_read < axis.input;
}

bool is_depthwise(const Problem& problem) {
    return problem.groups > 1 && problem.w.lengths[0] == problem.groups &&
           problem.w.lengths[1] == 1;
}

bool is_unstrided_3x3(const Correlation& shape) {
    const auto is_plain = [](const Axis& axis) {
        return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1 && axis.input_dilation == 1;
    };
    const auto& [layers, rows, columns] = shape.axes;
    return layers.taps == 1 && layers.input_dilation == 1 && is_plain(rows) && is_plain(columns);
}

bool windows_meet_input(const Correlation& shape) {
    const auto meets = [](const Axis& axis) {
        return axis.taps <= 1 || (axis.padding < axis.taps &&
                                  (axis.output - 1) * axis.stride - axis.padding < axis.input);
    };
    return meets(shape.axes[1]) && meets(shape.axes[2]);
}

}  // namespace tandem::convolution
