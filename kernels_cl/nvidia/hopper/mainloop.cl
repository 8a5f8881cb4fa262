// The mainloop of a tile whose two operands both lie in the pipelines.
//
// Defined by the solver: A_TRANSPOSED and B_TRANSPOSED.
#pragma once

#include "kernels_cl/nvidia/hopper/persistent.cl"

FUNCTION int b_parts(const LocalLayout* layout) {
    return layout->a_blocks == 1 ? CONSUMERS : 1;
}

// A consumer's block of A, and its part of B.
typedef struct {
    int block;
    int part;
} Subtile;

FUNCTION Subtile own_subtile(const LocalLayout* layout) {
    const int own = warpgroup();
    const Subtile subtile = {layout->a_blocks == 1 ? 0 : own, layout->a_blocks == 1 ? own : 0};
    return subtile;
}

FUNCTION void multiply_step(Accumulators* acc, const LocalLayout* layout, uint a_lines,
                            uint b_lines) {
    wgmma_fence();
    UNROLL
    for (int mma = 0; mma < STEP_MMAS; ++mma) {
        ulong a = matrix_descriptor(a_lines, WGMMA_M, A_TRANSPOSED, mma, layout->a_block_bytes);
        ulong b = matrix_descriptor(b_lines, WGMMA_N, B_TRANSPOSED, mma, layout->b_chunk_bytes);
        WGMMA(WGMMA_N, acc->values, a, A_TRANSPOSED, b, B_TRANSPOSED);
    }
    wgmma_commit();
}

// Starts to multiply the next `b_stages` stages of B, each by `reuses` stages of A. A stage is
// released a step late, so that the tensor cores always have the next MMAs queued.
FUNCTION void start_mainloop(Accumulators* acc, Promoter* promoter, Pipelines* pipelines,
                             const LocalLayout* layout, Subtile own, int b_stages, int reuses,
                             SlidingWindow window) {
    Pipeline* a = &pipelines->of[PIPELINE_A];
    Pipeline* b = &pipelines->of[PIPELINE_B];
    const int a_offset = own.block * layout->a_block_bytes;
    const int b_offset = own.part * layout->b_part_bytes + window.first_bytes;
    clear_accumulators(acc, 1);

    // Unrolled, a long loop that holds inline PTX takes the driver minutes to build.
    NO_UNROLL
    for (int step = 0, use = 0; step < b_stages * reuses; ++step) {
        if (is_promotion_due(promoter, STEP_MMAS)) {
            wgmma_wait_all();
            pin_accumulators(acc, 1);
            promote(promoter);
            pin_accumulators(acc, 1);
        }
        consumer_wait_both(a, b);
        // What cp.async has copied needs a fence, unlike TMA's boxes.
        if (PRODUCER_WARPGROUPS > 1) fence_async_proxy();
        multiply_step(acc, layout, stage_address(a) + a_offset,
                      stage_address(b) + b_offset + use * window.step_bytes);
        wgmma_wait_earlier();
        if (step > 0) consumer_release(a);
        if (step > 0 && use == 0) consumer_release(b);
        advance(a);
        use = use + 1 == reuses ? 0 : use + 1;
        advance_if(b, use == 0);
    }
}

// What a kernel does between the two halves of the mainloop is hidden by the last step's MMAs.
FUNCTION void finish_mainloop(Accumulators* acc, const Promoter* promoter,
                              const Pipelines* pipelines, int b_stages) {
    wgmma_wait_all();
    if (b_stages > 0) {
        consumer_release(&pipelines->of[PIPELINE_A]);
        consumer_release(&pipelines->of[PIPELINE_B]);
    }
    pin_accumulators(acc, 1);
    restore_totals(promoter);
}
