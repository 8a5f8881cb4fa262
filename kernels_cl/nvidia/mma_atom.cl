// The atom on `mma.sync`.
#include "kernels_cl/nvidia/mma.cl"
#include "kernels_cl/portable/gemm/bands.cl"

#define FRAGMENT_K 16

// Rows are padded by 16 bytes, which puts eight consecutive ones in different banks.
#define PADDING 8
#define STAGED_SIZE(mn_length, along_k) \
    ((along_k) ? (mn_length) * (TILE_K + PADDING) : TILE_K * ((mn_length) + PADDING))

FUNCTION int mn_stride(Operand operand) {
    return operand.along_k ? TILE_K + PADDING : 1;
}
FUNCTION int k_stride(Operand operand) {
    return operand.along_k ? 1 : operand.mn_length + PADDING;
}

FUNCTION int staged_index(Operand operand, int mn, int k) {
    return mn * mn_stride(operand) + k * k_stride(operand);
}

FUNCTION int mn_in(Band band, int fragment, int mn) {
    return start_of(band, fragment) + mn;
}

#define LOAD_MATRICES(form, words, address)                                                 \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])           \
                 : "r"(address)                                                             \
                 : "memory")

// Each lane names eight contiguous elements of one of the matrices.
FUNCTION Fragment load_fragment(LOCAL const ushort* tile, Band band, int fragment, int k) {
    const Operand operand = band.operand;
    LOCAL const ushort* first = tile + staged_index(operand, start_of(band, fragment), k);
    const int matrix = lane() / 8;
    const int corner = staged_index(operand, matrix % 2 * 8, matrix / 2 * 8);
    const int pitch = max(mn_stride(operand), k_stride(operand));
    const uint address = local_address(first + corner + lane() % 8 * pitch);
    Fragment loaded;
    if (operand.along_k) {
        LOAD_MATRICES("", loaded.words, address);
    } else {
        LOAD_MATRICES(".trans", loaded.words, address);
    }
    return loaded;
}

// Gathering both operands element by element takes more registers than the assembler leaves a
// thread when it aims at three groups a multiprocessor, and it would spill the rest. Before Hopper,
// gathering A along K in an oblong tile is enough for that.
#define GATHERS_OBLONG (A_ALONG_K && TILE_M > TILE_N)
#if A_WIDTH == 1 && (B_WIDTH == 1 || (PTX_ARCHITECTURE < 90 && GATHERS_OBLONG))
#define TILE_KERNEL SOLE_KERNEL
#endif

#include "kernels_cl/portable/gemm/warp_tile.cl"
