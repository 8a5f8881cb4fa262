#include "core/ops/pooling/problem.hpp"
#include "core/ops/common/variants.hpp"
#include "core/solver/driver_command.hpp"

namespace tandem::pooling {
namespace {

/// Kernels hold a coordinate in an int, padding included.
void require_int_coordinates(const Descriptor& pooling, const Tensor& x, const Tensor& y) {
    constexpr int64_t most = kernel::max_narrow_index;
    Extents reach = x.lengths;
    for (int axis = 0; axis < pooling.rank(); ++axis) {
        const int64_t last_start = std::min(y.lengths[axis + 2] - 1, most) * pooling.strides[axis];
        reach[axis + 2] =
            std::max(reach[axis + 2] + 2 * pooling.pads[axis], last_start + pooling.window[axis]);
    }
    if (std::ranges::max(reach) > most) {
        fail(miopenStatusNotImplemented, "x with its padding ({}) has an axis past 2^31", reach);
    }
}

/// The type's largest value is kept for a window that holds only padding.
void require_room_for_indices(const Problem& problem) {
    const bool counts_window = problem.pooling.index_mode == miopenPoolingWorkspaceIndexMask;
    const Extents counted =
        counts_window ? problem.pooling.window
                      : Extents::copy_of(problem.x.lengths.begin() + 2, problem.pooling.rank());
    const int bits = 8 * problem.index_bytes;
    std::uint64_t room = (~std::uint64_t{0} >> (64 - bits)) - 1;
    for (const int64_t length : counted) room /= length;
    if (room == 0) {
        fail(miopenStatusUnknownError, "indices of {} bits cannot count the {} positions of the {}",
             bits, counted, counts_window ? "window" : "image");
    }
}

}  // namespace

Descriptor Descriptor::make(miopenPoolingMode_t mode, const Extents& window, const Extents& pads,
                            const Extents& strides) {
    require(mode >= miopenPoolingMax && mode <= miopenPoolingAverageInclusive,
            "{} is not a pooling mode", static_cast<int>(mode));
    require(window.all_at_least(1), "the window {} must be positive", window);
    require(pads.all_at_least(0), "the pads {} must not be negative", pads);
    require(strides.all_at_least(1), "the strides {} must be positive", strides);
    return {.mode = mode,
            .window = window,
            .pads = pads,
            .strides = strides,
            .index_mode = window.size() == 2 ? miopenPoolingWorkspaceIndexMask
                                             : miopenPoolingWorkspaceIndexImage};
}

Extents Descriptor::output_lengths(const Tensor& x) const {
    require(x.rank() == rank() + 2, "a window of {} axes needs a tensor of rank {}, and not {}",
            rank(), rank() + 2, x.rank());
    Extents lengths{x.lengths[0], x.lengths[1]};
    for (int axis = 0; axis < rank(); ++axis) {
        const int64_t slack = x.lengths[axis + 2] + 2 * pads[axis] - window[axis];
        lengths.push_back(std::max<int64_t>(slack, 0) / strides[axis] + 1);
    }
    return lengths;
}

Problem Problem::forward(const Descriptor& descriptor, const Tensor& x, const Tensor& y,
                         bool keeps_indices) {
    const Extents usual = descriptor.output_lengths(x);
    require(y.rank() == x.rank() && y.lengths[0] == usual[0] && y.lengths[1] == usual[1],
            "y ({}) must have the rank, images and channels of x ({})", y.lengths, x.lengths);
    require(x.type == y.type, "x is {}, but y is {}", name_of(x.type), name_of(y.type));
    streaming::require_supported(x, "x");
    streaming::require_supported(y, "y");
    require_int_coordinates(descriptor, x, y);

    Problem problem;
    problem.pooling = descriptor;
    problem.x = x;
    problem.y = y;
    problem.index_bytes = keeps_indices ? descriptor.index_bytes() : 0;
    problem.index_order = problem.index_bytes > 0 ? streaming::without_gaps(y) : y;
    if (problem.index_bytes > 0) require_room_for_indices(problem);
    return problem;
}

Problem Problem::backward(const Descriptor& descriptor, const Tensor& y, const Tensor& dy,
                          const Tensor& dx) {
    streaming::require_alike(dy, "dy", y, "y");
    Problem problem = forward(descriptor, dx, y, true);
    problem.direction = Direction::backward;
    problem.y = dy;
    return problem;
}

void Problem::describe(Key& key) const {
    key.operation(direction == Direction::forward ? "pooling" : "pooling backward");
    key.field("x", x);
    key.field("y", y);
    key.field("mode", pooling.mode);
    key.field("window", pooling.window);
    key.field("pads", pooling.pads);
    key.field("strides", pooling.strides);
    key.field("index_bytes", index_bytes);
    if (index_bytes == 0) return;
    key.field("index_mode", pooling.index_mode);
    key.field("index_strides", index_order.strides);
}

std::vector<Operand> Problem::operands() const {
    const bool is_forward = direction == Direction::forward;
    const Access of_y = is_forward ? Access::write : Access::read;
    std::vector<Operand> list{
        {slot::x, is_forward ? "x" : "dx", x, is_forward ? Access::read : Access::write},
        {slot::y, is_forward ? "y" : "dy", y, of_y}};
    if (index_bytes > 0) {
        const Tensor bytes = Tensor::packed(miopenInt8, {y.element_count(), index_bytes});
        list.push_back({slot::indices, "indices", bytes, of_y});
    }
    return list;
}

double Problem::multiplications() const {
    return static_cast<double>(y.element_count()) * static_cast<double>(pooling.window.product());
}

// Along an axis that has one window, the window shrinks with x. Along any other, the windows get
// fewer.
std::vector<Problem::Size> Problem::sizes() const {
    std::vector<Size> sizes;
    sizes.reserve(x.rank());
    for (int axis = 0; axis < x.rank(); ++axis) {
        sizes.push_back({(y.lengths[axis] == 1 ? x : y).lengths[axis]});
    }
    return sizes;
}

std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    auto other = std::make_unique<Problem>(*this);
    Extents x_lengths = lengths;
    for (int axis = 2; axis < x.rank(); ++axis) {
        if (y.lengths[axis] == 1) {
            other->pooling.window[axis - 2] -= x.lengths[axis] - lengths[axis];
        } else {
            x_lengths[axis] =
                x.lengths[axis] - (y.lengths[axis] - lengths[axis]) * pooling.strides[axis - 2];
        }
        if (x_lengths[axis] < std::min<int64_t>(x.lengths[axis], 2)) return nullptr;
    }
    other->x = x.resized(x_lengths);
    other->y = y.resized(lengths);
    other->index_order = index_order.resized(lengths);
    return other->pooling.window.all_at_least(1) ? std::move(other) : nullptr;
}

std::string Problem::driver_command() const {
    constexpr std::array<std::string_view, 3> modes{"max", "avg", "avg_in"};
    DriverCommand command("pool", x.type);
    command.add("-W", fmt::format("{},{}", x.lengths, DriverCommand::layout_of(x)));
    if (y.lengths != pooling.output_lengths(x))
        command.add("-O", fmt::format("{},{}", y.lengths, DriverCommand::layout_of(y)));
    command.add_axes({"-Z", "-y", "-x"}, pooling.window);
    command.add_axes({"-o", "-p", "-q"}, pooling.pads);
    command.add_axes({"-s", "-v", "-u"}, pooling.strides);
    command.add("-m", modes[pooling.mode]);
    if (index_bytes > 0) {
        command.add("-M", pooling.index_mode);
        command.add("-I", fmt::format("miopenIndexUint{}", 8 * index_bytes));
    } else if (pooling.mode == miopenPoolingMax) {
        command.add("--do_backward", 0);
    }
    return command.add("-F", direction == Direction::forward ? 1 : 2).text();
}

}  // namespace tandem::pooling
