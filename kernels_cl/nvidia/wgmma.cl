// Hopper's asynchronous matrix product: a warpgroup multiplies a block of 64 rows by TILE_FILTERS
// filters, reading both from local memory.
//
// Operands lie there as the copy engine leaves a box: 64 lines of 128 bytes, swizzled. A line runs
// along the depth, or, if the operand is transposed, along the rows or filters.
//
// Defined by the solver: ELEMENT_TYPE, TILE_FILTERS, INPUT_TRANSPOSED, WEIGHTS_TRANSPOSED.
#pragma once

#include "kernels_cl/common/elements.cl"

#define BOX_SIDE 64
#define LINE_BYTES 128
#define BOX_BYTES (BOX_SIDE * LINE_BYTES)

// A thread's share of a block. Each four values are two neighbouring filters in one row, then the
// same filters 8 rows on; the next four are 8 filters on.
#define SUMS_PER_THREAD (TILE_FILTERS / 2)

typedef struct {
    float values[SUMS_PER_THREAD];
} BlockSums;

FUNCTION int sum_row(int index) {
    return local_id() % 128 / 32 * 16 + local_id() % 32 / 4 + index / 2 % 2 * 8;
}

FUNCTION int sum_filter(int index) {
    return index / 4 * 8 + local_id() % 4 * 2 + index % 2;
}

// Describes 16 depths of an operand. Groups of eight lines are 1024 bytes apart; a transposed
// operand with more than 64 filters continues in the next box.
FUNCTION ulong matrix_descriptor(uint box_address, bool transposed, int depth) {
    const uint address = box_address + depth * (transposed ? LINE_BYTES : 2);
    const ulong next_box = transposed ? BOX_BYTES >> 4 : 1;
    const ulong next_lines = 8 * LINE_BYTES >> 4;
    const ulong swizzle_128_bytes = 1;
    return (address & 0x3ffff) >> 4 | next_box << 16 | next_lines << 32 | swizzle_128_bytes << 62;
}

// The instruction names each of its registers, so its text has to be spelt out for each width.
// clang-format off
#define NAMES_0_TO_31 \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
    "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_32_TO_63 \
    "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
    "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_64_TO_127 \
    "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
    "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, " \
    "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, " \
    "%111, %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, " \
    "%125, %126, %127"
// clang-format on
#define BIND_4(v, i) "+f"(v[i]), "+f"(v[i + 1]), "+f"(v[i + 2]), "+f"(v[i + 3])
#define BIND_16(v, i) BIND_4(v, i), BIND_4(v, i + 4), BIND_4(v, i + 8), BIND_4(v, i + 12)
#define BIND_32(v, i) BIND_16(v, i), BIND_16(v, i + 16)

#if TILE_FILTERS == 64
#define OPERANDS "{" NAMES_0_TO_31 "}, %32, %33"
#define BIND_SUMS(v) BIND_32(v, 0)
#elif TILE_FILTERS == 128
#define OPERANDS "{" NAMES_0_TO_31 ", " NAMES_32_TO_63 "}, %64, %65"
#define BIND_SUMS(v) BIND_32(v, 0), BIND_32(v, 32)
#else
#define OPERANDS "{" NAMES_0_TO_31 ", " NAMES_32_TO_63 ", " NAMES_64_TO_127 "}, %128, %129"
#define BIND_SUMS(v) BIND_32(v, 0), BIND_32(v, 32), BIND_32(v, 64), BIND_32(v, 96)
#endif

#if ELEMENT_TYPE == TYPE_F16
#define OPERAND_TYPES "f16.f16 "
#else
#define OPERAND_TYPES "bf16.bf16 "
#endif

#define QUOTE(token) #token
#define TEXT(macro) QUOTE(macro)

// Starts adding 16 depths to the sums.
FUNCTION void start_product(BlockSums* sums, uint input_box, uint weights_boxes, int depth) {
    asm volatile(
        SM_90A "wgmma.mma_async.sync.aligned.m64n" TEXT(
            TILE_FILTERS) "k16.f32." OPERAND_TYPES OPERANDS
                          ", 1, 1, 1, " TEXT(INPUT_TRANSPOSED) ", " TEXT(WEIGHTS_TRANSPOSED) ";"
        : BIND_SUMS(sums->values)
        : "l"(matrix_descriptor(input_box, INPUT_TRANSPOSED, depth)),
          "l"(matrix_descriptor(weights_boxes, WEIGHTS_TRANSPOSED, depth)));
}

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
FUNCTION void pin_sums(BlockSums* sums) {
    asm volatile("" : BIND_SUMS(sums->values) : : "memory");
}
