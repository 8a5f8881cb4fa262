// The skeleton of every Hopper kernel: persistent and warp-specialised. A group stays on its
// multiprocessor and takes tile after tile. A producer for each pipeline keeps it filled, and runs
// ahead into the next tile while the consumer warpgroups multiply and store this one.
//
// A kernel gathers its parameters in a Work, defines the three hooks below, and calls
// run_persistent(). A hook does its index arithmetic before it awaits the earlier kernels, while
// those still run.
//
// Defined by the solver: LOCAL_BYTES, CONSUMERS and PRODUCER_WARPGROUPS. With 1 of those, A's
// producer has a wave and B's up to three. With 2 each has a warpgroup, and mainloop.cl adds the
// proxy fence that wgmma needs after cp.async, so a cp.async producer that feeds it must have 2.
#pragma once

#include "kernels_cl/common/view.cl"
#include "kernels_cl/nvidia/hopper/pipeline.cl"
#include "kernels_cl/nvidia/hopper/wgmma.cl"

#define CONSUMER_THREADS (CONSUMERS * WARPGROUP_THREADS)
#define THREADS (CONSUMER_THREADS + PRODUCER_WARPGROUPS * WARPGROUP_THREADS)
#define FIRST_PRODUCER(pipeline) \
    (CONSUMER_THREADS + (pipeline) * (PRODUCER_WARPGROUPS > 1 ? WARPGROUP_THREADS : WAVE_WIDTH))

typedef struct {
    Pipeline of[PIPELINES];
    uint staging;
    uint staging_mbarriers;  // One for each consumer.
} Pipelines;

// A TMA producer is one thread, and a cp.async producer is whole waves.
typedef struct {
    int threads;
    TensorMapHandle map;
} Producer;

FUNCTION bool uses_tma(Producer producer) {
    return producer.threads == 1;
}

typedef struct Work Work;

// Fills pipeline number `which` for one tile. `map` is the producer's own tensor map, if it has
// one. For each stage, a TMA producer calls producer_acquire(), load_into_stage() and advance(). A
// cp.async producer calls await_empty_stage(), copies in TMA's swizzle, and
// producer_commit_copies().
FUNCTION void produce_tile(const Work* work, int which, Pipeline* pipeline, ulong map, int tile);
FUNCTION void start_consumer(Work* work, const Pipelines* pipelines);
FUNCTION void consume_tile(Work* work, Pipelines* pipelines, int tile);

// The warpgroups start with equal shares of the registers. The producers need few, and hand the
// rest over. A lone consumer has enough already.
#define PRODUCER_REGISTERS (PRODUCER_WARPGROUPS > 1 ? 48 : 56)
#define CONSUMER_REGISTERS (CONSUMERS > 2 ? 152 : PRODUCER_WARPGROUPS > 1 ? 208 : 224)
#if CONSUMERS > 1
#define SET_REGISTERS(change, count) \
    asm volatile(SM_90A "setmaxnreg." change ".sync.aligned.u32 %0;" : : "n"(count))
#else
#define SET_REGISTERS(change, count)
#endif

// The mbarriers come first, then padding: the swizzle repeats every 1024 bytes of address.
FUNCTION Pipelines pipelines_at(const LocalLayout* layout, uint memory) {
    Pipelines pipelines;
    pipelines.staging_mbarriers = memory + PIPELINES * PIPELINE_MBARRIER_BYTES;
    const uint storage = (pipelines.staging_mbarriers + CONSUMERS * MBARRIER_BYTES + 1023) & ~1023u;
    pipelines.staging = storage + layout->staging_offset;
    UNROLL
    for (int i = 0; i < PIPELINES; ++i)
        pipelines.of[i] =
            pipeline_at(layout->pipelines[i], storage, memory + i * PIPELINE_MBARRIER_BYTES);
    return pipelines;
}

// A wave can initialise only one mbarrier at a time, so the consumers' waves share the stages.
FUNCTION void init_mbarriers(const Pipelines* pipelines, const Producer* producers, int wave) {
    if (!elect_one()) return;
    if (wave < CONSUMERS) init_mbarrier(pipelines->staging_mbarriers + wave * MBARRIER_BYTES, 1);
    NO_UNROLL
    for (int stage = wave; stage < MAX_STAGES; stage += CONSUMER_THREADS / WAVE_WIDTH) {
        UNROLL
        for (int i = 0; i < PIPELINES; ++i)
            init_stage(&pipelines->of[i], stage, producers[i].threads);
    }
    publish_mbarriers();
}

// The tile scheduler. A strided dgrad's phases differ in K and come longest first, so every other
// round is dealt backwards, to even out the groups' totals.
FUNCTION int tile_in_round(const LocalLayout* layout, int round) {
    const bool is_backwards = round % 2 != 0 && !layout->keeps_rows;
    return round * group_count(0) + (is_backwards ? group_count(0) - 1 - group_id(0) : group_id(0));
}

#define FOR_OWN_TILES(tile, count, layout) \
    NO_UNROLL                              \
    for (int round = 0, tile = group_id(0); tile < (count); tile = tile_in_round(layout, ++round))

FUNCTION void run_producer(const Work* work, Producer producer, int which, Pipeline* pipeline,
                           const LocalLayout* layout, int tiles) {
    if (uses_tma(producer) && !elect_one()) return;
    const ulong map = uses_tma(producer) ? address_of_tensor_map(producer.map) : 0;
    FOR_OWN_TILES(tile, tiles, layout) {
        produce_tile(work, which, pipeline, map, tile);
        if (pipeline->layout.is_resident) break;
    }
    if (!uses_tma(producer)) await_copies();
}

FUNCTION void run_persistent(Work* work, const Producer* producers, const LocalLayout* layout,
                             int tiles, uint memory) {
    Pipelines pipelines = pipelines_at(layout, memory);
    const int first_of_wave = wave_in_group() * WAVE_WIDTH;
    if (first_of_wave < CONSUMER_THREADS)
        init_mbarriers(&pipelines, producers, first_of_wave / WAVE_WIDTH);
    // A wave always elects the same lane, which is the one that will use the map.
    UNROLL
    for (int i = 0; i < PIPELINES; ++i) {
        if (uses_tma(producers[i]) && first_of_wave == FIRST_PRODUCER(i) && elect_one())
            prefetch_tensor_map(producers[i].map);
    }
    group_barrier();

    if (first_of_wave >= CONSUMER_THREADS) {
        SET_REGISTERS("dec", PRODUCER_REGISTERS);
        // As a loop, this would compile B's producer as if its wave had diverged at A's.
        if (is_within(first_of_wave - FIRST_PRODUCER(0), producers[0].threads)) {
            run_producer(work, producers[0], 0, &pipelines.of[0], layout, tiles);
        } else if (is_within(first_of_wave - FIRST_PRODUCER(1), producers[1].threads)) {
            run_producer(work, producers[1], 1, &pipelines.of[1], layout, tiles);
        }
    } else {
        SET_REGISTERS("inc", CONSUMER_REGISTERS);
        start_consumer(work, &pipelines);
        FOR_OWN_TILES(tile, tiles, layout) consume_tile(work, &pipelines, tile);
        // Local memory must outlive the copies out of it.
        await_tma_stores();
    }
}
