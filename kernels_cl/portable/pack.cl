// Makes a packed copy (common/packing.h). Neighbouring threads read neighbouring points, which are
// contiguous in a tensor with its channels first, and write neighbouring pieces of a line. Local
// memory turns the one order into the other.
//
// Defined by the solver: ELEMENT_BYTES, and FOLDS if any axis folds.
#include "kernels_cl/common/digits.cl"
#include "kernels_cl/common/packing.cl"

#define THREADS 256
#define LANES 32
#define PIECES_PER_THREAD 4
#define TILE_PIECES (THREADS * PIECES_PER_THREAD)
#define MAX_PIECES_ACROSS (THREADS / LANES)
#define PIECE_ELEMENTS (16 / ELEMENT_BYTES)

#if ELEMENT_BYTES == 2
typedef ushort Element;
#else
typedef uint Element;
#endif

// Without folding, the elements of a line are just the planes at one place.
FUNCTION int element_offset(const Packing* packing, Position point, int element) {
    point.inner = FOLDS ? element : 0;
    const int offset = source_offset(packing, point);
    if (FOLDS) return offset;
    return offset >= 0 && element < (int)packing->planes.value
               ? offset + element * (int)packing->source.inner
               : -1;
}

FUNCTION uint4 gather_piece(const Packing* packing, GLOBAL const Element* source, int point,
                            int piece) {
    const Position at = split_digits(min(point, packing->points.count - 1), &packing->points);
    uint words[4] = {0, 0, 0, 0};
    UNROLL
    for (int i = 0; i < PIECE_ELEMENTS; ++i) {
        const int offset = element_offset(packing, at, piece * PIECE_ELEMENTS + i);
        const uint bits = offset >= 0 ? source[offset] : 0;
        words[i * ELEMENT_BYTES / 4] |= bits << i * ELEMENT_BYTES % 4 * 8;
    }
    return make_uint4(words[0], words[1], words[2], words[3]);
}

// A tile is 2^`across_bits` pieces of the line, at as many points as fill it.
KERNEL(THREADS)
pack(const Packing packing, const int across_bits, const Divisor tiles_across,
     GLOBAL const Element* source, GLOBAL uint4* temporary, const long first_piece) {
    // Each piece's row is one longer than it need be, so that a column meets every bank.
    LOCAL_STORAGE uint4 tile[TILE_PIECES + MAX_PIECES_ACROSS];
    const int across = 1 << across_bits;
    const int points = TILE_PIECES >> across_bits;
    int tile_index = group_id(0);
    const int tile_piece = take_digit(&tile_index, tiles_across) * across;
    const int tile_point = tile_index * points;
    await_earlier_kernels();

    const int row = local_id() / LANES;
    uint4 gathered[PIECES_PER_THREAD];
    const int own_piece = row & (across - 1);
    const int own_point = (row >> across_bits) * PIECES_PER_THREAD * LANES + local_id() % LANES;
    UNROLL
    for (int i = 0; i < PIECES_PER_THREAD; ++i) {
        gathered[i] = gather_piece(&packing, source, tile_point + own_point + i * LANES,
                                   tile_piece + own_piece);
    }
    UNROLL
    for (int i = 0; i < PIECES_PER_THREAD; ++i) {
        tile[own_piece * (points + 1) + own_point + i * LANES] = gathered[i];
    }
    group_barrier();

    const int line_pieces = (int)packing.line.value / PIECE_ELEMENTS;
    UNROLL
    for (int index = local_id(); index < TILE_PIECES; index += THREADS) {
        const int piece = index & (across - 1);
        const int point = index >> across_bits;
        if (tile_piece + piece < line_pieces && tile_point + point < packing.points.count) {
            temporary[first_piece + (long)(tile_point + point) * line_pieces + tile_piece + piece] =
                tile[piece * (points + 1) + point];
        }
    }
}
