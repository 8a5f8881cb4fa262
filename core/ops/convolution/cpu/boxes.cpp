#include "core/ops/convolution/cpu/boxes.hpp"

#include <climits>

namespace tandem::convolution {
namespace {

/// The extent of the fewest and most equal parts of an axis that are at most `room` long.
int extent_along(const IndexSpace& space, int axis, int64_t room) {
    const int64_t length = std::max<int64_t>(space.lengths[axis], 1);
    const int64_t most = std::min(room, space.max_extents[axis]);
    if (length <= most) return static_cast<int>(length);
    const int64_t granule = space.granules[axis] <= most ? space.granules[axis] : 1;
    return static_cast<int>(granule) * even_part(divide_up(length, granule), most / granule);
}

}  // namespace

IndexSpace::IndexSpace(int outer, const Correlation& shape, int Axis::* length, bool has_fast_outer)
    : lengths{outer, shape.axes[0].*length, shape.axes[1].*length, shape.axes[2].*length},
      max_extents{INT_MAX, INT_MAX, INT_MAX, INT_MAX},
      outer_is_fast(has_fast_outer) {}

Boxes cut_into_boxes(const IndexSpace& space, int64_t max_volume) {
    Boxes boxes{.outer_is_fast = space.outer_is_fast};
    // A fast outer axis is sure of one granule only, since the others share their patch's elements.
    const int64_t least_outer = std::min({space.lengths[0], space.granules[0], max_volume});
    int64_t spatial = 1;
    for (int axis = BOX_AXES - 1; axis > 0; --axis) {
        boxes.extents[axis] = extent_along(space, axis, max_volume / least_outer / spatial);
        spatial *= boxes.extents[axis];
    }
    boxes.extents[0] = extent_along(space, 0, max_volume / spatial);
    // An empty space must not be cut along its other axes.
    const bool is_empty = std::ranges::min(space.lengths) == 0;
    for (int axis = 0; axis < BOX_AXES; ++axis)
        boxes.lengths[axis] = is_empty ? 0 : static_cast<int>(space.lengths[axis]);
    return boxes;
}

int count_of(const Boxes& boxes) {
    int64_t count = 1;
    for (int axis = 0; axis < BOX_AXES; ++axis)
        count *= divide_up(std::max(boxes.lengths[axis], 1), boxes.extents[axis]);
    return static_cast<int>(count);
}

int volume_of(const Boxes& boxes) {
    return boxes.extents[0] * boxes.extents[1] * boxes.extents[2] * boxes.extents[3];
}

}  // namespace tandem::convolution
