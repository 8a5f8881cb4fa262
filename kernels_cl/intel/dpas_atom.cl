// The atom on Intel's DPAS, through cl_intel_subgroup_matrix_multiply_accumulate. A wave is a
// sub-group of the device's least size, which is 8 or 16.
//
// An instruction takes 8 rows of A and as many columns of B as there are lanes, with 32 bytes of K.
// A lane holds its share of each row's K, the whole of its own column, and that column's sums.
#include "kernels_cl/portable/gemm/bands.cl"

#define FRAGMENT_K (2 * VECTOR)
#define ACCUMULATORS_PER_LANE (16 * 16 / WAVE_WIDTH)
#define COLUMNS_PER_LANE (16 / WAVE_WIDTH)

#if WAVE_WIDTH == 8
typedef uint RowShare;
typedef int8 EightRows;
#else
typedef ushort RowShare;
typedef short8 EightRows;
#endif

#if ELEMENT_TYPE == TYPE_I8
#define DPAS intel_sub_group_i8_i8_matrix_mad_k32
typedef int8 EightSums;
#elif ELEMENT_TYPE == TYPE_F16
#define DPAS intel_sub_group_f16_f16_matrix_mad_k16
typedef float8 EightSums;
#else
#define DPAS intel_sub_group_bf16_bf16_matrix_mad_k16
typedef float8 EightSums;
#endif

// The first two fields are for A, and the others for B.
typedef union {
    RowShare shares[16];
    EightRows rows[2];
    uint words[8 * COLUMNS_PER_LANE];
    int8 columns[COLUMNS_PER_LANE];
} Fragment;

typedef union {
    Accumulator values[ACCUMULATORS_PER_LANE];
    EightSums sums[COLUMNS_PER_LANE][2];
} AccumulatorFragment;

FUNCTION int lane() {
    return (int)((uint)local_id() % WAVE_WIDTH);
}

#define accumulator_row(index) ((index) % 16)
#define accumulator_column(index) ((index) / 16 * WAVE_WIDTH + lane())
#define staged_index swizzled_index

FUNCTION Fragment load_fragment(LOCAL const Element* tile, Band band, int fragment, int k) {
    const int first = start_of(band, fragment);
    Fragment read;
    if (band.operand.is_a) {
        const int count = FRAGMENT_K / WAVE_WIDTH;
        UNROLL
        for (int row = 0; row < 16; ++row) {
            read.shares[row] =
                (RowShare)read_along_k(tile, band.operand, first + row, k + lane() * count, count);
        }
    } else {
        UNROLL
        for (int word = 0; word < 8 * COLUMNS_PER_LANE; ++word) {
            read.words[word] =
                read_along_k(tile, band.operand, first + word / 8 * WAVE_WIDTH + lane(),
                             k + word % 8 * (VECTOR / 4), VECTOR / 4);
        }
    }
    return read;
}

FUNCTION void mma(AccumulatorFragment* acc, Fragment a, Fragment b) {
    UNROLL
    for (int i = 0; i < 2 * COLUMNS_PER_LANE; ++i)
        acc->sums[i / 2][i % 2] = DPAS(a.rows[i % 2], b.columns[i / 2], acc->sums[i / 2][i % 2]);
}

// Half as many threads on an execution unit have 256 registers each, and with 128 the kernel
// spills.
#ifdef __OPENCL_C_VERSION__
#define TILE_KERNEL(threads)                                                                \
    __attribute__((intel_reqd_sub_group_size(WAVE_WIDTH), annotate("num-thread-per-eu 4"))) \
    KERNEL(threads)
#endif

#include "kernels_cl/portable/gemm/warp_tile.cl"
