// Hopper's asynchronous matrix product: a warpgroup multiplies 64 filters by TILE_COLUMNS columns
// of the input, reading both from local memory. The filters are the rows because the instruction's
// width is free and its height is not, so a tile can be fitted to the image and to the device.
//
// Operands lie there as the copy engine leaves a box: in lines of 128 bytes, swizzled. A line runs
// along the depth, or, if the operand is transposed, along the filters or the columns.
//
// Defined by the solver: ELEMENT_TYPE, TILE_COLUMNS, PRODUCTS (in one step), FILTERS_TRANSPOSED,
// and either INPUT_TRANSPOSED or HOLDS_ROWS. With that the roles are exchanged: the rows are the
// input, and come from registers.
#pragma once

#include "kernels_cl/nvidia/hopper/instructions.cl"
#include "kernels_cl/nvidia/hopper/tiling.h"

#define ELEMENT_BYTES (ELEMENT_TYPE == TYPE_F32 ? 4 : 2)
#define LINE_ELEMENTS (LINE_BYTES / ELEMENT_BYTES)
#define PIECE_ELEMENTS (PIECE_BYTES / ELEMENT_BYTES)

// A thread's share of the sums. Each four values are two neighbouring columns of one row, then
// the same columns 8 rows on; the next four are 8 columns on.
#define SUMS_PER_THREAD (TILE_COLUMNS / 2)

typedef struct {
    float values[SUMS_PER_THREAD];
} Sums;

// The thread's first (0) or second (1) row.
FUNCTION int own_row(int which) {
    return wave_in_warpgroup() * 16 + lane() / 4 + which * 8;
}

// The first of the thread's two columns in each eight.
FUNCTION int own_column() {
    return lane() % 4 * 2;
}

// A line that runs along the depth is as long as one step's products are deep. Filters that are too
// deep for one go on in a second block of lines.
#define PRODUCT_BYTES 32
#define LINE_PRODUCTS \
    (PRODUCTS < LINE_BYTES / PRODUCT_BYTES ? PRODUCTS : LINE_BYTES / PRODUCT_BYTES)
#define DEPTH_LINE_BYTES (LINE_PRODUCTS * PRODUCT_BYTES)

// Describes an operand's share of one product.
FUNCTION ulong matrix_descriptor(uint lines, bool transposed, int product, uint next_chunk) {
    const uint along_depth = product / LINE_PRODUCTS * BLOCK_FILTERS * LINE_BYTES +
                             product % LINE_PRODUCTS * PRODUCT_BYTES;
    const uint address = lines + (transposed ? product * 16 * LINE_BYTES : along_depth);
    const uint low = address >> 4 | (transposed ? next_chunk >> 4 : 1) << 16;
    const ulong line_bytes = transposed ? LINE_BYTES : DEPTH_LINE_BYTES;
    const ulong next_eight_lines = 8 * line_bytes >> 4;
    const ulong swizzle = line_bytes == 128 ? 1 : line_bytes == 64 ? 2 : 3;
    return low | next_eight_lines << 32 | swizzle << 62;
}

// The instruction names each of its registers, so its text has to be spelt out for each width.
// clang-format off
#define NAMES_32 "%2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17"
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
#define HELD_NAMES_64 "%34, %35, %36"
#define HELD_NAMES_128 "%66, %67, %68"
#define HELD_NAMES_192 "%98, %99, %100"
#define HELD_NAMES_256 "%130, %131, %132"
// clang-format on
#define BIND_4_FROM(v, i) "+f"(v[i]), "+f"(v[i + 1]), "+f"(v[i + 2]), "+f"(v[i + 3])
#define BIND_16_FROM(v, i) \
    BIND_4_FROM(v, i), BIND_4_FROM(v, i + 4), BIND_4_FROM(v, i + 8), BIND_4_FROM(v, i + 12)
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

#define BIND_SUMS FOR_WIDTH(BIND_, TILE_COLUMNS)

#if ELEMENT_TYPE == TYPE_F32
#define DEPTH_AND_TYPES "k8.f32.tf32.tf32"
#define TRANSPOSITION(is_transposed) ""
#else
#if ELEMENT_TYPE == TYPE_F16
#define DEPTH_AND_TYPES "k16.f32.f16.f16"
#else
#define DEPTH_AND_TYPES "k16.f32.bf16.bf16"
#endif
#define TRANSPOSITION(is_transposed) ", " TEXT(is_transposed)
#endif

#define PRODUCT(operands, transpositions)                                         \
    SM_90A "wgmma.mma_async.sync.aligned.m64n" TEXT(TILE_COLUMNS) DEPTH_AND_TYPES \
        " {" FOR_WIDTH(NAMES_, TILE_COLUMNS) "}, " operands ", 1, 1, 1" transpositions ";"

// The first two operands are bound as outputs only so that they are numbered first, whatever the
// width.
#if !HOLDS_ROWS
FUNCTION void start_product(Sums* sums, ulong filters, ulong input) {
    asm volatile(
        PRODUCT("%0, %1", TRANSPOSITION(FILTERS_TRANSPOSED) TRANSPOSITION(INPUT_TRANSPOSED))
        : "+l"(filters), "+l"(input), BIND_SUMS(sums->values));
}
#else
// A thread's share of a product's rows: a word of its first row, the same of its second, and both
// again half the depth on. Neighbouring lanes have neighbouring words, in fours.
typedef struct {
    uint words[4];
} HeldRows;

// Keeps the compiler from putting off the work on them until the products have begun.
FUNCTION void pin_rows(HeldRows* rows) {
    UNROLL
    for (int word = 0; word < 4; ++word) asm volatile("" : "+r"(rows->words[word]));
}

FUNCTION void start_product_of_held(Sums* sums, HeldRows rows, ulong filters) {
    asm volatile(PRODUCT("{%0, " FOR_WIDTH(HELD_NAMES_, TILE_COLUMNS) "}, %1",
                         TRANSPOSITION(FILTERS_TRANSPOSED))
                 : "+r"(rows.words[0]), "+l"(filters), BIND_SUMS(sums->values)
                 : "r"(rows.words[1]), "r"(rows.words[2]), "r"(rows.words[3]));
}
#endif

FUNCTION void begin_products() {
    asm volatile(SM_90A "wgmma.fence.sync.aligned;" : : : "memory");
}

FUNCTION void end_products() {
    asm volatile(SM_90A "wgmma.commit_group.sync.aligned;" : : : "memory");
}

FUNCTION void await_all_but_latest_products() {
    asm volatile(SM_90A "wgmma.wait_group.sync.aligned 1;" : : : "memory");
}

FUNCTION void await_all_products() {
    asm volatile(SM_90A "wgmma.wait_group.sync.aligned 0;" : : : "memory");
}

// The compiler does not know that products run on after their instruction. This keeps it from
// moving a use of the sums across the wait, or their clearing into the loop.
FUNCTION void pin_sums(Sums* sums) {
    asm volatile("" : BIND_SUMS(sums->values) : : "memory");
}

FUNCTION void clear_sums(Sums* sums) {
    UNROLL
    for (int i = 0; i < SUMS_PER_THREAD; ++i) sums->values[i] = 0;
    pin_sums(sums);
}
