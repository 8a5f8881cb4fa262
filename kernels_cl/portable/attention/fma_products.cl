// Attention's two products (tiles.cl) on plain multiply-adds. Sixteen threads share four resident
// rows. Nothing says that they run in step, so they exchange scores through local memory.
#pragma once

#include "kernels_cl/portable/gemm/access.cl"
#include "kernels_cl/portable/gemm/element.cl"
#include "kernels_cl/portable/gemm/fma.cl"
#include "kernels_cl/portable/gemm/rolled_on_cpu.cl"

#define ROW_LANES 16
#define OWN_ROWS 4
#define OWN_SCORES (STEP / ROW_LANES)
#define OWN_SUMS (SLICE / ROW_LANES)
// A thread's sums come in runs of neighbouring columns, which one read serves.
#define RUN (OWN_SUMS % 4 == 0 ? 4 : 2)
#define ACCUMULATOR_SCALE 1

STATIC_ASSERT(ROWS == THREADS / ROW_LANES * OWN_ROWS, "each row has its threads");

typedef struct {
    float values[OWN_ROWS][OWN_SCORES];
} Scores;

typedef struct {
    float values[OWN_ROWS][OWN_SUMS];
} Sums;

#define AT(block, row, column) (block).values[row][column]

// A line of the exchange has one token's weights for all rows, padded against bank conflicts.
#define EXCHANGE_PITCH (ROWS + OWN_ROWS)
#define EXCHANGE_FLOATS (STEP * EXCHANGE_PITCH)

FUNCTION int lane_in_row() {
    return (int)((uint)local_id() % ROW_LANES);
}

FUNCTION int row_in_tile(int row) {
    return (int)((uint)local_id() / ROW_LANES) * OWN_ROWS + row;
}

FUNCTION int token_in_step(int column) {
    return column * ROW_LANES + lane_in_row();
}

FUNCTION int column_in_slice(int column) {
    return (column / RUN * ROW_LANES + lane_in_row()) * RUN + column % RUN;
}

FUNCTION int index_in_tile(int row, int column) {
    return row * PITCH + column;
}

// The count is 2 or 4.
FUNCTION void read_elements(float* values, LOCAL const Element* first, int count) {
    Bits bits = no_bits();
    if (count * ELEMENT_BYTES == 4) bits.x = *(LOCAL const uint*)first;
    if (count * ELEMENT_BYTES == 8) {
        const uint2 words = *(LOCAL const uint2*)first;
        bits = make_uint4(words.x, words.y, 0, 0);
    }
    if (count * ELEMENT_BYTES == 16) bits = *(LOCAL const Bits*)first;
    UNROLL
    for (int i = 0; i < 4; ++i) values[i] = unpack(ELEMENT_TYPE, bits, i);
}

typedef struct {
    LOCAL const Element* rows;
} Resident;

FUNCTION void take_resident(Resident* resident, LOCAL const Element* tile) {
    resident->rows = tile + row_in_tile(0) * PITCH;
}

FUNCTION void add_dot_products(Scores* scores, const Resident* resident,
                               LOCAL const Element* streamed) {
#pragma unroll 2
    for (int k = 0; k < HEAD_SIZE; k += 4) {
        float rows[OWN_ROWS][4];
        UNROLL
        for (int row = 0; row < OWN_ROWS; ++row)
            read_elements(rows[row], resident->rows + index_in_tile(row, k), 4);
        UNROLL
        for (int column = 0; column < OWN_SCORES; ++column) {
            float token[4];
            read_elements(token, streamed + index_in_tile(token_in_step(column), k), 4);
            UNROLL
            for (int i = 0; i < 4 * OWN_ROWS; ++i)
                AT(*scores, i % OWN_ROWS, column) +=
                    rows[i % OWN_ROWS][i / OWN_ROWS] * token[i / OWN_ROWS];
        }
    }
}

FUNCTION LOCAL float* own_part_of_line(LOCAL float* exchange, int line) {
    return exchange + line * EXCHANGE_PITCH + row_in_tile(0);
}

FUNCTION void add_weighted_rows(Sums* sums, const Scores* weights, LOCAL const Element* streamed,
                                LOCAL float* exchange) {
    group_barrier();
    UNROLL
    for (int column = 0; column < OWN_SCORES; ++column) {
        *(LOCAL float4*)own_part_of_line(exchange, token_in_step(column)) =
            make_float4(AT(*weights, 0, column), AT(*weights, 1, column), AT(*weights, 2, column),
                        AT(*weights, 3, column));
    }
    group_barrier();
#pragma unroll 4
    for (int token = 0; token < STEP; ++token) {
        float factors[OWN_ROWS];
        read_four(factors, own_part_of_line(exchange, token));
        UNROLL
        for (int column = 0; column < OWN_SUMS; column += RUN) {
            float run[4];
            read_elements(run, streamed + index_in_tile(token, column_in_slice(column)), RUN);
            UNROLL
            for (int i = 0; i < OWN_ROWS * RUN; i += 2)
                add_to_pair(&AT(*sums, i / RUN, column + i % RUN), factors[i / RUN], &run[i % RUN]);
        }
    }
}

FUNCTION void reduce_rows(float* values, bool takes_largest, LOCAL float* exchange) {
    group_barrier();
    *(LOCAL float4*)own_part_of_line(exchange, lane_in_row()) =
        make_float4(values[0], values[1], values[2], values[3]);
    group_barrier();
    read_four(values, own_part_of_line(exchange, 0));
#pragma unroll 5
    for (int lane = 1; lane < ROW_LANES; ++lane) {
        float others[OWN_ROWS];
        read_four(others, own_part_of_line(exchange, lane));
        UNROLL
        for (int row = 0; row < OWN_ROWS; ++row)
            values[row] =
                takes_largest ? fmax(values[row], others[row]) : values[row] + others[row];
    }
}
