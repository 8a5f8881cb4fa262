// Makes the mainloop's atom out of a matrix instruction. Each wave owns a part of the tile
// (bands.cl), as fragments of 16 x 16 accumulators.
//
// The file that includes this one supplies the instruction, which is FRAGMENT_K deep, and the order
// in which its operands lie in local memory:
//
//   Fragment                 a lane's share of 16 rows of A, or of 16 columns of B
//   AccumulatorFragment      its share of the result: `values`, of ACCUMULATORS_PER_LANE
//   staged_index(operand, mn, k)
//   load_fragment(tile, band, fragment, k)
//   mma(acc, a, b)
//   accumulator_row(index), accumulator_column(index)    where this lane's values belong
//
// It may also define:
//
//   INTERLEAVES_FRAGMENTS    with mn_in(band, fragment, index), a fragment's row or column
//   MULTIPLIES_BANDS         with multiply_bands(acc, a, b), for all of a wave's fragments
//   PREFETCHES_FRAGMENTS     if it has registers to read one k-block while it multiplies another
//   HAS_COLUMN_PAIRS         if a lane's accumulators come in pairs of neighbouring columns
//   ACCUMULATOR_SCALE        which undoes a scaling of the operands
//   staged_word(word)        which changes the operands on their way to local memory
//
// A stage runs the same way as global memory, so that a vector is staged in one access.
#pragma once

#include "kernels_cl/portable/gemm/bands.cl"

#define HOLDS_ORIGINS 1

#ifndef ACCUMULATOR_SCALE
#define ACCUMULATOR_SCALE 1
#endif
#ifndef INTERLEAVES_FRAGMENTS
#define mn_in(band, fragment, index) (start_of(band, fragment) + (index))
#endif
#ifndef staged_word
#define staged_word(word) (word)
#endif

// cp.async is slower into a stage that is not aligned to 128 bytes.
typedef struct __attribute__((aligned(COPIES_ASYNC ? 128 : 16))) {
    Element a[TILE_M * TILE_K];
    Element b[TILE_N * TILE_K];
} Stage;

typedef struct {
    AccumulatorFragment fragments[M_FRAGMENTS][N_FRAGMENTS];
} Accumulators;

FUNCTION LOCAL Element* place_in(LOCAL Stage* stage, Operand operand, Access access) {
    const int index = staged_index(operand, access.mn, access.k);
    return operand.is_a ? &stage->a[index] : &stage->b[index];
}

FUNCTION void stage_access(LOCAL Stage* stage, Operand operand, Access access, Bits bits) {
    LOCAL Element* first = place_in(stage, operand, access);
    if (operand.width == 1) {
        *first = (Element)staged_word(bits.x);
    } else if (operand.width < VECTOR) {
        *(LOCAL uint2*)first = make_uint2(staged_word(bits.x), staged_word(bits.y));
    } else {
        *(LOCAL uint4*)first = make_uint4(staged_word(bits.x), staged_word(bits.y),
                                          staged_word(bits.z), staged_word(bits.w));
    }
}

// One fragment of an operand that starts at `first`, and has its rows `pitch` elements apart.
FUNCTION Fragment load_padded(LOCAL const Element* first, int pitch, bool is_a, bool along_k) {
    const Band band = {{is_a, FRAGMENT_MN, along_k, VECTOR, pitch}, 1, 0};
    return load_fragment(first, band, 0, 0);
}

#if !MULTIPLIES_BANDS
FUNCTION void multiply_bands(AccumulatorFragment acc[M_FRAGMENTS][N_FRAGMENTS], const Fragment* a,
                             const Fragment* b) {
    FOR_EACH_FRAGMENT(m, n) mma(&acc[m][n], a[m], b[n]);
}
#endif

