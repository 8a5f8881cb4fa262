// The depthwise weight gradient, from a patch in local memory. The shape is the forward pass's.
//
// Each worker has one segment of taps (segments.cl). Where there are more workers than segments,
// they share the strips of a tile; where there are fewer, the grid's third axis counts blocks of
// segments. A group leaves partial sums for gemm/split_k.cl.
//
// Defined by the solver: BLOCK_SEGMENTS, and what segments.cl needs.
#include "kernels_cl/portable/convolution/patch/segments.cl"

typedef float Accumulator;
#include "kernels_cl/common/promotion.cl"

#define SHARERS (WORKERS / BLOCK_SEGMENTS)
#define TILE_STRIPS (TILE_PIXELS / STRIP)

typedef struct {
    float of[SEGMENT_TAPS][LANES];
} Accumulators;

typedef union {
    FeedMemory feeding;
    float gathered[WORKERS][SEGMENT_TAPS][SLICE_WIDTH + 1];
} WgradMemory;

// TapSegments past the last have no taps.
FUNCTION Segment segment_of_block(const Correlation* shape, const PatchTiling* tiling,
                                  const TapSegments* segments, int within) {
    const int number = group_id(2) * BLOCK_SEGMENTS + within;
    Segment segment = segment_at(shape, tiling, segments, min(number, segments->shape.count - 1));
    if (number >= segments->shape.count) segment.taps = 0;
    return segment;
}

FUNCTION void add_strip(Accumulators* acc, LOCAL const FeedStage* stage, Segment segment,
                        int first) {
    float gradients[STRIP][LANES], window[WINDOW][LANES];
    UNROLL
    for (int i = 0; i < STRIP; ++i) read_word(gradients[i], &stage->gradients[first + i]);
    UNROLL
    for (int tap = 0; tap < SEGMENT_TAPS; ++tap) {
        // With a break, AMD's compiler would keep the window in memory.
        if (IS_RAGGED && tap >= segment.taps) continue;
        extend_window(window, &stage->patch[first + segment.shift], tap);
        FOR_EACH_IN_STRIP(i, lane) {
            acc->of[tap][lane] += window[i + tap * SEGMENT_STEP][lane] * gradients[i][lane];
        }
    }
}

// The partial sums are in the order of split, channel and tap.
FUNCTION void store_sums(GLOBAL float* partials, LOCAL const WgradMemory* memory,
                         const Correlation* shape, const PatchTiling* tiling,
                         const TapSegments* segments) {
    enum { BLOCK_TAPS = BLOCK_SEGMENTS * SEGMENT_TAPS, CHANNELS_AT_ONCE = THREADS / BLOCK_TAPS };
    const int within = local_id() % BLOCK_TAPS / SEGMENT_TAPS;
    const int tap = local_id() % SEGMENT_TAPS;
    const Segment segment = segment_of_block(shape, tiling, segments, within);
    if (tap >= segment.taps || local_id() >= CHANNELS_AT_ONCE * BLOCK_TAPS) return;
    const int first = group_id(1) * shape->groups + first_group_of_slice(tiling);
    for (int channel = local_id() / BLOCK_TAPS; channel < groups_of_slice(shape, tiling);
         channel += CHANNELS_AT_ONCE) {
        float sum = 0;
        UNROLL
        for (int sharer = 0; sharer < SHARERS; ++sharer)
            sum += memory->gathered[within * SHARERS + sharer][tap][channel];
        partials[(first + channel) * tiling->taps.count + segment.first_tap +
                 tap * segments->tap_step] = sum;
    }
}

KERNEL(THREADS)
depthwise_patch_wgrad(const Correlation shape, const PatchTiling tiling, BUFFER(const void, x),
                      BUFFER(const void, dy), const TapSegments segments, BUFFER(float, partials)) {
    TILE_MEMORY(WgradMemory, memory);
    Feed feed;
    start_feed(&feed, &memory->feeding, &shape, &tiling, START_OF(x), START_OF(dy));
    const int within = own_worker() / SHARERS;
    const Segment segment = segment_of_block(&shape, &tiling, &segments, within);
    const int first_strip = within < BLOCK_SEGMENTS ? own_worker() % SHARERS : TILE_STRIPS;
    Accumulators acc = {{{0}}};
    PROMOTER(promoter, acc);
    FOR_EACH_TILE(tile, tiling) {
        LOCAL const FeedStage* stage = feed_tile(&feed, &memory->feeding, tile);
        promote_before(&promoter, (TILE_STRIPS + SHARERS - 1) / SHARERS * STRIP);
        NO_UNROLL
        for (int strip = first_strip; strip < TILE_STRIPS; strip += SHARERS)
            add_strip(&acc, stage, segment, strip * STRIP);
    }
    restore_totals(&promoter);

    group_barrier();
    UNROLL
    for (int i = 0; i < SEGMENT_TAPS * LANES; ++i) {
        memory->gathered[own_worker()][i / LANES][own_word() * LANES + i % LANES] =
            acc.of[i / LANES][i % LANES];
    }
    group_barrier();
    store_sums(START_OF(partials), memory, &shape, &tiling, &segments);
}
