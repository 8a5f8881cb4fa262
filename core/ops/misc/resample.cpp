// Padding and resizing (kernels_cl/portable/misc/resample.cl). A resize's positions are fractions
// of integers, so that a tie between two neighbours is decided alike on every device.
#include <cmath>
#include <numeric>
#include <utility>

#include "core/ops/misc/problems.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/misc/resample.h"
}  // namespace tandem::kernel

namespace tandem::misc {
namespace {

struct Fraction {
    int64_t numerator;
    int64_t denominator;
};

/// Position i of y lies at (i * scale + shift) / divisor in x.
struct Mapping {
    int64_t scale = 1;
    int64_t shift = 0;
    int64_t divisor = 1;

    [[nodiscard]] Mapping reduced() const {
        const int64_t common = std::gcd(std::gcd(scale, shift), divisor);
        return {scale / common, shift / common, divisor / common};
    }
};

/// Of a float from 2^-31 to 2^31. One such as 0.1f stands for the short fraction that it was
/// rounded from, since its own value would put every tenth position just before an element.
Fraction fraction_of(float value) {
    constexpr int longest_denominator = 1000;
    for (int denominator = 1; denominator <= longest_denominator; ++denominator) {
        const double numerator = std::round(double{value} * denominator);
        if (static_cast<float>(numerator / denominator) == value)
            return {static_cast<int64_t>(numerator), denominator};
    }
    int64_t denominator = 1;
    for (; value != std::floor(value); denominator *= 2) value *= 2;
    return {static_cast<int64_t>(value), denominator};
}

Fraction scale_of(const float* given, int64_t from, int64_t to) {
    constexpr int64_t longest = int64_t{1} << 29;
    if (given == nullptr && from == to) return {1, 1};
    if (std::max(from, to) > longest && (from != to || *given != 1))
        fail(miopenStatusNotImplemented, "a resized axis has more than {} elements", longest);
    if (given == nullptr) return {to, from};
    const double reached = double{*given} * static_cast<double>(from);
    require(*given >= 0x1p-31F && std::abs(reached - static_cast<double>(to)) < 1,
            "the scale {} does not take the length {} to {}", *given, from, to);
    const bool is_ratio =
        static_cast<float>(static_cast<double>(to) / static_cast<double>(from)) == *given;
    return is_ratio ? Fraction{to, from} : fraction_of(*given);
}

Mapping mapping_of(tandemResizeCoordinates_t coordinates, Fraction scale, int64_t from,
                   int64_t to) {
    const auto [numerator, denominator] = scale;
    if (coordinates == tandemResizeAsymmetric) return {denominator, 0, numerator};
    if (to == 1 && coordinates != tandemResizeHalfPixel) return {};
    if (coordinates == tandemResizeAlignCorners) return {from - 1, 0, to - 1};
    return {2 * denominator, denominator - numerator, 2 * numerator};
}

/// The mapping that, rounded down, gives what the mode would round this one to.
Mapping rounded(tandemResizeMode_t mode, Mapping exact) {
    const auto [scale, shift, divisor] = exact;
    if (divisor == 1 || mode == tandemResizeLinear || mode == tandemResizeFloor) return exact;
    if (mode == tandemResizeCeil) return {scale, shift + divisor - 1, divisor};
    return {scale, shift + (mode == tandemResizeNearestTiesUp ? divisor : divisor - 1) / 2,
            divisor};
}

kernel::FastDivmod narrow_divmod(int64_t value) {
    return kernel::fast_divmod(std::min(value, kernel::max_narrow_index));
}

}  // namespace

Resample::Resample(int mode, const Tensor& x, const Tensor& y)
    : Problem(KernelFile::resample),
      mode_(mode),
      scales_(Extents::filled(y.rank(), 1)),
      shifts_(Extents::filled(y.rank(), 0)),
      divisors_(scales_) {
    computes_ = mode == RESAMPLE_LINEAR;
    add(y_slot, "y", y, Access::write);
    add(x_slot, "x", x, Access::read);
    require(x.rank() == y.rank(), "x has {} axes, but y has {}", x.rank(), y.rank());
    require_same_type(y_slot, x_slot);
    if (computes_) require_real(x_slot);
}

Resample Resample::pad(tandemPadMode_t mode, const int64_t* before, const Tensor& x,
                       const Tensor& y) {
    Resample problem(mode, x, y);
    Tensor kept = x;
    for (int axis = 0; axis < x.rank(); ++axis) {
        const int64_t padding = std::clamp(before[axis], -x.lengths[axis], y.lengths[axis]);
        const int64_t begin = std::max<int64_t>(-padding, 0);
        const int64_t end = std::min(x.lengths[axis], y.lengths[axis] - padding);
        if (begin < end) {
            problem.cropped_bytes_ += begin * x.strides[axis] * size_of(x.type);
            problem.shifts_[axis] = -(padding + begin);
        } else {
            require(mode == tandemPadConstant, "the padding {} leaves nothing of axis {} to repeat",
                    before[axis], axis);
            problem.shifts_[axis] = -y.lengths[axis];
        }
        kept = narrowed(kept, axis, std::max<int64_t>(end - begin, 1));
    }
    problem.add(x_slot, "x", kept, Access::read);
    return problem;
}

Resample Resample::interpolate(tandemResizeMode_t mode, tandemResizeCoordinates_t coordinates,
                               const float* scales, const Tensor& x, const Tensor& y) {
    Resample problem(mode == tandemResizeLinear ? RESAMPLE_LINEAR : RESAMPLE_NEAREST, x, y);
    problem.resize_mode_ = mode;
    problem.coordinates_ = coordinates;
    for (int axis = 0; axis < x.rank(); ++axis) {
        const int64_t from = x.lengths[axis];
        const int64_t to = y.lengths[axis];
        const Fraction scale = scale_of(scales != nullptr ? scales + axis : nullptr, from, to);
        const Mapping mapping = rounded(mode, mapping_of(coordinates, scale, from, to).reduced());
        problem.scales_[axis] = mapping.scale;
        problem.shifts_[axis] = mapping.shift;
        problem.divisors_[axis] = mapping.divisor;
    }
    return problem;
}

bool Resample::is_mapped(int axis) const {
    return at(x_slot).lengths[axis] != at(y_slot).lengths[axis] || shifts_[axis] != 0 ||
           scales_[axis] != divisors_[axis];
}

void Resample::describe(Key& key) const {
    describe_operands(key, mode_ < RESAMPLE_NEAREST ? "pad" : "resize");
    key.field("mode", mode_);
    key.field("scales", scales_);
    key.field("shifts", shifts_);
    key.field("divisors", divisors_);
}

std::string Resample::driver_command() const {
    const bool pads = mode_ < RESAMPLE_NEAREST;
    DriverCommand command = command_for(pads ? "pad" : "resize", "-X", x_slot);
    command.add("-Y", to_string(at(y_slot).lengths));
    if (!pads) return command.add("-m", resize_mode_).add("-c", coordinates_).text();
    Extents before = shifts_;
    for (int64_t& padding : before) padding = -padding;
    return command.add("-p", streaming::with_commas(before)).add("-m", mode_).text();
}

/// x shrinks in proportion to y, and padding shrinks to leave some of x.
Resized Resample::resized(const Extents& lengths) const {
    auto other = std::make_unique<Resample>(*this);
    Extents of_x = lengths;
    for (int axis = 0; axis < lengths.size(); ++axis) {
        if (!is_mapped(axis)) continue;
        const double share =
            static_cast<double>(lengths[axis]) / static_cast<double>(at(y_slot).lengths[axis]);
        const double length = share * static_cast<double>(at(x_slot).lengths[axis]);
        of_x[axis] = std::max<int64_t>(static_cast<int64_t>(length), 1);
        if (mode_ < RESAMPLE_NEAREST)
            other->shifts_[axis] = std::max(shifts_[axis], -lengths[axis] / 2);
    }
    other->resize(y_slot, lengths);
    other->resize(x_slot, of_x);
    return other;
}

Plan Resample::plan(const DeviceFacts& device, Variant variant) const {
    const Tensor& x = at(x_slot);
    const Tensor& y = at(y_slot);
    std::vector<int> order(y.rank());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, {}, [&](int axis) { return std::pair(y.lengths[axis] == 1, y.strides[axis]); });

