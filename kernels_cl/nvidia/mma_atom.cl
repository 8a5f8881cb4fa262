// The atom on `mma.sync`.

// Along N, four rows of lanes write eight floats each to the slab at once. Then eight lanes read
// four floats each, from vectors of eight. These keep both from bank conflicts.
#define SLAB_PADDING (OUTPUT_ALONG_N ? 8 : 4)
#define slab_place(along) (OUTPUT_WIDTH == 8 ? (along) ^ ((along) >> 3 & 4) : (along))

#include "kernels_cl/nvidia/cp_async.cl"
#include "kernels_cl/nvidia/mma.cl"
#include "kernels_cl/portable/gemm/bands.cl"

#define FRAGMENT_K (2 * VECTOR)
#define PREFETCHES_FRAGMENTS 1
#define HAS_COLUMN_PAIRS 1
#define staged_index swizzled_index

// The instruction takes B in pairs of registers, which are a fragment's first and third word, and
// its second and fourth. So ldmatrix, which fills four neighbouring registers, takes B's in that
// order.
FUNCTION int word_of_matrix(Operand operand, int matrix) {
    return operand.is_a ? matrix : matrix % 2 * 2 + matrix / 2;
}

#define LOAD_MATRICES(form, words, operand, address)                                        \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(words[0]), "=r"(words[word_of_matrix(operand, 1)]),                 \
                   "=r"(words[word_of_matrix(operand, 2)]), "=r"(words[3])                  \
                 : "r"(address)                                                             \
                 : "memory")

// For ldmatrix, each lane names one vector of one of the four matrices. What the swizzle leaves
// alone is added last, so that it becomes the instruction's constant offset.
FUNCTION Fragment read_fragment(LOCAL const Element* tile, Band band, int fragment, int k) {
    const Operand operand = band.operand;
    const int word = word_of_matrix(operand, lane() / 8);
    const int mn = start_of(band, fragment);
    Fragment read;
    if (operand.along_k) {
        const int index = start_of(band, 0) * TILE_K +
                          staged_index(operand, word % 2 * 8 + lane() % 8, k + word / 2 * VECTOR);
        LOAD_MATRICES(
            "", read.words, operand,
            local_address(tile + index) + fragment * FRAGMENT_MN * TILE_K * ELEMENT_BYTES);
    } else if (ELEMENT_BYTES == 2) {
        const int index = staged_index(operand, mn + word % 2 * 8, word / 2 * 8 + lane() % 8);
        LOAD_MATRICES(".trans", read.words, operand,
                      local_address(tile + index) + k * operand.mn_length * ELEMENT_BYTES);
    } else {
        // ldmatrix can transpose only 16-bit elements.
        UNROLL
        for (int i = 0; i < 4; ++i) {
            read.words[i] =
                read_along_k(tile, operand, mn + i % 2 * 8 + lane() / 4,
                             k + i / 2 * VECTOR + lane() % 4 * (VECTOR / 4), VECTOR / 4);
        }
    }
    return read;
}

FUNCTION Fragment load_fragment(LOCAL const Element* tile, Band band, int fragment, int k) {
    Fragment read = read_fragment(tile, band, fragment, k);
#if ELEMENT_TYPE == TYPE_F32
    UNROLL
    for (int i = 0; i < 4; ++i)
        asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(read.words[i]) : "f"(as_float(read.words[i])));
#endif
    return read;
}

// A step takes half of a cache line from each row. Like cp.async, a vector's load asks L2 for the
// whole line.
FUNCTION Bits load_with_line(GLOBAL const void* buffer, Source source, int width) {
    if (width != VECTOR)
        return load_or_zeros(source.exists, ELEMENT_TYPE, buffer, source.offset, width);
    Bits bits = no_bits();
    if (source.exists) {
        asm volatile("ld.global.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
                     : "l"((ulong)((GLOBAL const Element*)buffer + source.offset)));
    }
    return bits;
}
#define load_source load_with_line

// The assembler would otherwise spill registers to make room for more groups.
#define TILE_KERNEL SOLE_KERNEL

#include "kernels_cl/portable/gemm/warp_tile.cl"

FUNCTION void copy_access(LOCAL Stage* stage, Operand operand, Access access,
                          GLOBAL const void* buffer, Source source) {
    cp_async(local_address(place_in(stage, operand, access)),
             (GLOBAL const Element*)buffer + source.offset, operand.width * ELEMENT_BYTES,
             source.exists);
}
