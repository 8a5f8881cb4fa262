// The moments of each filter's outputs, for a store that stages them as lines. Each consumer writes
// one part for batch norm's merge.cl, after the group's last tile.
#pragma once

#include "kernels_cl/nvidia/hopper/convolution/nhwc/store.cl"
#include "kernels_cl/nvidia/hopper/epilogue/staged_moments.cl"
#include "kernels_cl/nvidia/hopper/mainloop.cl"

// How many of a box's positions lie inside the output, which has one phase.
FUNCTION int positions_inside(const Destination* to) {
    int count = clamp(to->shape->images - to->corner.outer, 0, (int)to->boxes->images.value);
    FOR_EACH_SPATIAL_AXIS(axis) {
        count *= min(to->shape->axes[axis].output - to->corner.spatial[axis],
                     (int)to->boxes->extents[axis].value);
    }
    return count;
}

// TMA stores none of the lines that this clears.
FUNCTION void add_staged_box(Totals* totals, uint lines, const Destination* to) {
    const int count = positions_inside(to);
    if (count == 0 || to->corner.inner + wave_in_warpgroup() * 16 >= to->shape->filters) return;
    const int first = count == box_positions(to->boxes) ? count : 0;
    NO_UNROLL
    for (int line = first + lane(); line < WGMMA_N; line += WAVE_WIDTH) {
        Position at = to->corner;
        if (!move_in_box(to->shape, to->boxes, &at, line)) clear_line(lines, line);
    }
    wave_barrier();
    add_staged_tile(totals, lines, count);
}

FUNCTION void store_part(const Totals* totals, GLOBAL WideMoments* parts,
                         const HopperTiling* tiling, const Destination* to) {
    const LocalLayout* layout = &tiling->layout;
    const int part =
        divide(group_id(0), tiling->tiles.m) * b_parts(layout) + own_subtile(layout).part;
    const int filters = to->shape->filters;
    store_totals(totals, parts + part * filters + to->corner.inner, filters - to->corner.inner);
}
