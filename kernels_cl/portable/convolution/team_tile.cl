// The multiply and the store of the direct and the 1x1 convolution, which differ in how they come
// by their input.
//
// A thread keeps the sums of a few pixels for all its team's filters. So a whole wave reads the
// same weights, which local memory broadcasts, and each input serves many products.
#pragma once

#include "kernels_cl/common/pairs.cl"
#include "kernels_cl/portable/convolution/team_tile.h"
#include "kernels_cl/portable/convolution/terms_store.cl"

typedef float Accumulator;
#include "kernels_cl/common/promotion.cl"

// One access takes neighbouring pixels or neighbouring filters, as the layout has them.
#define PIXEL_RUN (OUTPUT_ALONG_FILTERS ? 1 : OUTPUT_RUN)
#define FILTER_RUN (OUTPUT_ALONG_FILTERS ? OUTPUT_RUN : 1)

typedef struct {
    int pixel_tile;
    int tile_filter;  // The tile's first.
    int team_filter;  // The team's first, counted from that.
    int member;
} Seat;

FUNCTION Seat seat_of_thread(const TeamTile* tile) {
    Seat seat;
    seat.pixel_tile = group_id(0);
    seat.tile_filter = take_digit(&seat.pixel_tile, tile->filter_tiles) * tile->filters;
    int team = local_id();
    seat.member = take_digit(&team, tile->team_threads);
    seat.team_filter = team * THREAD_FILTERS;
    return seat;
}

// Counted within the tile. Neighbouring threads have neighbouring runs.
FUNCTION int pixel_of(const TeamTile* tile, Seat seat, int index) {
    return index * (int)tile->team_threads.value + seat.member * PIXEL_RUN;
}

FUNCTION void stage_terms(LOCAL FilterTerms* terms, const Epilogue* epilogue, const TeamTile* tile,
                          Seat seat) {
    const int filter = seat.tile_filter + local_id();
    if (local_id() < tile->filters && filter < epilogue->shape->filters) {
        terms[local_id()] = terms_of(epilogue, group_id(1), filter);
    }
}

typedef struct {
    float values[THREAD_PIXELS][THREAD_FILTERS];
} Sums;

FUNCTION void add_products(Sums* sums, const float* inputs, LOCAL const float* weights) {
    UNROLL
    for (int first = 0; first < THREAD_FILTERS; first += 4) {
        float factors[4];
        read_local(factors, weights + first, 4);
        UNROLL
        for (int i = 0; i < THREAD_PIXELS * 4; i += 2) {
            add_to_pair(&sums->values[i / 4][first + i % 4], inputs[i / 4], &factors[i % 4]);
        }
    }
}

// The offset of a pixel that the output does not have.
#define NO_PIXEL (-1)

// `pixels` are offsets in the output, for the first filter.
FUNCTION void store_pixels(const Epilogue* epilogue, LOCAL const FilterTerms* tile_terms, Seat seat,
                           const index_t* pixels, const Sums* sums) {
    const Correlation* shape = epilogue->shape;
    UNROLL
    for (int column = 0; column < THREAD_FILTERS; column += FILTER_RUN) {
        const int filter = seat.tile_filter + seat.team_filter + column;
        if (filter >= shape->filters) continue;
        FilterTerms terms[OUTPUT_RUN];
        UNROLL
        for (int i = 0; i < OUTPUT_RUN; ++i) {
            terms[i] = tile_terms[seat.team_filter + column + i % FILTER_RUN];
        }
        UNROLL
        for (int pixel = 0; pixel < THREAD_PIXELS; pixel += PIXEL_RUN) {
            if (pixels[pixel] == NO_PIXEL) continue;
            float run[OUTPUT_RUN];
            UNROLL
            for (int i = 0; i < OUTPUT_RUN; ++i) {
                run[i] = sums->values[pixel + i % PIXEL_RUN][column + i % FILTER_RUN];
            }
            store_by_terms(epilogue, pixels[pixel] + filter * (index_t)shape->output.inner, run,
                           terms);
        }
    }
}
