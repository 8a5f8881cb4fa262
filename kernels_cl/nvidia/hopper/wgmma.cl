// Hopper's atom, the asynchronous wgmma: a warpgroup multiplies 64 rows of A by WGMMA_N columns of
// B. B lies in local memory, and A lies there or in registers. The instruction's width is free and
// its height is not, so operators put on B the axis that they fit to the device.
//
// An operand lies in local memory as TMA leaves a box: in lines of 128 bytes, swizzled. A line runs
// along K, or, if the operand is transposed, along M or N.
//
// Defined by the solver: ELEMENT_TYPE, WGMMA_N, and STEP_MMAS, the instructions along K in one
// stage.
#pragma once

#include "kernels_cl/nvidia/hopper/instructions.cl"

typedef float Accumulator;
#include "kernels_cl/common/promotion.cl"

STATIC_ASSERT(IS_16_BIT(ELEMENT_TYPE) || ELEMENT_TYPE == TYPE_F32,
              "wgmma takes fp16, bf16 or TF32");

#define ELEMENT_BYTES BYTES_OF(ELEMENT_TYPE)
#define LINE_ELEMENTS (LINE_BYTES / ELEMENT_BYTES)
#define VECTOR_ELEMENTS (VECTOR_BYTES / ELEMENT_BYTES)

// A thread's share of the accumulators. Each four values are two neighbouring columns of one row,
// then the same columns 8 rows on; the next four are 8 columns on.
#define ACCUMULATORS_PER_THREAD (WGMMA_N / 2)

typedef struct {
    float values[ACCUMULATORS_PER_THREAD];
} Accumulators;

// The thread's first (0) or second (1) row.
FUNCTION int own_row(int which) {
    return wave_in_warpgroup() * 16 + lane() / 4 + which * 8;
}

// The first of the thread's two columns in each eight.
FUNCTION int own_column() {
    return lane() % 4 * 2;
}

// A K-major line holds one step, up to 128 bytes. A longer step takes several blocks of lines.
#define LINE_MMAS (STEP_MMAS < LINE_BYTES / WGMMA_K_BYTES ? STEP_MMAS : LINE_BYTES / WGMMA_K_BYTES)
#define K_LINE_BYTES (LINE_MMAS * WGMMA_K_BYTES)

// Describes what one of a step's MMAs reads of an operand that has `mn` rows or columns.
FUNCTION ulong matrix_descriptor(uint lines, int mn, bool transposed, int mma, uint next_chunk) {
    const uint along_k = mma / LINE_MMAS * mn * LINE_BYTES + mma % LINE_MMAS * WGMMA_K_BYTES;
    const uint of_first_mma = lines >> 4 | (transposed ? next_chunk >> 4 : 1) << 16;
    const uint low = of_first_mma + ((transposed ? mma * 16 * LINE_BYTES : along_k) >> 4);
    const ulong line_bytes = transposed ? LINE_BYTES : K_LINE_BYTES;
    const ulong next_eight_lines = 8 * line_bytes >> 4;
    const ulong swizzle = line_bytes == 128 ? 1 : line_bytes == 64 ? 2 : 3;
    return low | next_eight_lines << 32 | swizzle << 62;
}

// The instruction names each of its registers, so its text has to be spelt out for each width.
// clang-format off
#define NAMES_16 "%2, %3, %4, %5, %6, %7, %8, %9"
#define NAMES_32 NAMES_16 ", %10, %11, %12, %13, %14, %15, %16, %17"
#define NAMES_64 NAMES_32 \
    ", %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33"
#define NAMES_96 NAMES_64 \
    ", %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49"
#define NAMES_128 NAMES_96 \
    ", %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65"
#define NAMES_160 NAMES_128 \
    ", %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81"
#define NAMES_192 NAMES_160 \
    ", %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97"
#define NAMES_224 NAMES_192 \
    ", %98, %99, %100, %101, %102, %103, %104, %105" \
    ", %106, %107, %108, %109, %110, %111, %112, %113"
#define NAMES_256 NAMES_224 \
    ", %114, %115, %116, %117, %118, %119, %120, %121" \
    ", %122, %123, %124, %125, %126, %127, %128, %129"
#define A_NAMES_64 "%34, %35, %36"
#define A_NAMES_128 "%66, %67, %68"
#define A_NAMES_192 "%98, %99, %100"
#define A_NAMES_256 "%130, %131, %132"
// clang-format on
#define BIND_4_FROM(v, i) "+f"(v[i]), "+f"(v[i + 1]), "+f"(v[i + 2]), "+f"(v[i + 3])
#define BIND_16_FROM(v, i) \
    BIND_4_FROM(v, i), BIND_4_FROM(v, i + 4), BIND_4_FROM(v, i + 8), BIND_4_FROM(v, i + 12)
