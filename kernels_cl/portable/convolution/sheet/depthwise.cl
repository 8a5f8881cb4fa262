// Depthwise convolution and its data gradient, from a patch in local memory. Each worker has one
// strip of a tile (runs.cl).
//
// Defined by the solver: MOST_TAPS and MOST_RUNS; OUTPUT_ALONG_N, if the output has its channels
// last; and what runs.cl and register_store.cl need, with an OUTPUT_WIDTH of at most a word.
#include "kernels_cl/portable/convolution/sheet/runs.cl"
#include "kernels_cl/portable/gemm/register_store.cl"

typedef struct {
    float of[STRIP][LANES];
} Sums;

typedef struct __attribute__((aligned(16))) {
    float weights[MOST_TAPS][SLICE_WIDTH];
    FeedMemory feeding;
#if !OUTPUT_ALONG_N
    float transposed[SLICE_WORDS][TILE_SLOTS + 1];
#endif
    index_t output_offsets[TILE_SLOTS];
    ScaleBias scales[SLICE_WIDTH];
    Run runs[MOST_RUNS];
    int tile_with_nan;  // The latest.
} DepthwiseMemory;

FUNCTION void fill_constants(LOCAL DepthwiseMemory* memory, const PlainOperands* operands,
                             const Sheet* sheet, const Runs* runs, const Epilogue* epilogue) {
    const Correlation* shape = operands->shape;
    const int channel = (int)((uint)local_id() % SLICE_WIDTH);
    const int group = first_group_of_slice(sheet) + min(channel, groups_of_slice(shape, sheet) - 1);
#pragma unroll 4
    for (int tap = local_id() / SLICE_WIDTH; tap < sheet->taps.count;
         tap += THREADS / SLICE_WIDTH) {
        Position at = decompose(tap, &sheet->taps);
        at.group = group;
        memory->weights[tap][channel] =
            load_element(ELEMENT_TYPE, operands->weights, offset_in(&shape->weights, at));
    }
    if (local_id() >= THREADS - SLICE_WIDTH)
        memory->scales[channel] = load_scale_bias(epilogue, group, 0);
    if (local_id() < runs->shape.count)
        memory->runs[local_id()] = run_at(shape, sheet, runs, local_id());
    if (local_id() == 0) memory->tile_with_nan = -1;
}

FUNCTION void add_run(Sums* sums, LOCAL const DepthwiseMemory* memory, Run run, int tap_step) {
    LOCAL const Pixel* first = &memory->feeding.patch[own_worker() * STRIP + run.shift];
    float window[WINDOW][LANES];
    UNROLL
    for (int tap = 0; tap < RUN_TAPS; ++tap) {
        if (IS_RAGGED && tap >= run.taps) break;
        extend_window(window, first, tap);
        LOCAL const float* weights =
            &memory->weights[run.first_tap + tap * tap_step][own_word() * LANES];
        FOR_EACH_IN_STRIP(i, lane) {
            sums->of[i][lane] += window[i + tap * RUN_STEP][lane] * weights[lane];
        }
    }
}

#if OUTPUT_ALONG_N
FUNCTION void store_sums(LOCAL DepthwiseMemory* memory, const Sums* sums, const Epilogue* epilogue,
                         int channels) {
    UNROLL
    for (int lane = 0; lane < LANES; lane += OUTPUT_WIDTH) {
        const int channel = own_word() * LANES + lane;
        ScaleBias scales[OUTPUT_WIDTH];
        UNROLL
        for (int i = 0; i < OUTPUT_WIDTH; ++i) scales[i] = memory->scales[channel + i];
        UNROLL
        for (int i = 0; i < STRIP; ++i) {
            const index_t pixel = memory->output_offsets[own_worker() * STRIP + i];
            if (pixel != NO_OFFSET && channel < channels)
                store_folded(epilogue, pixel + channel, &sums->of[i][lane], scales);
        }
    }
}
#else
// The sums change hands, a lane of the words at a time, so that each worker has one word and its
// threads neighbouring slots.
FUNCTION void store_sums(LOCAL DepthwiseMemory* memory, const Sums* sums, const Epilogue* epilogue,
                         int channels) {
    UNROLL
    for (int lane = 0; lane < LANES; ++lane) {
        if (lane > 0) group_barrier();
        UNROLL
        for (int i = 0; i < STRIP; ++i)
            memory->transposed[own_word()][own_worker() * STRIP + i] = sums->of[i][lane];
        group_barrier();
        const int channel = own_worker() * LANES + lane;
        const ScaleBias scale = memory->scales[channel];
        const index_t plane = channel * (index_t)epilogue->layout->output.inner;
#pragma unroll 4
        for (int i = 0; i < STRIP; ++i) {
            const int slot = i * SLICE_WORDS + own_word();
            const index_t pixel = memory->output_offsets[slot];
            const float sum = memory->transposed[own_worker()][slot];
            if (pixel != NO_OFFSET && channel < channels)
                store_folded(epilogue, pixel + plane, &sum, &scale);
        }
    }
}
#endif

KERNEL(THREADS)
convolve_depthwise_patch(const Correlation shape, const Sheet sheet, BUFFER(const void, input),
                         BUFFER(const void, weights), const Runs runs, EPILOGUE_PARAMETERS) {
    TILE_MEMORY(DepthwiseMemory, memory);
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    const PlainOperands operands = {&shape, ELEMENT_TYPE, START_OF(input), START_OF(weights)};
    Feed feed;
    start_feed(&feed, &memory->feeding, &shape, &sheet, START_OF(input), 0);
    fill_constants(memory, &operands, &sheet, &runs, &epilogue);
    FOR_EACH_TILE(tile, sheet) {
        feed_tile(&feed, &memory->feeding, tile);
        locate_outputs(memory->output_offsets, &shape, &sheet, tile);
        Sums sums = {{{0}}};
        NO_UNROLL
        for (int number = 0; number < runs.shape.count; ++number)
            add_run(&sums, memory, memory->runs[number], runs.tap_step);

        // A dilated input's zeros make a NaN of an infinite weight.
        float total = 0;
        FOR_EACH_IN_STRIP(i, lane) total += sums.of[i][lane];
        if (DILATES_INPUT && is_nan(total)) memory->tile_with_nan = tile;
        group_barrier();
        if (DILATES_INPUT && memory->tile_with_nan == tile) {
            recompute_tile(&operands, &sheet, &epilogue, tile);
        } else {
            store_sums(memory, &sums, &epilogue, groups_of_slice(&shape, &sheet));
        }
    }
}
