// The implicit matrix product on plain fp32 arithmetic, which any GPU has. A thread keeps blocks of
// 4 x 4 sums in registers, and each depth adds an outer product to them.
#include "kernels_cl/common/pairs.cl"
#include "kernels_cl/portable/convolution/tile_loader.cl"
#include "kernels_cl/portable/convolution/tile_store.cl"
#include "kernels_cl/portable/convolution/z_order.cl"

#define BLOCK 4

// A thread's blocks lie a whole spread of threads apart, so that a wave reads consecutive vectors.
#define FILTER_THREADS (TILE_FILTERS < 128 ? 8 : 16)
#define ROW_THREADS (THREADS / FILTER_THREADS)
#define THREAD_ROWS (TILE_ROWS / ROW_THREADS)
#define THREAD_FILTERS (TILE_FILTERS / FILTER_THREADS)

// Depth-major, and padded so that a thread which stages along the depth meets several banks.
typedef struct __attribute__((aligned(16))) {
    float input[TILE_DEPTH][TILE_ROWS + BLOCK];
    float weights[TILE_DEPTH][TILE_FILTERS + BLOCK];
} Stage;

typedef struct {
    float values[THREAD_ROWS][THREAD_FILTERS];
} Sums;

// Each 64 threads form a square.
#define SQUARES_ACROSS (FILTER_THREADS / 8)

FUNCTION int row_of(int index) {
    const int seat = local_id() / 64 / SQUARES_ACROSS * 8 + odd_bits(local_id() % 64);
    return (index / BLOCK * ROW_THREADS + seat) * BLOCK + index % BLOCK;
}

FUNCTION int filter_of(int index) {
    const int seat = local_id() / 64 % SQUARES_ACROSS * 8 + even_bits(local_id() % 64);
    return (index / BLOCK * FILTER_THREADS + seat) * BLOCK + index % BLOCK;
}

FUNCTION float element_of(uint4 bits, int index) {
    const uint words[4] = {bits.x, bits.y, bits.z, bits.w};
    if (ELEMENT_TYPE == TYPE_F32) return as_float(words[index]);
    return widen(ELEMENT_TYPE, (ushort)(words[index / 2] >> index % 2 * 16));
}

FUNCTION void stage_chunk(LOCAL Stage* stage, Operand operand, Chunk chunk, uint4 bits) {
    LOCAL float* first = operand.is_input ? &stage->input[chunk.depth][chunk.line]
                                          : &stage->weights[chunk.depth][chunk.line];
    const int stride = operand.along_depth ? operand.lines + BLOCK : 1;
    UNROLL
    for (int i = 0; i < operand.run; ++i) first[i * stride] = element_of(bits, i);
}

FUNCTION void clear_sums(Sums* sums) {
    UNROLL
    for (int row = 0; row < THREAD_ROWS; ++row) {
        UNROLL
        for (int filter = 0; filter < THREAD_FILTERS; ++filter) sums->values[row][filter] = 0;
    }
}

FUNCTION void read_block(float* values, LOCAL const float* source) {
    const float4 block = *(LOCAL const float4*)source;
    values[0] = block.x;
    values[1] = block.y;
    values[2] = block.z;
    values[3] = block.w;
}

FUNCTION void add_outer_product(Sums* sums, LOCAL const Stage* stage, int depth) {
    float inputs[THREAD_ROWS];
    float weights[THREAD_FILTERS];
    UNROLL
    for (int row = 0; row < THREAD_ROWS; row += BLOCK)
        read_block(&inputs[row], &stage->input[depth][row_of(row)]);
    UNROLL
    for (int filter = 0; filter < THREAD_FILTERS; filter += BLOCK) {
        read_block(&weights[filter], &stage->weights[depth][filter_of(filter)]);
    }
    UNROLL
    for (int row = 0; row < THREAD_ROWS; ++row) {
        UNROLL
        for (int filter = 0; filter < THREAD_FILTERS; filter += 2)
            add_to_pair(&sums->values[row][filter], inputs[row], &weights[filter]);
    }
}

FUNCTION void multiply_stage(Sums* sums, LOCAL const Stage* stage) {
    // On a CPU, unrolling would only multiply the time that the program takes to build.
#if DEVICE_IS_GPU
    UNROLL
#else
    NO_UNROLL
#endif
    for (int depth = 0; depth < TILE_DEPTH; ++depth) add_outer_product(sums, stage, depth);
}

FUNCTION void put_sums(LOCAL Slab* slab, int part, const Sums* sums) {
    UNROLL
    for (int row = 0; row < THREAD_ROWS; ++row) {
        UNROLL
        for (int filter = 0; filter < THREAD_FILTERS; ++filter) {
            put_sum(slab, part, row_of(row), filter_of(filter), sums->values[row][filter]);
        }
    }
}

#include "kernels_cl/portable/convolution/tile_kernel.cl"
