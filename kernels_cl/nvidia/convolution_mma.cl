// The matrix-core convolution on `mma.sync`.
#include "kernels_cl/nvidia/mma.cl"
#include "kernels_cl/portable/convolution/bands.cl"

#define FRAGMENT_DEPTH 16

// Lines are padded by 16 bytes, which puts eight consecutive ones in different banks.
#define PADDING 8
#define STAGED_SIZE(lines, along_depth) \
    ((along_depth) ? (lines) * (TILE_DEPTH + PADDING) : TILE_DEPTH * ((lines) + PADDING))

FUNCTION int line_stride(Operand operand) {
    return operand.along_depth ? TILE_DEPTH + PADDING : 1;
}
FUNCTION int depth_stride(Operand operand) {
    return operand.along_depth ? 1 : operand.lines + PADDING;
}

FUNCTION int staged_index(Operand operand, int line, int depth) {
    return line * line_stride(operand) + depth * depth_stride(operand);
}

FUNCTION int line_in(Band band, int fragment, int line) {
    return start_of(band, fragment) + line;
}

#define LOAD_MATRICES(form, words, address)                                                 \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])           \
                 : "r"(address)                                                             \
                 : "memory")

// Each lane names eight contiguous elements of one of the matrices.
FUNCTION Fragment load_fragment(LOCAL const ushort* tile, Band band, int fragment, int depth) {
    const Operand operand = band.operand;
    LOCAL const ushort* first = tile + staged_index(operand, start_of(band, fragment), depth);
    const int matrix = lane() / 8;
    const int corner = staged_index(operand, matrix % 2 * 8, matrix / 2 * 8);
    const int pitch = max(line_stride(operand), depth_stride(operand));
    const uint address = local_address(first + corner + lane() % 8 * pitch);
    Fragment loaded;
    if (operand.along_depth) {
        LOAD_MATRICES("", loaded.words, address);
    } else {
        LOAD_MATRICES(".trans", loaded.words, address);
    }
    return loaded;
}

// Gathering both operands element by element takes more registers than the assembler leaves a
// thread when it aims at three groups a multiprocessor, and it would spill the rest. Before Hopper,
// gathering the input of an oblong tile along the depth is enough for that.
#define GATHERS_OBLONG (INPUT_ALONG_DEPTH && TILE_ROWS > TILE_FILTERS)
#if INPUT_RUN == 1 && (WEIGHTS_RUN == 1 || (PTX_ARCHITECTURE < 90 && GATHERS_OBLONG))
#define TILE_KERNEL SOLE_KERNEL
#endif

#include "kernels_cl/portable/convolution/matrix.cl"
