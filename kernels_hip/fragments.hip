// The fragments of AMD's matrix instructions, and their order in local memory, for
// kernels_cl/portable/convolution/matrix.cl.
//
// In all of them lane L holds OPERANDS_PER_LANE depths of line L % 16 of an operand, and sums of
// filter L % 16. Its section, L / 16, says which depths and which rows.
#pragma once

#include "kernels_cl/portable/convolution/bands.cl"

#define SUMS_PER_LANE (16 * 16 / WAVE_WIDTH)

// The instructions take bf16 as shorts, and fp16 by its own type.
typedef short Fragment __attribute__((vector_size(OPERANDS_PER_LANE * 2)));
typedef _Float16 HalfFragment __attribute__((vector_size(OPERANDS_PER_LANE * 2)));

struct SumFragment {
    typedef float Values __attribute__((vector_size(SUMS_PER_LANE * 4)));
    Values values;
};

FUNCTION int line_of_lane() {
    return (int)((uint)local_id() % 16);
}
FUNCTION int section_of_lane() {
    return (int)((uint)local_id() % WAVE_WIDTH / 16);
}

FUNCTION int sum_filter(int /*index*/) {
    return line_of_lane();
}

// The elements in 16 bytes, which are four of the 32 banks.
#define PACK 8

#define STAGED_SIZE(lines, along_depth) ((lines) * TILE_DEPTH)

// The order of packs is shuffled so that lanes which are served together meet different banks.
// Padding cannot do that on CDNA, whose writes serve lanes 0 to 7 together, but whose reads serve
// 0 to 3 with 20 to 23.
FUNCTION int staged_index(Operand operand, int line, int depth) {
    static_assert(TILE_DEPTH == 4 * PACK, "two lines must span the banks");
    if (operand.along_depth) return line * TILE_DEPTH + (depth ^ (line >> 1 & 3) * PACK);
    const int shift = operand.lines < 8 * PACK ? operand.lines / 2 : 4 * PACK;
    return depth * operand.lines + (line ^ (depth & PACK ? shift : 0));
}

// There is no transposing read. So where an operand's lines are neighbours, a band deals them to
// its fragments in turn, and one read fetches a depth of all of them.
FUNCTION int line_in(Band band, int fragment, int line) {
    if (band.operand.along_depth) return start_of(band, fragment) + line;
    return start_of(band, 0) + line * band.fragments + fragment;
}

// Eight depths of one line.
typedef short DepthPack __attribute__((vector_size(PACK * 2)));

// The fragments of a band all make the same read, which the compiler then makes once.
FUNCTION short read_share(const ushort* neighbours, int fragments, int fragment) {
    if (fragments == 1) return (short)*neighbours;
    if (fragments == 2) return (short)(*(const uint*)neighbours >> 16 * fragment);
    return (short)(*(const ulong*)neighbours >> 16 * fragment);
}

FUNCTION DepthPack read_pack(const ushort* tile, Band band, int fragment, int depth) {
    const Operand operand = band.operand;
    const int line = line_in(band, operand.along_depth ? fragment : 0, line_of_lane());
    const ushort* first = tile + staged_index(operand, line, depth);
    if (operand.along_depth) return *(const DepthPack*)first;
    DepthPack pack = {};
    UNROLL
    for (int i = 0; i < PACK; ++i)
        pack[i] = read_share(first + i * operand.lines, band.fragments, fragment);
    return pack;
}

// The sections take runs of depths in turn; where one run is all that there are, each takes it.
FUNCTION Fragment load_fragment(const ushort* tile, Band band, int fragment, int depth) {
    const int first = depth + section_of_lane() * OPERANDS_PER_LANE % FRAGMENT_DEPTH;
    struct {
        DepthPack each[OPERANDS_PER_LANE / PACK];
    } packs;
    UNROLL
    for (int i = 0; i < OPERANDS_PER_LANE / PACK; ++i)
        packs.each[i] = read_pack(tile, band, fragment, first + i * PACK);
    return reinterpret<Fragment>(packs);
}
