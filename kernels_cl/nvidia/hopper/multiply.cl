// Multiplies a tile whose two operands both lie in the pipeline's rings as boxes.
#pragma once

#include "kernels_cl/nvidia/hopper/pipeline.cl"

FUNCTION int input_parts(const LocalLayout* layout) {
    return layout->filter_blocks == 1 ? WARPGROUPS : 1;
}

// A warpgroup's block of a tile's filters, and its part of the input.
typedef struct {
    int block;
    int part;
} Share;

FUNCTION Share own_share(const LocalLayout* layout) {
    const int own = warpgroup();
    const Share share = {layout->filter_blocks == 1 ? 0 : own,
                         layout->filter_blocks == 1 ? own : 0};
    return share;
}

FUNCTION void multiply_step(Sums* sums, const LocalLayout* layout, uint filters, uint input) {
    begin_products();
    UNROLL
    for (int product = 0; product < PRODUCTS; ++product) {
        start_product(
            sums, matrix_descriptor(filters, FILTERS_TRANSPOSED, product, layout->block_bytes),
            matrix_descriptor(input, INPUT_TRANSPOSED, product, layout->bytes_between_chunks));
    }
    end_products();
}

// Starts to sum the next `patches` slots of input, each with the filters of `taps` taps. A slot is
// released a step late, so that the tensor cores always have the next products queued.
FUNCTION void start_tile(Sums* sums, Promoter* promoter, Pipeline* pipeline,
                         const HopperTiling* tiling, Share share, int patches, int taps) {
    const LocalLayout* layout = &tiling->layout;
    const int block_offset = share.block * layout->block_bytes;
    const int part_offset = share.part * layout->part_bytes + tiling->patch.first_tap_bytes;
    clear_sums(sums);

    // Unrolled, a long loop that holds inline PTX takes the driver minutes to build.
    NO_UNROLL
    for (int step = 0, tap = 0; step < patches * taps; ++step) {
        if (is_promotion_due(promoter, PRODUCTS)) {
            await_all_products();
            pin_sums(sums);
            promote(promoter);
            pin_sums(sums);
        }
        if (tap == 0) await_slot(&pipeline->input);
        await_slot(&pipeline->filters);
        // What threads have copied needs a fence, unlike the copy engine's boxes.
        if (LOADERS_COPY) publish_local_writes();
        multiply_step(
            sums, layout, slot_address(&pipeline->filters) + block_offset,
            slot_address(&pipeline->input) + part_offset + tap * tiling->patch.bytes_between_taps);
        await_all_but_latest_products();
        if (step > 0) release_previous_slot(&pipeline->filters);
        if (step > 0 && tap == 0) release_previous_slot(&pipeline->input);
        advance(&pipeline->filters);
        if (++tap == taps) {
            tap = 0;
            advance(&pipeline->input);
        }
    }
}

// What a kernel does between the two halves is hidden by the last step's products.
FUNCTION void complete_tile(Sums* sums, const Promoter* promoter, const Pipeline* pipeline,
                            int patches) {
    await_all_products();
    if (patches > 0) {
        release_previous_slot(&pipeline->filters);
        release_previous_slot(&pipeline->input);
    }
    pin_sums(sums);
    restore_sums(promoter);
}
