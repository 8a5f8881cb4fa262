// A correlation on Hopper of an input with its channels first. The tensor cores can take their rows
// from registers, so here the positions are the rows, and the threads gather them from planes that
// nothing has transposed. The filters are the columns.
#include "kernels_cl/nvidia/hopper/planes/store.cl"

#if GATHERS_PAIRS
#include "kernels_cl/nvidia/hopper/planes/gather_pairs.cl"
#else
#include "kernels_cl/nvidia/hopper/planes/gather_elements.cl"
#endif

typedef struct {
    int first_filter;
    int first_position;
} Tile;

FUNCTION Tile tile_at(const PlanesTiling* tiling, int index) {
    Tile tile;
    tile.first_filter = take_digit(&index, tiling->tiles.filters) * TILE_FILTERS;
    tile.first_position = index * WARPGROUPS * WARPGROUP_POSITIONS;
    return tile;
}

FUNCTION void load_filters(Ring* ring, ulong map, const Correlation* shape,
                           const PlanesTiling* tiling, Tile tile) {
    await_earlier_kernels();
    NO_UNROLL
    for (int slice = 0; slice < tiling->slices; ++slice) {
        NO_UNROLL
        for (int row = 0; row < shape->axes[1].taps; ++row) {
            NO_UNROLL
            for (int column = 0; column < shape->axes[2].taps; ++column) {
                const Position corner = {
                    0, tile.first_filter * PHASES, slice * SLICE_CHANNELS, {0, row, column}};
                load_tap(ring, map, &tiling->layout, corner);
            }
        }
    }
}

FUNCTION void pin_blocks(Sums* sums) {
    UNROLL
    for (int block = 0; block < ROW_BLOCKS; ++block) pin_sums(&sums[block]);
}

// Each product runs while the next is gathered. The registers are not free again until the last has
// ended, and meanwhile the other warpgroup keeps the tensor cores busy.
FUNCTION void multiply_tap(Sums* sums, const Pipeline* pipeline, const PlanesTiling* tiling,
                           Gatherer* gatherers, int column) {
    pin_blocks(sums);
    await_slot(&pipeline->filters);
    UNROLL
    for (int product = 0; product < PRODUCTS; ++product) {
        const ulong filters =
            matrix_descriptor(slot_address(&pipeline->filters), FILTERS_TRANSPOSED, product,
                              tiling->layout.block_bytes);
        HeldRows rows[ROW_BLOCKS];
        UNROLL
        for (int block = 0; block < ROW_BLOCKS; ++block) {
            rows[block] = gather_rows(&gatherers[block], pitch_of(&tiling->spans), column, product);
            pin_rows(&rows[block]);
        }
        begin_products();
        UNROLL
        for (int block = 0; block < ROW_BLOCKS; ++block) {
            start_product_of_held(&sums[block], rows[block], filters);
        }
        end_products();
    }
    await_all_products();
    pin_blocks(sums);
}

FUNCTION void multiply_slice(Sums* sums, Promoter* promoter, Pipeline* pipeline,
                             const Correlation* shape, const PlanesTiling* tiling,
                             const OwnWindows* windows) {
    await_slot(&pipeline->input);
    NO_UNROLL
    for (int row = 0; row < shape->axes[1].taps; ++row) {
        Gatherer gatherers[ROW_BLOCKS];
        if (GATHERS_PAIRS) promote_before(promoter, shape->axes[2].taps * PRODUCTS);
        FOR_COLUMNS_OF_TAPS(column, shape) {
            if (!GATHERS_PAIRS) promote_before(promoter, PRODUCTS);
            UNROLL
            for (int block = 0; block < ROW_BLOCKS; ++block) {
                aim_at_tap(&gatherers[block], shape, pitch_of(&tiling->spans),
                           slot_address(&pipeline->input), &windows[block],
                           row * shape->axes[1].dilation, column);
            }
            multiply_tap(sums, pipeline, tiling, gatherers, column);
            advance(&pipeline->filters);
            release_previous_slot(&pipeline->filters);
        }
    }
    advance(&pipeline->input);
    release_gathered_slot(&pipeline->input);
}

FUNCTION void compute_tile(Pipeline* pipeline, const Epilogue* epilogue, const PlainOperands* plain,
                           const PlanesTiling* tiling, Tile tile) {
    OwnWindows windows[ROW_BLOCKS];
    Sums sums[ROW_BLOCKS];
    UNROLL
    for (int block = 0; block < ROW_BLOCKS; ++block) {
        windows[block] = own_windows(epilogue->shape, tiling, tile.first_position, block);
        clear_sums(&sums[block]);
    }
    PROMOTER(promoter, sums);
    await_earlier_kernels();
    const FetchedTerms terms = fetch_terms(epilogue, tile.first_filter);
    NO_UNROLL
    for (int slice = 0; slice < tiling->slices; ++slice) {
        multiply_slice(sums, &promoter, pipeline, epilogue->shape, tiling, windows);
    }
    restore_sums(&promoter);
    store_tile(epilogue, plain, tiling, pipeline->staging + warpgroup() * tiling->staging_bytes,
               tile.first_position, tile.first_filter, &terms, sums);
}

SOLE_KERNEL(THREADS)
convolve_planes(BUFFER(const char, input), TENSOR_MAP(weights), const Correlation shape,
                const PlanesTiling tiling, EPILOGUE_PARAMETERS PLAIN_PARAMETERS) {
    LARGE_LOCAL_STORAGE(memory, LOCAL_BYTES);
    expect_tensor_map(weights);
    Pipeline pipeline = open_pipeline(&tiling.layout, local_address(memory), 1, COPIERS);

    if (local_id() >= FILTER_LOADER) {
        give_up_registers();
        if (local_id() == FILTER_LOADER) {
            const ulong map = prefetched(open_tensor_map(weights));
            FOR_OWN_TILES(index, tiling) {
                load_filters(&pipeline.filters, map, &shape, &tiling, tile_at(&tiling, index));
                if (tiling.layout.filters.is_kept) break;
            }
        } else if (is_within(local_id() - INPUT_LOADER, COPIERS)) {
            FOR_OWN_TILES(index, tiling) {
                load_spans(&pipeline.input, START_OF(input), &shape, &tiling,
                           tile_at(&tiling, index).first_position);
            }
            await_copies();
        }
    } else {
        take_up_registers();
        const Epilogue epilogue = EPILOGUE_OF(&shape);
        const PlainOperands plain = PLAIN_OPERANDS;
        FOR_OWN_TILES(index, tiling) {
            compute_tile(&pipeline, &epilogue, &plain, &tiling, tile_at(&tiling, index));
        }
    }
}