#define BIND_16(v) BIND_4_FROM(v, 0), BIND_4_FROM(v, 4)
#define BIND_32(v) BIND_16_FROM(v, 0)
#define BIND_64(v) BIND_32(v), BIND_16_FROM(v, 16)
#define BIND_96(v) BIND_64(v), BIND_16_FROM(v, 32)
#define BIND_128(v) BIND_96(v), BIND_16_FROM(v, 48)
#define BIND_160(v) BIND_128(v), BIND_16_FROM(v, 64)
#define BIND_192(v) BIND_160(v), BIND_16_FROM(v, 80)
#define BIND_224(v) BIND_192(v), BIND_16_FROM(v, 96)
#define BIND_256(v) BIND_224(v), BIND_16_FROM(v, 112)

#define PASTE(first, second) first##second
#define FOR_WIDTH(name, width) PASTE(name, width)
#define QUOTE(token) #token
#define TEXT(macro) QUOTE(macro)

#if ELEMENT_TYPE == TYPE_F32
#define K_AND_TYPES "k8.f32.tf32.tf32"
#define TRANSPOSITION(is_transposed) ""
#else
#if ELEMENT_TYPE == TYPE_F16
#define K_AND_TYPES "k16.f32.f16.f16"
#else
#define K_AND_TYPES "k16.f32.bf16.bf16"
#endif
#define TRANSPOSITION(is_transposed) ", " TEXT(is_transposed)
#endif

#define WGMMA_TEXT(n, operands, transpositions)                    \
    SM_90A "wgmma.mma_async.sync.aligned.m64n" TEXT(n) K_AND_TYPES \
        " {" FOR_WIDTH(NAMES_, n) "}, " operands ", 1, 1, 1" transpositions ";"

// These two start an MMA of any width. The descriptors are bound as outputs only so that they are
// numbered first, whatever the width, and so they must be variables.
#define WGMMA(n, values, a, a_transposed, b, b_transposed)                                        \
    asm volatile(WGMMA_TEXT(n, "%0, %1", TRANSPOSITION(a_transposed) TRANSPOSITION(b_transposed)) \
                 : "+l"(a), "+l"(b), FOR_WIDTH(BIND_, n)(values))

#define WGMMA_FROM_REGISTERS(n, values, a, b, b_transposed)                                \
    asm volatile(                                                                          \
        WGMMA_TEXT(n, "{%0, " FOR_WIDTH(A_NAMES_, n) "}, %1", TRANSPOSITION(b_transposed)) \
        : "+r"(a.words[0]), "+l"(b), FOR_WIDTH(BIND_, n)(values)                           \
        : "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]))

// A thread's share of A in registers: a word of its first row, the same of its second, and both
// again half of K on. Neighbouring lanes have neighbouring words, in fours.
typedef struct {
    uint words[4];
} FragmentA;

// Keeps the compiler from putting off the work on a fragment until the MMAs have begun.
FUNCTION void pin_fragment(FragmentA* a) {
    UNROLL
    for (int word = 0; word < 4; ++word) asm volatile("" : "+r"(a->words[word]));
}

FUNCTION void wgmma_fence() {
    asm volatile(SM_90A "wgmma.fence.sync.aligned;" : : : "memory");
}

FUNCTION void wgmma_commit() {
    asm volatile(SM_90A "wgmma.commit_group.sync.aligned;" : : : "memory");
}

FUNCTION void wgmma_wait_earlier() {
    asm volatile(SM_90A "wgmma.wait_group.sync.aligned 1;" : : : "memory");
}

FUNCTION void wgmma_wait_all() {
    asm volatile(SM_90A "wgmma.wait_group.sync.aligned 0;" : : : "memory");
}

// The compiler does not know that MMAs run on after their instruction. This keeps it from
// moving a use of the accumulators across the wait, or their clearing into the loop.
FUNCTION void pin_accumulators(Accumulators* acc, int count) {
    UNROLL
    for (int i = 0; i < count; ++i)
        asm volatile("" : FOR_WIDTH(BIND_, WGMMA_N)(acc[i].values) : : "memory");
}

FUNCTION void clear_accumulators(Accumulators* acc, int count) {
    UNROLL
    for (int i = 0; i < count * ACCUMULATORS_PER_THREAD; ++i)
        acc[i / ACCUMULATORS_PER_THREAD].values[i % ACCUMULATORS_PER_THREAD] = 0;
    pin_accumulators(acc, count);
}
