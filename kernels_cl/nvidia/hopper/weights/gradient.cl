// The weight gradient on Hopper. Here the sum is long and the result small, so each step takes a
// box of dy's positions, and a tile's columns are chunks of 64 channels, each at one tap. The shape
// is that of the forward convolution: x is its input, and dy its output.
#include "kernels_cl/nvidia/hopper/packing.cl"

#include "kernels_cl/nvidia/hopper/direct_store.cl"
#include "kernels_cl/nvidia/hopper/weights/loaders.cl"

// The offset of a column's sum in the result, or -1. The result is laid out as the weights were
// before any packing, and where taps were merged into the channels they are told apart again.
FUNCTION int column_offset(const Correlation* shape, const Packing* result, Position chunk,
                           int column) {
    int element = chunk.inner + column;
    if (element >= shape->channels) return -1;
    chunk.inner = take_digit(&element, result->line);
    chunk.spatial[2] += element;
    return source_offset(result, chunk);
}

FUNCTION void compute_tile(Pipeline* pipeline, const Epilogue* epilogue, const HopperTiling* tiling,
                           const Packing* result, Tile tile) {
    const Share share = own_share(&tiling->layout);
    const int first_filter = tile.first_filter + share.block * BLOCK_FILTERS;
    const Destination destination = {&tiling->boxes,
                                     {0, 0, first_filter, {0, 0, 0}},
                                     tile.split * tiling->sums_per_split,
                                     load_own_terms(epilogue, first_filter)};
    // These are worked out first, while the first boxes are on their way.
    int offsets[OFFSETS_PER_LANE];
    UNROLL
    for (int i = 0; i < OFFSETS_PER_LANE; ++i) {
        const int index = tile.first_chunk + share.part * CHUNKS + i * WAVE_WIDTH / CHUNK_COLUMNS;
        Position chunk = chunk_at(epilogue->shape, tiling, index);
        chunk.outer = first_filter;
        offsets[i] =
            column_offset(epilogue->shape, result, chunk, i * WAVE_WIDTH % CHUNK_COLUMNS + lane());
    }
    await_earlier_kernels();
    Sums sums;
    PROMOTER(promoter, sums);
    start_tile(&sums, &promoter, pipeline, tiling, share, tile.boxes, 1);
    complete_tile(&sums, &promoter, pipeline, tile.boxes);
    store_directly(epilogue, &destination, offsets, (int)result->source.outer, &sums);
}

SOLE_KERNEL(THREADS)
convolve_hopper_weights(INPUT_PARAMETERS, GRADIENT_PARAMETERS, const Correlation shape,
                        const HopperTiling tiling, const Packing result, EPILOGUE_PARAMETERS) {
    LARGE_LOCAL_STORAGE(memory, LOCAL_BYTES);
#if !INPUT_RUN
    expect_tensor_map(input);
#endif
#if !GRADIENT_RUN
    expect_tensor_map(gradient);
#endif
    Pipeline pipeline = open_pipeline(&tiling.layout, local_address(memory),
                                      GRADIENT_RUN ? COPIERS : 1, INPUT_RUN ? COPIERS : 1);

    if (local_id() >= FILTER_LOADER) {
        give_up_registers();
        if (is_within(local_id() - FILTER_LOADER, GRADIENT_LOADERS)) {
            const GradientSource source = OPEN_GRADIENT;
            FOR_OWN_TILES(index, tiling) {
                load_gradient(&pipeline.filters, source, &shape, &tiling, tile_at(&tiling, index));
            }
        } else if (is_within(local_id() - INPUT_LOADER, INPUT_LOADERS)) {
            const InputSource source = OPEN_INPUT;
            FOR_OWN_TILES(index, tiling) {
                load_input(&pipeline.input, source, &shape, &tiling, tile_at(&tiling, index));
            }
        }
        if (GRADIENT_RUN || INPUT_RUN) await_copies();
    } else {
        take_up_registers();
        const Epilogue epilogue = EPILOGUE_OF(&shape);
        FOR_OWN_TILES(index, tiling) {
            compute_tile(&pipeline, &epilogue, &tiling, &result, tile_at(&tiling, index));
        }
    }
}
