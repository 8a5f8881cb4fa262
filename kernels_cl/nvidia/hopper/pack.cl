// Makes a packed copy (packing.h). Neighbouring threads read neighbouring points, which are
// contiguous in a tensor with its channels first, and write neighbouring pieces of a line. Local
// memory turns the one order into the other.
//
// Defined by the solver: ELEMENT_BYTES, FOLDS if any axis folds, and POINTS_TOGETHER, which is 2 if
// each two points are an aligned pair of 16-bit elements in the source.
#include "kernels_cl/common/digits.cl"
#include "kernels_cl/nvidia/hopper/packing.cl"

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

FUNCTION uint word_of(const uint* loaded, int word, int point) {
#if ELEMENT_BYTES == 2
    return (loaded[2 * word] >> 16 * point & 0xffff) | loaded[2 * word + 1] >> 16 * point << 16;
#else
    return loaded[word];
#endif
}

// The same piece of POINTS_TOGETHER neighbouring points.
FUNCTION void gather_pieces(uint4* pieces, const Packing* packing, GLOBAL const Element* source,
                            int point, int piece) {
    const Position at =
        split_digits(min(point, packing->points.count - POINTS_TOGETHER), &packing->points);
    uint loaded[PIECE_ELEMENTS];
    UNROLL
    for (int i = 0; i < PIECE_ELEMENTS; ++i) {
        const int offset = element_offset(packing, at, piece * PIECE_ELEMENTS + i);
        loaded[i] = 0;
        if (offset >= 0) {
            loaded[i] =
                POINTS_TOGETHER == 2 ? *(GLOBAL const uint*)(source + offset) : source[offset];
        }
    }
    UNROLL
    for (int which = 0; which < POINTS_TOGETHER; ++which) {
        pieces[which] = make_uint4(word_of(loaded, 0, which), word_of(loaded, 1, which),
                                   word_of(loaded, 2, which), word_of(loaded, 3, which));
    }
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
    const int own_point =
        (row >> across_bits) * PIECES_PER_THREAD * LANES + local_id() % LANES * POINTS_TOGETHER;
    UNROLL
    for (int i = 0; i < PIECES_PER_THREAD; i += POINTS_TOGETHER) {
        gather_pieces(&gathered[i], &packing, source, tile_point + own_point + i * LANES,
                      tile_piece + own_piece);
    }
    UNROLL
    for (int i = 0; i < PIECES_PER_THREAD; ++i) {
        const int which = i % POINTS_TOGETHER;
        tile[own_piece * (points + 1) + own_point + (i - which) * LANES + which] = gathered[i];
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
