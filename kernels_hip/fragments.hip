// The fragments of AMD's matrix instructions, and their order in local memory, for
// kernels_cl/portable/gemm/warp_tile.cl.
//
// In each instruction, lane L holds OPERANDS_PER_LANE elements of row L % 16 of A, as many of
// column L % 16 of B, and accumulators of that column. Its section, L / 16, says which k and which
// rows.
#pragma once

#include "kernels_cl/portable/gemm/bands.cl"

#define ACCUMULATORS_PER_LANE (16 * 16 / WAVE_WIDTH)

// The instructions take bf16 as shorts, and fp16 by its own type.
typedef short Fragment __attribute__((vector_size(OPERANDS_PER_LANE * 2)));
typedef _Float16 HalfFragment __attribute__((vector_size(OPERANDS_PER_LANE * 2)));

struct AccumulatorFragment {
    typedef float Values __attribute__((vector_size(ACCUMULATORS_PER_LANE * 4)));
    Values values;
};

FUNCTION int mn_of_lane() {
    return (int)((uint)local_id() % 16);
}
FUNCTION int section_of_lane() {
    return (int)((uint)local_id() % WAVE_WIDTH / 16);
}

FUNCTION int accumulator_column(int /*index*/) {
    return mn_of_lane();
}

// The elements in 16 bytes, which are four of the 32 banks.
#define VECTOR 8

#define STAGED_SIZE(mn_length, along_k) ((mn_length) * TILE_K)

// Vectors are swizzled so that lanes which are served together meet different banks.
// Padding cannot do that on CDNA, whose writes serve lanes 0 to 7 together, but whose reads serve
// 0 to 3 with 20 to 23.
FUNCTION int staged_index(Operand operand, int mn, int k) {
    static_assert(TILE_K == 4 * VECTOR, "two rows must span the banks");
    if (operand.along_k) return mn * TILE_K + (k ^ (mn >> 1 & 3) * VECTOR);
    const int shift = operand.mn_length < 8 * VECTOR ? operand.mn_length / 2 : 4 * VECTOR;
    return k * operand.mn_length + (mn ^ (k & VECTOR ? shift : 0));
}

// There is no transposing read. So where an operand is MN-major, a band's rows are interleaved
// across its fragments, and one read fetches a k of all of them.
FUNCTION int mn_in(Band band, int fragment, int mn) {
    if (band.operand.along_k) return start_of(band, fragment) + mn;
    return start_of(band, 0) + mn * band.fragments + fragment;
}

// Eight neighbours along K.
typedef short KVector __attribute__((vector_size(VECTOR * 2)));

// The fragments of a band all make the same read, which the compiler then makes once.
FUNCTION short read_interleaved(const ushort* neighbours, int fragments, int fragment) {
    if (fragments == 1) return (short)*neighbours;
    if (fragments == 2) return (short)(*(const uint*)neighbours >> 16 * fragment);
    return (short)(*(const ulong*)neighbours >> 16 * fragment);
}

FUNCTION KVector read_vector(const ushort* tile, Band band, int fragment, int k) {
    const Operand operand = band.operand;
    const int mn = mn_in(band, operand.along_k ? fragment : 0, mn_of_lane());
    const ushort* first = tile + staged_index(operand, mn, k);
    if (operand.along_k) return *(const KVector*)first;
    KVector vector = {};
    UNROLL
    for (int i = 0; i < VECTOR; ++i)
        vector[i] = read_interleaved(first + i * operand.mn_length, band.fragments, fragment);
    return vector;
}

// Each section takes the next range of K. Where a fragment has only one range, all take that.
FUNCTION Fragment load_fragment(const ushort* tile, Band band, int fragment, int k) {
    const int first = k + section_of_lane() * OPERANDS_PER_LANE % FRAGMENT_K;
    struct {
        KVector each[OPERANDS_PER_LANE / VECTOR];
    } vectors;
    UNROLL
    for (int i = 0; i < OPERANDS_PER_LANE / VECTOR; ++i)
        vectors.each[i] = read_vector(tile, band, fragment, first + i * VECTOR);
    return reinterpret<Fragment>(vectors);
}
