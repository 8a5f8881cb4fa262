#include "core/ops/convolution/correlation.hpp"

#include <bit>
#include <utility>

namespace tandem::convolution {
namespace {

/// How a tensor's first two axes stand in a correlation.
struct Role {
    int outer_axis;    ///< The other is the inner one.
    int grouped_axis;  ///< The one that the groups divide.
};

View view_of(const Tensor& tensor, Role role, int64_t per_group) {
    std::array strides{tensor.strides[0], tensor.strides[1]};
    View view{};
    if (tensor.vector_length > 1) {
        view.lanes = {.block_stride = std::exchange(strides[1], 0),
                      .bits = std::countr_zero(static_cast<unsigned>(tensor.vector_length)),
                      .is_outer = role.outer_axis,
                      .per_group = role.grouped_axis == 1 ? per_group : 0};
    }
    view.group = per_group * strides[role.grouped_axis];
    view.outer = strides[role.outer_axis];
    view.inner = strides[1 - role.outer_axis];
    std::copy_backward(tensor.strides.begin() + 2, tensor.strides.end(), std::end(view.spatial));
    return view;
}

void set_views(Correlation& shape, const Problem& problem) {
    const bool to_weights = problem.direction == Direction::backward_weights;
    const Role data{.outer_axis = to_weights ? 1 : 0, .grouped_axis = 1};
    const Role filter{.outer_axis = problem.direction == Direction::forward ? 0 : 1,
                      .grouped_axis = 0};
    const auto view = [&](const Tensor& tensor, Role role, const Tensor& sized_like) {
        const int64_t per_group = sized_like.lengths[role.grouped_axis] / problem.groups;
        return view_of(tensor, role, problem.groups > 1 ? per_group : 0);
    };
    shape.input = view(problem.input(), data, problem.input());
    shape.weights = view(problem.weights(), to_weights ? data : filter, problem.weights());
    shape.epilogue = problem.epilogue.layout(problem.output(), [&](const Tensor& tensor) {
        return view(tensor, to_weights ? filter : data, problem.output());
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
