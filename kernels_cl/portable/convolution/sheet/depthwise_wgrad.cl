// The depthwise weight gradient, from a patch in local memory. The shape is the forward pass's.
//
// Each worker has one run of taps (runs.cl). Where there are more workers than runs, they share the
// strips of a tile; where there are fewer, the grid's third axis counts blocks of runs. A group
// leaves partial sums for gemm/split_k.cl.
//
// Defined by the solver: BLOCK_RUNS, and what runs.cl needs.
#include "kernels_cl/portable/convolution/sheet/runs.cl"

typedef float Accumulator;
#include "kernels_cl/common/promotion.cl"

#define SHARERS (WORKERS / BLOCK_RUNS)
#define TILE_STRIPS (TILE_SLOTS / STRIP)

typedef struct {
    float of[RUN_TAPS][LANES];
} Sums;

typedef union {
    FeedMemory feeding;
    float gathered[WORKERS][RUN_TAPS][SLICE_WIDTH + 1];
} WgradMemory;

// Runs past the last have no taps.
FUNCTION Run run_of_block(const Correlation* shape, const Sheet* sheet, const Runs* runs,
                          int within) {
    const int number = group_id(2) * BLOCK_RUNS + within;
    Run run = run_at(shape, sheet, runs, min(number, runs->shape.count - 1));
    if (number >= runs->shape.count) run.taps = 0;
    return run;
}

FUNCTION void add_strip(Sums* sums, LOCAL const FeedMemory* memory, Run run, int first) {
    float gradients[STRIP][LANES], window[WINDOW][LANES];
    UNROLL
    for (int i = 0; i < STRIP; ++i) read_word(gradients[i], &memory->gradients[first + i]);
    UNROLL
    for (int tap = 0; tap < RUN_TAPS; ++tap) {
        if (IS_RAGGED && tap >= run.taps) break;
        extend_window(window, &memory->patch[first + run.shift], tap);
        FOR_EACH_IN_STRIP(i, lane) {
            sums->of[tap][lane] += window[i + tap * RUN_STEP][lane] * gradients[i][lane];
        }
    }
}

// The partial sums are in the order of split, channel and tap.
FUNCTION void store_sums(GLOBAL float* partials, LOCAL const WgradMemory* memory,
                         const Correlation* shape, const Sheet* sheet, const Runs* runs) {
    enum { BLOCK_TAPS = BLOCK_RUNS * RUN_TAPS, CHANNELS_AT_ONCE = THREADS / BLOCK_TAPS };
    const int within = local_id() % BLOCK_TAPS / RUN_TAPS;
    const int tap = local_id() % RUN_TAPS;
    const Run run = run_of_block(shape, sheet, runs, within);
    if (tap >= run.taps || local_id() >= CHANNELS_AT_ONCE * BLOCK_TAPS) return;
    const int first = group_id(1) * shape->groups + first_group_of_slice(sheet);
    for (int channel = local_id() / BLOCK_TAPS; channel < groups_of_slice(shape, sheet);
         channel += CHANNELS_AT_ONCE) {
        float sum = 0;
        UNROLL
        for (int sharer = 0; sharer < SHARERS; ++sharer)
            sum += memory->gathered[within * SHARERS + sharer][tap][channel];
        partials[(first + channel) * sheet->taps.count + run.first_tap + tap * runs->tap_step] =
            sum;
    }
}

KERNEL(THREADS)
depthwise_patch_wgrad(const Correlation shape, const Sheet sheet, BUFFER(const void, x),
                      BUFFER(const void, dy), const Runs runs, BUFFER(float, partials)) {
    TILE_MEMORY(WgradMemory, memory);
    Feed feed;
    start_feed(&feed, &memory->feeding, &shape, &sheet, START_OF(x), START_OF(dy));
    const int within = own_worker() / SHARERS;
    const Run run = run_of_block(&shape, &sheet, &runs, within);
    const int first_strip = within < BLOCK_RUNS ? own_worker() % SHARERS : TILE_STRIPS;
    Sums sums = {{{0}}};
    PROMOTER(promoter, sums);
    FOR_EACH_TILE(tile, sheet) {
        feed_tile(&feed, &memory->feeding, tile);
        promote_before(&promoter, (TILE_STRIPS + SHARERS - 1) / SHARERS * STRIP);
        NO_UNROLL
        for (int strip = first_strip; strip < TILE_STRIPS; strip += SHARERS)
            add_strip(&sums, &memory->feeding, run, strip * STRIP);
    }
    restore_totals(&promoter);

    group_barrier();
    UNROLL
    for (int i = 0; i < RUN_TAPS * LANES; ++i) {
        memory->gathered[own_worker()][i / LANES][own_word() * LANES + i % LANES] =
            sums.of[i / LANES][i % LANES];
    }
    group_barrier();
    store_sums(START_OF(partials), memory, &shape, &sheet, &runs);
}
