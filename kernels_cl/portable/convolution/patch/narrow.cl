// A convolution of narrow groups on any matrix atom, forward or a phase of the data gradient.
//
// A slice's groups become one GEMM, whose weights are block-diagonal and stay in local memory. Its
// rows are a tile's pixels (tiling.h), and its K is the slice's channels for each tap. The zeros
// between the groups' weights make a NaN of another group's infinity, so NaNs are recomputed.
//
// Defined by the solver: MOST_TAPS; IS_DIAGONAL, if each 16 filters need only the same 16 channels;
// and what feed.cl and the folded tile_store.cl need.
#define HAS_ABSENT_ROWS 1

#include "kernels_cl/portable/convolution/patch/feed.cl"
#include "kernels_cl/portable/gemm/tile_store.cl"

typedef struct __attribute__((aligned(16))) {
    Element weights[MOST_TAPS][SLICE_WIDTH * SLICE_WIDTH];
    FeedMemory feeding;
    StoreMemory storing;
    int shifts[MOST_TAPS];
    int tile_with_nan;  // The latest.
} NarrowMemory;

// Each tap's weights are a stage of B.
FUNCTION void stage_weights(LOCAL NarrowMemory* memory, const Correlation* shape,
                            const PatchTiling* tiling, GLOBAL const void* weights) {
    NO_UNROLL
    for (int index = local_id(); index < SLICE_WIDTH * PIXEL_VECTORS; index += THREADS) {
        const int column = index / PIXEL_VECTORS;
        const int k = index % PIXEL_VECTORS * VECTOR;
        const int group = column / shape->filters;
        const int begin = group * shape->channels - k;
        const int end = group < groups_of_slice(shape, tiling) ? begin + shape->channels : 0;
        const Position first = {
            first_group_of_slice(tiling) + group, column % shape->filters, -begin, {0, 0, 0}};
#pragma unroll 3
        for (int number = 0; number < tiling->taps.count; ++number) {
            const index_t offset = offset_in(&shape->weights, first) +
                                   step_in(&shape->weights, decompose(number, &tiling->taps));
            Bits parts[VECTOR];
            UNROLL
            for (int i = 0; i < VECTOR; ++i) {
                parts[i] = load_or_zeros(i >= begin && i < end, ELEMENT_TYPE, weights,
                                         offset + i * (index_t)shape->weights.inner, 1);
            }
            *(LOCAL Bits*)&memory->weights[number][staged_index(operand_b(), column, k)] =
                join(parts, 1);
        }
    }
}

FUNCTION void fill_constants(LOCAL NarrowMemory* memory, const Correlation* shape,
                             const PatchTiling* tiling, const Epilogue* epilogue) {
    const int index = local_id();
    if (index == 0) memory->tile_with_nan = -1;
    if (index < tiling->taps.count) memory->shifts[index] = shift_of_tap(shape, tiling, index);
    if (index < groups_of_slice(shape, tiling) * shape->filters) {
        const int group = first_group_of_slice(tiling) + index / shape->filters;
        write_column(&memory->storing, index,
                     load_scale_bias(epilogue, group, index % shape->filters));
    }
}

FUNCTION Fragment load_rows(LOCAL const Pixel* patch, int m, int k) {
    return load_padded(&patch[start_of(band_of_a(), m)].channels[k], PIXEL_PITCH, true, true);
}

FUNCTION void multiply_tap(Accumulators* acc, LOCAL const Pixel* patch,
                           LOCAL const Element* weights) {
#if IS_DIAGONAL && FRAGMENT_K == FRAGMENT_MN
    UNROLL
    for (int n = 0; n < N_FRAGMENTS; ++n) {
        const int k = start_of(band_of_b(), n);
        const Fragment b = load_fragment(weights, band_of_b(), n, k);
        UNROLL
        for (int m = 0; m < M_FRAGMENTS; ++m) mma(&acc->fragments[m][n], load_rows(patch, m, k), b);
    }
#else
    UNROLL
    for (int k = 0; k < SLICE_WIDTH; k += FRAGMENT_K) {
        Fragment a[M_FRAGMENTS], b[N_FRAGMENTS];
        UNROLL
        for (int m = 0; m < M_FRAGMENTS; ++m) a[m] = load_rows(patch, m, k);
        UNROLL
        for (int n = 0; n < N_FRAGMENTS; ++n) b[n] = load_fragment(weights, band_of_b(), n, k);
        multiply_bands(acc->fragments, a, b);
    }
#endif
}

// Opposite infinities also say yes, which only costs time.
FUNCTION bool holds_nan(const Accumulators* acc) {
    float sums[ACCUMULATORS_PER_LANE] = {0};
    FOR_EACH_FRAGMENT(m, n) {
        UNROLL
        for (int i = 0; i < ACCUMULATORS_PER_LANE; ++i) sums[i] += acc->fragments[m][n].values[i];
    }
    UNROLL
    for (int i = 1; i < ACCUMULATORS_PER_LANE; ++i) sums[0] += sums[i];
    return is_nan(sums[0]);
}

TILE_KERNEL(THREADS)
convolve_narrow(const Correlation shape, const PatchTiling tiling, BUFFER(const void, input),
                BUFFER(const void, weights), EPILOGUE_PARAMETERS) {
    TILE_MEMORY(NarrowMemory, memory);
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    const PlainOperands operands = {&shape, ELEMENT_TYPE, START_OF(input), START_OF(weights)};
    const Tile whole = {{0, 0, 0}, 0, 0, 0};
    const GemmShape gemm = {{TILE_PIXELS}, groups_of_slice(&shape, &tiling) * shape.filters};
    Storer storer = {&whole, &gemm, &epilogue, 0};

    Feed feed;
    start_feed(&feed, &memory->feeding, &shape, &tiling, START_OF(input), 0);
    fill_constants(memory, &shape, &tiling, &epilogue);
    stage_weights(memory, &shape, &tiling, START_OF(weights));
    FOR_EACH_TILE(tile, tiling) {
        LOCAL const FeedStage* stage = feed_tile(&feed, &memory->feeding, tile);
        locate_outputs(memory->storing.row_offsets, &shape, &tiling, tile);
        Accumulators acc = ZERO_ACCUMULATORS;
        NO_UNROLL
        for (int tap = 0; tap < tiling.taps.count; ++tap)
            multiply_tap(&acc, stage->patch + memory->shifts[tap], memory->weights[tap]);
        if (holds_nan(&acc)) memory->tile_with_nan = tile;
        group_barrier();
        if (memory->tile_with_nan == tile) {
            recompute_tile(&operands, &tiling, &epilogue, tile);
        } else {
            store_slabs(&storer, &memory->storing, &acc);
        }
    }
}
