#include "core/ops/convolution/problem.hpp"

#include <cmath>
#include <utility>

#include "core/ops/batch_norm/statistics.hpp"
#include "core/runtime/environment.hpp"
#include "core/solver/driver_command.hpp"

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
    const bool same_channels =
        actual.size() == expected.size() && actual[0] == expected[0] && actual[1] == expected[1];
    require(actual == expected || (same_channels && covers_input(problem)),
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

/// MIOpenDriver's number for the chain with these steps. The driver has no chain with a residual.
/// Bias with batch norm needs an activation there, so the identity stands in.
std::optional<int> fusion_mode(const Epilogue& epilogue) {
    enum { cbna, cna, na, cn, cba, ca, cb };
    const bool activates = epilogue.activation != miopenActivationPASTHRU;
    if (epilogue.statistics && epilogue.bias) return cbna;
    if (epilogue.statistics) return activates ? cna : cn;
    if (epilogue.bias) return activates ? cba : cb;
    return activates ? std::optional<int>(ca) : std::nullopt;
}

void add_geometry(DriverCommand& command, const Problem& problem) {
    command.add("-n", problem.x.lengths[0]).add("-c", problem.x.lengths[1]);
    command.add_axes({"--in_d", "-H", "-W"}, DriverCommand::spatial_lengths(problem.x));
    command.add("-k", problem.y.lengths[1]);
    command.add_axes({"--fil_d", "-y", "-x"}, DriverCommand::spatial_lengths(problem.w));
    command.add_axes({"--pad_d", "-p", "-q"}, problem.window.pads, 0);
    command.add_axes({"--conv_stride_d", "-u", "-v"}, problem.window.strides);
    command.add_axes({"--dilation_d", "-l", "-j"}, problem.window.dilations);
    if (problem.window.rank() == 3) command.add("--spatial_dim", 3);
    command.add_layout("--in_layout", problem.x);
    command.add_layout("--fil_layout", problem.w);
    command.add_layout("--out_layout", problem.y);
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
    if (gives_statistics) key.field("measured", 1);
}

/// The command is `conv`, or `CBAInfer` with an epilogue. A transposed convolution appears as the
/// equivalent ordinary one, which runs the same kernels and shares its tuning record.
std::string Problem::driver_command() const {
    const std::optional<int> mode = fusion_mode(epilogue);
    const bool is_fused = mode && direction == Direction::forward && !gives_statistics;
    DriverCommand command(is_fused ? "CBAInfer" : "conv", w.type);
    add_geometry(command, *this);
    if (is_fused) {
        command.add("-g", groups).add("-J", *mode).add("-m", epilogue.activation);
        if (const auto& statistics = epilogue.statistics) {
            command.add("-M", statistics->element_count() == statistics->lengths[1] ? 1 : 0);
        }
    } else {
        command.add("-m", "conv").add("-g", groups).add("-F", 1 << static_cast<int>(direction));
        if (allows_tf32) command.add("-M", miopenMathDefault);
        if (gives_statistics) command.add("-b", epilogue.bias ? 1 : 0).add("--statistics", 1);
    }
    return command.text();
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list{{slot::input, "input", input(), Access::read},
                              {slot::weights, "weights", weights(), Access::read}};
    epilogue.list(list, "output", output());
    if (gives_statistics)
        list.push_back(
            {slot::statistics, "statistics", batch_norm::statistics_of(output()), Access::write});
    return list;
}

void Problem::complete(Plan& plan, const DeviceFacts& device, bool is_general) const {
    if (!gives_statistics || plan.uses(slot::statistics)) return;
    batch_norm::append_statistics(plan, output(), {slot::output}, {slot::statistics}, device,
                                  is_general);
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

/// A convolution shrinks to a sample by the images, the groups, one group's channels and filters,
/// and y's spatial lengths. The filter and the window stay.
std::vector<Problem::Size> Problem::sizes() const {
    // The GEMM's K stays long enough for three of a CPU's chunks, and for a GPU's pipeline to wrap.
    constexpr int64_t ample_k = 600;
    constexpr int64_t ample_channels = 32;
    const int64_t taps = w.element_count() / (w.lengths[0] * w.lengths[1]);
    const auto channels = [&](int64_t count, Direction summed_in) {
        return Size{count, direction == summed_in
                               ? std::max(divide_up(ample_k, taps), ample_channels / 2)
                               : ample_channels};
    };
    std::vector<Size> sizes{{x.lengths[0]},
                            {groups, ample_channels},
                            channels(w.lengths[1], Direction::forward),
                            channels(w.lengths[0] / groups, Direction::backward_data)};
    // A weight gradient sums over two images' positions.
    const auto summed_side =
        static_cast<int64_t>(std::ceil(std::pow(ample_k / 2.0, 1.0 / window.rank())));
    for (int axis = 2; axis < y.rank(); ++axis) {
        sizes.push_back(
            {y.lengths[axis], direction == Direction::backward_weights ? summed_side : 6});
    }
    return sizes;
}

Extents Problem::traits() const {
    return {w.element_count() > w.lengths[0] * w.lengths[1], std::ranges::max(window.pads) > 0,
            window.strides.product() > 1, window.dilations.product() > 1, epilogue.activation};
}

std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    enum : int { images, group_count, channels, filters, first_spatial };
    Extents x_lengths{lengths[images], lengths[group_count] * lengths[channels]};
    Extents y_lengths{lengths[images], lengths[group_count] * lengths[filters]};
    Extents w_lengths{y_lengths[1], lengths[channels]};
    for (int axis = 0; axis < window.rank(); ++axis) {
        const int64_t fewer = y.lengths[axis + 2] - lengths[first_spatial + axis];
        x_lengths.push_back(x.lengths[axis + 2] - fewer * window.strides[axis]);
        y_lengths.push_back(lengths[first_spatial + axis]);
        w_lengths.push_back(w.lengths[axis + 2]);
        if (fewer > 0 && x_lengths[axis + 2] < 2) return nullptr;
    }
    auto other = std::make_unique<Problem>(*this);
    other->groups = static_cast<int>(lengths[group_count]);
    other->x = x.resized(x_lengths);
    other->w = w.resized(w_lengths);
    other->y = y.resized(y_lengths);
    other->epilogue.resize(other->output().lengths);
    // Vectorised channels may have been rounded up.
    const bool is_as_asked = other->x.lengths == x_lengths && other->w.lengths == w_lengths &&
                             other->y.lengths == y_lengths;
    return is_as_asked ? std::move(other) : nullptr;
}

double Problem::multiplications() const {
    const int64_t k = w.element_count() / w.lengths[0];
    return static_cast<double>(y.element_count()) * static_cast<double>(k);
}

}  // namespace tandem::convolution
