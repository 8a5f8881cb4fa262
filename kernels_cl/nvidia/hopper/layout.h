// Shared by host and kernels: how a GEMM on Hopper cuts up its work and its local memory.
//
// TMA moves boxes. In local memory a box is a line of 128 swizzled bytes for each of up to 256
// points. Pipeline A holds the weights or dy, in blocks of 64 rows, and B up to 256 columns of the
// other operand. Those are wgmma's A and B, except in the two NCHW kernels that take wgmma's A from
// registers: there the consumers gather it from pipeline B, and pipeline A is wgmma's B.
#pragma once

#include "kernels_cl/common/fast_divmod.h"

#define LINE_BYTES 128
#define VECTOR_BYTES 16  // The least that TMA copies, and what its addresses are multiples of.
#define WARPGROUP_THREADS 128
#define WGMMA_M 64
#define WGMMA_K_BYTES 32
#define CHUNK_COLUMNS 64  // Of a line, in a 16-bit operand that is MN-major ("transposed").
#define MAX_STAGES 9

#define PIPELINES 2
#define PIPELINE_A 0
#define PIPELINE_B 1

// The warpgroups that multiply. A launch may define another number.
#ifndef CONSUMERS
#define CONSUMERS 2
#endif

typedef struct {
    int offset;
    int stages;
    int stage_bytes;
    int loaded_bytes;  // What the TMA loads of one stage add up to.
    int evicts_first;  // The loads are not wanted again, so L2 should drop them first.
    int is_resident;   // The pipeline is filled once, with what all of a group's tiles need.
} PipelineLayout;

typedef struct {
    PipelineLayout pipelines[PIPELINES];
    // The blocks of WGMMA_M rows in a stage of A. With several, the consumers share B. With one,
    // they share A, and each has a part of B's stage.
    int a_blocks;
    int a_block_bytes;
    int b_part_bytes;
    int b_chunk_bytes;   // Between chunks of columns, if B is transposed.
    int staging_offset;  // Of the results on their way out.
    // A group with only one tile reuses the stages for its results, so the pipelines can be longer.
    int staging_aliases_stages;
    // A group's tiles all have the same rows of A, since the groups are a multiple of TileGrid::m.
    int keeps_rows;
} LocalLayout;

// A stage of B may serve several steps, each of which starts further on in it.
typedef struct {
    int first_bytes;
    int step_bytes;
} SlidingWindow;

// The tiles along each axis, fastest first. Groups that run together then share B in the cache.
typedef struct {
    FastDivmod m;
    FastDivmod n;
    FastDivmod splits;
    int count;
} TileGrid;
