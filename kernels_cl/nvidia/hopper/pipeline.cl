// A pipeline: a ring of stages in local memory, which a producer fills and the consumer warpgroups
// empty. Each stage has an mbarrier that says it is full, and one that says it is empty.
#pragma once

#include "kernels_cl/nvidia/hopper/instructions.cl"

#define MBARRIER_BYTES 8
#define PIPELINE_MBARRIER_BYTES (2 * MBARRIER_BYTES * MAX_STAGES)

// One thread's place in a pipeline.
typedef struct {
    PipelineLayout layout;
    uint first_stage;
    uint mbarriers;
    int stage;
    int previous_stage;
    uint parity;
} Pipeline;

FUNCTION uint full_mbarrier(const Pipeline* pipeline, int stage) {
    return pipeline->mbarriers + 2 * MBARRIER_BYTES * stage;
}

FUNCTION uint empty_mbarrier(const Pipeline* pipeline, int stage) {
    return full_mbarrier(pipeline, stage) + MBARRIER_BYTES;
}

FUNCTION Pipeline pipeline_at(PipelineLayout layout, uint storage, uint mbarriers) {
    const Pipeline pipeline = {layout, storage + layout.offset, mbarriers, 0, 0, 0};
    return pipeline;
}

// The stage is full after so many `arrivals`, and empty once each consumer's waves have released
// it.
FUNCTION void init_stage(const Pipeline* pipeline, int stage, int arrivals) {
    init_mbarrier(full_mbarrier(pipeline, stage), arrivals);
    init_mbarrier(empty_mbarrier(pipeline, stage), CONSUMERS * WARPGROUP_THREADS / WAVE_WIDTH);
}

FUNCTION uint stage_address(const Pipeline* pipeline) {
    return pipeline->first_stage + pipeline->stage * pipeline->layout.stage_bytes;
}

// A resident pipeline stays in its first lap, whose stages are full for good.
FUNCTION void advance_if(Pipeline* pipeline, bool is_done) {
    pipeline->previous_stage = pipeline->stage;
    pipeline->stage += is_done;
    if (pipeline->stage == pipeline->layout.stages) {
        pipeline->stage = 0;
        pipeline->parity ^= !pipeline->layout.is_resident;
    }
}

FUNCTION void advance(Pipeline* pipeline) {
    advance_if(pipeline, true);
}

// On the first lap this waits for the phase before the first, which counts as complete.
FUNCTION void await_empty_stage(const Pipeline* pipeline) {
    await_phase(empty_mbarrier(pipeline, pipeline->stage), pipeline->parity ^ 1);
}

// For a TMA producer: waits for the current stage, and gives the mbarrier that its loads report to.
FUNCTION uint producer_acquire(const Pipeline* pipeline) {
    await_empty_stage(pipeline);
    arrive_expecting(full_mbarrier(pipeline, pipeline->stage), pipeline->layout.loaded_bytes);
    return full_mbarrier(pipeline, pipeline->stage);
}

FUNCTION void load_into_stage(const Pipeline* pipeline, int offset, ulong map, TmaCoord corner,
                              uint full) {
    tma_load(stage_address(pipeline) + offset, map, corner, full, pipeline->layout.evicts_first);
}

// For a cp.async producer: the stage is full once the copies that each thread has started are done.
FUNCTION void producer_commit_copies(Pipeline* pipeline) {
    arrive_after_copies(full_mbarrier(pipeline, pipeline->stage));
    advance(pipeline);
}

FUNCTION void consumer_wait(const Pipeline* pipeline) {
    await_phase(full_mbarrier(pipeline, pipeline->stage), pipeline->parity);
}

// One wait for both pipelines hides the latency of the other.
FUNCTION void consumer_wait_both(const Pipeline* a, const Pipeline* b) {
    while (!(try_to_await_phase(full_mbarrier(a, a->stage), a->parity) &
             try_to_await_phase(full_mbarrier(b, b->stage), b->parity))) {
    }
}

// Releases the stage that advance() has just left. No producer waits for a resident pipeline, and
// PTX forbids arriving after a phase that nothing awaited.
FUNCTION void consumer_release(const Pipeline* pipeline) {
    if (lane() == 0 && !pipeline->layout.is_resident)
        arrive(empty_mbarrier(pipeline, pipeline->previous_stage));
}

// For a stage that the threads have read themselves. One lane speaks for its wave, and PTX orders
// the other lanes' reads before that only through a barrier.
FUNCTION void consumer_release_gathered(const Pipeline* pipeline) {
    wave_barrier();
    consumer_release(pipeline);
}
