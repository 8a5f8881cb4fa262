// The multiply and the store of the direct and the 1x1 convolution, which differ in their loads.
//
// A thread accumulates a few pixels for all its team's filters. So a whole wave reads the same
// weights, which local memory broadcasts, and each input serves many multiply-adds.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/portable/convolution/team_tile.h"
#include "kernels_cl/portable/gemm/fma.cl"
#include "kernels_cl/portable/gemm/register_store.cl"

typedef float Accumulator;
#include "kernels_cl/common/promotion.cl"

// One access takes neighbouring pixels or neighbouring filters, as the layout has them.
#define PIXEL_WIDTH (OUTPUT_ALONG_N ? 1 : OUTPUT_WIDTH)
#define FILTER_WIDTH (OUTPUT_ALONG_N ? OUTPUT_WIDTH : 1)

typedef struct {
    int pixel_tile;
    int tile_filter;  // The tile's first.
    int team_filter;  // The team's first, counted from that.
    int member;
} ThreadCoord;

FUNCTION ThreadCoord thread_coord(const TeamTile* tile) {
    ThreadCoord own;
    own.pixel_tile = group_id(0);
    own.tile_filter = divmod(&own.pixel_tile, tile->filter_tiles) * tile->filters;
    int team = local_id();
    own.member = divmod(&team, tile->team_threads);
    own.team_filter = team * THREAD_FILTERS;
    return own;
}

// A thread's pixel number `index`, within the tile. Neighbouring threads have neighbouring vectors.
FUNCTION int pixel_of(const TeamTile* tile, ThreadCoord own, int index) {
    return index * (int)tile->team_threads.value + own.member * PIXEL_WIDTH;
}

FUNCTION void stage_scales(const Correlation* shape, LOCAL ScaleBias* scales,
                           const Epilogue* epilogue, const TeamTile* tile, ThreadCoord own) {
    const int filter = own.tile_filter + local_id();
    if (local_id() < tile->filters && filter < shape->filters) {
        scales[local_id()] = load_scale_bias(epilogue, group_id(1), filter);
    }
}

typedef struct {
    float values[THREAD_PIXELS][THREAD_FILTERS];
} Accumulators;

FUNCTION void add_outer_product(Accumulators* acc, const float* inputs,
                                LOCAL const float* weights) {
    UNROLL
    for (int first = 0; first < THREAD_FILTERS; first += 4) {
        float factors[4];
        read_four(factors, weights + first);
        UNROLL
        for (int i = 0; i < THREAD_PIXELS * 4; i += 2) {
            add_to_pair(&acc->values[i / 4][first + i % 4], inputs[i / 4], &factors[i % 4]);
        }
    }
}

// The offset of a pixel that the output does not have.
#define NO_PIXEL (-1)

// `pixels` are offsets in the output, for the first filter.
FUNCTION void store_pixels(const Correlation* shape, const Epilogue* epilogue,
                           LOCAL const ScaleBias* tile_scales, ThreadCoord own,
                           const index_t* pixels, const Accumulators* acc) {
    UNROLL
    for (int column = 0; column < THREAD_FILTERS; column += FILTER_WIDTH) {
        const int filter = own.tile_filter + own.team_filter + column;
        if (filter >= shape->filters) continue;
        ScaleBias scales[OUTPUT_WIDTH];
        UNROLL
        for (int i = 0; i < OUTPUT_WIDTH; ++i) {
            scales[i] = tile_scales[own.team_filter + column + i % FILTER_WIDTH];
        }
        UNROLL
        for (int pixel = 0; pixel < THREAD_PIXELS; pixel += PIXEL_WIDTH) {
            if (pixels[pixel] == NO_PIXEL) continue;
            float vector[OUTPUT_WIDTH];
            UNROLL
            for (int i = 0; i < OUTPUT_WIDTH; ++i) {
                vector[i] = acc->values[pixel + i % PIXEL_WIDTH][column + i % FILTER_WIDTH];
            }
            store_folded(epilogue, pixels[pixel] + filter * (index_t)shape->epilogue.output.inner,
                         vector, scales);
        }
    }
}
