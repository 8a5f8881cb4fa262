#include "core/ops/convolution/nvidia/hopper/boxes.hpp"

#include <numeric>

namespace tandem::convolution::hopper {
namespace {

/// Moving down one row of a halo must skip whole periods of the swizzle.
constexpr int swizzle_lines = 8;

int positions_along(const Axis& axis) {
    return static_cast<int>(divide_up(axis.output, axis.input_dilation));
}

Spatial box_counts(const Correlation& shape, const Box& box) {
    Spatial counts{};
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        counts[axis] =
            static_cast<int>(divide_up(positions_along(shape.axes[axis]), box.extents[axis]));
    }
    return counts;
}

class Search {
public:
    Search(const Correlation& shape, const BoxRequest& request) : shape_(shape), request_(request) {
        try_extents(width, request.positions, {});
    }

    std::optional<Box> best;

private:
    /// Tries the longest extents first, so that ties go to the most contiguous box.
    void try_extents(int index, int room, Box box) {
        if (index < 0) {
            try_images(room, box);
            return;
        }
        const Axis& axis = shape_.axes[index];
        const int multiple = index == width ? request_.width_multiple : 1;
        const auto length = static_cast<int>(round_up(positions_along(axis), multiple));
        const int longest = max_box_extent / std::max(axis.stride, axis.input_dilation);
        const int most = std::min({room, longest - (index == height ? request_.halo : 0),
                                   request_.exact ? 2 * length - 1 : length});
        for (int extent = most; extent > 0; --extent) {
            const bool is_worth_trying =
                request_.exact ? room % extent == 0
                               : extent == even_part(length, extent) || extent % swizzle_lines == 0;
            box.extents[index] = extent;
            if (is_worth_trying && extent % multiple == 0)
                try_extents(index - 1, room / extent, box);
        }
    }

    void try_images(int room, Box box) {
        const int multiple =
            request_.halo > 0 ? swizzle_lines / std::gcd(swizzle_lines, box.row_lines()) : 1;
        box.images = room / multiple * multiple;
        if (box.images == 0 || (request_.exact && box.images != room)) return;
        if (!request_.exact) {
            box.images = static_cast<int>(round_up(even_part(shape_.images, box.images), multiple));
        }
        if (!request_.accepts(box)) return;
        if (const double cost = cost_of(box); !best || cost < best_cost_) {
            best = box;
            best_cost_ = cost;
        }
    }

    /// A box costs its MMAs, however full it is, and the lines that TMA loads for it.
    [[nodiscard]] double cost_of(const Box& box) const {
        const auto [depths, rows, columns] = box_counts(shape_, box);
        const double count =
            static_cast<double>(divide_up(shape_.images, box.images)) * depths * rows * columns;
        const double taps = request_.halo > 0 ? shape_.axes[height].taps : 1;
        const double narrowness = (request_.prefers_wide ? 2 : 0.01) / box.extents[width];
        return count * (2 * request_.positions + box.with_halo(request_.halo).lines() / taps) *
               (1 + narrowness);
    }

    const Correlation& shape_;
    const BoxRequest& request_;
    double best_cost_ = 0;
};

}  // namespace

bool has_small_steps(const Correlation& shape) {
    constexpr int max_step = 8;
    return std::ranges::all_of(shape.axes, [](const Axis& axis) {
        return std::max(axis.stride, axis.input_dilation) <= max_step &&
               (axis.input_dilation == 1 || std::abs(axis.dilation) == 1);
    });
}

std::optional<int> halo_rows(const Correlation& shape) {
    const Axis& axis = shape.axes[height];
    const int64_t halo = (divide_up(axis.taps, axis.input_dilation) - 1) * std::abs(axis.dilation);
    if (axis.stride != 1 || halo == 0 || halo >= max_box_extent / axis.input_dilation)
        return std::nullopt;
    return static_cast<int>(halo);
}

std::optional<Box> best_box(const Correlation& shape, const BoxRequest& request) {
    return Search(shape, request).best;
}

kernel::Boxes cover(const Correlation& shape, const Box& box) {
    const auto [depths, rows, columns] = box_counts(shape, box);
    kernel::Boxes boxes{
        .grid = index_shape(divide_up(shape.images, box.images), {depths, rows, columns}),
        .images = fast_divmod(box.images)};
    std::ranges::transform(box.extents, boxes.extents, fast_divmod);
    return boxes;
}

}  // namespace tandem::convolution::hopper
