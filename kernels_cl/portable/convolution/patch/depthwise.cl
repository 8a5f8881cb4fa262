// Depthwise convolution and its data gradient, from a patch in local memory. Each worker has one
// strip of a tile (segments.cl).
//
// Defined by the solver: MOST_TAPS and MOST_SEGMENTS; STORES_ALONG_CHANNELS, if the output has its
// channels last; and what segments.cl and register_store.cl need, with an OUTPUT_WIDTH of at most a
// word.
#include "kernels_cl/portable/convolution/patch/segments.cl"
#include "kernels_cl/portable/gemm/register_store.cl"

typedef struct {
    float of[STRIP][LANES];
} Accumulators;

typedef struct __attribute__((aligned(16))) {
    float weights[MOST_TAPS][SLICE_WIDTH];
    FeedMemory feeding;
#if !STORES_ALONG_CHANNELS
    float transposed[SLICE_WORDS][TILE_PIXELS + 1];
#endif
    index_t output_offsets[TILE_PIXELS];
    ScaleBias scales[SLICE_WIDTH];
    Segment segments[MOST_SEGMENTS];
    int tile_with_nan;  // The latest.
} DepthwiseMemory;

FUNCTION void fill_constants(LOCAL DepthwiseMemory* memory, const PlainOperands* operands,
                             const PatchTiling* tiling, const TapSegments* segments,
                             const Epilogue* epilogue) {
    const Correlation* shape = operands->shape;
    const int channel = (int)((uint)local_id() % SLICE_WIDTH);
    const int group =
        first_group_of_slice(tiling) + min(channel, groups_of_slice(shape, tiling) - 1);
#pragma unroll 4
    for (int tap = local_id() / SLICE_WIDTH; tap < tiling->taps.count;
         tap += THREADS / SLICE_WIDTH) {
        Position at = decompose(tap, &tiling->taps);
        at.group = group;
        memory->weights[tap][channel] =
            load_element(ELEMENT_TYPE, operands->weights, offset_in(&shape->weights, at));
    }
    if (local_id() >= THREADS - SLICE_WIDTH)
        memory->scales[channel] = load_scale_bias(epilogue, group, 0);
    NO_UNROLL
    for (int number = local_id(); number < segments->shape.count; number += THREADS)
        memory->segments[number] = segment_at(shape, tiling, segments, number);
    if (local_id() == 0) memory->tile_with_nan = -1;
}

FUNCTION void add_segment(Accumulators* acc, LOCAL const DepthwiseMemory* memory,
                          LOCAL const FeedStage* stage, Segment segment, int tap_step) {
    LOCAL const Pixel* first = &stage->patch[own_worker() * STRIP + segment.shift];
    float window[WINDOW][LANES];
    UNROLL
    for (int tap = 0; tap < SEGMENT_TAPS; ++tap) {
        // With a break, AMD's compiler would keep the window in memory.
        if (IS_RAGGED && tap >= segment.taps) continue;
        extend_window(window, first, tap);
        LOCAL const float* weights =
            &memory->weights[segment.first_tap + tap * tap_step][own_word() * LANES];
        FOR_EACH_IN_STRIP(i, lane) {
            acc->of[i][lane] += window[i + tap * SEGMENT_STEP][lane] * weights[lane];
        }
    }
}

#if STORES_ALONG_CHANNELS
FUNCTION void store_sums(LOCAL DepthwiseMemory* memory, const Accumulators* acc,
                         const Epilogue* epilogue, int channels) {
    UNROLL
    for (int lane = 0; lane < LANES; lane += OUTPUT_WIDTH) {
        const int channel = own_word() * LANES + lane;
        ScaleBias scales[OUTPUT_WIDTH];
        UNROLL
        for (int i = 0; i < OUTPUT_WIDTH; ++i) scales[i] = memory->scales[channel + i];
        UNROLL
        for (int i = 0; i < STRIP; ++i) {
            const index_t offset = memory->output_offsets[own_worker() * STRIP + i];
            if (offset != NO_OFFSET && channel < channels)
                store_folded(epilogue, offset + channel, &acc->of[i][lane], scales);
        }
    }
}
#else
// The sums change hands, a lane of the words at a time, so that each worker has one word and its
// threads neighbouring pixels.
FUNCTION void store_sums(LOCAL DepthwiseMemory* memory, const Accumulators* acc,
                         const Epilogue* epilogue, int channels) {
    UNROLL
    for (int lane = 0; lane < LANES; ++lane) {
        if (lane > 0) group_barrier();
        UNROLL
        for (int i = 0; i < STRIP; ++i)
            memory->transposed[own_word()][own_worker() * STRIP + i] = acc->of[i][lane];
        group_barrier();
        const int channel = own_worker() * LANES + lane;
        const ScaleBias scale = memory->scales[channel];
        const index_t of_channel = channel * (index_t)epilogue->layout->output.inner;
#pragma unroll 4
        for (int i = 0; i < STRIP; ++i) {
            const int pixel = i * SLICE_WORDS + own_word();
            const index_t offset = memory->output_offsets[pixel];
            const float sum = memory->transposed[own_worker()][pixel];
            if (offset != NO_OFFSET && channel < channels)
                store_folded(epilogue, offset + of_channel, &sum, &scale);
        }
    }
}
#endif

KERNEL(THREADS)
convolve_depthwise_patch(const Correlation shape, const PatchTiling tiling,
                         BUFFER(const void, input), BUFFER(const void, weights),
                         const TapSegments segments, EPILOGUE_PARAMETERS) {
    TILE_MEMORY(DepthwiseMemory, memory);
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    const PlainOperands operands = {&shape, ELEMENT_TYPE, START_OF(input), START_OF(weights)};
    Feed feed;
    start_feed(&feed, &memory->feeding, &shape, &tiling, START_OF(input), 0);
    fill_constants(memory, &operands, &tiling, &segments, &epilogue);
    FOR_EACH_TILE(tile, tiling) {
        LOCAL const FeedStage* stage = feed_tile(&feed, &memory->feeding, tile);
        locate_outputs(memory->output_offsets, &shape, &tiling, tile);
        Accumulators acc = {{{0}}};
        NO_UNROLL
        for (int number = 0; number < segments.shape.count; ++number)
            add_segment(&acc, memory, stage, memory->segments[number], segments.tap_step);

        // A dilated input's zeros make a NaN of an infinite weight.
        float total = 0;
        FOR_EACH_IN_STRIP(i, lane) total += acc.of[i][lane];
        if (DILATES_INPUT && is_nan(total)) memory->tile_with_nan = tile;
        group_barrier();
        if (DILATES_INPUT && memory->tile_with_nan == tile) {
            recompute_tile(&operands, &tiling, &epilogue, tile);
        } else {
            store_sums(memory, &acc, &epilogue, groups_of_slice(&shape, &tiling));
        }
    }
}
