// The store for 16-bit results in NCHW. A tile is staged as it will lie in the output, so that bulk
// copies can store aligned segments: L2 takes several times as long over a write that fills only
// part of a sector.
#include "kernels_cl/nvidia/hopper/convolution/nhwc/store.cl"

#define STORE_PARAMETERS , const Segments segments
#define STORE_OF_PARAMETERS {segments, &tiling.boxes}
#define expect_tile(store, to)

typedef struct {
    Segments segments;
    const Boxes* boxes;
    uint staging;
    int places[OFFSETS_PER_LANE];  // In bytes, for the first filter; -1 past the box.
} Store;

FUNCTION void start_store(Store* store, const Pipelines* pipelines) {
    const Boxes* boxes = store->boxes;
    const int image_bytes = BLOCK_FILTERS * store->segments.pitch_bytes;
    store->staging = pipelines->staging +
                     local_id() / WARPGROUP_THREADS * (int)boxes->images.value * image_bytes;
    UNROLL
    for (int i = 0; i < OFFSETS_PER_LANE; ++i) {
        int row = i * WAVE_WIDTH + lane();
        const int column = divmod(&row, boxes->extents[2]);
        const int image = divmod(&row, boxes->images);
        const int place = image * image_bytes + 2 * (row * (int)boxes->extents[2].value + column);
        store->places[i] = row < (int)boxes->extents[1].value ? place : -1;
    }
}

FUNCTION void stage_segments(const Store* store, const Epilogue* epilogue, const RowScales* scales,
                             const Accumulators* acc) {
    UNROLL
    for (int eight = 0; eight < WGMMA_N; eight += 8) {
        const int first = offset_of_column(store->places, eight, 0);
        const int second = OUTPUT_WIDTH == 2 ? -1 : offset_of_column(store->places, eight, 1);
        UNROLL
        for (int which = 0; which < 2; ++which) {
            const float* pair = &acc->values[eight / 2 + 2 * which];
            const uint word = result_pair(epilogue, scales->of[which], pair, make_float2(0, 0));
            const uint segment = store->staging + own_row(which) * store->segments.pitch_bytes;
            if (first >= 0) store_local_elements(segment + first, word, OUTPUT_WIDTH);
            if (second >= 0) store_local_elements(segment + second, word >> 16, 1);
        }
    }
}

FUNCTION int extent_inside(const Correlation* shape, const Destination* to, int axis) {
    return min((int)to->boxes->extents[axis].value,
               shape->axes[axis].output - to->corner.spatial[axis]);
}

FUNCTION void store_segments(const Store* store, const Epilogue* epilogue, const Destination* to) {
    const Correlation* shape = to->shape;
    const int bytes = 2 * extent_inside(shape, to, 1) * extent_inside(shape, to, 2);
    const int together = store->segments.filters_together;
    NO_UNROLL
    for (int segment = local_id() % WARPGROUP_THREADS * together;
         segment < BLOCK_FILTERS * (int)to->boxes->images.value;
         segment += WARPGROUP_THREADS * together) {
        Position at = to->corner;
        at.outer += segment / BLOCK_FILTERS;
        at.inner += segment % BLOCK_FILTERS;
        if (at.outer >= shape->images || at.inner >= shape->filters) continue;
        tma_store_bytes((GLOBAL ushort*)epilogue->output + offset_in(&shape->epilogue.output, at),
                        store->staging + segment * store->segments.pitch_bytes,
                        min(together, shape->filters - at.inner) * bytes);
    }
}

FUNCTION void store_tile(const Store* store, const Epilogue* epilogue, const Destination* to,
                         const Accumulators* acc) {
    await_tma_stores();
    warpgroup_barrier();
    stage_segments(store, epilogue, &to->scales, acc);
    fence_async_proxy();
    warpgroup_barrier();
    store_segments(store, epilogue, to);
}
