// A matrix atom is written for a GEMM's tile, so this file comes before it and describes the least
// product that matrix_products.cl asks of it: 16 streamed tokens by all the resident ones.
#pragma once

#define TILE_M 16
#define TILE_N ROWS
#define TILE_K HEAD_SIZE
#define N_BANDS (THREADS / WAVE_WIDTH)
#define SLAB_HEIGHT 16
#define A_ALONG_K 1
#define B_ALONG_K 1
#define A_WIDTH VECTOR
#define B_WIDTH VECTOR
