// For 16-bit results with their channels first. A tile is staged as it will lie in the output, so
// that the copy engine can store it in aligned runs: the cache takes several times as long over a
// write that fills only part of a sector.
#include "kernels_cl/nvidia/hopper/finish.cl"

#define OUTLET_PARAMETERS , const Runs runs
#define OPEN_OUTLET(pipeline) open_outlet(pipeline, &tiling.boxes, runs)

typedef struct {
    Runs runs;
    uint staging;
    int places[OFFSETS_PER_LANE];  // In bytes, for the first filter; -1 past the box.
} Outlet;

FUNCTION Outlet open_outlet(const Pipeline* pipeline, const Boxes* boxes, Runs runs) {
    const int image_bytes = BLOCK_FILTERS * runs.pitch_bytes;
    Outlet outlet = {runs, pipeline->staging + local_id() / WARPGROUP_THREADS *
                                                   (int)boxes->images.value * image_bytes};
    UNROLL
    for (int i = 0; i < OFFSETS_PER_LANE; ++i) {
        int row = i * WAVE_WIDTH + lane();
        const int column = take_digit(&row, boxes->extents[2]);
        const int image = take_digit(&row, boxes->images);
        const int place = image * image_bytes + 2 * (row * (int)boxes->extents[2].value + column);
        outlet.places[i] = row < (int)boxes->extents[1].value ? place : -1;
    }
    return outlet;
}

FUNCTION void expect_tile(const Outlet* outlet, const Destination* destination) {}

FUNCTION void stage_runs(const Outlet* outlet, const Epilogue* epilogue, const OwnTerms* terms,
                         const Sums* sums) {
    UNROLL
    for (int eight = 0; eight < TILE_COLUMNS; eight += 8) {
        const int first = offset_of_column(outlet->places, eight, 0);
        const int second = OUTPUT_RUN == 2 ? -1 : offset_of_column(outlet->places, eight, 1);
        UNROLL
        for (int which = 0; which < 2; ++which) {
            const float* pair = &sums->values[eight / 2 + 2 * which];
            const uint word =
                activate_and_narrow(epilogue, adjust_sum(epilogue, terms->of[which], pair[0], 0),
                                    adjust_sum(epilogue, terms->of[which], pair[1], 0));
            const uint run = outlet->staging + own_row(which) * outlet->runs.pitch_bytes;
            if (first >= 0) store_local_elements(run + first, word, OUTPUT_RUN);
            if (second >= 0) store_local_elements(run + second, word >> 16, 1);
        }
    }
}

FUNCTION int extent_inside(const Correlation* shape, const Destination* destination, int axis) {
    return min((int)destination->boxes->extents[axis].value,
               shape->axes[axis].output - destination->corner.spatial[axis]);
}

FUNCTION void send_runs(const Outlet* outlet, const Epilogue* epilogue,
                        const Destination* destination) {
    const Correlation* shape = epilogue->shape;
    const int bytes =
        2 * extent_inside(shape, destination, 1) * extent_inside(shape, destination, 2);
    const int together = outlet->runs.filters_together;
    NO_UNROLL
    for (int run = local_id() % WARPGROUP_THREADS * together;
         run < BLOCK_FILTERS * (int)destination->boxes->images.value;
         run += WARPGROUP_THREADS * together) {
        Position at = destination->corner;
        at.outer += run / BLOCK_FILTERS;
        at.inner += run % BLOCK_FILTERS;
        if (at.outer >= shape->images || at.inner >= shape->filters) continue;
        store_bytes((GLOBAL ushort*)epilogue->output + offset_in(&shape->output, at),
                    outlet->staging + run * outlet->runs.pitch_bytes,
                    min(together, shape->filters - at.inner) * bytes);
    }
}

FUNCTION void store_tile(const Outlet* outlet, const Epilogue* epilogue,
                         const Destination* destination, const Sums* sums) {
    await_stored_boxes();
    warpgroup_barrier();
    stage_runs(outlet, epilogue, &destination->terms, sums);
    publish_local_writes();
    warpgroup_barrier();
    send_runs(outlet, epilogue, destination);
}

// Local memory must outlive the copies out of it.
FUNCTION void close_outlet() {
    await_stored_boxes();
}

#include "kernels_cl/nvidia/hopper/convolution.cl"
