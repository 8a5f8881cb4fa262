// The moments of each filter's outputs, for a store that stages them as lines. Each wave writes one
// part for batch norm's merge.cl, after the group's last tile.
#pragma once

#include "kernels_cl/nvidia/hopper/convolution/nhwc/store.cl"
#include "kernels_cl/nvidia/hopper/epilogue/staged_moments.cl"
#include "kernels_cl/nvidia/hopper/mainloop.cl"

// A bit for each of the wave's lines that lies inside the output.
FUNCTION ulong lines_inside(const Destination* to) {
    ulong bits = 0;
    UNROLL
    for (int first = 0; first < WAVE_LINES; first += WAVE_WIDTH) {
        const int line = first + lane();
        Position at = to->corner;
        const bool is_inside = move_in_box(to->shape, to->boxes, &at, first_own_line() + line);
        bits |= (ulong)ballot(is_inside && line < WAVE_LINES) << first;
    }
    return bits;
}

FUNCTION void store_part(const Totals* totals, GLOBAL WideMoments* parts,
                         const HopperTiling* tiling, const Destination* to) {
    const LocalLayout* layout = &tiling->layout;
    const int consumer =
        divide(group_id(0), tiling->tiles.m) * b_parts(layout) + own_subtile(layout).part;
    const int part = consumer * WARPGROUP_WAVES + wave_in_warpgroup();
    const int filters = to->shape->filters;
    store_totals(totals, parts + part * filters + to->corner.inner, filters - to->corner.inner);
}
