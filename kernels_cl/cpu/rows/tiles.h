// Shared by host and kernels: a packed tensor as rows, which a CPU takes in tiles.
#pragma once

// So many floats are a page of memory.
#define MAX_TILE_ROWS 1024

// The most terms that a lane adds in fp32.
#define STRIP_VECTORS 32

// The tensor is an array [images][layers][rows][length], and a row is all that has one image and
// one row number. So a softmax over NCHW's channels has [N][C][H * W][1], and a sum for each of
// those channels has [1][N][C][H * W].
typedef struct {
    long images;
    long layers;
    long rows;
    long length;
    long image_tiles;
    long tile_rows;  // An image's last tile may have fewer.
} Tiling;
