#include "core/ops/convolution/problem.hpp"

#include <utility>

#include "core/runtime/environment.hpp"

namespace tandem::convolution {
namespace {

Direction exchange(Direction direction) {
    if (direction == Direction::backward_weights) return direction;
    return direction == Direction::forward ? Direction::backward_data : Direction::forward;
}

/// Frameworks show a transposed convolution's output padding only as a larger x, and allow up to
/// the stride or the dilation of it. So a y is also right if it leaves no more of x than that
/// unread.
bool covers_input(const Problem& problem) {
    const Window& window = problem.window;
    for (int axis = 0; axis < window.rank(); ++axis) {
        const int64_t last_read = (problem.y.lengths[axis + 2] - 1) * window.strides[axis] +
                                  (problem.w.lengths[axis + 2] - 1) * window.dilations[axis];
        const int64_t unread = problem.x.lengths[axis + 2] + 2 * window.pads[axis] - 1 - last_read;
        if (unread < 0 || unread >= std::max(window.strides[axis], window.dilations[axis]))
            return false;
    }
    return true;
}

void require_lengths(const Problem& problem, const Descriptor& descriptor,
                     const ForwardNames<Tensor>& given) {
    const Extents expected = output_lengths(descriptor, given.x, given.w);
    const Extents& actual = given.y.lengths;
    const bool same_planes =
        actual.size() == expected.size() && actual[0] == expected[0] && actual[1] == expected[1];
    require(actual == expected || (same_planes && covers_input(problem)),
            "y has the lengths {}, but x ({}) and w ({}) give {}", actual, given.x.lengths,
            given.w.lengths, expected);
}

void require_types(Direction requested, const ForwardNames<Tensor>& given) {
    const DataType x = given.x.type;
    const DataType y = given.y.type;
    if (x == miopenInt8) {
        require(requested == Direction::forward, "an int8 convolution has no gradients");
        require(y == miopenInt8 || y == miopenInt32 || y == miopenFloat,
                "x is int8, so y must be int8, int32 or fp32, and not {}", name_of(y));
        return;
    }
    require(x == y, "x is {}, but y is {}", name_of(x), name_of(y));
    if (!is_real(x)) fail(miopenStatusNotImplemented, "there is no {} convolution", name_of(x));
}

bool wants_determinism(const Descriptor& descriptor) {
    static const auto imposed = environment::flag("MIOPEN_DEBUG_CONVOLUTION_DETERMINISTIC");
    return imposed.value_or(descriptor.deterministic != 0);
}

}  // namespace

Problem::Problem(const Descriptor& descriptor, Direction requested,
                 const ForwardNames<Tensor>& tensors, const Epilogue& fused)
    : direction(descriptor.transposed ? exchange(requested) : requested),
      x(descriptor.transposed ? tensors.y : tensors.x),
      w(tensors.w),
      y(descriptor.transposed ? tensors.x : tensors.y),
      window(descriptor.window),
      groups(descriptor.groups),
      allows_tf32(descriptor.math_type == miopenMathDefault && w.type == miopenFloat),
      deterministic(wants_determinism(descriptor)),
      epilogue(fused),
      exchanged_(descriptor.transposed) {
    require_lengths(*this, descriptor, tensors);
    require_types(requested, tensors);
    epilogue.require_fit(output());
}

std::span<const Solver* const> Problem::solvers() const {
    return convolution::solvers();
}

void Problem::describe(Key& key) const {
    constexpr std::array<std::string_view, 3> names{"convolution", "convolution_backward_data",
                                                    "convolution_backward_weights"};
    key.operation(names[static_cast<int>(direction)]);
    key.field("x", x);
    key.field("w", w);
    key.field("y", y);
    key.field("pads", window.pads);
    key.field("strides", window.strides);
    key.field("dilations", window.dilations);
    key.field("tf32", allows_tf32 ? 1 : 0);
    key.field("deterministic", deterministic ? 1 : 0);
    epilogue.describe(key);
    if (has_packed_weights) key.field("packed", 1);
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list{{slot::input, "input", input(), Access::read},
                              {slot::weights, "weights", weights(), Access::read}};
    epilogue.list(list, "output", output());
    return list;
}

Call Problem::call_on(ForwardNames<Buffer> buffers) const {
    if (exchanged_) std::swap(buffers.x, buffers.y);
    Call call;
    switch (direction) {
        case Direction::forward: call.buffers = {buffers.x, buffers.w, buffers.y}; break;
        case Direction::backward_data: call.buffers = {buffers.y, buffers.w, buffers.x}; break;
        case Direction::backward_weights: call.buffers = {buffers.x, buffers.y, buffers.w}; break;
    }
    call.set_scalars(EpilogueScalars{.alpha = 1});
    return call;
}

const Tensor& Problem::input() const {
    return direction == Direction::backward_data ? y : x;
}

const Tensor& Problem::weights() const {
    return direction == Direction::backward_weights ? y : w;
}

const Tensor& Problem::output() const {
    if (direction == Direction::backward_weights) return w;
    return direction == Direction::forward ? y : x;
}

}  // namespace tandem::convolution
