// The weight gradient of narrow groups on any matrix atom. The shape is the forward pass's.
//
// A wave multiplies 16 of a slice's filters in dy by 16 of its channels in x, once for each tap of
// a block, with the pixels as K (tiling.h). What falls between two groups is dropped. Where
// there are more waves than such pairs, they share the pixels, and each leaves partial sums of its
// own for gemm/split_k.cl. The grid's third axis is the blocks of taps.
//
// Defined by the solver: IS_DIAGONAL, as in narrow.cl; TILE_ADDITIONS, to each accumulator; a tile
// with one fragment along M for each wave, and one along N for each tap of a block; and what
// feed.cl needs.
#include "kernels_cl/common/promotion.cl"
#include "kernels_cl/portable/convolution/patch/feed.cl"

#define BLOCK_TAPS N_FRAGMENTS
#define PAIRS (IS_DIAGONAL ? 2 : 4)
#define SHARERS (THREADS / WAVE_WIDTH / PAIRS)

typedef struct {
    int filter;  // The first of each, within the slice.
    int channel;
    int sharer;
    int shifts[BLOCK_TAPS];
} WavePart;

FUNCTION int tap_of_block(int n) {
    return group_id(2) * BLOCK_TAPS + n;
}

// Taps past the last repeat it.
FUNCTION void find_part(WavePart* part, const Correlation* shape, const PatchTiling* tiling) {
    const int wave = band_of_a().number;
    part->filter = wave % 2 * FRAGMENT_MN;
    part->channel = IS_DIAGONAL ? part->filter : wave / 2 % 2 * FRAGMENT_MN;
    part->sharer = wave / PAIRS;
    UNROLL
    for (int n = 0; n < BLOCK_TAPS; ++n)
        part->shifts[n] = shift_of_tap(shape, tiling, min(tap_of_block(n), tiling->taps.count - 1));
}

FUNCTION void multiply_tile(Accumulators* acc, LOCAL const FeedStage* stage, const WavePart* part) {
    NO_UNROLL
    for (int pixel = part->sharer * FRAGMENT_K; pixel < TILE_PIXELS;
         pixel += SHARERS * FRAGMENT_K) {
        const Fragment dy =
            load_padded(&stage->gradients[pixel].channels[part->filter], PIXEL_PITCH, true, false);
        Fragment x[BLOCK_TAPS];
        UNROLL
        for (int n = 0; n < BLOCK_TAPS; ++n) {
            x[n] = load_padded(&stage->patch[pixel + part->shifts[n]].channels[part->channel],
                               PIXEL_PITCH, false, false);
        }
        multiply_bands(acc->fragments, &dy, x);
    }
}

// The partial sums are in the order of split, filter, tap and channel.
FUNCTION void store_sums(GLOBAL float* partials, const Accumulators* acc, const Correlation* shape,
                         const PatchTiling* tiling, const WavePart* part) {
    const int split = group_id(1) * SHARERS + part->sharer;
    const int first_filter =
        (split * shape->groups + first_group_of_slice(tiling)) * shape->filters;
    UNROLL
    for (int i = 0; i < ACCUMULATORS_PER_LANE; ++i) {
        const int filter = part->filter + accumulator_row(i);
        const int group = filter / shape->filters;
        const int channel = part->channel + accumulator_column(i) - group * shape->channels;
        if (group >= groups_of_slice(shape, tiling) || !is_within(channel, shape->channels))
            continue;
        UNROLL
        for (int n = 0; n < BLOCK_TAPS; ++n) {
            const int row = (first_filter + filter) * tiling->taps.count + tap_of_block(n);
            if (tap_of_block(n) < tiling->taps.count) {
                partials[row * shape->channels + channel] =
                    acc->fragments[0][n].values[i] * ACCUMULATOR_SCALE;
            }
        }
    }
}

TILE_KERNEL(THREADS)
narrow_wgrad(const Correlation shape, const PatchTiling tiling, BUFFER(const void, x),
             BUFFER(const void, dy), BUFFER(float, partials)) {
    TILE_MEMORY(FeedMemory, memory);
    Feed feed;
    start_feed(&feed, memory, &shape, &tiling, START_OF(x), START_OF(dy));
    WavePart part;
    find_part(&part, &shape, &tiling);
    Accumulators acc = ZERO_ACCUMULATORS;
    PROMOTER(promoter, acc);
    FOR_EACH_TILE(tile, tiling) {
        LOCAL const FeedStage* stage = feed_tile(&feed, memory, tile);
        promote_before(&promoter, TILE_ADDITIONS);
        multiply_tile(&acc, stage, &part);
    }
    restore_totals(&promoter);
    store_sums(START_OF(partials), &acc, &shape, &tiling, &part);
}