    // x moves in vectors too, unless the innermost axis is mapped.
    const int inner = order.front();
    const bool reads_vectors = !is_mapped(inner);
    const bool has_vectors = variant == Variant::tuned && y.strides[inner] == 1 &&
                             (!reads_vectors || x.strides[inner] == 1);
    int64_t lanes =
        has_vectors ? std::gcd(y.lengths[inner], elementwise::widest_access / size_of(y.type)) : 1;
    for (const int axis : std::span(order).subspan(1))
        lanes = std::gcd(std::gcd(lanes, y.strides[axis]), reads_vectors ? x.strides[axis] : 0);

    kernel::Resampling job{.count = y.element_count() / lanes, .mode = mode_, .type = y.type};
    bool is_wide = needs_wide_index();
    for (const int axis : order) {
        if (axis != inner && y.lengths[axis] == 1 && !is_mapped(axis)) continue;
        const int64_t length = y.lengths[axis] / (axis == inner ? lanes : 1);
        job.mapped |= is_mapped(axis) ? 1 << job.rank : 0;
        job.axes[job.rank++] = {
            length,          y.strides[axis],       x.lengths[axis],
            x.strides[axis], scales_[axis],         shifts_[axis],
            divisors_[axis], narrow_divmod(length), narrow_divmod(divisors_[axis])};
        is_wide |= std::max(y.lengths[axis] * scales_[axis] + std::abs(shifts_[axis]),
                            x.lengths[axis] * divisors_[axis]) > kernel::max_narrow_index;
    }

    const int threads = streaming::independent_threads(device);
    const int width = static_cast<int>(lanes);
    Launch launch{
        .program = streaming::Program{"kernels_cl/portable/misc/resample.cl", variant, threads,
                                      width, is_wide}
                       .with({{"TYPE", y.type},
                              {"MODE", mode_},
                              {"RANK", job.rank},
                              {"MAPPED", job.mapped}}),
        .kernel = "resample",
        .grid = elementwise::grid_of(threads, divide_up(job.count, threads)),
        .arguments = {constant(job), scalars_as<Scalars>(miopenInt32),
                      elementwise::vector_buffer(y_slot, y.type, width),
                      elementwise::vector_buffer(x_slot, x.type, reads_vectors ? width : 1)}};
    launch.program.define({{"COMPUTE_IN_DOUBLE", number_type() == miopenDouble}});
    return {.launches = {launch}};
}

}  // namespace tandem::misc
