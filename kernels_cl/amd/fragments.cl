// The fragments of AMD's matrix instructions, and their order in local memory, for
// kernels_cl/portable/gemm/warp_tile.cl.
//
// In each instruction, lane L holds some elements of row L % 16 of A, as many of column L % 16 of
// B, and accumulators of that column. Its section, L / 16, says which k and which rows. A fragment
// is VECTORS_PER_LANE whole vectors along K, which may feed several instructions. That permutes K
// in both operands alike, which does not change the GEMM.
//
// The including atom also defines INSTRUCTION(a, b, sums), and InstructionOperand as the type of
// its a and b.
#pragma once

#include "kernels_cl/amd/buffer_load.cl"
#include "kernels_cl/portable/gemm/bands.cl"

#define ACCUMULATORS_PER_LANE (16 * 16 / WAVE_WIDTH)

typedef VECTOR_OF(int, VECTORS_PER_LANE * 4) Fragment;

typedef struct {
    VECTOR_OF(Accumulator, ACCUMULATORS_PER_LANE) values;
} AccumulatorFragment;

// OpenCL C takes no single zero for a vector.
#define ZERO_ACCUMULATORS \
    {                     \
    }

FUNCTION int mn_of_lane() {
    return (int)((uint)local_id() % 16);
}
FUNCTION int section_of_lane() {
    return (int)((uint)local_id() % WAVE_WIDTH / 16);
}

#define accumulator_column(index) mn_of_lane()

// In an MN-major operand, neighbouring sections read different halves of the banks.
FUNCTION int staged_index(Operand operand, int mn, int k) {
    if (operand.along_k || operand.padded_pitch) return swizzled_index(operand, mn, k);
    const int shift = min(operand.mn_length / 2, 4 * VECTOR);
    return k * operand.mn_length + (mn ^ (k & VECTOR ? shift : 0));
}

// Before gfx950 there is no transposing read. So where an operand is MN-major, a band's rows are
// interleaved across its fragments, and one read fetches a k of several.
#define INTERLEAVES_FRAGMENTS 1
FUNCTION int mn_in(Band band, int fragment, int mn) {
    if (band.operand.along_k) return start_of(band, fragment) + mn;
    return start_of(band, 0) + mn * band.fragments + fragment;
}

typedef VECTOR_OF(Element, VECTOR) KVector;

// The fragments that share a read all make it, and the compiler then makes it once.
FUNCTION Element read_interleaved(LOCAL const Element* neighbours, int count, int which) {
    const int bytes = count * ELEMENT_BYTES;
    const int shift = 8 * ELEMENT_BYTES * which;
    if (count == 1) return *neighbours;
    if (bytes == 2) return (Element)(*(LOCAL const ushort*)neighbours >> shift);
    if (bytes == 4) return (Element)(*(LOCAL const uint*)neighbours >> shift);
    if (bytes == 8) return (Element)(*(LOCAL const ulong*)neighbours >> shift);
    return (*(LOCAL const KVector*)neighbours)[which];
}

FUNCTION KVector read_vector(LOCAL const Element* tile, Band band, int fragment, int k) {
    const Operand operand = band.operand;
    if (operand.along_k) {
        return *(LOCAL const KVector*)(tile + start_of(band, fragment) * TILE_K +
                                       staged_index(operand, mn_of_lane(), k));
    }
    const int sharers = min(band.fragments, VECTOR);
    const int which = fragment % sharers;
    LOCAL const Element* first =
        tile + staged_index(operand, mn_in(band, fragment - which, mn_of_lane()), k);
    const int pitch = operand.padded_pitch ? operand.padded_pitch : operand.mn_length;
    KVector vector = {};
    UNROLL
    for (int i = 0; i < VECTOR; ++i)
        vector[i] = read_interleaved(first + i * pitch, sharers, which);
    return vector;
}

// Each section takes the next range of K. Where a fragment has only one range, all take that.
FUNCTION Fragment load_fragment(LOCAL const Element* tile, Band band, int fragment, int k) {
    const int first = k + section_of_lane() * VECTORS_PER_LANE * VECTOR % FRAGMENT_K;
    union {
        KVector each[VECTORS_PER_LANE];
        Fragment whole;
    } vectors;
    UNROLL
    for (int i = 0; i < VECTORS_PER_LANE; ++i)
        vectors.each[i] = read_vector(tile, band, fragment, first + i * VECTOR);
    return vectors.whole;
}

FUNCTION void mma(AccumulatorFragment* acc, Fragment a, Fragment b) {
    enum { INSTRUCTIONS = sizeof(Fragment) / sizeof(InstructionOperand) };
    union {
        Fragment whole;
        InstructionOperand each[INSTRUCTIONS];
    } of_a = {a}, of_b = {b};
    UNROLL
    for (int i = 0; i < INSTRUCTIONS; ++i)
        acc->values = INSTRUCTION(of_a.each[i], of_b.each[i], acc->values);
}