FUNCTION void multiply_stage(Accumulators* acc, LOCAL const Stage* stage) {
    UNROLL
    for (int k = 0; k < TILE_K; k += FRAGMENT_K) {
        Fragment a[M_FRAGMENTS];
        UNROLL
        for (int m = 0; m < M_FRAGMENTS; ++m) a[m] = load_fragment(stage->a, band_of_a(), m, k);
#if MULTIPLIES_BANDS
        Fragment b[N_FRAGMENTS];
        UNROLL
        for (int n = 0; n < N_FRAGMENTS; ++n) b[n] = load_fragment(stage->b, band_of_b(), n, k);
        multiply_bands(acc->fragments, a, b);
#else
        UNROLL
        for (int n = 0; n < N_FRAGMENTS; ++n) {
            const Fragment b = load_fragment(stage->b, band_of_b(), n, k);
            UNROLL
            for (int m = 0; m < M_FRAGMENTS; ++m) mma(&acc->fragments[m][n], a[m], b);
        }
#endif
    }
}

#if PREFETCHES_FRAGMENTS
// A wave's fragments for one FRAGMENT_K of a stage.
typedef struct {
    Fragment a[M_FRAGMENTS];
    Fragment b[N_FRAGMENTS];
} KBlock;

FUNCTION KBlock read_k_block(LOCAL const Stage* stage, int k) {
    KBlock block;
    UNROLL
    for (int m = 0; m < M_FRAGMENTS; ++m) block.a[m] = load_fragment(stage->a, band_of_a(), m, k);
    UNROLL
    for (int n = 0; n < N_FRAGMENTS; ++n) block.b[n] = load_fragment(stage->b, band_of_b(), n, k);
    return block;
}

// Multiplies a k-block, and meanwhile reads the next one into its place.
FUNCTION void multiply_and_replace(Accumulators* acc, KBlock* block, LOCAL const Stage* stage,
                                   int k) {
    const KBlock next = read_k_block(stage, k);
    FOR_EACH_FRAGMENT(m, n) mma(&acc->fragments[m][n], block->a[m], block->b[n]);
    *block = next;
}
#endif

// A slab has one fragment of each band that lies across it.
STATIC_ASSERT(SLAB_HEIGHT == FRAGMENT_MN * (OUTPUT_ALONG_N ? M_BANDS : N_BANDS),
              "so much fills it");

FUNCTION Band band_across_slab() {
    return OUTPUT_ALONG_N ? band_of_a() : band_of_b();
}

FUNCTION int across_in_tile(int number, uint across) {
    Band band = band_across_slab();
    band.number = (int)(across / FRAGMENT_MN);
    return mn_in(band, number, (int)(across % FRAGMENT_MN));
}

// Where one of this lane's accumulators, in the fragment at m and n, lies in its slab.
FUNCTION SlabCoord slab_coord(int m, int n, int index) {
    const int first = band_across_slab().number * FRAGMENT_MN;
    const int row = accumulator_row(index);
    const int column = accumulator_column(index);
    const SlabCoord coord = {
        first + (OUTPUT_ALONG_N ? row : column),
        OUTPUT_ALONG_N ? mn_in(band_of_b(), n, column) : mn_in(band_of_a(), m, row)};
    return coord;
}

FUNCTION void put_fragment(LOCAL Slab* slab, int m, int n, const AccumulatorFragment* fragment) {
    UNROLL
    for (int i = 0; i < ACCUMULATORS_PER_LANE; ++i) {
        const SlabCoord at = slab_coord(m, n, i);
        slab->values[at.height][slab_place(at.along)] = fragment->values[i] * ACCUMULATOR_SCALE;
    }
}

// Given a loop across the slabs, ROCm 5 would index the accumulators by `number`, in memory.
FUNCTION void fill_slab(LOCAL Slab* slab, int number, const Accumulators* acc) {
    UNROLL
    for (int i = 0; i < M_FRAGMENTS * N_FRAGMENTS; ++i) {
        const int m = i / N_FRAGMENTS, n = i % N_FRAGMENTS;
        const AccumulatorFragment fragment = acc->fragments[m][n];
        if ((OUTPUT_ALONG_N ? m : n) == number) put_fragment(slab, m, n, &fragment);
    }
}
